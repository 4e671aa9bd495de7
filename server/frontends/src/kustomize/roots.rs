//! Kustomizations that nothing else in the workspace includes or applies. Each is judged as one `kubectl apply -k`.

use std::path::Path;
use std::sync::Arc;

use kubestage_model::{Presence, Run, Tool, Unit};
use kubestage_syntax::{SourceFile, Value, normalize};
use rustc_hash::{FxHashMap, FxHashSet};

use super::accumulate::INCLUDING;
use super::{FILE_NAMES, build, fields_of, items};
use crate::kubectl::{KUBECTL, add_in_order, has_manifest_extension, is_crd};
use crate::repository::{folders_below_top, is_among};
use crate::{Clue, Context, Entry, FrontEnd, Lowered, argocd, gitops, unapplied};

static KUSTOMIZE: Tool = Tool {
    apply: "`kubectl apply -k`",
    unit_advice: "kubectl resolves every kind before it creates anything, so apply the CRD from a kustomization of its \
                  own first.",
    ..KUBECTL
};

pub struct Kustomizations;

impl FrontEnd for Kustomizations {
    fn scans(&self, path: &Path) -> bool {
        path.file_name().is_some_and(|name| FILE_NAMES.iter().any(|it| name == *it))
    }

    fn scan(&self, path: &Arc<Path>, file: &SourceFile) -> Option<Clue> {
        let (folder, fields) = (path.parent()?, fields_of(file));
        // Flux has a kind of the same name.
        if fields.get("apiVersion").is_some() && !super::is_kustomization(&fields) {
            return None;
        }
        let entries = INCLUDING.iter().flat_map(|key| items(&fields, key)).filter_map(Value::as_str);
        let includes = entries.map(|it| normalize(&folder.join(it))).filter(|it| !has_manifest_extension(it));
        let includes = includes.filter(|it| !unapplied::reaches_out_of_tests(folder, it));
        Some(Clue { anchor: folder.into(), includes: includes.collect() })
    }

    /// Those that no other includes, and one of each loop that these do not reach.
    fn entries(&self, clues: &[(&Arc<Path>, &Clue)]) -> Vec<Entry> {
        let includes: FxHashMap<&Path, &Clue> = clues.iter().map(|(_, clue)| (&*clue.anchor, *clue)).collect();
        let included: FxHashSet<&Path> = clues.iter().flat_map(|(_, clue)| &clue.includes).map(|it| &**it).collect();
        let (inner, outer): (Vec<_>, Vec<_>) = clues.iter().partition(|(_, clue)| included.contains(&*clue.anchor));
        let (mut entries, mut reached) = (Vec::new(), FxHashSet::default());
        for (file, clue) in outer.into_iter().chain(inner) {
            if !reached.contains(&*clue.anchor) {
                entries.push(Entry { anchor: clue.anchor.clone(), files: vec![Arc::clone(file)] });
            }
            let mut pending = vec![&*clue.anchor];
            while let Some(folder) = pending.pop() {
                let next = includes.get(folder).filter(|_| reached.insert(folder));
                pending.extend(next.iter().flat_map(|it| &it.includes).map(|it| &**it));
            }
        }
        entries
    }

    fn reads_fixtures(&self) -> bool {
        true
    }

    fn lower(&self, entry: &Entry, cx: &Context) -> Vec<Lowered> {
        let Ok(file) = cx.reader.read(&entry.files[0]) else { return Vec::new() };
        let span = file.span().at_start();
        let build = build(&entry.anchor, span, cx);
        let name = entry.anchor.file_name().unwrap_or_default().to_string_lossy();
        let mut unit = Unit::new(format!("{name}/{}", file.name()), span, &KUSTOMIZE);
        let is_component = fields_of(&file).str_at(&["kind"]) == Some("Component");
        // Either is only part of a build, which may add to any object.
        let is_part = is_component || is_base(&entry.anchor, cx);
        let may_grow = |it: &Value| (is_part && !is_crd(it)) || gitops::awaits_patch(it, &entry.anchor, cx);
        let as_built = |it: &Value| if may_grow(it) { super::blurred(it) } else { it.clone() };
        let manifests: Vec<Value> = build.manifests().map(as_built).collect();
        if is_component {
            add_in_order(&manifests, &mut 0, &mut unit.contents);
            unit.presence = Presence::Unknown(span);
        } else if manifests.iter().any(argocd::is_annotated) {
            unit.contents = argocd::sync(&manifests, build.remote, false);
        } else {
            unit.contents = build.remote;
            add_in_order(&manifests, &mut 0, &mut unit.contents);
        }
        let mut run = Run::new(entry.anchor.clone());
        run.is_presumed = !crate::repository::is_for_bootstrap(&entry.anchor);
        run.findings = build.findings;
        run.unapplied = manifests.iter().any(is_for_bundle).then_some("It is the input of an OLM bundle.");
        run.procedure = (!is_component).then(|| crate::kubectl::applying(&entry.anchor, &[], &unit.contents));
        run.add(unit);
        gitops::leave_to_controller(&mut run, cx);
        vec![Lowered { run, speller: Some(Box::new(crate::kubectl::Repairs::Kustomization)) }]
    }
}

fn is_base(folder: &Path, cx: &Context) -> bool {
    folders_below_top(folder, cx).iter().filter_map(|it| it.file_name()).any(|it| is_among(it, "base bases"))
}

/// `operator-sdk` makes a bundle of an operator, its samples and these.
fn is_for_bundle(manifest: &Value) -> bool {
    manifest.str_at(&["kind"]) == Some("ClusterServiceVersion")
        || manifest.str_at(&["apiVersion"]).is_some_and(|it| it.starts_with("scorecard.operatorframework.io/"))
}
