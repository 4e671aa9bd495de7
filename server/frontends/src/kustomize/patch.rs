//! Strategic merge patches and JSON patches.

use kubestage_syntax::{Entry, Span, Value, limits};

use super::{Build, Resource, fields, select};

impl Build {
    /// Applies one document of a patch. With no `target`, the patch names its own.
    pub(super) fn patch(&mut self, patch: &Value, target: Option<&Value>, options: Option<&Value>) {
        let selector = target.map(select::selector);
        let named = Resource::new(patch.clone());
        let names_namespace = patch.dig(&["metadata", "namespace"]).is_some();
        let group = |it: &Resource| kubestage_kinds::Gvk::of(&it.value).map(|gvk| gvk.name.group);
        let is_named = |it: &Resource, is_exact: bool| {
            let is_same = |(name, namespace)| name == named.name() && (namespace == named.namespace() || !is_exact);
            it.kind() == named.kind() && it.identities().any(is_same) && group(it) == group(&named)
        };
        let is_exact = names_namespace || self.resources.iter().any(|it| is_named(it, true));
        let allows = |option| options.and_then(|it| it.get(option)?.as_bool()) == Some(true);
        self.resources.retain_mut(|resource| {
            if !selector.as_ref().map_or_else(|| patch.is_unknown() || is_named(resource, is_exact), |it| it(resource))
            {
                return true;
            }
            let old = &resource.value;
            let new = match patch.as_list() {
                _ if patch.is_unknown() => None,
                Some(operations) => operations.iter().try_fold(old.clone(), |value, it| operate(&value, it)),
                None if directive(patch) == Some("delete") => return false,
                None => {
                    let merged = merge(Some(old), patch, "", resource.builtin().is_some());
                    let kept = [("apiVersion", false), ("kind", allows("allowKindChange"))];
                    let kept =
                        kept.into_iter().filter(|(_, may_change)| !may_change).filter_map(|(key, _)| old.entry(key));
                    let merged = kept.fold(merged, |merged, entry| merged.with_entry(entry.clone()));
                    Some(fields::update(&merged, "metadata", false, &|metadata| {
                        let is_kept =
                            |it: &&Entry| it.key == "namespace" || (it.key == "name" && !allows("allowNameChange"));
                        let metadata = metadata.unwrap_or(old);
                        let own = old.get("metadata").map(Value::entries).unwrap_or_default().iter().filter(is_kept);
                        let others = metadata.entries().iter().filter(|it| !is_kept(it));
                        Value::map(own.chain(others).cloned(), metadata.span).opened(metadata.open)
                    }))
                }
            };
            resource.replace(new.unwrap_or_else(|| fields::blurred(old)));
            true
        });
    }
}

fn directive(patch: &Value) -> Option<&str> {
    patch.str_at(&["$patch"])
}

/// Only built-in kinds have lists that are merged by a key.
fn merge(base: Option<&Value>, patch: &Value, field: &str, is_builtin: bool) -> Value {
    if let Some(items) = patch.as_list() {
        return merge_list(base, items, patch.span, merge_keys(field).filter(|_| is_builtin));
    }
    let Some(changes) = patch.as_map() else { return patch.clone() };
    let is_open = patch.open || base.is_some_and(|it| it.open || it.is_unknown());
    let base = base.filter(|it| it.as_map().is_some() && directive(patch) != Some("replace"));
    let mut entries = base.map(Value::entries).unwrap_or_default().to_vec();
    for change in changes.iter().filter(|it| {
        !it.key.starts_with("$patch") && !it.key.starts_with("$retainKeys") && !it.key.starts_with("$setElementOrder")
    }) {
        let position = entries.iter().position(|it| it.key == change.key);
        if change.value.is_null() || directive(&change.value) == Some("delete") {
            entries.retain(|it| it.key != change.key);
            continue;
        }
        let value = merge(position.map(|it| &entries[it].value), &change.value, &change.key, is_builtin);
        match position {
            Some(position) if value.as_map().is_some() => entries[position].value = value,
            Some(position) => entries[position] = Entry { value, ..change.clone() },
            None => entries.push(Entry { value, ..change.clone() }),
        }
    }
    Value::map(entries, base.unwrap_or(patch).span).opened(is_open)
}

