use kubestage_model::{Fix, Grade};
use kubestage_syntax::Span;
use kubestage_syntax::yaml::edit;
use serde_json::json;

use super::sync::{OPTIONS, SKIP_DRY_RUN, WAVE, annotation, rank};
use super::{checks_applications, is_application};
use crate::Context;
use crate::gitops::{Kind, Node, declaration};

/// `from` and `to` are the consumer and the installer, each followed by the nodes that it follows from.
pub(crate) fn add_wave(from: &[&Node], to: &[&Node], cx: &Context) -> Option<Fix> {
    let common = from
        .iter()
        .find(|ours| to.iter().any(|it| it.unit == ours.unit))
        .filter(|it| is_application(it.request.kind))?;
    let [later, earlier] = [from, to].map(|lineage| lineage.iter().find(|it| it.request.parent == common.unit));
    let (later, earlier) = (&later?.request, &earlier?.request);
    let ((our_phase, ours), (their_phase, theirs)) = (rank(&later.body), rank(&earlier.body));
    let would_wait = checks_applications(cx) || !is_application(earlier.kind);
    if !would_wait
        || our_phase != their_phase
        || ours > theirs
        || [later, earlier].iter().any(|it| it.kind == Kind::ApplicationSet)
    {
        return None;
    }
    let (file, manifest) = declaration(later.span, cx).filter(|(_, written)| rank(written).1 == ours)?;
    let wave = theirs.checked_add(1)?;
    let edit = edit::set(&file.text, &manifest, &["metadata", "annotations", WAVE], &json!(wave.to_string()))?;
    Some(Fix { title: format!("Put `{}` in sync wave {wave}", later.name()?), grade: Grade::Safe, edits: vec![edit] })
}

pub(crate) fn skip_dry_run(node: &Node, object: Span, cx: &Context) -> Option<Fix> {
    let (file, manifest) = declaration(object, cx).filter(|_| is_application(node.request.kind))?;
    let options = match annotation(&manifest, OPTIONS) {
        Some(old) => format!("{},{SKIP_DRY_RUN}", old.as_str().filter(|it| !it.contains("SkipDryRun"))?),
        None => SKIP_DRY_RUN.to_owned(),
    };
    let edit = edit::set(&file.text, &manifest, &["metadata", "annotations", OPTIONS], &json!(options))?;
    Some(Fix { title: "Skip the dry run while the kind is missing".into(), grade: Grade::Safe, edits: vec![edit] })
}

pub(crate) fn enable_crds(node: &Node, switches: &[(String, bool)], cx: &Context) -> Option<Fix> {
    let (file, manifest) = declaration(node.request.span, cx).filter(|_| node.request.kind == Kind::Application)?;
    let source = manifest.dig(&["spec", "source"])?;
    let (edit, title) = match switches.first() {
        // A parameter wins over every other kind of value.
        Some((path, state)) => {
            let mut parameters = source.dig(&["helm", "parameters"]).into_iter().flat_map(|it| it.items());
            let value = json!(state.to_string());
            let edit = match parameters.find(|it| it.str_at(&["name"]) == Some(path)) {
                Some(parameter) => edit::set(&file.text, parameter, &["value"], &value),
                None => {
                    edit::append(&file.text, source, &["helm", "parameters"], &json!({"name": path, "value": value}))
                }
            };
            (edit?, format!("Set `{path}` to {state}"))
        }
        None => (edit::remove(&file.text, source.get("helm")?, "skipCrds")?, "Remove `skipCrds`".to_owned()),
    };
    Some(Fix { title, grade: Grade::Unsafe, edits: vec![edit] })
}
