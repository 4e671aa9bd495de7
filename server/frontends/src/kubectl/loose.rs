//! Manifest files that nothing else in the workspace applies. Each is judged as one `kubectl apply -f`.

use std::path::Path;
use std::sync::Arc;

use kubestage_kinds::Gvk;
use kubestage_model::{Run, Unit, syntax_finding};
use kubestage_syntax::yaml::{Dialect, first_error};
use kubestage_syntax::{SourceFile, Value};

use super::{KUBECTL, Repairs, apply, has_manifest_extension, masked};
use crate::search::holds;
use crate::{Clue, Context, Entry, FrontEnd, Lowered, gitops, kustomize, unapplied};

/// Groups of files that look like manifests, and configure a tool.
const TOOL_GROUPS: &[&str] = &[
    "apiserver.k8s.io",
    "audit.k8s.io",
    "backstage.io",
    "eksctl.io",
    "k3d.io",
    "kind.x-k8s.io",
    "kubeadm.k8s.io",
    "scaffolder.backstage.io",
    "skaffold",
];

const FRAGMENT_WORDS: [&str; 4] = ["patch", "patches", "assert", "expected"];

/// `apiVersion` in UTF-16 without a byte order mark, which kubectl cannot read.
const WIDE_MARKER: &str = "a\0p\0i\0V\0e\0r\0s\0i\0o\0n";

pub struct LooseFiles;

impl FrontEnd for LooseFiles {
    fn scans(&self, path: &Path) -> bool {
        has_manifest_extension(path)
    }

    fn goes_by_content(&self) -> bool {
        true
    }

    fn scan(&self, path: &Arc<Path>, file: &SourceFile) -> Option<Clue> {
        let may_hold_manifests = holds!(file.text, "apiVersion", WIDE_MARKER);
        (may_hold_manifests && !is_named_as_fragment(path)).then(|| Clue::at(path.clone()))
    }

    fn entries(&self, clues: &[(&Arc<Path>, &Clue)]) -> Vec<Entry> {
        clues.iter().map(|(file, _)| Entry { anchor: Arc::clone(file), files: vec![Arc::clone(file)] }).collect()
    }

    fn only_consumes(&self, file: &SourceFile) -> bool {
        !holds!(file.text, "CustomResourceDefinition", "kind: Namespace")
    }

    fn reads_fixtures(&self) -> bool {
        true
    }

    fn lower(&self, entry: &Entry, cx: &Context) -> Vec<Lowered> {
        let Ok(file) = cx.reader.read(&entry.anchor) else { return Vec::new() };
        let documents = file.yaml();
        let mut error = first_error(file.id, &file.text, &documents, Dialect::Kubectl);
        let is_template =
            (error.is_some() && super::is_template(&file.text)) || super::is_disguised_template(&file.text, &documents);
        let mut manifests: Vec<Value> = documents
            .iter()
            .map(|document| &document.value)
            .filter(|it| is_manifest(it) && !is_local(it))
            .map(masked)
            .collect();
        let starts_like_one =
            || file.text.lines().any(|line| line.starts_with("apiVersion:") || line.contains(WIDE_MARKER));
        if manifests.is_empty() {
            error = super::json::refusal(&file, error.as_ref()).or(error.filter(|_| starts_like_one()));
        }
        if is_template || (manifests.is_empty() && error.is_none()) {
            return Vec::new();
        }
        for secret in manifests.iter_mut().filter(|it| it.str_at(&["kind"]) == Some("Secret")) {
            // An example's secrets are stand-ins.
            if let Some(data) = secret.entry("data").filter(|_| unapplied::is_among_examples(&entry.anchor, cx)) {
                *secret = secret
                    .with_entry(kubestage_syntax::Entry { value: Value::unknown(data.value.span), ..data.clone() });
            }
        }
        let is_unlisted = kustomize::file_in(file.folder(), cx).is_some();
        // If its kustomization does not list it, it may be a patch that is switched off.
        for manifest in manifests.iter_mut().filter(|it| is_unlisted || gitops::awaits_patch(it, file.folder(), cx)) {
            *manifest = kustomize::blurred(manifest);
        }
        let mut run = Run::new(entry.anchor.clone());
        run.is_presumed = !crate::repository::is_for_bootstrap(&entry.anchor);
        run.unapplied = documents.iter().any(|it| is_function(&it.value)).then_some(unapplied::FUNCTION_INPUT);
        run.findings.extend(error.as_ref().map(syntax_finding));
        run.add(Unit { contents: apply(&manifests), ..Unit::new(file.name(), file.span().at_start(), &KUBECTL) });
        let has_placeholder = manifests.iter().any(|it| it.get("metadata").is_some_and(|it| !it.is_fully_known()));
        let procedure = || super::applying(file.folder(), &[file.name()], &run.units[0].contents);
        run.procedure = (!is_unlisted && !has_placeholder).then(procedure);
        vec![Lowered { run, speller: Some(Box::new(Repairs::File)) }]
    }
}

/// A patch, like a test's assertion or the pod template of a Spark job, has only some of the fields of a manifest.
fn is_named_as_fragment(path: &Path) -> bool {
    let is_marker = |word: &str| FRAGMENT_WORDS.iter().any(|it| word.eq_ignore_ascii_case(it));
    let stem = path.file_stem().and_then(|stem| stem.to_str()).unwrap_or_default();
    path.iter().rev().skip(1).take(2).any(|folder| folder == "patches")
        || stem.replace(['-', '_'], "").to_lowercase().contains("podtemplate")
        || stem.split(['-', '_', '.']).any(is_marker)
}

/// Whether it configures a function of kustomize or kpt.
fn is_local(manifest: &Value) -> bool {
    is_function(manifest)
        || manifest.str_at(&["metadata", "annotations", "config.kubernetes.io/local-config"]) == Some("true")
}

/// Whether it names a function, which takes the other objects of its file as input.
fn is_function(manifest: &Value) -> bool {
    manifest.dig(&["metadata", "annotations", "config.kubernetes.io/function"]).is_some()
}

pub(crate) fn is_manifest(document: &Value) -> bool {
    Gvk::of(document).is_some_and(|Gvk { name, version }| {
        let configures_tool = TOOL_GROUPS.contains(&name.group.as_str()) || name.group.ends_with(".config.k8s.io");
        let has_identity = document.get("metadata").is_some() || document.get("items").is_some();
        !configures_tool && has_identity && !name.is("", "Config") && (!name.group.is_empty() || version == "v1")
    })
}
