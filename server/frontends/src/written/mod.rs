//! Repairs of a manifest where it is written, which are the same whichever tool applies it.

mod extract;
mod fields;
mod rewrite;

use std::sync::Arc;

use kubestage_model::{Fix, Grade, Repair, Run};
use kubestage_syntax::{FileId, SourceFile, TextEdit};

use crate::Context;
pub(crate) use extract::{Extract, new_file, remove_items};
pub(crate) use fields::{drop_namespace, remove_status, set_namespace};

/// The fixes that need nothing of the run's own tool, and suit every other run that reads the same files.
pub fn spell_in_place(repair: &Repair, run: &Run, cx: &Context) -> Vec<Fix> {
    match repair {
        Repair::Migrate { unit, object, api_version } => {
            rewrite::migrate(&run[*unit].contents.objects[*object], api_version, cx).into_iter().collect()
        }
        Repair::SeparateDefinitions { unit } => crate::helm::move_crds(&run[*unit], cx).unwrap_or_default(),
        Repair::EnableCrds { unit, switches } => {
            crate::kustomize::enable_crds(&run[*unit], switches, cx).into_iter().collect()
        }
        _ => Vec::new(),
    }
}

/// The file, unless it is a download or lies in an archive.
pub(crate) fn own_file(id: FileId, cx: &Context) -> Option<Arc<SourceFile>> {
    let file = cx.reader.file(id).ok()?;
    (cx.reader.resolve(&file.path).is_some() && file.path.iter().all(|it| it != ".terraform")).then_some(file)
}

/// What takes objects from an owner that deletes those which leave it, unless they bear a mark.
pub(crate) struct Handover<'a> {
    /// "the CRDs", and where to: "to `crds/`".
    pub what: &'a str,
    pub whither: &'a str,
    /// "Helm".
    pub owner: &'a str,
    /// "`helm.sh/resource-policy: keep`".
    pub mark: &'a str,
    /// Adds the mark where it is missing.
    pub marking: Vec<TextEdit>,
    /// False if the owner deletes nothing in the first place.
    pub deletes: bool,
}

impl Handover<'_> {
    /// Whether a mark is deployed cannot be told from the files, so the move keeps its grade once it is written.
    pub fn steps(self, moving: Vec<TextEdit>) -> Vec<Fix> {
        let Handover { what, whither, owner, mark, marking, deletes } = self;
        if !deletes {
            return vec![Fix { title: format!("Move {what} {whither}"), grade: Grade::Unsafe, edits: moving }];
        }
        let title = format!("Mark {what} with {mark}: deploy this, then move {whither}");
        let first = (!marking.is_empty()).then_some(Fix { title, grade: Grade::Unsafe, edits: marking });
        let title = format!("Move {what} {whither}. Unless {mark} is deployed first, {owner} deletes what moves");
        first.into_iter().chain([Fix { title, grade: Grade::Move, edits: moving }]).collect()
    }
}
