//! Flux and Argo CD objects that no other such object applies. Each is the start of a run.

use std::path::Path;
use std::sync::Arc;

use kubestage_kinds::Gvk;
use kubestage_model::{Run, Timing, Unit, syntax_finding};
use kubestage_syntax::{FileId, SourceFile};
use rustc_hash::FxHashSet;

use super::{Kind, follow_controllers};
use crate::helm::Charts;
use crate::kubectl::{KUBECTL, add_in_order, has_manifest_extension, is_manifest, is_template, masked};
use crate::repository::folders_above;
use crate::search::holds;
use crate::{Clue, Context, Entry, FrontEnd, Lowered, kustomize, unapplied};

pub struct Roots;

impl FrontEnd for Roots {
    fn scans(&self, path: &Path) -> bool {
        has_manifest_extension(path)
    }

    fn goes_by_content(&self) -> bool {
        true
    }

    fn scan(&self, path: &Arc<Path>, file: &SourceFile) -> Option<Clue> {
        let may_hold_one =
            holds!(file.text, "argoproj.io/v1", "kustomize.toolkit.fluxcd.io/", "fluxcd.controlplane.io/");
        let is_in_chart =
            || path.iter().any(|it| it == "templates") && holds!(file.text, "kind: Application", "kind: Kustomization");
        let wraps_applications = file.name() == "Chart.yaml" && holds!(file.text, "argocd-apps");
        (wraps_applications || (may_hold_one && (is_in_chart() || first_kind(file).is_some())))
            .then(|| Clue::at(path.clone()))
    }

    /// Which file leads to which shows only once folders are built, so there is one entry for all.
    fn entries(&self, clues: &[(&Arc<Path>, &Clue)]) -> Vec<Entry> {
        let mut files: Vec<Arc<Path>> = clues.iter().map(|(file, _)| Arc::clone(file)).collect();
        files.sort_by_key(|file| (!file.ends_with("gotk-sync.yaml"), file.components().count()));
        files.first().cloned().map(|anchor| Entry { anchor, files }).into_iter().collect()
    }

    fn reads_fixtures(&self) -> bool {
        true
    }

    fn lower(&self, entry: &Entry, cx: &Context) -> Vec<Lowered> {
        let files = entry.files.iter().filter_map(|it| cx.reader.peek(it).ok());
        let mut trees: Vec<(FileId, Lowered, FxHashSet<FileId>)> = Vec::new();
        for file in files {
            if trees.iter().any(|(.., reached)| reached.contains(&file.id)) {
                continue;
            }
            let (lowered, mut reached) = cx.reader.take_claims(|| follow_controllers(start(&file, cx), cx));
            if unapplied::reason(&lowered.run.anchor, cx).is_some() {
                reached = unapplied::own_claims(reached, &lowered.run.anchor, cx);
            }
            let reached = FxHashSet::from_iter(reached);
            trees.retain(|(root, ..)| !reached.contains(root));
            trees.push((file.id, lowered, reached));
        }
        trees.iter().flat_map(|(.., reached)| reached).for_each(|file| cx.reader.claim(*file));
        trees.into_iter().map(|(_, lowered, _)| lowered).collect()
    }
}

fn first_kind(file: &SourceFile) -> Option<Kind> {
    let has_source = |it: &&kubestage_syntax::Value| {
        ["sourceRef", "source", "sources", "generators", "sync"].iter().any(|key| it.dig(&["spec", key]).is_some())
    };
    kustomize::with_documents(file, |documents| {
        let manifests =
            documents.iter().filter(|it| it.error.is_none()).flat_map(|it| crate::kubectl::unwrap_list(&it.value));
        let mut kinds = manifests.filter(has_source).filter_map(|it| Kind::of(&Gvk::of(it)?.name));
        kinds.find(|it| {
            matches!(it, Kind::Kustomization | Kind::FluxInstance | Kind::Application | Kind::ApplicationSet)
        })
    })
}

/// The tool that applies `file` is not known, and may be the controller itself, so its objects are in no wrong order.
fn start(file: &SourceFile, cx: &Context) -> Lowered {
    let in_chart = file.path.ancestors().filter(|it| it.ends_with("templates") || it.ends_with("Chart.yaml"));
    let chart = in_chart.filter_map(Path::parent).find(|it| cx.reader.resolve(&it.join("Chart.yaml")).is_some());
    let installed = chart.and_then(|it| Charts.lower(&Entry { anchor: it.into(), files: Vec::new() }, cx).pop());
    let mut lowered = installed.unwrap_or_else(|| applied(file, cx).into());
    lowered.run.is_presumed = !crate::repository::is_for_bootstrap(&file.path);
    let objects = lowered.run.units.iter_mut().flat_map(|unit| &mut unit.contents.objects);
    objects.for_each(|object| object.timing = Timing::LAST);
    lowered
}

/// The run that applies `file`: with the kustomization that lists it, or else under Flux with the Kustomizations and
/// sources beside it.
fn applied(file: &SourceFile, cx: &Context) -> Run {
    let span = file.span().at_start();
    let (mut run, mut unit) = (Run::new(file.path.clone()), Unit::new(file.name(), span, &KUBECTL));
    let is_flux = |file: &SourceFile| first_kind(file) == Some(Kind::Kustomization);
    let mut homes = folders_above(file.folder(), cx);
    // Under Flux, an application often has a folder of its own below the kustomization that lists it.
    homes.truncate(if is_flux(file) { 2 } else { 1 });
    let home = homes.into_iter().find(|it| kustomize::file_in(it, cx).is_some());
    let built = home.as_ref().map(|home| (home, cx.reader.take_claims(|| kustomize::build(home, span, cx))));
    let (mut folder, mut manifests, mut names) = (file.folder(), Vec::new(), Vec::new());
    match built {
        Some((home, (build, claims))) if claims.contains(&file.id) => {
            claims.into_iter().for_each(|it| cx.reader.claim(it));
            manifests.extend(build.manifests().cloned());
            (folder, unit.contents, run.findings) = (home, build.remote, build.findings);
        }
        _ => {
            // It is switched off. Once it is listed, the kustomization may give it any field that it lacks.
            let is_unlisted = is_flux(file) && home.is_some();
            let is_companion = |it: &SourceFile| is_flux(it) || it.text.contains("apiVersion: source.");
            let has_companions = is_flux(file) && home.as_deref() != Some(folder);
            let paths = if has_companions { cx.reader.walk(folder, 0) } else { vec![file.path.to_path_buf()] };
            let files = paths.iter().filter(|it| has_manifest_extension(it)).filter_map(|it| cx.reader.peek(it).ok());
            for file in files.filter(|it| it.id == file.id || is_companion(it)) {
                cx.reader.claim(file.id);
                names.push(file.name().to_owned());
                let documents = file.yaml();
                let error = documents.iter().find_map(|it| it.error.as_ref()).filter(|_| !is_template(&file.text));
                run.findings.extend(error.map(syntax_finding));
                let own = documents.iter().map(|it| &it.value).filter(|it| is_manifest(it)).map(masked);
                manifests.extend(own.map(|it| if is_unlisted { kustomize::blurred(&it) } else { it }));
            }
        }
    }
    add_in_order(&manifests, &mut 0, &mut unit.contents);
    let names: Vec<&str> = names.iter().map(String::as_str).collect();
    run.procedure = Some(crate::kubectl::applying(folder, &names, &unit.contents));
    run.add(unit);
    run
}
