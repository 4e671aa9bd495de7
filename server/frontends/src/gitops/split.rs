//! Parts a Flux Kustomization or an Argo CD Application in two: what installs CRDs, and the objects that need them.

use std::path::Path;

use kubestage_kinds::{builtin, group_matches};
use kubestage_model::{Fix, Object, Provided, Run};
use kubestage_syntax::edit::apply;
use kubestage_syntax::yaml::{self, Dialect, edit};
use kubestage_syntax::{Entry, FileId, SourceFile, TextEdit, Value};
use serde_json::{Value as Json, json};

use super::{Kind, Node, declaration};
use crate::kubectl::masked;
use crate::kustomize::{file_in, new_kustomization, unlist};
use crate::written::{Extract, Handover, new_file};
use crate::{Context, argocd};

const SUFFIX: &str = "-stage-2";

struct Controller {
    name: &'static str,
    path: &'static [&'static str],
    /// The annotation that keeps an object from being pruned, and its value.
    mark: (&'static str, &'static str),
}

static FLUX: Controller =
    Controller { name: "Flux", path: &["spec", "path"], mark: ("kustomize.toolkit.fluxcd.io/prune", "disabled") };
static ARGO_CD: Controller = Controller {
    name: "Argo CD",
    path: &["spec", "source", "path"],
    mark: ("argocd.argoproj.io/sync-options", "Prune=false"),
};

pub(super) fn in_two(node: &Node, run: &Run, cx: &Context) -> Option<Vec<Fix>> {
    let request = &node.request;
    let controller = match request.kind {
        Kind::Kustomization => &FLUX,
        Kind::Application => &ARGO_CD,
        _ => return None,
    };
    let (site, path, name) = (node.site.as_ref()?, request.body.str_at(controller.path)?, request.name()?);
    let (folder, (home, written)) = (site.join(path), declaration(request.span, cx)?);
    let refuse = |why: String| Some(vec![Fix::refusal(format!("`{name}` cannot be split in two: {why}"))]);
    let new_folder = folder.with_file_name(format!("{}{SUFFIX}", folder.file_name()?.to_str()?));
    if folder == site.root || home.path.starts_with(&folder) || cx.reader.resolve(&folder.join("Chart.yaml")).is_some()
    {
        return refuse("its path is a chart, or holds its own declaration".into());
    }
    if cx.reader.resolve(&new_folder).is_some() || written.str_at(controller.path) != Some(path) {
        return refuse(format!("its path is patched, or has a neighbour that ends in `{SUFFIX}`"));
    }

    let objects = consumers(node, run);
    let (mut moving, mut marking, mut names, mut emptied) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let (mut namespace, mut files): (_, Vec<FileId>) = (None, Vec::new());
    for object in &objects {
        let ((file, manifest), built) = (declaration(object.span, cx)?, object.body.as_ref()?);
        let theirs = built.str_at(&["metadata", "namespace"]);
        if theirs.is_some() && manifest.str_at(&["metadata", "namespace"]) != theirs {
            namespace = theirs;
        }
        if masked(&without_namespace(&manifest)).equals(&without_namespace(built)) == Some(false) {
            return refuse(format!("the build changes the {} that would have to move", object.gvk.name.kind));
        }
        marking.extend(controller.mark(&file, &manifest).filter(|it| !marking.contains(it)));
        if !files.contains(&file.id) {
            files.push(file.id);
            let is_moved =
                |it: &Value| it.entry("kind").is_some_and(|kind| objects.iter().any(|it| it.span == kind.span()));
            let extract = Extract::new(&file, is_moved).filter(|_| file.id != home.id)?;
            names.push(new_file(&new_folder, file.name(), &extract.text, &mut moving, cx)?);
            emptied.extend(extract.takes_all().then(|| file.path.to_path_buf()));
            moving.push(extract.removal);
        }
    }
    if namespace.is_some()
        && objects.iter().any(|it| it.body.as_ref().and_then(|it| it.str_at(&["metadata", "namespace"])) != namespace)
    {
        return refuse("the build puts what would have to move into several namespaces".into());
    }
    moving.extend(unlist(&folder, &emptied, cx)?);
    if namespace.is_some() || file_in(&folder, cx).is_some() {
        moving.push(new_kustomization(&new_folder, &names, namespace, &home.text, cx)?);
    }
    let new_path = Path::new(path).with_file_name(new_folder.file_name()?);
    moving.push(declare_second(&home, &written, controller, new_path.to_str()?)?);

    let what = match &objects[..] {
        [] => return None,
        [only] => format!("the {}", only.gvk.name.kind),
        all => format!("{} objects", all.len()),
    };
    let handover = Handover {
        what: &what,
        whither: &format!("to a new {:?} `{name}{SUFFIX}`", request.kind),
        owner: controller.name,
        mark: &format!("`{}: {}`", controller.mark.0, controller.mark.1),
        marking,
        // Anyone can ask Argo CD to prune.
        deletes: request.kind == Kind::Application || request.may_be_on(&["prune"]),
    };
    Some(handover.steps(moving))
}

