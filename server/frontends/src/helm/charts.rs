//! Charts that nothing else in the workspace installs. Each is judged as a first `helm install` with its defaults.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use kubestage_model::{Run, Tool, Unit};
use kubestage_syntax::{SourceFile, Value, normalize};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Chart, Release, install, package, values};
use crate::{Clue, Context, Entry, FrontEnd, Lowered, unapplied};

pub static HELM: Tool = Tool {
    sender: "Helm",
    apply: "`helm install`",
    unit_advice: "Helm resolves the kinds of all templates before it creates any, so move the CRD to `crds/`, or \
                  install it with a release of its own.",
    ..Tool::LENIENT
};

pub struct Charts;

impl FrontEnd for Charts {
    fn scans(&self, path: &Path) -> bool {
        path.file_name().is_some_and(|name| name == "Chart.yaml")
    }

    fn scan(&self, path: &Arc<Path>, file: &SourceFile) -> Option<Clue> {
        let (folder, documents) = (path.parent()?, file.yaml());
        let dependencies = documents.iter().filter_map(|it| it.value.get("dependencies")).flat_map(Value::items);
        let includes = dependencies.filter_map(package::linked_folder).map(|it| normalize(&folder.join(it)));
        let includes = includes.filter(|it| it != folder && !unapplied::reaches_out_of_tests(folder, it));
        Some(Clue { anchor: folder.into(), includes: includes.collect() })
    }

    /// A chart in the `charts/` of another is a subchart. So is one that others link to, unless they form a loop.
    fn entries(&self, clues: &[(&Arc<Path>, &Clue)]) -> Vec<Entry> {
        let links: FxHashMap<&Path, &[PathBuf]> = clues.iter().map(|(_, it)| (&*it.anchor, &*it.includes)).collect();
        let linked: FxHashSet<&Path> = links.values().copied().flatten().map(PathBuf::as_path).collect();
        let mut pending: Vec<&Path> = links.keys().copied().filter(|it| !linked.contains(it)).collect();
        let mut reached = FxHashSet::default();
        while let Some(folder) = pending.pop() {
            let next = links.get(folder).copied().unwrap_or_default().iter().map(PathBuf::as_path);
            pending.extend(next.filter(|it| reached.insert(*it)));
        }
        let is_subchart = |folder: &Path| {
            let holder = folder.parent().filter(|it| it.ends_with("charts")).and_then(Path::parent);
            holder.is_some_and(|it| links.contains_key(it)) || reached.contains(folder)
        };
        let charts = clues.iter().filter(|(_, clue)| !is_subchart(&clue.anchor));
        charts.map(|(file, clue)| Entry { anchor: clue.anchor.clone(), files: vec![Arc::clone(file)] }).collect()
    }

    fn reads_fixtures(&self) -> bool {
        true
    }

    fn lower(&self, entry: &Entry, cx: &Context) -> Vec<Lowered> {
        let Ok(file) = cx.reader.read(&entry.anchor.join("Chart.yaml")) else { return Vec::new() };
        let package = package::load(package::Origin::Workspace(&entry.anchor), file.span(), cx.reader);
        let (name, span) = package.as_ref().as_ref().map_or(("", file.span().at_start()), |it| (it.name(), it.span));
        let release = Release {
            chart: Chart::Local(entry.anchor.to_path_buf()),
            // As short as can be, so that no name is too long because of it.
            name: Value::str("a", span),
            namespace: Value::str("default", span),
            values: values::empty(span),
            skip_crds: None,
            create_namespace: false,
            span,
        };
        let mut run = Run::new(entry.anchor.clone());
        run.add(Unit { contents: install(&release, cx), ..Unit::new(name, span, &HELM) });
        run.procedure = super::procedure::installing(&entry.anchor, name, &run.units[0].contents);
        crate::gitops::leave_to_controller(&mut run, cx);
        vec![Lowered { run, speller: Some(Box::new(super::repair::ChartRepairs)) }]
    }
}
