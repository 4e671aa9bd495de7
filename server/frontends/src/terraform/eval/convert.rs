//! Terraform's conversions between types.

use kubestage_syntax::hcl::{Expr, ExprKind};
use kubestage_syntax::{Data, Entry, Span, Value};
use smol_str::{SmolStr, ToSmolStr};

use super::Evaluator;

/// The known string that a scalar converts to.
pub fn string(value: &Value) -> Option<SmolStr> {
    match &value.data {
        Data::Str(it) => Some(it.clone()),
        Data::Bool(it) => Some(it.to_smolstr()),
        Data::Int(it) => Some(it.to_smolstr()),
        Data::Float(it) => Some(it.to_smolstr()),
        _ => value.as_str().map(SmolStr::new),
    }
}

/// A scalar as a string, which may be unknown. `None` for null and collections.
pub fn to_string(value: &Value) -> Option<Value> {
    match value.data {
        Data::Str(_) | Data::Text(_) | Data::Unknown(_) => Some(value.clone()),
        _ => Some(Value::str(string(value)?, value.span).delayed(value.late)),
    }
}

pub fn boolean(value: &Value) -> Option<bool> {
    value.as_bool().or_else(|| match value.as_str()? {
        "true" | "1" => Some(true),
        "false" | "0" => Some(false),
        _ => None,
    })
}

pub fn number(value: &Value) -> Option<f64> {
    value.as_float().or_else(|| value.as_str()?.parse().ok().filter(|it: &f64| it.is_finite()))
}

pub fn from_number(number: f64, span: Span) -> Value {
    const EXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
    Value::new(
        if number.fract() == 0.0 && number.abs() < EXACT { Data::Int(number as i64) } else { Data::Float(number) },
        span,
    )
}

/// A tuple or an object as a list or a map, whose members have one type: beside a string, scalars become strings.
pub fn unified(collection: &Value) -> Value {
    let members = || collection.items().iter().chain(collection.entries().iter().map(|entry| &entry.value));
    let is_nested = members().any(|it| matches!(it.data, Data::List(_) | Data::Map(_)));
    if !is_nested && members().any(is_string) { with_strings(collection) } else { collection.clone() }
}

pub fn is_string(value: &Value) -> bool {
    matches!(value.data, Data::Str(_) | Data::Text(_))
}

/// The collection with each scalar member as a string.
pub fn with_strings(collection: &Value) -> Value {
    let member = |value: &Value| to_string(value).unwrap_or_else(|| value.clone());
    let converted = match &collection.data {
        Data::List(items) => Value::list(items.iter().map(member), collection.span),
        Data::Map(entries) => {
            Value::map(entries.iter().map(|it| Entry { value: member(&it.value), ..it.clone() }), collection.span)
        }
        _ => return collection.clone(),
    };
    converted.opened(collection.open).delayed(collection.late)
}

/// The items without repeats, and sorted if they are strings or numbers.
pub fn to_set(list: &Value) -> Value {
    let mut items = distinct(unified(list).items());
    if items.iter().all(|item| item.as_str().is_some()) {
        items.sort_by(|a, b| a.as_str().cmp(&b.as_str()));
    } else if items.iter().all(|item| item.as_float().is_some()) {
        items.sort_by(|a, b| a.as_float().unwrap_or_default().total_cmp(&b.as_float().unwrap_or_default()));
    }
    let mut set = Value::list(items, list.span).opened(list.open).delayed(list.late);
    set.set = true;
    set
}

pub fn distinct(items: &[Value]) -> Vec<Value> {
    let mut seen = rustc_hash::FxHashSet::default();
    items.iter().filter(|item| item.to_json().is_none_or(|json| seen.insert(json))).cloned().collect()
}

impl Evaluator<'_> {
    /// The value as a variable with the `type` expression gets it. What does not convert stays as it is.
    pub fn constrain(&mut self, value: &Value, wanted: &Expr) -> Value {
        let (name, inner) = match &wanted.kind {
            ExprKind::Variable(name, _) => (name.as_str(), None),
            ExprKind::Call { name, arguments, .. } => (name.as_str(), arguments.first()),
            _ => return value.clone(),
        };
        let span = value.span;
        let converted = match (name, inner, &value.data) {
            ("optional", Some(inner), _) => Some(self.constrain(value, inner)),
            ("string", ..) => to_string(value),
            ("number", ..) => number(value).map(|it| from_number(it, span)),
            ("bool", ..) => boolean(value).map(|it| Value::bool(it, span)),
            ("list" | "set", Some(inner), Data::List(items)) => {
                let list = Value::list(items.iter().map(|item| self.constrain(item, inner)), span);
                Some(if name == "set" { to_set(&list) } else { unified(&list) })
            }
            ("map", Some(inner), Data::Map(entries)) => Some(unified(&Value::map(
                entries.iter().map(|it| Entry { value: self.constrain(&it.value, inner), ..it.clone() }),
                span,
            ))),
            ("object", Some(attributes), Data::Map(_)) => Some(Value::map(
                attributes.members().iter().filter_map(|(key, it)| self.attribute(value, key, it)),
                span,
            )),
            _ => None,
        };
        converted.map_or_else(|| value.clone(), |converted| converted.opened(value.open).delayed(value.late))
    }

    fn attribute(&mut self, object: &Value, key: &Expr, wanted: &Expr) -> Option<Entry> {
        let name = key.as_literal_str()?;
        let default = match &wanted.kind {
            ExprKind::Call { name, arguments, .. } if name == "optional" => arguments.get(1),
            _ => None,
        };
        let given = object.entry(name);
        let value = match given.map(|entry| entry.value.clone()).filter(|value| !value.is_null()) {
            Some(value) => value,
            None if object.open && given.is_none() => return None,
            None => default.map_or(Value::null(object.span), |default| self.eval(default)),
        };
        Some(Entry {
            key: name.into(),
            key_span: given.map_or(key.span, |entry| entry.key_span),
            value: self.constrain(&value, wanted),
        })
    }
}
