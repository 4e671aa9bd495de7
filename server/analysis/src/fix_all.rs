//! Applies every repair that is allowed, in memory, until none is left.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use kubestage_model::{Code, Finding, Fix, Grade, Repair, Severity};
use kubestage_syntax::{FileId, SourceFile, TextEdit, edit};
use rustc_hash::FxHashSet;

use crate::{Diagnostic, Workspace};

/// Repairs reveal further faults, but not in chains as long as this.
const ROUNDS: usize = 1_000;

#[derive(Clone, Copy)]
pub struct Policy {
    /// The highest grade of fix to make.
    pub allowed: Grade,
    /// Where a split and a change of the resource's type both work, choose the latter.
    pub prefers_conversion: bool,
}

#[derive(Default)]
pub struct Repaired {
    /// Each changed file as it was before. The workspace holds its new text as unsaved.
    pub originals: BTreeMap<Arc<Path>, Arc<SourceFile>>,
    pub titles: Vec<String>,
}

impl Workspace {
    /// Repairs the errors and warnings in the `selected` files.
    pub fn fix_all(&mut self, selected: impl Fn(&Path) -> bool, policy: Policy) -> Repaired {
        let mut repaired = Repaired::default();
        let mut batch_size = usize::MAX;
        let mut rejected: Vec<Fix> = Vec::new();
        self.update();
        for _ in 0..ROUNDS {
            let fixes = self.compatible_fixes(&selected, policy, &rejected, batch_size);
            if fixes.is_empty() {
                break;
            }
            let breakage = self.breakage();
            let replaced = self.apply(&fixes);
            if self.breakage() <= breakage {
                repaired.titles.extend(fixes.into_iter().map(|fix| fix.title));
                for file in replaced {
                    repaired.originals.entry(file.path.clone()).or_insert(file);
                }
                continue;
            }
            // Edges that are each harmless can close a cycle together.
            self.restore(replaced);
            batch_size = fixes.len().div_ceil(2);
            if fixes.len() == 1 {
                rejected.extend(fixes);
            }
        }
        repaired
    }

    /// Puts earlier versions of files back.
    pub fn restore(&mut self, files: impl IntoIterator<Item = Arc<SourceFile>>) {
        for file in files {
            if file.is_unsaved {
                self.set_unsaved(&file.path, file.text.clone());
            } else {
                self.drop_unsaved(&file.path);
            }
        }
        self.update();
    }

    fn compatible_fixes(
        &self,
        selected: impl Fn(&Path) -> bool,
        policy: Policy,
        rejected: &[Fix],
        most: usize,
    ) -> Vec<Fix> {
        let selected = |file| selected(&self.files.path(file));
        let mut chosen: Vec<Fix> = Vec::new();
        for diagnostic in self.diagnostics(selected).iter().filter(|it| it.finding.severity > Severity::Information) {
            // One repair mends all that has its cause, but a crowd has several causes.
            let mut mended = FxHashSet::default();
            for finding in diagnostic.findings().filter(|it| selected(it.span.file)) {
                if chosen.len() == most || mended.contains(&finding.cause) {
                    continue;
                }
                let Some(fix) = self.best_fix(diagnostic, finding, policy, rejected) else { continue };
                mended.insert(finding.cause);
                let collides =
                    |edit: &TextEdit| chosen.iter().flat_map(|fix| &fix.edits).any(|other| other.collides_with(edit));
                if !fix.edits.iter().any(collides) {
                    chosen.push(fix);
                }
            }
        }
        chosen
    }

    /// `finding` is one of those that `diagnostic` speaks for.
    fn best_fix(&self, diagnostic: &Diagnostic, finding: &Finding, policy: Policy, rejected: &[Fix]) -> Option<Fix> {
        let mut repairs: Vec<&Repair> = finding.repairs.iter().collect();
        repairs.sort_by_key(|repair| !(policy.prefers_conversion && matches!(repair, Repair::DeferLookup { .. })));
        let is_allowed = |fix: &Fix| !fix.is_refusal() && fix.grade <= policy.allowed && !rejected.contains(fix);
        // A move, and the mark that prepares it, are for where nothing else works.
        let (mut best, mut last_resort) = (None, None);
        for repair in repairs {
            let fixes = self.spell(diagnostic, repair);
            let choice = if fixes.iter().any(|it| it.grade == Grade::Move) { &mut last_resort } else { &mut best };
            *choice = choice.take().or(fixes.into_iter().find(is_allowed));
            if best.is_some() {
                break;
            }
        }
        best.or(last_resort)
    }

    /// Returns the files as they were.
    fn apply(&mut self, fixes: &[Fix]) -> Vec<Arc<SourceFile>> {
        let edits = || fixes.iter().flat_map(|fix| &fix.edits);
        let ids: FxHashSet<FileId> = edits().map(|edit| edit.span.file).collect();
        let files: Vec<Arc<SourceFile>> = ids.into_iter().map(|id| self.files.get_or_empty(id)).collect();
        for file in &files {
            self.set_unsaved(&file.path, edit::apply(&file.text, edits().filter(|edit| edit.span.file == file.id)));
        }
        self.update();
        files
    }

    /// The findings that a repair must never add.
    fn breakage(&self) -> usize {
        let is_breakage = |code| matches!(code, Code::DependencyCycle | Code::Syntax | Code::UnknownAtPlan);
        self.diagnostics(|_| true).iter().filter(|it| is_breakage(it.finding.code)).count()
    }
}
