use std::path::{Path, PathBuf};

use kubestage_model::{Contents, Finding, NamespaceRule, Sending, Timing, Tool};
use kubestage_syntax::yaml::{Dialect, type_plain_scalar};
use kubestage_syntax::{Entry, Text, Value};

use crate::gitops::{Kind, Request, Site, Tree, unseen_source};
use crate::kubectl::{map_strings, masked, substitute};
use crate::{Context, kustomize};

static FLUX: Tool = Tool {
    sender: "Flux",
    plan: "Flux's dry run",
    apply: "Flux's reconciliation",
    edge: "`dependsOn`, with `wait: true` on the Kustomization that holds a HelmRelease",
    plan_advice: "Move it to a Kustomization of its own with `dependsOn`, and set `wait: true` on this one.",
    dry_runs: true,
    namespaces: NamespaceRule::Required,
    sending: Sending::SERVER_SIDE,
    ..Tool::LENIENT
};

/// The stages of a reconciliation. Each is tried out as a whole, and then applied.
const DEFINITIONS: Timing = Timing { lane: 0, looked_up: 0, created: 1 };
const CLASSES: Timing = Timing { lane: 0, looked_up: 2, created: 3 };
const OTHERS: Timing = Timing { lane: 0, looked_up: 4, created: 5 };
/// Levels of folders below a path that has no kustomization.
const FOLDER_DEPTH: usize = 16;
/// The fields of `spec`, and what a kustomization calls them.
const KUSTOMIZE_FIELDS: [(&str, &str); 8] = [
    ("targetNamespace", "namespace"),
    ("namePrefix", "namePrefix"),
    ("nameSuffix", "nameSuffix"),
    ("components", "components"),
    ("patches", "patches"),
    ("patchesStrategicMerge", "patchesStrategicMerge"),
    ("patchesJson6902", "patchesJson6902"),
    ("images", "images"),
];

pub(crate) fn add_kustomization(tree: &mut Tree, request: Request) {
    let (site, contents) = match (request.kind, request.spec(&["sync"])) {
        (Kind::FluxInstance, None) => return,
        (Kind::FluxInstance, Some(sync)) => {
            let path = sync.str_at(&["path"]);
            // An artifact or a bucket may be made of any folder.
            let is_git = !matches!(sync.str_at(&["kind"]), Some("OCIRepository" | "Bucket"));
            let site = path.and_then(|it| Site::find(tree, &request, sync.str_at(&["url"]), it, is_git));
            contents_at(tree, &request, site, path, None)
        }
        _ => {
            let reference = request.spec(&["sourceRef"]).unwrap_or(Value::unknown(request.span));
            let source = tree.referred(&reference, &request).cloned();
            let url = source.as_ref().and_then(|it| it.str_at(&["spec", "url"]));
            let written = request.spec(&["path"]);
            let path =
                written.as_ref().map_or(Some("."), Value::as_str).map(|it| before_generator(tree, &reference, it));
            let is_git = reference.str_at(&["kind"]) == Some("GitRepository");
            let is_own = is_git && reference.str_at(&["name"]) == Some("flux-system");
            let site = path.as_ref().and_then(|it| Site::find(tree, &request, url.filter(|_| is_git), it, is_own));
            contents_at(tree, &request, site, path.as_deref(), source.as_ref())
        }
    };
    let destination = super::destination(&request);
    let is_suspended = super::is_suspended(tree, &request);
    let unit = tree.add(request, &FLUX, contents, site, destination.as_deref());
    (unit.retries, unit.is_on_demand) = (true, is_suspended);
}

fn contents_at(
    tree: &mut Tree,
    request: &Request,
    site: Option<Site>,
    path: Option<&str>,
    source: Option<&Value>,
) -> (Option<Site>, Contents) {
    let Some(folder) = site.as_ref().zip(path).map(|(site, path)| site.join(path)) else {
        let field = |path: &[&str]| source?.get("spec")?.str_at(path);
        let revision = field(&["ref", "tag"]).or(field(&["ref", "branch"]));
        return (None, unseen_source(field(&["url"]), path.unwrap_or_default(), revision, request.span, tree.cx));
    };
    let field = |(ours, theirs): (&str, &str)| Some(Entry::new(theirs, request.spec(&[ours])?));
    // The `components` of a FluxInstance are controllers.
    let names = KUSTOMIZE_FIELDS.into_iter().filter(|_| request.kind == Kind::Kustomization);
    let fields = Value::map(names.filter_map(field), request.span);
    let variables = request.spec(&["postBuild"]);
    let built = tree.cx.memo((&folder, &fields, &variables), |cx| apply(&folder, &fields, variables.as_ref(), cx));
    tree.run.findings.extend(built.1.iter().cloned());
    (site, built.0.clone())
}

