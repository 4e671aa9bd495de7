//! One entry of `releases`, with its templates applied.

use kubestage_kinds::catalog::Truth;
use kubestage_syntax::{Entry, Span, Text, Value, normalize};

use super::state::{Loader, State, items, stacked};
use super::templates::Scope;
use crate::Context;
use crate::helm::{Chart, Release, values};

/// Templates that one release inherits, directly or not.
const INHERITED: usize = 64;

/// The entry with what it inherits, and with its own templates rendered.
pub fn resolve(written: &Value, state: &State, scope: Scope, cx: &Context) -> Value {
    let defaults = state.spec.get("defaultInherit").map(|it| it.as_list().unwrap_or(std::slice::from_ref(it)));
    let defaults =
        defaults.unwrap_or_default().iter().map(|name| Value::map([Entry::new("template", name.clone())], name.span));
    let inherits = Value::list(defaults.chain(items(written, "inherit")), written.span);
    let entry = written.with_entry(Entry::new("inherit", inherits)).opened(written.is_unknown());
    let mut entry = inherited(&entry, state, &mut { INHERITED });
    if let Some(namespace) = state.spec.entry("namespace") {
        entry = entry.with_entry(namespace.clone());
    }
    // Later fields may use earlier ones. Inline `values` are no templates, and the paths among them are.
    let keys = ["name", "namespace", "labels", "chart", "version", "needs", "set", "setTemplate", "secrets", "hooks"];
    for key in keys.into_iter().chain(["installedTemplate", "conditionTemplate", "valuesTemplate", "values"]) {
        let Some(field) = entry.entry(key) else { continue };
        let expand = |value: &Value| Scope { release: Some(&entry), ..scope }.expand(value, cx);
        let value = match key {
            "values" => {
                let paths = items(&entry, key).map(|it| if it.as_map().is_some() { it } else { expand(&it) });
                Value::list(paths, field.value.span)
            }
            _ => expand(&field.value),
        };
        entry = entry.with_entry(Entry { value, ..field.clone() });
    }
    entry
}

fn inherited(entry: &Value, state: &State, room: &mut usize) -> Value {
    let mut layers = Vec::new();
    for inherit in items(entry, "inherit") {
        *room = room.saturating_sub(1);
        let template = inherit.str_at(&["template"]).and_then(|name| state.spec.dig(&["templates", name]));
        let Some(template) = template.filter(|_| *room > 0).map(|it| inherited(it, state, room)) else {
            return entry.clone().opened(true);
        };
        let is_kept = |field: &&Entry| items(&inherit, "except").all(|it| it.as_str() != Some(&field.key));
        layers
            .push(Value::map(template.entries().iter().filter(is_kept).cloned(), template.span).opened(template.open));
    }
    layers.push(entry.clone());
    stacked(&layers, entry.span)
}

/// Whether `installed` and `condition` let the release be, and the place of the one that decides.
pub fn is_installed(entry: &Value, state: &State) -> (Truth, Span) {
    let switch =
        |value: Value| (Truth::from(value.as_bool().or_else(|| value.as_str()?.trim().parse().ok())), value.span);
    let installed = entry.get("installedTemplate").cloned().or_else(|| entry.lookup(["installed"])).map(switch);
    let condition = entry.get("conditionTemplate").cloned().or_else(|| entry.lookup(["condition"])).map(|condition| {
        let Some(path) = condition.as_str().filter(|it| it.ends_with(".enabled")) else { return switch(condition) };
        let holder = state.values.lookup(path.trim_end_matches(".enabled").split('.'));
        let state = holder.map(|it| it.lookup(["enabled"]).map_or(Truth::No, |it| it.as_bool().into()));
        (state.unwrap_or(Truth::Maybe), condition.span)
    });
    installed.into_iter().chain(condition).min_by_key(|(truth, _)| *truth).unwrap_or((Truth::Yes, entry.span))
}

/// Each selector is a list of `key=value` and `key!=value` that must all hold.
pub fn is_selected(entry: &Value, state: &State, selectors: &[String]) -> Truth {
    let holds = |test: &str| {
        let (key, wanted) = test.split_once('=').unwrap_or((test, ""));
        let name = key.trim_end_matches('!');
        let own = entry.lookup([name]).filter(|_| matches!(name, "name" | "namespace" | "chart"));
        let label =
            own.or_else(|| entry.lookup(["labels", name])).or_else(|| state.spec.lookup(["commonLabels", name]));
        let is_equal = label.map_or(Some(false), |label| match label.as_str() {
            Some(text) => Some(text == wanted || (name == "chart" && text.rsplit('/').next() == Some(wanted))),
            None => label.equals(&values::typed(Value::str(wanted, label.span))),
        });
        Truth::from(is_equal.filter(|_| test.contains('=')).map(|it| it == (name == key)))
    };
    selectors.iter().filter_map(|selector| selector.split(',').map(holds).min()).max().unwrap_or(Truth::Yes)
}

pub fn helm_release(entry: &Value, span: Span, state: &State, loader: &mut Loader) -> Release {
    let scope = Scope { release: Some(entry), ..state.scope(loader.environment) };
    let layers = Value::list(items(entry, "valuesTemplate").chain(items(entry, "values")), span);
    let mut given = loader.layers(&entry.with_entry(Entry::new("values", layers)), &scope);
    for (key, set) in
        ["setTemplate", "set", "setString"].into_iter().flat_map(|key| items(entry, key).map(move |it| (key, it)))
    {
        let value = set.get("value").or(set.get("values")).cloned().unwrap_or(Value::unknown(set.span));
        match set.str_at(&["name"]) {
            Some(path) => {
                given = values::set(&given, path, if key == "setString" { value } else { values::typed(value) })
            }
            None => given.open = true,
        }
    }
    let is_on = |key| state.setting(entry, key).and_then(|it| Some((it.as_bool()?, it.span)));
    Release {
        chart: chart(entry, span, state, loader.cx),
        name: entry.lookup(["name"]).unwrap_or(Value::unknown(span)),
        namespace: entry.lookup(["namespace"]).unwrap_or(Value::null(span)),
        values: given,
        skip_crds: is_on("skipCRDs").filter(|(is_on, _)| *is_on).map(|(_, span)| (span, "`skipCRDs`")),
        create_namespace: is_on("createNamespace").is_none_or(|(is_on, _)| is_on),
        span,
    }
}

fn chart(entry: &Value, span: Span, state: &State, cx: &Context) -> Chart {
    let reference = entry.str_at(&["chart"]).or(entry.str_at(&["directory"]));
    let Some(reference) = reference.filter(|it| !it.contains("::")) else { return Chart::Unknown };
    let alias = reference.split('/').next().unwrap_or_default();
    let repository = items(&state.spec, "repositories").find(|it| it.str_at(&["name"]) == Some(alias));
    let path = normalize(&state.folder.join(reference));
    if reference.starts_with(['.', '/']) || (repository.is_none() && cx.reader.resolve(&path).is_some()) {
        return Chart::Local(path);
    }
    let version = entry.lookup(["version"]).unwrap_or(Value::null(span));
    let version =
        if version.is_null() || Text::of(&version).is_some() { version } else { Value::unknown(version.span) };
    let url = repository.as_ref().and_then(|it| {
        let is_oci = it.get("oci").and_then(Value::as_bool) == Some(true);
        it.str_at(&["url"]).map(|url| if is_oci && !url.contains("://") { format!("oci://{url}") } else { url.into() })
    });
    let name = reference.split_once('/').filter(|_| repository.is_some()).map_or(reference, |(_, name)| name);
    Chart::remote(name, url.as_deref(), version)
}
