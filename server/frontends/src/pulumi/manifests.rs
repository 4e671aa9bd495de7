//! What a declaration sends to the cluster.

use std::path::Path;

use kubestage_kinds::{Definition, Gvk};
use kubestage_model::{Contents, Name, Object, Provided, Role, Severity, Timing, Withheld};
use kubestage_syntax::yaml::{self, Dialect, Document};
use kubestage_syntax::{Data, Entry, Span, SyntaxError, Text, Value, normalize};

use super::declaration::Declaration;
use super::tools::is_crd;
use super::types::{Expansion, Source, Type};
use crate::helm::{self, Chart, Manifest, Release, Rendered};
use crate::{Context, kubectl, kustomize};

/// The step of a bundle's CRDs and namespaces, and that of all else.
const FIRST: Timing = Timing { lane: 0, looked_up: 0, created: 0 };
pub const REST: Timing = Timing { lane: 0, looked_up: 1, created: 1 };

pub struct Sender<'a> {
    pub declaration: &'a Declaration,
    pub folder: &'a Path,
    /// The provider's default.
    pub namespace: Option<Value>,
    /// The SDK is too old to render a chart's `crds/`.
    pub omits_crds_folder: bool,
    pub cx: &'a Context<'a>,
}

impl Sender<'_> {
    pub fn contents(&self) -> Contents {
        let Declaration { span, properties, .. } = self.declaration;
        let mut contents = Contents::default();
        match &self.declaration.of_type {
            Type::Typed(gvk) if self.declaration.is_read || properties.as_map().is_none() => {
                contents.objects.push(Object { role: Role::Read, ..Object::of_kind(gvk.clone(), *span, REST) });
                if is_crd(&gvk.name) && !self.declaration.is_read {
                    contents.add_unevaluated(*span, "the CRD could not be worked out", REST);
                }
            }
            Type::CustomResource if self.declaration.is_read => {
                let read = |gvk| Object { role: Role::Read, ..Object::of_kind(gvk, *span, REST) };
                contents.objects.extend(Gvk::of(properties).map(read));
            }
            Type::Typed(gvk) => {
                let body = if is_crd(&gvk.name) { with_extension_keys(properties) } else { properties.clone() };
                let body = body.with_entry(Entry::new("apiVersion", Value::str(gvk.api_version(), *span)));
                contents.add_manifest(
                    &named(&body.with_entry(Entry::new("kind", Value::str(gvk.name.kind.clone(), *span)))),
                    REST,
                );
            }
            Type::CustomResource => contents.add_manifest(&named(properties), REST),
            Type::Bundle(source, expansion) => contents = self.bundle(*source, *expansion),
            Type::Release => contents = helm::install(&self.release(), self.cx),
            Type::Command => {
                let folder = self.folder.join(properties.str_at(&["dir"]).unwrap_or("."));
                match self.property(&["create"]) {
                    script if matches!(script.data, Data::Unknown(_)) => {
                        contents.add_unevaluated(*span, "the command could not be worked out", REST)
                    }
                    script => {
                        let run = Text::of(&script).map(|it| kubectl::run_script(&it, *span, &folder, self.cx));
                        contents = run.unwrap_or_default();
                    }
                }
            }
            Type::Unseen(hint) => contents.provide(Provided::Unseen { hint: hint.clone() }, *span, REST),
            Type::GeneratedDefinition(kind) => {
                contents.provide(Provided::Kind(Definition::named(kind.clone())), *span, REST);
                contents.make_uncertain();
            }
            Type::Generated(_) | Type::Provider | Type::StackReference | Type::Component | Type::Foreign => {}
        }
        if matches!(self.declaration.of_type, Type::Typed(_) | Type::CustomResource | Type::Bundle(..)) {
            contents.default_namespace(Name::of(&self.namespace()).as_ref());
            contents.objects.iter_mut().filter_map(|it| it.body.as_mut()).for_each(drop_server_fields);
        }
        if properties.lookup(["postRenderer"]).or(properties.lookup(["postrender"])).is_some_and(|it| !it.is_unknown())
        {
            contents.make_uncertain();
        }
        self.anchor(&mut contents);
        contents
    }

    /// An edge goes on the declaration, and so does its finding. A chart's fault against itself stays in the chart.
    fn anchor(&self, contents: &mut Contents) {
        let is_chart = matches!(self.declaration.of_type, Type::Release | Type::Bundle(Source::Chart, Expansion::Sdk));
        for object in &mut contents.objects {
            let defines = |what: &Provided| matches!(what, Provided::Kind(it) if it.name == object.gvk.name);
            if !is_chart || !contents.provisions.iter().any(|it| defines(&it.what)) {
                object.anchor = self.declaration.span;
            }
        }
    }

    fn property(&self, path: &[&str]) -> Value {
        self.declaration.properties.lookup(path.iter().copied()).unwrap_or(Value::null(self.declaration.span))
    }

    /// The items of a property that may be a list or one item. An unknown stands for those that we do not see.
    fn each_of(&self, key: &str) -> Vec<Value> {
        let value = self.property(&[key]);
        let items = value.as_list().unwrap_or(std::slice::from_ref(&value)).iter().filter(|it| !it.is_null()).cloned();
        items.chain((value.open && value.as_list().is_some()).then(|| Value::unknown(value.span))).collect()
    }

    fn namespace(&self) -> Value {
        let own =
            matches!(self.declaration.of_type, Type::Release | Type::Bundle(Source::Chart | Source::Directory, _));
        let own = own.then(|| self.declaration.properties.lookup(["namespace"])).flatten();
        own.or(self.namespace.clone()).unwrap_or(Value::str("default", self.declaration.span))
    }

    fn bundle(&self, source: Source, expansion: Expansion) -> Contents {
        let mut rendered = Rendered::default();
        match source {
            Source::ConfigFile => {
                // The SDKs take the name for the file where there is no other.
                let name = Value::str(self.declaration.name.clone(), self.declaration.span);
                self.add_file(&self.declaration.properties.lookup(["file"]).unwrap_or(name), &mut rendered);
            }
            Source::ConfigGroup => {
                self.each_of("files").iter().for_each(|file| self.add_file(file, &mut rendered));
                for text in self.each_of("yaml") {
                    let text = Text::of(&text).map(|it| self.cx.memo(&*it, |_| yaml::parse(&it, Dialect::Kubectl)));
                    add_documents(text.as_deref().map(Vec::as_slice).unwrap_or_default(), &mut rendered);
                }
                rendered.manifests.extend(self.each_of("objs").into_iter().map(manifest));
            }
            Source::Directory => self.add_directory(&mut rendered),
            Source::Chart => {
                rendered = helm::render(&self.release(), self.cx);
                self.drop_hooks(&mut rendered, expansion);
            }
        }
        let mut contents = rendered.into_contents(REST, |_| REST);
        let crds: Vec<Span> = contents.objects.iter().filter(|it| is_crd(&it.gvk.name)).map(|it| it.span).collect();
        let written: Vec<Span> = contents.objects.iter().filter(|it| it.body.is_some()).map(|it| it.span).collect();
        for provision in &mut contents.provisions {
            // What an operator registers once it sees an object is not there in time.
            let is_indirect = || !crds.contains(&provision.span) && written.contains(&provision.span);
            provision.timing = match (&provision.what, expansion) {
                (Provided::Kind(_), Expansion::Provider) if !is_indirect() => FIRST,
                (Provided::Kind(_) | Provided::Groups(_), _) => Timing { lane: 1, ..REST },
                // A namespace is there long before an SDK's retries end.
                _ => FIRST,
            };
        }
        contents
    }

    fn add_file(&self, path: &Value, rendered: &mut Rendered) {
        let span = self.declaration.span;
        if let Some(url) = Text::of(path).filter(|it| it.as_str().contains("://")) {
            return rendered.rest.append(kubectl::published_at(&url, span, REST, self.cx));
        }
        let is_pattern = |it: &str| it.contains(['*', '?', '[', '{']);
        let names =
            path.as_str().map(|it| if is_pattern(it) { self.cx.glob(self.folder, it) } else { vec![it.into()] });
        let files: Vec<_> =
            names.iter().flatten().filter_map(|it| self.cx.reader.read(&self.folder.join(it)).ok()).collect();
        if files.is_empty() {
            rendered.rest.add_unevaluated(span, "the file could not be found or worked out", REST);
        }
        files.iter().for_each(|file| add_documents(&file.yaml(), rendered));
    }

    fn add_directory(&self, rendered: &mut Rendered) {
        let (span, written) = (self.declaration.span, self.property(&["directory"]));
        if let Some(url) = Text::of(&written).filter(|it| kustomize::is_remote(it.as_str())) {
            return rendered.rest.append(kubectl::published_at(&url, span, REST, self.cx));
        }
        let folder = written.as_str().map(|it| normalize(&self.folder.join(it)));
        let Some(folder) = folder.filter(|it| kustomize::file_in(it, self.cx).is_some()) else {
            return rendered.rest.add_unevaluated(span, "the kustomization could not be found or worked out", REST);
        };
        let build = kustomize::build(&folder, span, self.cx);
        rendered.manifests.extend(build.manifests().cloned().map(manifest));
        rendered.rest.append(build.remote);
        let failures = build.findings.into_iter().filter(|it| it.severity == Severity::Error);
        rendered.rest.errors.extend(failures.map(|it| SyntaxError { span: it.span, message: it.message }));
    }

    /// The provider leaves out all hooks. The SDKs create them like any object, tests aside.
    fn drop_hooks(&self, rendered: &mut Rendered, expansion: Expansion) {
        let keeps_tests = self.declaration.is_set("includeTestHookResources").is_some();
        let is_dropped = |it: &mut Manifest| {
            let hook = it.value.str_at(&["metadata", "annotations", "helm.sh/hook"]).filter(|_| !it.is_in_crds_folder);
            hook.is_some_and(|hook| expansion == Expansion::Provider || (hook.contains("test") && !keeps_tests))
        };
        for hook in rendered.manifests.extract_if(.., is_dropped) {
            let crd =
                Gvk::of(&hook.value).filter(|it| is_crd(&it.name)).and_then(|_| Definition::from_crd(&hook.value));
            rendered.rest.withheld.extend(crd.map(|definition| Withheld {
                definition: definition.into(),
                span: hook.value.span,
                switches: Vec::new(),
                advice: "It is a Helm hook, which a Chart does not run. Use a Release.".into(),
                is_certain: hook.is_certain,
            }));
        }
    }

    fn release(&self) -> Release {
        let Declaration { span, name, of_type, .. } = self.declaration;
        let mut values = helm::values::empty(*span);
        for asset in self.each_of("valueYamlFiles") {
            let file = asset.str_at(&["path"]).and_then(|it| self.cx.reader.read(&self.folder.join(it)).ok());
            let text = file.map(|it| it.to_text()).or_else(|| Some(Text::of(asset.get("text")?)?.into_owned()));
            values = text.map_or(values.clone().opened(true), |text| helm::values::merge_text(&values, &text));
        }
        let own = self.property(&["values"]);
        let skipped = |key, advice| Some((self.declaration.is_set(key)?, advice));
        let too_old = (self.omits_crds_folder && of_type.is_sdk_bundle())
            .then_some((*span, "the pin on an SDK that ignores `crds/`"));
        // A Release that is given no name gets a random ending.
        let default_name =
            if *of_type == Type::Release { Value::unknown(*span) } else { Value::str(name.clone(), *span) };
        let creates_namespace = self.property(&["createNamespace"]);
        Release {
            chart: self.chart(),
            name: self.declaration.properties.lookup(["name"]).unwrap_or(default_name),
            namespace: self.namespace(),
            values: if own.is_null() { values } else { helm::values::merge(&values, &own) },
            skip_crds: skipped("skipCrds", "`skipCrds`")
                .or(skipped("skipCRDRendering", "`skipCRDRendering`"))
                .or(too_old),
            create_namespace: creates_namespace.is_unknown() || creates_namespace.as_bool() == Some(true),
            span: *span,
        }
    }

    fn chart(&self) -> Chart {
        let properties = &self.declaration.properties;
        let Some(reference) = properties.str_at(&["path"]).or(properties.str_at(&["chart"])) else {
            return Chart::Unknown;
        };
        let repository = ["repositoryOpts", "fetchOpts"]
            .into_iter()
            .find_map(|it| properties.dig(&[it, "repo"]))
            .or(properties.get("repo"));
        let local = repository.is_none().then(|| self.cx.reader.resolve(&self.folder.join(reference))).flatten();
        match local {
            Some(path) => Chart::Local(path.to_path_buf()),
            None if reference.starts_with(['.', '/']) || properties.get("path").is_some() => Chart::Unknown,
            None => {
                let version =
                    properties.lookup(["version"]).unwrap_or_else(|| self.property(&["fetchOpts", "version"]));
                Chart::remote(reference, repository.and_then(Value::as_str), version)
            }
        }
    }
}

