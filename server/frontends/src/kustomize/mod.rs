//! Builds kustomizations as `kustomize build` does. Every value keeps the place in the base or patch that it is from.

mod accumulate;
mod charts;
mod detach;
mod fields;
mod generate;
mod patch;
mod roots;
mod select;
mod transform;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use kubestage_model::{Code, Contents, Finding, Severity, Timing};
use kubestage_syntax::yaml::{self, Dialect, Document};
use kubestage_syntax::{SourceFile, Span, Value};
use smol_str::SmolStr;

use crate::Context;
pub(crate) use charts::enable_crds;
pub(crate) use detach::{detach_crds, new_kustomization, unlist};
pub(crate) use fields::blurred;
pub use roots::Kustomizations;

const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
/// Levels of kustomizations that include each other.
const DEPTH: usize = 40;
/// Kustomizations in one build, each counted as often as it is included.
const INCLUSIONS: usize = 5_000;

#[derive(Clone, Default)]
pub struct Build {
    resources: Vec<Resource>,
    /// What is known of the parts that have no manifest on disk: URLs, remote charts, and what could not be read.
    pub remote: Contents,
    pub findings: Vec<Finding>,
    /// A `configurations` entry may make any field a reference to a name.
    is_configured: bool,
}

#[derive(Clone)]
struct Resource {
    value: Value,
    /// The names and namespaces that it has had, by which patches still find it.
    earlier: Vec<(SmolStr, SmolStr)>,
    /// Its name gets a hash of its content.
    is_hashed: bool,
}

struct Documents(Vec<Document>);

/// The build of the kustomization in `folder`, which is named at `span`. Its placeholders are unknown.
pub fn build(folder: &Path, span: Span, cx: &Context) -> Build {
    let mut build = Build::default();
    if build.admits(folder, span, cx) {
        build.add_folder(folder, span, cx);
    }
    let keeps_order = read(folder, cx).is_some_and(|it| it.str_at(&["sortOptions", "order"]) == Some("fifo"));
    let mut build = build.finish(keeps_order);
    build.resources.iter_mut().for_each(|resource| resource.value = crate::kubectl::masked(&resource.value));
    build
}

/// The build of a kustomization with these `fields` over `resources`, which are files and folders of kustomizations.
/// The paths in `fields` start from `folder`. Placeholders are left as they are.
pub fn overlay(resources: &[PathBuf], fields: &Value, folder: &Path, cx: &Context) -> Build {
    let mut build = Build::default();
    for path in resources {
        if build.admits(path, fields.span, cx) {
            build.add_path(path, fields.span, cx);
        }
    }
    if accumulate::included(fields, folder, cx).iter().all(|(path, span)| build.admits(path, *span, cx)) {
        build.add_fields(fields, folder, cx);
    }
    build.finish(false)
}

/// The kustomization file in `folder`.
pub fn file_in(folder: &Path, cx: &Context) -> Option<PathBuf> {
    let entries = cx.reader.list(folder);
    FILE_NAMES.iter().find(|name| entries.iter().any(|it| it.name == **name)).map(|name| folder.join(name))
}

pub fn is_kustomization(document: &Value) -> bool {
    document.str_at(&["apiVersion"]).is_some_and(|it| it.starts_with("kustomize.config.k8s.io/"))
}

pub fn is_remote(reference: &str) -> bool {
    reference.contains("://")
        || ["git@", "github.com", "gitlab.com", "bitbucket.org"].iter().any(|it| reference.starts_with(it))
}

/// Calls `visit` with the documents of `file` as kustomize reads them.
pub(crate) fn with_documents<T>(file: &SourceFile, visit: impl FnOnce(&[Document]) -> T) -> T {
    let documents = file.parsed(|earlier: Option<(&str, &Documents)>| {
        Documents(yaml::parse_file(
            file.id,
            &file.text,
            Dialect::Kustomize,
            earlier.map(|(text, it)| (text, &it.0[..])),
        ))
    });
    visit(&documents.0)
}

fn fields_of(file: &SourceFile) -> Value {
    let first =
        with_documents(file, |documents| documents.iter().map(|it| &it.value).find(|it| !it.is_null()).cloned());
    first.unwrap_or(Value::null(file.span()))
}

