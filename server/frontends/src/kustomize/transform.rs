//! The transformers, in the order in which kustomize runs them.

use std::path::Path;

use kubestage_kinds::Scope;
use kubestage_syntax::{Entry, Symbol, Text, Value, limits};
use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::accumulate::inline_documents;
use super::{Build, Resource, fields, items, patch, select};
use crate::Context;

const WORKLOADS: &str = "Deployment ReplicaSet DaemonSet StatefulSet";
/// Kinds, and a path to the metadata of their templates.
const TEMPLATES: [(&str, &str); 4] = [
    (WORKLOADS, "spec/template/metadata"),
    ("Job ReplicationController", "spec/template/metadata"),
    ("CronJob", "spec/jobTemplate/metadata"),
    ("CronJob", "spec/jobTemplate/spec/template/metadata"),
];
/// Kinds, a path to their selector, and whether it is created.
const SELECTORS: [(&str, &str, bool); 10] = [
    ("Service ReplicationController", "spec/selector", true),
    (WORKLOADS, "spec/selector/matchLabels", true),
    ("Job PodDisruptionBudget", "spec/selector/matchLabels", false),
    ("NetworkPolicy", "spec/podSelector/matchLabels", false),
    ("NetworkPolicy", "spec/ingress/from/podSelector/matchLabels", false),
    ("NetworkPolicy", "spec/egress/to/podSelector/matchLabels", false),
    ("Deployment StatefulSet", "spec/template/spec/topologySpreadConstraints/labelSelector/matchLabels", false),
    ("CronJob", "spec/jobTemplate/spec/selector/matchLabels", false),
    (
        "Deployment StatefulSet",
        "spec/template/spec/affinity/podAntiAffinity/requiredDuringSchedulingIgnoredDuringExecution/\
         labelSelector/matchLabels",
        false,
    ),
    (
        "Deployment StatefulSet",
        "spec/template/spec/affinity/podAntiAffinity/preferredDuringSchedulingIgnoredDuringExecution/\
         podAffinityTerm/labelSelector/matchLabels",
        false,
    ),
];
/// Fields that name the namespace of a service or a subject, which may follow that of the kustomization.
const NAMESPACE_REFERENCES: [(&str, &str); 4] = [
    ("RoleBinding ClusterRoleBinding", "subjects"),
    ("MutatingWebhookConfiguration ValidatingWebhookConfiguration", "webhooks/clientConfig/service"),
    ("APIService", "spec/service"),
    ("CustomResourceDefinition", "spec/conversion/webhook/clientConfig/service"),
];

impl Build {
    pub(super) fn transform(&mut self, fields: &Value, folder: &Path, cx: &Context) {
        for entry in items(fields, "patchesStrategicMerge") {
            self.documents_at(entry, folder, cx).iter().for_each(|patch| self.patch(patch, None, None));
        }
        items(fields, "patches").iter().for_each(|entry| self.apply_patch(entry, folder, cx));
        if fields.get("patches").is_some_and(Value::is_unknown) {
            self.blur();
        }
        if let Some(namespace) = fields.lookup(["namespace"]).filter(|it| it.as_str() != Some("")) {
            self.resources.iter_mut().for_each(|resource| resource.move_to(&namespace));
        }
        self.rename(fields);
        for labels in items(fields, "labels") {
            let is_on = |key| labels.get(key).and_then(Value::as_bool) == Some(true);
            self.label(
                labels.get("pairs"),
                is_on("includeTemplates") || is_on("includeSelectors"),
                is_on("includeSelectors"),
            );
            self.add_at(items(labels, "fields"), labels.get("pairs"));
        }
        self.label(fields.get("commonLabels"), true, true);
        self.add_metadata("annotations", fields.get("commonAnnotations"), true);
        items(fields, "patchesJson6902").iter().for_each(|entry| self.apply_patch(entry, folder, cx));
        for (name, count) in
            items(fields, "replicas").iter().filter_map(|it| Some((it.str_at(&["name"])?, it.get("count")?)))
        {
            let is_scaled =
                |it: &&mut Resource| it.is_one_of("Deployment ReplicaSet StatefulSet ReplicationController");
            for resource in
                self.resources.iter_mut().filter(is_scaled).filter(|it| it.identities().any(|it| it.0 == name))
            {
                resource.value = fields::set(&resource.value, "spec/replicas", count);
            }
        }
        items(fields, "images").iter().for_each(|image| self.set_image(image));
        for entry in items(fields, "replacements") {
            let loaded = entry.get("path").map_or(vec![entry.clone()], |path| self.documents_at(path, folder, cx));
            loaded
                .iter()
                .flat_map(|it| it.as_list().unwrap_or(std::slice::from_ref(it)))
                .for_each(|it| self.copy_field(it));
        }
        for entry in items(fields, "transformers") {
            for plugin in self.documents_at(entry, folder, cx) {
                match plugin.str_at(&["kind"]) {
                    Some("PatchTransformer" | "PatchJson6902Transformer") => self.apply_patch(&plugin, folder, cx),
                    Some("LabelTransformer" | "AnnotationsTransformer") => {
                        self.add_at(items(&plugin, "fieldSpecs"), plugin.get("labels").or(plugin.get("annotations")));
                    }
                    Some("NamespaceTransformer") => {
                        self.resources.iter_mut().for_each(|it| it.move_to(&Value::unknown(plugin.span)));
                    }
                    _ => self.blur(),
                }
            }
        }
    }