/// The objects of the node whose kind exists only once a controller has acted on another of them.
fn consumers<'a>(node: &Node, run: &'a Run) -> Vec<&'a Object> {
    let below = run.units().filter(|(id, _)| run.lineage(*id).any(|it| it == node.unit));
    let provisions: Vec<_> =
        below.flat_map(|(id, unit)| unit.contents.provisions.iter().map(move |it| (id, &it.what))).collect();
    let is_late = |object: &&Object| {
        let kind = &object.gvk.name;
        let givers = provisions.iter().filter_map(|(id, what)| match what {
            Provided::Kind(definition) if definition.name == *kind => {
                Some(*id != node.unit || definition.crd.is_none())
            }
            Provided::Groups(pattern) if pattern != "*" && group_matches(pattern, &kind.group) => Some(true),
            _ => None,
        });
        builtin::find(kind).is_none() && givers.min() == Some(true)
    };
    run[node.unit].contents.objects.iter().filter(is_late).collect()
}

fn without_namespace(manifest: &Value) -> Value {
    let metadata = manifest.get("metadata").map(Value::entries).unwrap_or_default();
    let others = metadata.iter().filter(|it| it.key != "namespace").cloned();
    manifest.with_entry(Entry::new("metadata", Value::map(others, manifest.span)))
}

/// Follows the declaration with a copy that waits for it.
fn declare_second(file: &SourceFile, written: &Value, controller: &Controller, path: &str) -> Option<TextEdit> {
    let span = file.yaml().iter().find(|it| it.value.span == written.span)?.span;
    let name = written.str_at(&["metadata", "name"])?;
    let change = |text: &str, make: &dyn Fn(&str, &Value) -> Option<TextEdit>| {
        let root = yaml::parse_file(file.id, text, Dialect::Kubectl, None).into_iter().next()?.value;
        Some(apply(text, [&make(text, &root)?]))
    };
    let set = |text: &str, keys: &[&str], value: Json| change(text, &|text, root| edit::set(text, root, keys, &value));
    let original = &file.text[span.range()];
    // The comments above it are about the original.
    let copy = &file.text[written.span.start as usize..span.end as usize];
    let copy = set(&set(copy, &["metadata", "name"], json!(format!("{name}{SUFFIX}")))?, controller.path, json!(path))?;
    let (first, second) = if std::ptr::eq(controller, &FLUX) {
        let waiting =
            change(&copy, &|text, root| edit::append(text, root, &["spec", "dependsOn"], &json!({"name": name})));
        (set(original, &["spec", "wait"], json!(true))?, waiting?)
    } else {
        let wave = argocd::rank(written).1.checked_add(1)?.to_string();
        (original.to_owned(), set(&copy, &["metadata", "annotations", argocd::WAVE], json!(wave))?)
    };
    Some(TextEdit::new(span, &format!("{}\n---\n{second}", first.trim_end()), &file.text))
}

impl Controller {
    fn mark(&self, file: &SourceFile, manifest: &Value) -> Option<TextEdit> {
        let (keys, value) = (["metadata", "annotations", self.mark.0], self.mark.1);
        let new = match manifest.str_at(&keys) {
            Some(old) if old.contains(value) => return None,
            Some(options) if options.contains('=') => format!("{options},{value}"),
            _ => value.to_owned(),
        };
        edit::set(&file.text, manifest, &keys, &json!(new))
    }
}
