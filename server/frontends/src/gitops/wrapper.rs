use std::path::Path;
use std::sync::Arc;

use kubestage_model::Run;
use kubestage_syntax::SourceFile;

use super::{Kind, follow_controllers};
use crate::{Clue, Context, Entry, FrontEnd, Lowered};

/// The label of a run that people make themselves, and so before a controller takes over.
const BOOTSTRAP: &str = "bootstrap";

/// A front end whose runs also hold what controllers install because of their objects.
pub struct WithControllers<F>(pub F);

impl<F: FrontEnd> FrontEnd for WithControllers<F> {
    fn scans(&self, path: &Path) -> bool {
        self.0.scans(path)
    }

    fn scan(&self, path: &Arc<Path>, file: &SourceFile) -> Option<Clue> {
        self.0.scan(path, file)
    }

    fn entries(&self, clues: &[(&Arc<Path>, &Clue)]) -> Vec<Entry> {
        self.0.entries(clues)
    }

    fn manifest_keys(&self) -> &[&str] {
        self.0.manifest_keys()
    }

    fn lower(&self, entry: &Entry, cx: &Context) -> Vec<Lowered> {
        let mut all: Vec<Lowered> = self.0.lower(entry, cx).into_iter().map(|it| follow_controllers(it, cx)).collect();
        all.iter_mut().for_each(|lowered| place_against_bootstrap(&mut lowered.run));
        all
    }
}

fn place_against_bootstrap(run: &mut Run) {
    let own = || run.units.iter().filter(|unit| unit.parent.is_none()).map(|unit| &unit.contents);
    let is_for_controller = |group: &str| group.ends_with(".fluxcd.io") || group == "argoproj.io";
    // In a run that has custom objects of its own, their order is still for that run to get right.
    let only_hands_over = run.units.iter().any(|unit| unit.parent.is_some())
        && own().flat_map(|it| &it.objects).map(|it| &it.gvk.name).all(|name| {
            is_for_controller(&name.group) || Kind::of(name).is_some() || kubestage_kinds::builtin::find(name).is_some()
        });
    if !run.is_presumed && own().any(|it| !it.provisions.is_empty()) {
        run.labels.push(BOOTSTRAP.into());
    }
    if only_hands_over || (run.is_presumed && run.units.iter().any(|unit| unit.parent.is_some())) {
        run.follows.push(BOOTSTRAP.into());
    }
}