fn merge_list(base: Option<&Value>, items: &[Value], span: Span, keys: Option<&[&str]>) -> Value {
    let is_marker = |it: &&Value| it.entries().len() == 1 && directive(it).is_some();
    let Some(keys) = keys else { return Value::list(items.iter().filter(|it| !is_marker(it)).cloned(), span) };
    let base = base.filter(|_| !items.iter().filter(is_marker).any(|it| directive(it) == Some("replace")));
    let old = base.map(Value::items).unwrap_or_default();
    let is_same = |a: &Value, b: &Value| match keys.iter().find(|key| a.get(key).is_some()) {
        Some(key) => {
            let protocols = [a, b].map(|it| it.str_at(&["protocol"]));
            let agree = protocols.contains(&None) || protocols[0] == protocols[1];
            agree && a.get(key).zip(b.get(key)).is_some_and(|(a, b)| a.equals(b) == Some(true))
        }
        None => a.equals(b) == Some(true),
    };
    let changed = items.iter().filter(|it| !is_marker(it) && directive(it) != Some("delete"));
    let changed = changed.map(|item| merge(old.iter().find(|it| is_same(item, it)), item, "", true));
    let kept = old.iter().filter(|it| !items.iter().any(|item| is_same(item, it))).cloned();
    Value::list(changed.chain(kept), span).opened(base.is_some_and(|it| it.open || it.is_unknown()))
}

fn merge_keys(field: &str) -> Option<&'static [&'static str]> {
    Some(match field {
        "containers"
        | "initContainers"
        | "ephemeralContainers"
        | "env"
        | "volumes"
        | "imagePullSecrets"
        | "secrets"
        | "webhooks"
        | "resourceClaims"
        | "schedulingGates"
        | "matchConditions" => &["name"],
        "volumeMounts" => &["mountPath"],
        "volumeDevices" => &["devicePath"],
        "ports" => &["containerPort", "port"],
        "hostAliases" => &["ip"],
        "topologySpreadConstraints" => &["topologyKey"],
        "ownerReferences" => &["uid"],
        "finalizers" => &[],
        _ => return None,
    })
}

/// One operation of RFC 6902. `None` where it fails, or goes through something unknown.
fn operate(value: &Value, operation: &Value) -> Option<Value> {
    let pointer = |key| {
        let steps = operation.str_at(&[key])?.split('/').skip(1).map(|it| it.replace("~1", "/").replace("~0", "~"));
        Some(steps.collect::<Vec<_>>()).filter(|it| it.len() < limits::DEPTH)
    };
    let (path, span) = (pointer("path")?, operation.get("path")?.span);
    let source = || {
        let step = |value: &Value, key: &String| {
            value.get(key).or_else(|| value.items().get(key.parse::<usize>().ok()?)).cloned()
        };
        pointer("from")?.iter().try_fold(value.clone(), |value, key| step(&value, key))
    };
    match operation.str_at(&["op"])? {
        "add" => edit(value, &path, Some(operation.get("value")?), true, span),
        "replace" => edit(value, &path, Some(operation.get("value")?), false, span),
        "remove" => edit(value, &path, None, false, span),
        "copy" => edit(value, &path, Some(&source()?), true, span),
        "move" => edit(&edit(value, &pointer("from")?, None, false, span)?, &path, Some(&source()?), true, span),
        _ => Some(value.clone()),
    }
}

/// Puts `new` at `path`, or removes what is there. A missing map on the way is created.
pub(super) fn edit(value: &Value, path: &[String], new: Option<&Value>, inserts: bool, span: Span) -> Option<Value> {
    let Some((key, rest)) = path.split_first() else { return new.cloned() };
    if let Some(items) = value.as_list() {
        let mut items = items.to_vec();
        let position = if key == "-" { items.len() } else { key.parse().ok().filter(|it| *it <= items.len())? };
        match new {
            Some(new) if rest.is_empty() && inserts => items.insert(position, new.clone()),
            None if rest.is_empty() => drop((position < items.len()).then(|| items.remove(position))?),
            _ => items[position] = edit(items.get(position)?, rest, new, inserts, span)?,
        }
        return Some(Value::list(items, value.span).opened(value.open));
    }
    if value.is_unknown() {
        return Some(value.clone());
    }
    if new.is_none() && rest.is_empty() {
        return Some(
            Value::map(value.as_map()?.iter().filter(|it| it.key != *key).cloned(), value.span).opened(value.open),
        );
    }
    let old = value.entry(key);
    let starts_list = rest.first().is_some_and(|it| it == "-" || it == "0");
    let empty = if starts_list { Value::list([], span) } else { Value::map([], span) }.opened(value.open);
    let member = edit(old.map(|it| &it.value).filter(|it| !it.is_null()).unwrap_or(&empty), rest, new, inserts, span)?;
    Some(value.with_entry(Entry { key: key.into(), key_span: old.map_or(span, |it| it.key_span), value: member }))
}
