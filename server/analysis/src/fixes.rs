//! Has the repairs of a finding spelt as edits.

use kubestage_frontends::{Context, spell_in_place};
use kubestage_model::{Code, Fix, Grade, Repair};
use kubestage_syntax::{Reader, Span, TextEdit, edit};

use crate::lowering::CheckedRun;
use crate::{Diagnostic, Workspace};

impl Workspace {
    /// The ways to repair a finding, best first, with the [refusals](Fix::refusal) among them.
    pub fn fixes(&self, diagnostic: &Diagnostic) -> Vec<Fix> {
        let mut fixes = Vec::from_iter(diagnostic.finding.repairs.iter().flat_map(|it| self.spell(diagnostic, it)));
        fixes.dedup();
        fixes
    }

    /// The ways to make one repair of a finding.
    pub fn spell(&self, diagnostic: &Diagnostic, repair: &Repair) -> Vec<Fix> {
        if let Repair::Respell { span, old, new } = repair {
            return self.respell(*span, old, new).into_iter().collect();
        }
        let Some(checked) = diagnostic.run else { return Vec::new() };
        if !matches!(repair, Repair::SeparateDefinitions { .. }) {
            return self.spell_safely(checked, repair);
        }
        let key = (std::ptr::from_ref(checked).addr(), repair.clone());
        let known = self.spelt.lock().unwrap().get(&key).cloned();
        let fixes = known.unwrap_or_else(|| self.spell_safely(checked, repair));
        self.spelt.lock().unwrap().entry(key).or_insert(fixes).clone()
    }

    fn spell_safely(&self, checked: &CheckedRun, repair: &Repair) -> Vec<Fix> {
        let reader = Reader::new(&self.files);
        let mut fixes = spell_in_place(repair, &checked.run, &Context { reader: &reader, settings: &self.settings });
        if fixes.is_empty() {
            let own = self.spell_for(checked, repair).into_iter();
            fixes.extend(own.flat_map(|fix| self.for_all_readers(fix, repair, checked)));
        }
        // A file that a run takes in twice is edited twice.
        fixes.retain(|fix| !edit::any_overlap(&fix.edits));
        // These work from all files of the run, and of one that does not parse only a part was read.
        let restructures =
            matches!(repair, Repair::Split { .. } | Repair::SeparateDefinitions { .. } | Repair::DeferLookup { .. });
        if restructures && !fixes.is_empty() && self.has_syntax_error(checked) {
            return vec![Fix::refusal("Mend the syntax error first: the repair restructures these files".into())];
        }
        fixes
    }

    /// A hypothetical run leaves that finding to its real twin.
    fn has_syntax_error(&self, checked: &CheckedRun) -> bool {
        let twin = || self.runs().find(|it| !it.run.is_hypothetical && it.run.anchor == checked.run.anchor);
        let real = checked.run.is_hypothetical.then(twin).flatten().unwrap_or(checked);
        real.findings().iter().any(|it| it.code == Code::Syntax)
    }

    /// As the run's own tool has it, with no regard for other runs.
    pub(crate) fn spell_for(&self, checked: &CheckedRun, repair: &Repair) -> Vec<Fix> {
        let reader = Reader::new(&self.files);
        let cx = Context { reader: &reader, settings: &self.settings };
        checked.speller.iter().flat_map(|speller| speller.spell(repair, &checked.run, &cx)).collect()
    }

    /// Only where the source spells exactly the old name, and the new one needs no quotes or escapes of its own.
    fn respell(&self, span: Span, old: &str, new: &str) -> Option<Fix> {
        let file = self.files.get(span.file).ok()?;
        let written = file.text.get(span.range())?;
        // A bare word may be an identifier of some language, which takes no punctuation.
        let is_word = written.chars().all(|it| it.is_alphanumeric() || it == '_');
        let is_safe = new.chars().all(|it| it.is_ascii_alphanumeric() || it == '_' || !is_word && "-./".contains(it));
        (written.trim_matches(['"', '\'']) == old && is_safe).then(|| Fix {
            title: format!("Change `{old}` to `{new}`"),
            grade: Grade::Unsafe,
            edits: vec![TextEdit { span, text: written.replacen(old, new, 1) }],
        })
    }
}
