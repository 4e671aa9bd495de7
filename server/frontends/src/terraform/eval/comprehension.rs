//! `for` expressions.

use std::collections::BTreeMap;

use kubestage_syntax::hcl::{Expr, ExprKind, For};
use kubestage_syntax::{Entry, Span, Value};
use smol_str::{SmolStr, format_smolstr};

use super::{Evaluator, OTHER_KEYS, convert, deep_late};

/// Starts the keys that stand for unknown ones.
pub const UNKNOWN_KEY: char = '\u{10FFFF}';

/// The keys and values of a collection, in the order in which Terraform goes through them.
pub fn members(collection: &Value) -> Vec<(Value, Value)> {
    let keyed = |(position, item): (usize, &Value)| {
        (if collection.set { item.clone() } else { Value::int(position as i64, item.span) }, item.clone())
    };
    let mut entries: Vec<&Entry> =
        collection.entries().iter().filter(|it| !collection.open || it.key != OTHER_KEYS).collect();
    entries.sort_by_key(|entry| &entry.key);
    let key = |entry: &Entry| {
        if entry.key.starts_with(UNKNOWN_KEY) {
            Value::unknown(entry.key_span)
        } else {
            Value::str(entry.key.clone(), entry.key_span)
        }
    };
    let entries = entries.into_iter().map(|entry| (key(entry), entry.value.clone()));
    collection.items().iter().enumerate().map(keyed).chain(entries).collect()
}

impl Evaluator<'_> {
    /// Runs `body` for each member of the collection, which it returns. An unknown collection gets one unknown member,
    /// so that the shape of what the loop makes can be seen.
    pub(super) fn repeat(&mut self, over: &For, mut body: impl FnMut(&mut Self)) -> Value {
        let mut collection = self.eval(&over.collection);
        let mut members = members(&collection);
        if collection.is_unknown() {
            let unknown = Value::unknown(over.collection.span).delayed(collection.late);
            members.push((unknown.clone(), unknown));
        } else if collection.as_list().is_none() && collection.as_map().is_none() {
            return self.fail(over.collection.span);
        } else if collection.set {
            // Unknown items may turn out equal, so not even the size of such a set is known.
            collection.late = deep_late(&collection);
        }
        for (key, value) in members {
            let names = over.key.clone().map(|name| (name, key)).into_iter().chain([(over.value.clone(), value)]);
            self.with(names, &mut body);
        }
        collection
    }

    pub(super) fn comprehension(
        &mut self,
        over: &For,
        key: Option<&Expr>,
        value: &Expr,
        filter: Option<&Expr>,
        groups: bool,
        span: Span,
    ) -> Value {
        let filter = filter.filter(|filter| !self.session.supposes_on || mentions_loop_variable(filter, over));
        let (mut results, mut open, mut late) = (Vec::new(), false, None);
        let collection = self.repeat(over, |this| {
            let keep = filter.map(|filter| this.eval(filter));
            late = late.or(keep.as_ref().and_then(|keep| keep.late));
            match keep.as_ref().map_or(Some(true), convert::boolean) {
                Some(true) => results.push((key.map(|key| this.eval(key)), this.eval(value))),
                Some(false) => {}
                None => open = true,
            }
        });
        let made = if key.is_some() {
            late = late.or(results.iter().find_map(|(key, _)| key.as_ref()?.late));
            object(results, groups, span)
        } else {
            Value::list(results.into_iter().map(|(_, value)| value), span)
        };
        made.opened(open || collection.open || collection.is_unknown()).delayed(collection.late).delayed(late)
    }
}

/// A member whose key is unknown is kept under a key that no reference can name, since `for_each` still makes it.
fn object(results: Vec<(Option<Value>, Value)>, groups: bool, span: Span) -> Value {
    let mut grouped: BTreeMap<SmolStr, Vec<Value>> = BTreeMap::new();
    let mut open = false;
    for (position, (key, value)) in results.into_iter().enumerate() {
        let name = key.as_ref().and_then(convert::string);
        open |= name.is_none();
        grouped.entry(name.unwrap_or_else(|| format_smolstr!("{UNKNOWN_KEY}{position}"))).or_default().push(value);
    }
    let entry = |(key, mut values): (SmolStr, Vec<Value>)| {
        Entry::new(key, if groups { Value::list(values, span) } else { values.swap_remove(0) })
    };
    Value::map(grouped.into_iter().map(entry), span).opened(open)
}

fn mentions_loop_variable(expr: &Expr, over: &For) -> bool {
    let mut found = false;
    expr.walk(&mut |part| {
        found |=
            matches!(&part.kind, ExprKind::Variable(name, _) if *name == over.value || Some(name) == over.key.as_ref());
    });
    found
}

/// The value as a manifest: without the members that only stand for unknown ones, which leaves their collections open.
pub fn without_stand_ins(value: &Value) -> Value {
    if value.find(&|part| part.open).is_none() {
        return value.clone();
    }
    let is_real = |entry: &&Entry| !(entry.key.starts_with(UNKNOWN_KEY) || (value.open && entry.key == OTHER_KEYS));
    let cleaned = match value.as_list() {
        Some(items) => Value::list(items.iter().map(without_stand_ins), value.span),
        None => {
            let entries = value.entries().iter().filter(is_real);
            Value::map(
                entries.map(|entry| Entry { value: without_stand_ins(&entry.value), ..entry.clone() }),
                value.span,
            )
        }
    };
    cleaned.opened(value.open).delayed(value.late)
}
