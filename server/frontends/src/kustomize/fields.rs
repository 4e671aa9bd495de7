//! Changes at a path of keys, such as `spec/template/metadata/labels`, which goes through every item of a list.

use kubestage_syntax::{Entry, Value};

/// `change` is shown what is at the path, which with `creates` may be nothing yet.
pub(super) fn update(value: &Value, path: &str, creates: bool, change: &impl Fn(Option<&Value>) -> Value) -> Value {
    if let Some(items) = value.as_list() {
        return Value::list(items.iter().map(|it| update(it, path, creates, change)), value.span).opened(value.open);
    }
    let (key, rest) = path.split_once('/').unwrap_or((path, ""));
    let old = value.entry(key).filter(|it| !it.value.is_null());
    if value.as_map().is_none() || (old.is_none() && !creates) {
        return value.clone();
    }
    let new = match old {
        _ if rest.is_empty() => change(old.map(|it| &it.value)),
        Some(old) => update(&old.value, rest, creates, change),
        None => update(&Value::map([], value.span).opened(value.open), rest, creates, change),
    };
    value.with_entry(Entry { key: key.into(), key_span: old.map_or(new.span, |it| it.key_span), value: new })
}

pub(super) fn set(value: &Value, path: &str, new: &Value) -> Value {
    update(value, path, true, &|_| new.clone())
}

/// Adds the entries of `added` to the map at `path`. kustomize writes each as a string.
pub(super) fn add_entries(value: &Value, path: &str, added: Option<&Value>, creates: bool) -> Value {
    let Some(added) = added.filter(|it| !it.entries().is_empty()) else { return value.clone() };
    update(value, path, creates, &|old| {
        let known = old.map(Value::entries).unwrap_or_default().iter().chain(added.entries());
        let is_open = old.map_or(value.open, |it| it.open || it.is_unknown());
        Value::map(known.cloned(), old.unwrap_or(added).span).opened(is_open)
    })
}

/// `value` after a change that we cannot follow, which may have added anything anywhere.
pub(crate) fn blurred(value: &Value) -> Value {
    let blur_entry = |entry: &Entry| Entry { value: blurred(&entry.value), ..entry.clone() };
    match (value.as_map(), value.as_list()) {
        (Some(entries), _) => Value::map(entries.iter().map(blur_entry), value.span).opened(true),
        (_, Some(items)) => Value::list(items.iter().map(blurred), value.span).opened(true),
        _ => value.clone(),
    }
}