fn read(folder: &Path, cx: &Context) -> Option<Value> {
    Some(fields_of(&*cx.reader.read(&file_in(folder, cx)?).ok()?))
}

fn items<'a>(fields: &'a Value, key: &str) -> &'a [Value] {
    fields.get(key).map(Value::items).unwrap_or_default()
}

impl Build {
    pub fn manifests(&self) -> impl Iterator<Item = &Value> {
        self.resources.iter().map(|resource| &resource.value)
    }

    /// Refuses a loop and what is too large, before any of it is built.
    fn admits(&mut self, folder: &Path, span: Span, cx: &Context) -> bool {
        let Err((span, message)) = explore(folder, span, &mut Vec::new(), &mut 0, cx) else { return true };
        self.findings.push(Finding::error(Code::Syntax, span, format!("kustomize cannot build this: {message}.")));
        self.remote.add_unevaluated(span, message, Timing::default());
        false
    }

    /// The file may be generated, or lie in a submodule, so this fails no check.
    fn add_missing(&mut self, span: Span) {
        let message = "kustomize cannot build this unless something creates it first: the file or kustomization is not \
                       in the workspace.";
        self.findings.push(Finding::error(Code::Syntax, span, message).at_most(Severity::Information));
        self.remote.add_unevaluated(span, "it is not in the workspace", Timing::default());
    }

    fn finish(mut self, keeps_order: bool) -> Build {
        self.resources.retain(|it| {
            it.value
                .str_at(&["metadata", "annotations", "config.kubernetes.io/local-config"])
                .is_none_or(|it| it == "false")
        });
        self.rename_references();
        self.resources.iter_mut().for_each(|resource| quote_annotations(&mut resource.value));
        if !keeps_order {
            self.resources.sort_by_key(|resource| resource.kind() != "Namespace");
        }
        self
    }
}

/// kustomize writes each of an object's own annotations as a string.
fn quote_annotations(object: &mut Value) {
    let Some(annotations) = object.dig(&["metadata", "annotations"]).cloned() else { return };
    for entry in annotations.entries().iter().filter(|it| it.value.as_bool().is_some() || it.value.as_float().is_some())
    {
        let value = Value::str(entry.value.to_json().unwrap_or_default().to_string(), entry.value.span);
        let quoted = Value::map([kubestage_syntax::Entry { value, ..entry.clone() }], annotations.span);
        *object = fields::add_entries(object, "metadata/annotations", Some(&quoted), false);
    }
}

fn explore(
    folder: &Path,
    span: Span,
    trail: &mut Vec<Arc<Path>>,
    count: &mut usize,
    cx: &Context,
) -> Result<(), (Span, String)> {
    let Some(folder) = cx.reader.resolve(folder).filter(|it| file_in(it, cx).is_some()) else { return Ok(()) };
    *count += 1;
    if trail.contains(&folder) {
        return Err((span, "this leads back to a kustomization that includes it".into()));
    }
    if trail.len() >= DEPTH || *count > INCLUSIONS {
        return Err((span, format!("it nests more than {DEPTH} kustomizations, or includes more than {INCLUSIONS}")));
    }
    let included = cx.memo(&folder, |cx| read(&folder, cx).map(|it| accumulate::included(&it, &folder, cx)));
    trail.push(folder);
    included.iter().flatten().try_for_each(|(path, span)| explore(path, *span, trail, count, cx))?;
    trail.pop();
    Ok(())
}

impl Resource {
    fn new(value: Value) -> Resource {
        Resource { value, earlier: Vec::new(), is_hashed: false }
    }

    fn kind(&self) -> &str {
        self.value.str_at(&["kind"]).unwrap_or_default()
    }

    fn name(&self) -> &str {
        self.value.str_at(&["metadata", "name"]).unwrap_or_default()
    }

    fn namespace(&self) -> &str {
        self.value.str_at(&["metadata", "namespace"]).unwrap_or("default")
    }

    fn identities(&self) -> impl Iterator<Item = (&str, &str)> {
        self.earlier.iter().map(|(name, namespace)| (&**name, &**namespace)).chain([(self.name(), self.namespace())])
    }

    fn builtin(&self) -> Option<&'static kubestage_kinds::builtin::Builtin> {
        kubestage_kinds::builtin::find(&kubestage_kinds::Gvk::of(&self.value)?.name)
    }
}
