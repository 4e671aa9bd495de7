//! Rewrites the built-in kinds whose fields changed between a removed version and the current one.

use kubestage_kinds::Gvk;
use kubestage_syntax::{Entry, Span, Value};

/// `body` with the fields of the current version, and `apiVersion` as it was. What is new has the default span.
pub fn migrated(body: &Value, gvk: &Gvk) -> Option<Value> {
    let rewrite = match (gvk.name.group.as_str(), gvk.name.kind.as_str(), gvk.version.as_str()) {
        ("extensions" | "networking.k8s.io", "Ingress", "v1beta1") => ingress,
        ("extensions" | "apps", "Deployment" | "DaemonSet" | "ReplicaSet" | "StatefulSet", _) => workload,
        ("autoscaling", "HorizontalPodAutoscaler", "v2beta1") => autoscaler,
        _ => return None,
    };
    within(body, "spec", rewrite)
}

/// An empty selector selects no pod in policy/v1beta1, and every pod in policy/v1.
pub(crate) fn changes_meaning(body: &Value, gvk: &Gvk) -> bool {
    let is_empty = |it: &Entry| it.value.entries().is_empty() && it.value.items().is_empty();
    let selector = body.dig(&["spec", "selector"]).filter(|_| gvk.name.is("policy", "PodDisruptionBudget"));
    selector.is_some_and(|it| it.entries().iter().all(is_empty))
}

fn ingress(spec: &Value) -> Option<Value> {
    let path = |path: &Value| {
        let typed = path.get("pathType").is_none().then(|| new("pathType", word("ImplementationSpecific")));
        changed(&within(path, "backend", backend)?, &[], typed)
    };
    let http = |http: &Value| each(http, "paths", path);
    let spec = each(spec, "rules", |rule| within(rule, "http", http))?;
    match spec.get("backend") {
        Some(default) => changed(&spec, &["backend"], [new("defaultBackend", backend(default)?)]),
        None => Some(spec),
    }
}

fn backend(backend: &Value) -> Option<Value> {
    let Some(name) = backend.get("serviceName") else { return Some(backend.clone()) };
    let port = backend.get("servicePort")?;
    let key = if port.as_int().is_some() { "number" } else { port.as_str().map(|_| "name")? };
    let service = map([new("name", name.clone()), new("port", map([new(key, port.clone())]))]);
    changed(backend, &["serviceName", "servicePort"], [new("service", service)])
}

/// The old versions took a missing selector from the labels of the template.
fn workload(spec: &Value) -> Option<Value> {
    let labels = spec.dig(&["template", "metadata", "labels"]).filter(|it| !it.open && it.as_map().is_some());
    let selector = match spec.get("selector") {
        Some(_) => None,
        None => Some(new("selector", map([new("matchLabels", labels?.clone())]))),
    };
    changed(spec, &["rollbackTo", "templateGeneration"], selector)
}

fn autoscaler(spec: &Value) -> Option<Value> {
    let sources = ["resource", "containerResource", "pods", "object", "external"];
    each(spec, "metrics", |metric| sources.iter().try_fold(metric.clone(), |metric, key| within(&metric, key, source)))
}

fn source(source: &Value) -> Option<Value> {
    const TARGETS: [(&str, &str, &str); 4] = [
        ("targetAverageUtilization", "Utilization", "averageUtilization"),
        ("targetAverageValue", "AverageValue", "averageValue"),
        ("averageValue", "AverageValue", "averageValue"),
        ("targetValue", "Value", "value"),
    ];
    let renamed = |old: &str, key: &str| Some(new(key, source.get(old)?.clone()));
    let target =
        TARGETS.iter().find_map(|(old, kind, key)| Some(map([new("type", word(kind)), renamed(old, key)?])))?;
    let selector = renamed("selector", "selector").or(renamed("metricSelector", "selector"));
    let metric = renamed("metricName", "name").map(|name| new("metric", map([name].into_iter().chain(selector))));
    let added = renamed("target", "describedObject").into_iter().chain(metric).chain([new("target", target)]);
    let old = ["target", "metricName", "selector", "metricSelector"].into_iter().chain(TARGETS.map(|it| it.0));
    changed(source, &Vec::from_iter(old), added)
}

/// `holder` with `rewrite` applied to the value of `key`, if there is one.
fn within(holder: &Value, key: &str, rewrite: impl Fn(&Value) -> Option<Value>) -> Option<Value> {
    let Some(entry) = holder.entry(key) else { return holder.lookup([key]).is_none().then(|| holder.clone()) };
    Some(holder.with_entry(Entry { value: rewrite(&entry.value)?, ..entry.clone() }))
}

fn each(holder: &Value, key: &str, rewrite: impl Fn(&Value) -> Option<Value>) -> Option<Value> {
    within(holder, key, |list| {
        let items = list.as_list().filter(|_| !list.open)?.iter().map(&rewrite);
        Some(Value::list(items.collect::<Option<Vec<_>>>()?, list.span))
    })
}

fn changed(old: &Value, removed: &[&str], added: impl IntoIterator<Item = Entry>) -> Option<Value> {
    let kept = old.as_map().filter(|_| !old.open)?.iter().filter(|it| !removed.contains(&it.key.as_str()));
    Some(Value::map(kept.cloned().chain(added), old.span))
}

fn new(key: &str, value: Value) -> Entry {
    Entry { key: key.into(), key_span: Span::default(), value }
}

fn map(entries: impl IntoIterator<Item = Entry>) -> Value {
    Value::map(entries, Span::default())
}

fn word(word: &str) -> Value {
    Value::str(word, Span::default())
}