    pub(super) fn blur(&mut self) {
        for resource in self.resources.iter_mut().filter(|it| it.kind() != "CustomResourceDefinition") {
            resource.value = fields::blurred(&resource.value);
        }
    }

    fn apply_patch(&mut self, entry: &Value, folder: &Path, cx: &Context) {
        let documents = match (entry.lookup(["patch"]), entry.get("path")) {
            (Some(inline), _) => inline_documents(&inline, cx),
            (None, Some(path)) => self.documents_at(path, folder, cx),
            (None, None) => vec![Value::unknown(entry.span)],
        };
        let target = entry.lookup(["target"]);
        documents.iter().for_each(|patch| self.patch(patch, target.as_ref(), entry.get("options")));
    }

    fn rename(&mut self, fields: &Value) {
        let [prefix, suffix] = ["namePrefix", "nameSuffix"].map(|key| fields.str_at(&[key]).unwrap_or_default());
        let is_renamed = |it: &&mut Resource| {
            prefix.len() + suffix.len() > 0 && !it.is_one_of("CustomResourceDefinition APIService Namespace")
        };
        for resource in self.resources.iter_mut().filter(is_renamed) {
            let name = |old: Option<&Value>| match old {
                Some(old) if !old.is_unknown() => Value::str(format!("{prefix}{}{suffix}", resource.name()), old.span),
                _ => Value::unknown(fields.span),
            };
            resource.replace(fields::update(&resource.value, "metadata/name", false, &name));
        }
    }

    fn label(&mut self, pairs: Option<&Value>, in_templates: bool, in_selectors: bool) {
        self.add_metadata("labels", pairs, in_templates);
        for resource in self.resources.iter_mut().filter(|_| pairs.is_some()) {
            for (kinds, path, creates) in SELECTORS.iter().filter(|_| in_selectors) {
                if resource.is_one_of(kinds) {
                    resource.value = fields::add_entries(&resource.value, path, pairs, *creates);
                }
            }
            if in_templates
                && resource.value.dig(&["spec", "volumeClaimTemplates"]).is_some()
                && resource.is_one_of("StatefulSet")
            {
                resource.value =
                    fields::add_entries(&resource.value, "spec/volumeClaimTemplates/metadata/labels", pairs, true);
            }
        }
    }

    fn add_metadata(&mut self, key: &str, pairs: Option<&Value>, in_templates: bool) {
        for resource in self.resources.iter_mut().filter(|_| pairs.is_some()) {
            let templates = TEMPLATES.iter().filter(|(kinds, _)| in_templates && resource.is_one_of(kinds));
            let paths = templates.map(|(_, path)| *path).chain(["metadata"]);
            let add = |value, path| fields::add_entries(&value, &format!("{path}/{key}"), pairs, true);
            resource.value = paths.fold(resource.value.clone(), add);
        }
    }

