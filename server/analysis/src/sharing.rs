//! Keeps a repair that suits one run from damaging another that reads the same files.

use kubestage_model::{Fix, Grade, Provided, Repair, Unit, UnitId};
use kubestage_syntax::{FileId, TextEdit};

use crate::Workspace;
use crate::lowering::CheckedRun;

impl Workspace {
    pub(crate) fn for_all_readers(&self, fix: Fix, repair: &Repair, made_for: &CheckedRun) -> Vec<Fix> {
        let outcome = match repair {
            Repair::Split { .. } | Repair::DeferLookup { .. } => {
                let cuts: Vec<&TextEdit> = fix.edits.iter().filter(|it| !it.span.is_empty()).collect();
                self.other_reader(&cuts, |run| std::ptr::eq(run, made_for)).map_or(Ok(vec![fix.clone()]), Err)
            }
            Repair::SeparateDefinitions { unit } | Repair::SkipDryRun { unit, .. } if fix.grade > Grade::Safe => {
                self.with_other_holders(&fix, repair, (made_for, *unit))
            }
            _ => return vec![fix],
        };
        outcome.unwrap_or_else(|file| {
            let (path, anchor) = (self.files.path(file), &made_for.run.anchor);
            let folder = anchor.ancestors().find(|it| path.starts_with(it) && **it != *path).unwrap_or(anchor);
            let name = path.strip_prefix(folder).unwrap_or(&path).display();
            vec![Fix::refusal(format!("Not possible, since another root or project reads {name} too: {}", fix.title))]
        })
    }

    /// A file among `cuts` that is read for runs of which none `is_served`.
    fn other_reader(&self, cuts: &[&TextEdit], is_served: impl Fn(&CheckedRun) -> bool) -> Option<FileId> {
        let others = self.lowerings().filter(|it| !it.runs.is_empty() && !it.runs.iter().any(&is_served));
        others.flat_map(|it| it.reads.claimed()).find(|file| cuts.iter().any(|it| it.span.file == **file)).copied()
    }

    /// Every other unit that loses objects to `fix` has to be repaired in the same way. The error is a file that they share.
    fn with_other_holders(
        &self,
        fix: &Fix,
        repair: &Repair,
        (made_for, id): (&CheckedRun, UnitId),
    ) -> Result<Vec<Fix>, FileId> {
        let own = &made_for.run[id];
        let makes_file = fix.edits.iter().any(|it| self.files.get(it.span.file).is_err());
        let is_cut = |it: &&TextEdit| !it.span.is_empty() && it.span.file != own.span.file;
        let cuts: Vec<&TextEdit> = fix.edits.iter().filter(is_cut).collect();
        let Some(shared) = cuts.first().map(|it| it.span.file) else { return Ok(vec![fix.clone()]) };
        // An annotation takes no object anywhere.
        if !makes_file && matches!(repair, Repair::SkipDryRun { .. }) {
            return Ok(vec![fix.clone()]);
        }
        let definitions = own.contents.provisions.iter().filter(|it| matches!(it.what, Provided::Kind(_)));
        let definitions: Vec<_> = definitions.map(|it| it.span).collect();
        let like_ours = |unit: UnitId, other: &Unit| match *repair {
            Repair::SkipDryRun { object, .. } => {
                let is_touched = |span| cuts.iter().any(|cut| cut.span.contains(span));
                // A release that is declared beside the objects does not apply them.
                let holds_any = !is_touched(other.span) && other.contents.objects.iter().any(|it| is_touched(it.span));
                holds_any.then_some(Repair::SkipDryRun { unit, object })
            }
            _ => {
                let mut provisions = other.contents.provisions.iter();
                provisions.any(|it| definitions.contains(&it.span)).then_some(Repair::SeparateDefinitions { unit })
            }
        };
        let (mut joint, mut marks, mut served) = (fix.clone(), Vec::new(), vec![made_for]);
        for lowering in self.lowerings() {
            let theirs: Vec<_> = cuts.iter().filter(|it| lowering.reads.claimed().contains(&it.span.file)).collect();
            for checked in lowering.runs.iter().filter(|_| !theirs.is_empty()) {
                let others = checked.run.units().filter(|(unit, _)| !std::ptr::eq(checked, made_for) || *unit != id);
                for repair in others.filter_map(|(unit, other)| like_ours(unit, other)) {
                    let mut steps = self.spell_for(checked, &repair);
                    let other =
                        steps.pop().filter(|it| theirs.iter().all(|cut| it.edits.contains(cut))).ok_or(shared)?;
                    for edit in other.edits {
                        if !joint.edits.contains(&edit) {
                            joint.edits.iter().all(|it| !it.collides_with(&edit)).then_some(()).ok_or(shared)?;
                            joint.edits.push(edit);
                        }
                    }
                    if other.grade > joint.grade {
                        (joint.grade, joint.title) = (other.grade, other.title);
                        marks = steps.into_iter().filter(|it| it.grade == Grade::Unsafe).collect();
                    }
                    served.push(checked);
                }
            }
        }
        marks.push(joint);
        self.other_reader(&cuts, |run| served.iter().any(|it| std::ptr::eq(*it, run))).map_or(Ok(marks), Err)
    }
}
