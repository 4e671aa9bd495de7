use kubestage_syntax::{Data, Span, Value};
use serde::Deserialize;

/// A test of a chart's values or a module's arguments.
#[derive(Debug, Deserialize)]
#[serde(untagged, deny_unknown_fields)]
pub enum Condition {
    Value { value: String, default: serde_json::Value, equals: Option<serde_json::Value> },
    All { all_of: Vec<Condition> },
    Any { any_of: Vec<Condition> },
    Not { not: Box<Condition> },
}

/// Ordered so that `min` is "and" and `max` is "or".
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Truth {
    No,
    Maybe,
    Yes,
}

impl From<Option<bool>> for Truth {
    fn from(value: Option<bool>) -> Truth {
        value.map_or(Truth::Maybe, |value| if value { Truth::Yes } else { Truth::No })
    }
}

impl std::ops::Not for Truth {
    type Output = Truth;

    fn not(self) -> Truth {
        match self {
            Truth::No => Truth::Yes,
            Truth::Maybe => Truth::Maybe,
            Truth::Yes => Truth::No,
        }
    }
}

/// Whether a Go template's `if` takes the value as true.
pub fn truthiness(value: &Value) -> Truth {
    let has_members = |count: usize| (count > 0 || !value.open).then_some(count > 0);
    Truth::from(match &value.data {
        Data::Null => Some(false),
        Data::Bool(value) => Some(*value),
        Data::Int(_) | Data::Float(_) => Some(value.as_float() != Some(0.0)),
        Data::List(items) => has_members(items.len()),
        Data::Map(entries) => has_members(entries.len()),
        Data::Text(text) if text.as_str().chars().any(|it| it.is_ascii()) => Some(true),
        Data::Str(_) | Data::Text(_) | Data::Unknown(_) => value.as_str().map(|string| !string.is_empty()),
    })
}

impl Condition {
    /// `values` holds only what the user gave: the defaults are in the condition.
    pub fn test(&self, values: &Value) -> Truth {
        match self {
            Condition::All { all_of } => all_of.iter().map(|it| it.test(values)).min().unwrap_or(Truth::Yes),
            Condition::Any { any_of } => any_of.iter().map(|it| it.test(values)).max().unwrap_or(Truth::No),
            Condition::Not { not } => !not.test(values),
            Condition::Value { value, default, equals } => {
                let value =
                    values.lookup(value.split('.')).unwrap_or_else(|| Value::from_json(default, Span::default()));
                match equals {
                    Some(expected) => value.equals(&Value::from_json(expected, Span::default())).into(),
                    None => truthiness(&value),
                }
            }
        }
    }

    /// The boolean values to set so that the condition comes out as `wanted`, if booleans can do it.
    pub fn switches(&self, values: &Value, wanted: bool) -> Option<Vec<(&str, bool)>> {
        if self.test(values) == Some(wanted).into() {
            return Some(Vec::new());
        }
        let (parts, needs_all) = match self {
            Condition::Value { value, equals, .. } => return equals.is_none().then(|| vec![(value.as_str(), wanted)]),
            Condition::Not { not } => return not.switches(values, !wanted),
            Condition::All { all_of } => (all_of, wanted),
            Condition::Any { any_of } => (any_of, !wanted),
        };
        let options = parts.iter().map(|part| part.switches(values, wanted));
        if needs_all {
            return Some(options.collect::<Option<Vec<_>>>()?.concat());
        }
        // Flipping the switch that the user already wrote reads better than adding its twin.
        let is_new = |(path, _): &&(&str, bool)| values.lookup(path.split('.')).is_none();
        options.flatten().min_by_key(|switches| (switches.len(), switches.iter().filter(is_new).count()))
    }
}
