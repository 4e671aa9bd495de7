//! Generators and Helm charts.

use std::path::Path;

use kubestage_model::Timing;
use kubestage_syntax::{Entry, Value};

use super::{Build, Resource, fields, items};
use crate::Context;
use crate::helm::{self, Chart, Release, values};

impl Build {
    pub(super) fn generate(&mut self, fields: &Value, folder: &Path, cx: &Context) {
        for (key, kind) in [("configMapGenerator", "ConfigMap"), ("secretGenerator", "Secret")] {
            for generator in items(fields, key) {
                self.add_generated(kind, generator, fields.get("generatorOptions"), folder, cx);
            }
        }
        let home = folder.join(fields.str_at(&["helmGlobals", "chartHome"]).unwrap_or("charts"));
        for chart in items(fields, "helmCharts") {
            self.add_chart(chart, &home, folder, cx);
        }
        for entry in items(fields, "generators").iter().chain(items(fields, "helmChartInflationGenerator")) {
            for plugin in self.documents_at(entry, folder, cx) {
                match plugin.str_at(&["kind"]) {
                    Some("HelmChartInflationGenerator") => self.add_chart(&plugin, &home, folder, cx),
                    Some("ksops" | "SecretGenerator" | "ConfigMapGenerator") => {}
                    _ => self.remote.add_unevaluated(entry.span, "a plugin generates it", Timing::default()),
                }
            }
        }
    }

    /// Its data is left unknown: nothing checks it, and it may be secret.
    fn add_generated(&mut self, kind: &str, generator: &Value, shared: Option<&Value>, folder: &Path, cx: &Context) {
        let inputs = items(generator, "files").iter().chain(items(generator, "envs")).filter_map(Value::as_str);
        for input in inputs.filter(|it| crate::kubectl::has_manifest_extension(Path::new(it))) {
            drop(cx.reader.read(&folder.join(input.rsplit('=').next().unwrap_or(input))));
        }
        let Some(name) = generator.entry("name") else { return };
        let options = || shared.into_iter().chain(generator.get("options"));
        let is_hashed = !options().any(|it| it.get("disableNameSuffixHash").and_then(Value::as_bool) == Some(true));
        if matches!(generator.str_at(&["behavior"]), Some("merge" | "replace")) {
            let is_target =
                |it: &Resource| it.kind() == kind && it.identities().any(|(it, _)| Some(it) == name.value.as_str());
            for target in self.resources.iter_mut().filter(|it| is_target(it)) {
                target.value = fields::blurred(&fields::set(&target.value, "data", &Value::unknown(name.span())));
                target.is_hashed &= is_hashed;
            }
            return;
        }
        let span = name.span();
        let metadata = Value::map([name].into_iter().chain(generator.entry("namespace")).cloned(), span);
        let entries =
            [("apiVersion", Value::str("v1", span)), ("kind", Value::str(kind, span)), ("metadata", metadata)];
        let mut value = Value::map(entries.map(|(key, it)| Entry::new(key, it)), span).opened(true);
        for (options, key) in options().flat_map(|it| [(it, "labels"), (it, "annotations")]) {
            value = fields::add_entries(&value, &format!("metadata/{key}"), options.get(key), true);
        }
        self.resources.push(Resource { is_hashed, ..Resource::new(value) });
    }

    fn add_chart(&mut self, entry: &Value, home: &Path, folder: &Path, cx: &Context) {
        let span = entry.entry("name").map_or(entry.span, Entry::span);
        let field = |key| entry.lookup([key]).unwrap_or(Value::null(span));
        let chart = match (entry.str_at(&["name"]), entry.str_at(&["repo"])) {
            (Some(name), None) => Chart::Local(home.join(name)),
            (Some(name), repository) => Chart::remote(name, repository, field("version")),
            (None, _) => Chart::Unknown,
        };
        let with_file =
            |merged: Value, path: &Value| match path.as_str().and_then(|it| cx.reader.read(&folder.join(it)).ok()) {
                Some(file) => values::merge_text(&merged, &file.to_text()),
                None => merged.opened(true),
            };
        let mut merged = entry.get("valuesFile").into_iter().fold(values::empty(span), with_file);
        if let Some(inline) = entry.lookup(["valuesInline"]) {
            let is_default = entry.str_at(&["valuesMerge"]) == Some("merge");
            merged = if is_default { values::merge(&inline, &merged) } else { values::merge(&merged, &inline) };
        }
        let release = Release {
            chart,
            name: entry.lookup(["releaseName"]).unwrap_or(Value::str("release-name", span)),
            namespace: field("namespace"),
            values: items(entry, "additionalValuesFiles").iter().fold(merged, with_file),
            skip_crds: (field("includeCRDs").as_bool() != Some(true))
                .then_some((span, "the default `includeCRDs: false`")),
            create_namespace: false,
            span,
        };
        let mut rendered = helm::render(&release, cx);
        let certain = rendered.manifests.extract_if(.., |it| it.is_certain);
        self.resources.extend(certain.map(|it| Resource::new(it.value)));
        self.remote.append(rendered.into_contents(Timing::default(), |_| Timing::default()));
    }
}