    /// Adds `pairs` to the maps that field specs name.
    fn add_at(&mut self, specs: &[Value], pairs: Option<&Value>) {
        for (spec, path) in specs.iter().filter_map(|it| Some((it, it.str_at(&["path"])?.replace("[]", "")))) {
            if path.split('/').count() > limits::DEPTH {
                continue;
            }
            let (is_selected, creates) =
                (select::selector(spec), spec.get("create").and_then(Value::as_bool) == Some(true));
            for resource in self.resources.iter_mut().filter(|it| is_selected(it)) {
                resource.value = fields::add_entries(&resource.value, &path, pairs, creates);
            }
        }
    }

    fn set_image(&mut self, image: &Value) {
        let Some(name) = image.str_at(&["name"]) else { return };
        let change = |path: &[SmolStr], old: &str| {
            let [.., list, key] = path else { return None };
            let rest = old.strip_prefix(name).filter(|it| it.is_empty() || it.starts_with([':', '@']))?;
            let tag = image.get("newTag").map(|it| it.as_str().map(|it| format!(":{it}")));
            let digest = image.str_at(&["digest"]).map(|it| format!("@{it}"));
            let version = match (tag, digest) {
                (None, None) => Some(rest.to_owned()),
                (tag, digest) => tag.unwrap_or(Some(String::new())).map(|tag| tag + &digest.unwrap_or_default()),
            };
            let new = version.map(|it| format!("{}{it}", image.str_at(&["newName"]).unwrap_or(name)));
            (key == "image" && (list == "containers" || list == "initContainers")).then_some(new)
        };
        for resource in self.resources.iter_mut().filter(|it| it.kind() != "CustomResourceDefinition") {
            resource.value = change_strings(&resource.value, &mut Vec::new(), &change);
        }
    }

    /// One entry of `replacements`.
    fn copy_field(&mut self, replacement: &Value) {
        let Some(source) = replacement.get("source").or(replacement.get("sourceValue")) else { return self.blur() };
        let holder = self.resources.iter().find(|it| select::selector(source)(it)).filter(|it| !it.is_hashed);
        let found = holder.and_then(|holder| {
            let path = resolved_path(&holder.value, source.str_at(&["fieldPath"]).unwrap_or("metadata.name"))?;
            path.iter()
                .try_fold(&holder.value, |it, key| it.get(key).or_else(|| it.items().get(key.parse::<usize>().ok()?)))
        });
        // A number is converted to the type of the field that it replaces.
        let found = found
            .filter(|it| {
                source.get("options").is_none()
                    && it.as_str().is_some_and(|it| it.parse::<f64>().is_err() && it.parse::<bool>().is_err())
            })
            .cloned();
        for target in items(replacement, "targets") {
            let Some(is_selected) = target.get("select").map(select::selector) else { continue };
            let is_rejected =
                |resource: &Resource| items(target, "reject").iter().any(|it| select::selector(it)(resource));
            let new = found.clone().filter(|_| target.dig(&["options", "delimiter"]).is_none());
            let new = new.unwrap_or(Value::unknown(target.span));
            for resource in self.resources.iter_mut().filter(|it| is_selected(it) && !is_rejected(it)) {
                for path in items(target, "fieldPaths") {
                    let steps = path.as_str().and_then(|it| resolved_path(&resource.value, it));
                    let edited = steps.and_then(|it| patch::edit(&resource.value, &it, Some(&new), false, path.span));
                    resource.replace(edited.unwrap_or_else(|| fields::blurred(&resource.value)));
                }
            }
        }
    }