fn manifest(value: Value) -> Manifest {
    Manifest { value, is_in_crds_folder: false, is_certain: true }
}

fn add_documents(documents: &[Document], rendered: &mut Rendered) {
    rendered.rest.errors.extend(documents.iter().find_map(|it| it.error.clone()));
    let filled = documents.iter().filter(|it| !it.value.is_null());
    rendered
        .manifests
        .extend(filled.map(|it| Manifest { is_certain: it.error.is_none(), ..manifest(it.value.clone()) }));
}

/// The provider makes up a name for an object that has none.
fn named(body: &Value) -> Value {
    if body.as_map().is_none() || body.lookup(["metadata", "name"]).is_some() {
        return body.clone();
    }
    let metadata = body.lookup(["metadata"]).unwrap_or(Value::map([], body.span));
    body.with_entry(Entry::new("metadata", metadata.with_entry(Entry::new("name", Value::unknown(body.span)))))
}

/// The provider takes out the metadata that only the API server sets.
fn drop_server_fields(body: &mut Value) {
    const READ_ONLY: [&str; 7] = [
        "creationTimestamp",
        "deletionGracePeriodSeconds",
        "deletionTimestamp",
        "generation",
        "managedFields",
        "resourceVersion",
        "uid",
    ];
    let is_sent = |it: &&Entry| !READ_ONLY.contains(&it.key.as_str());
    let Some(metadata) = body.entry("metadata").filter(|it| !it.value.entries().iter().all(|it| is_sent(&it))) else {
        return;
    };
    let Value { span, open, .. } = metadata.value;
    let value = Value::map(metadata.value.entries().iter().filter(is_sent).cloned(), span).opened(open);
    *body = body.with_entry(Entry { value, ..metadata.clone() });
}

/// The typed CRD spells `x-kubernetes-list-type` and its like with underscores.
fn with_extension_keys(value: &Value) -> Value {
    let entry = |it: &Entry| {
        let key = if it.key.starts_with("x_kubernetes_") { it.key.replace('_', "-").into() } else { it.key.clone() };
        Entry { key, value: with_extension_keys(&it.value), ..*it }
    };
    match &value.data {
        Data::Map(entries) => Value::map(entries.iter().map(entry), value.span).opened(value.open),
        Data::List(items) => Value::list(items.iter().map(with_extension_keys), value.span).opened(value.open),
        _ => value.clone(),
    }
}
