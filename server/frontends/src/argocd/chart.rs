use kubestage_syntax::{Entry, Value};

/// The Applications and ApplicationSets that the `argocd-apps` chart makes of its values.
pub(crate) fn in_chart_values(values: &Value) -> Vec<Value> {
    const METADATA: [&str; 4] = ["name", "namespace", "finalizers", "additionalLabels"];
    let manifest = |kind: &str, name: Option<Value>, fields: &Value, span| {
        let is_in_spec = |it: &&Entry| !METADATA.contains(&&*it.key) && it.key != "additionalAnnotations";
        let spec = Value::map(fields.entries().iter().filter(is_in_spec).cloned(), fields.span).opened(fields.open);
        let metadata = [("name", fields.lookup(["name"]).or(name)), ("namespace", fields.lookup(["namespace"]))];
        let metadata = metadata.into_iter().chain([("annotations", fields.lookup(["additionalAnnotations"]))]);
        let metadata = Value::map(metadata.filter_map(|(key, it)| Some(Entry::new(key, it?))), span);
        let head =
            [("apiVersion", "argoproj.io/v1alpha1"), ("kind", kind)].map(|(key, it)| (key, Value::str(it, span)));
        Value::map(
            head.into_iter().chain([("metadata", metadata), ("spec", spec)]).map(|(key, it)| Entry::new(key, it)),
            span,
        )
    };
    let mut manifests = Vec::new();
    for (key, kind) in [("applications", "Application"), ("applicationsets", "ApplicationSet")] {
        // Before version 2, the chart took lists.
        if let Some(holder) = values.get(key) {
            manifests.extend(holder.items().iter().map(|it| manifest(kind, None, it, it.span)));
            let entries = holder.entries().iter().filter(|it| it.value.as_map().is_some());
            manifests.extend(
                entries.map(|it| manifest(kind, Some(Value::str(it.key.clone(), it.key_span)), &it.value, it.key_span)),
            );
        }
    }
    manifests
}
