//! Builds a release's values as Helm does.

use kubestage_syntax::yaml::{self, Dialect, Document};
use kubestage_syntax::{Entry, Span, Text, Value, limits};

/// The highest index that `--set` takes.
const LAST_INDEX: usize = 65_536;

pub fn empty(span: Span) -> Value {
    Value::map([], span)
}

/// Maps merge key by key, and anything else in `over` wins. What `over` may hide is left open.
pub fn merge(base: &Value, over: &Value) -> Value {
    match (base.as_map(), over.as_map()) {
        (Some(ours), Some(theirs)) => {
            let merged = |entry: &Entry| match base.get(&entry.key) {
                Some(below) => Entry { value: merge(below, &entry.value), ..entry.clone() },
                None => entry.clone(),
            };
            Value::map(ours.iter().cloned().chain(theirs.iter().map(merged)), over.span).opened(base.open || over.open)
        }
        (Some(_), None) if over.is_unknown() => base.clone().opened(true),
        _ => over.clone().opened(base.is_unknown() && over.as_map().is_some()),
    }
}

/// Merges in one values file.
pub fn merge_text(base: &Value, text: &Text) -> Value {
    merge_documents(base, &yaml::parse(text, Dialect::Kubectl))
}

pub fn merge_documents(base: &Value, documents: &[Document]) -> Value {
    let layers = documents.iter().map(|document| &document.value).filter(|value| !value.is_null());
    layers.fold(
        base.clone(),
        |values, layer| if layer.as_map().is_some() { merge(&values, layer) } else { values.opened(true) },
    )
}

/// Sets one value at a `--set` path such as `a.b[0].c\.d`.
pub fn set(base: &Value, path: &str, value: Value) -> Value {
    let steps = steps_of(path);
    if steps.len() > limits::DEPTH { base.clone().opened(true) } else { set_at(Some(base), &steps, value) }
}

/// The type that `--set` gives a string: a boolean, null, a whole number or a `{list}` where it reads as one.
pub fn typed(value: Value) -> Value {
    let (Some(text), span) = (value.as_str(), value.span) else { return value };
    if let Some(items) = text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).filter(|it| !it.contains('{')) {
        return Value::list(items.split(',').map(|item| typed(Value::str(item, span))), span);
    }
    match text.to_ascii_lowercase().as_str() {
        "true" => Value::bool(true, span),
        "false" => Value::bool(false, span),
        "null" => Value::null(span),
        number if number == "0" || !number.starts_with('0') => number.parse().map_or(value, |it| Value::int(it, span)),
        _ => value,
    }
}

enum Step {
    Key(String),
    Index(usize),
}

fn steps_of(path: &str) -> Vec<Step> {
    let mut steps = Vec::new();
    let mut word = String::new();
    let mut characters = path.chars().chain(['.']);
    while let Some(character) = characters.next() {
        match character {
            '\\' => word.extend(characters.next()),
            '.' | '[' if word.is_empty() => {}
            '.' | '[' => steps.push(Step::Key(std::mem::take(&mut word))),
            ']' => steps.extend(std::mem::take(&mut word).parse().ok().filter(|it| *it <= LAST_INDEX).map(Step::Index)),
            other => word.push(other),
        }
    }
    steps
}

fn set_at(base: Option<&Value>, steps: &[Step], value: Value) -> Value {
    let span = value.span;
    match steps.split_first() {
        None => value,
        Some((Step::Key(key), rest)) => {
            let member = set_at(base.and_then(|base| base.get(key)), rest, value);
            let map = base.filter(|base| base.as_map().is_some()).cloned();
            map.unwrap_or_else(|| empty(span).opened(base.is_some_and(Value::is_unknown)))
                .with_entry(Entry::new(key, member))
        }
        Some((Step::Index(index), rest)) => {
            let mut items = base.map(Value::items).unwrap_or_default().to_vec();
            items.resize(items.len().max(index + 1), Value::null(span));
            items[*index] = set_at(Some(&items[*index]), rest, value);
            Value::list(items, span)
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn set_follows_paths_and_types_scalars() {
        let span = Span::default();
        let pairs = [("a.b[1].c", "TRUE"), (r"a.x\.y", "007"), ("n", "12"), ("l", "{a,1}")];
        let base = merge_text(&empty(span), &Text::computed("a: {keep: 1}", span));
        let values = pairs.iter().fold(base, |values, (path, text)| set(&values, path, typed(Value::str(*text, span))));
        let expected = json!({"a": {"keep": 1, "b": [null, {"c": true}], "x.y": "007"}, "n": 12, "l": ["a", 1]});
        assert_eq!(values.to_json(), Some(expected));
    }
}