/// The path in the repository that an ArtifactGenerator copies to `path`.
fn before_generator(tree: &Tree, reference: &Value, path: &str) -> String {
    let artifacts =
        tree.all_of_kind("ArtifactGenerator").filter_map(|it| it.dig(&["spec", "artifacts"])).flat_map(Value::items);
    let artifacts = artifacts.filter(|it| {
        reference.str_at(&["kind"]) == Some("ExternalArtifact") && it.str_at(&["name"]) == reference.str_at(&["name"])
    });
    let origin = |copy: &Value| {
        let inside = |key| Some(copy.str_at(&[key])?.split_once('/')?.1.trim_end_matches(['*', '/']));
        let (from, to) = (inside("from")?, inside("to")?);
        let rest = Path::new(path.trim_start_matches(['.', '/'])).strip_prefix(to).ok()?;
        Some((to.len(), format!("{from}/{}", rest.display())))
    };
    let origins = artifacts.filter_map(|it| it.get("copy")).flat_map(Value::items).filter_map(origin);
    origins.max().map_or(path.to_owned(), |(_, origin)| origin)
}

fn apply(folder: &Path, fields: &Value, post_build: Option<&Value>, cx: &Context) -> (Contents, Vec<Finding>) {
    let mut resources = Vec::new();
    scan(folder, FOLDER_DEPTH, &mut resources, cx);
    let build = kustomize::overlay(&resources, fields, folder, cx);
    let mut contents = build.remote.clone();
    contents.timings().for_each(|timing| *timing = OTHERS);
    contents.provisions.iter_mut().for_each(|it| it.timing = Timing::at(DEFINITIONS.created));
    for manifest in build.manifests() {
        let stage = match manifest.str_at(&["kind"]).unwrap_or_default() {
            "CustomResourceDefinition" | "Namespace" | "ClusterRole" => DEFINITIONS,
            kind if kind.ends_with("Class") => CLASSES,
            _ => OTHERS,
        };
        let filled = post_build.and_then(|it| filled(manifest, it));
        contents.add_manifest(&masked(filled.as_ref().unwrap_or(manifest)), stage);
    }
    (contents, build.findings)
}

/// What Flux lists in the kustomization that it makes for a folder.
fn scan(folder: &Path, depth: usize, found: &mut Vec<PathBuf>, cx: &Context) {
    if kustomize::file_in(folder, cx).is_some() {
        return found.push(folder.to_owned());
    }
    // Its default `.sourceignore` leaves out the hidden files that repositories commonly have.
    for entry in cx.reader.list(folder).iter().filter(|it| !it.name.as_encoded_bytes().starts_with(b".")) {
        let path = folder.join(&entry.name);
        if entry.is_folder {
            let is_real = cx.reader.resolve(&path).is_some_and(|it| !folder.starts_with(it));
            if depth > 0 && is_real && cx.reader.resolve(&path.join("Chart.yaml")).is_none() {
                scan(&path, depth - 1, found, cx);
            }
        } else if path.extension().is_some_and(|it| it == "yaml" || it == "yml")
            && cx.reader.peek(&path).is_ok_and(|it| it.text.contains("apiVersion") && it.text.contains("metadata"))
        {
            found.push(path);
        }
    }
}

/// `manifest` with the variables of `postBuild.substitute` filled in, if it has any.
fn filled(manifest: &Value, post_build: &Value) -> Option<Value> {
    let variables = post_build.get("substitute")?;
    let is_disabled =
        |field| manifest.str_at(&["metadata", field, "kustomize.toolkit.fluxcd.io/substitute"]) == Some("disabled");
    if is_disabled("annotations") || is_disabled("labels") {
        return None;
    }
    map_strings(manifest, &|value, string| {
        let template = string.contains("${").then(|| Text::computed(string, value.span))?;
        let text = substitute(&template, false, |name| Some(Text::of(variables.get(name)?)?.into_owned()));
        // The result is parsed again, with or without the quotes that were written.
        let is_string = !text.has_holes()
            && type_plain_scalar(text.as_str(), Dialect::Kubectl).is_none()
            && !text.as_str().starts_with(['[', '{', '"', '\'']);
        Some(if is_string { Value::str(text.as_str(), value.span) } else { Value::unknown(value.span) })
    })
}