    /// Gives generated names their hash, and makes unknown each field that may refer to a name that has changed.
    pub(super) fn rename_references(&mut self) {
        let mut changed: FxHashSet<SmolStr> = FxHashSet::default();
        for resource in &mut self.resources {
            let old = resource.identities().map(|it| it.0).filter(|it| resource.is_hashed || *it != resource.name());
            changed.extend(old.map(SmolStr::new));
            if let Some(name) = resource.value.dig(&["metadata", "name"]).filter(|_| resource.is_hashed) {
                let mut text = Text::computed(&format!("{}-", resource.name()), name.span);
                text.push_hole(Symbol::ANONYMOUS, name.span);
                resource.value = fields::set(&resource.value, "metadata/name", &Value::text(text, name.span));
            }
        }
        let change = |path: &[SmolStr], old: &str| {
            let is_name =
                path.last().is_some_and(|it| it.ends_with("name") || it.ends_with("Name") || it.ends_with("Names"));
            (is_name && path[0] != "metadata" && changed.contains(old)).then_some(None)
        };
        let may_refer = |it: &&mut Resource| {
            !changed.is_empty()
                && it.kind() != "CustomResourceDefinition"
                && (self.is_configured || it.builtin().is_some())
        };
        for resource in self.resources.iter_mut().filter(may_refer) {
            resource.value = change_strings(&resource.value, &mut Vec::new(), &change);
        }
    }
}

impl Resource {
    fn is_one_of(&self, kinds: &str) -> bool {
        kinds.split(' ').any(|kind| kind == self.kind()) && self.builtin().is_some()
    }

    /// Changes the value, and remembers the name that it had.
    pub(super) fn replace(&mut self, value: Value) {
        let old = (SmolStr::new(self.name()), SmolStr::new(self.namespace()));
        self.value = value;
        if (self.name(), self.namespace()) != (&*old.0, &*old.1) {
            self.earlier.push(old);
        }
    }

    /// kustomize takes every custom kind for a namespaced one.
    fn move_to(&mut self, namespace: &Value) {
        let mut value = match self.builtin().map(|it| it.scope) {
            Some(Scope::Cluster) if self.kind() == "Namespace" => fields::set(&self.value, "metadata/name", namespace),
            Some(Scope::Cluster) => self.value.clone(),
            _ => fields::set(&self.value, "metadata/namespace", namespace),
        };
        let unknown = Value::unknown(namespace.span);
        for (_, path) in NAMESPACE_REFERENCES.iter().filter(|(kinds, _)| self.is_one_of(kinds)) {
            value =
                fields::update(&value, path, false, &|it| fields::set(it.unwrap_or(&unknown), "namespace", &unknown));
        }
        self.replace(value);
    }
}

/// The keys and positions that a path such as `spec.containers.[name=app].image` stands for in `value`.
fn resolved_path(value: &Value, path: &str) -> Option<Vec<String>> {
    let mut in_brackets = false;
    let parts = path.trim_start_matches('.').split(|it| {
        in_brackets = it == '[' || (in_brackets && it != ']');
        it == '.' && !in_brackets
    });
    let (mut steps, mut value) = (Vec::new(), Some(value));
    for part in parts.take(limits::DEPTH).map(|it| it.trim_matches(['[', ']'])) {
        let step = match (part.split_once('='), value.and_then(Value::as_list)) {
            _ if part == "*" || part.contains('\\') => return None,
            (Some((key, wanted)), list) => list?.iter().position(|it| it.str_at(&[key]) == Some(wanted))?.to_string(),
            (None, _) => part.to_owned(),
        };
        value = value.and_then(|it| it.get(&step).or_else(|| it.items().get(step.parse::<usize>().ok()?)));
        steps.push(step);
    }
    Some(steps)
}

/// `change` is shown the keys that lead to each string. It answers `Some(None)` to make that string unknown.
fn change_strings(
    value: &Value,
    path: &mut Vec<SmolStr>,
    change: &impl Fn(&[SmolStr], &str) -> Option<Option<String>>,
) -> Value {
    if let Some(new) = value.as_str().and_then(|old| change(path, old)) {
        return new.map_or(Value::unknown(value.span), |new| Value::str(new, value.span));
    }
    if let Some(items) = value.as_list() {
        return Value::list(items.iter().map(|it| change_strings(it, path, change)), value.span).opened(value.open);
    }
    let Some(entries) = value.as_map() else { return value.clone() };
    let change_entry = |entry: &Entry| {
        path.push(entry.key.clone());
        let value = change_strings(&entry.value, path, change);
        path.pop();
        Entry { value, ..entry.clone() }
    };
    Value::map(entries.iter().map(change_entry), value.span).opened(value.open)
}
