//! Has the repairs of a finding spelt as edits.

use kubestage_frontends::Context;
use kubestage_model::{Fix, Grade, Repair};
use kubestage_syntax::{Reader, Span, TextEdit};

use crate::workspace::CheckedRun;
use crate::{Diagnostic, Workspace};

impl Workspace {
    /// The ways to repair a finding, best first, with the [refusals](Fix::refusal) among them.
    pub fn fixes(&self, diagnostic: &Diagnostic) -> Vec<Fix> {
        diagnostic.finding.repairs.iter().flat_map(|repair| self.spell(diagnostic, repair)).collect()
    }

    /// The ways to make one repair of a finding.
    pub fn spell(&self, diagnostic: &Diagnostic, repair: &Repair) -> Vec<Fix> {
        if let Repair::Respell { span, old, new } = repair {
            return self.respell(*span, old, new).into_iter().collect();
        }
        let Some(checked @ CheckedRun { run, speller: Some(speller), .. }) = diagnostic.run else { return Vec::new() };
        let reader = Reader::new(&self.files);
        let fixes = speller.spell(repair, run, &Context { reader: &reader, settings: &self.settings });
        let takes_away = matches!(repair, Repair::Split { .. } | Repair::DeferLookup { .. });
        fixes.into_iter().map(|fix| if takes_away { self.unless_shared(fix, checked) } else { fix }).collect()
    }

    /// A repair that restructures a file suits the run that it was made for, and would damage another that reads it.
    fn unless_shared(&self, fix: Fix, made_for: &CheckedRun) -> Fix {
        let others = self.lowerings().filter(|lowering| !lowering.runs.iter().any(|run| std::ptr::eq(run, made_for)));
        let mut claimed =
            others.filter(|lowering| !lowering.runs.is_empty()).flat_map(|lowering| lowering.reads.claimed());
        match claimed.find(|file| fix.edits.iter().any(|edit| edit.span.file == **file && !edit.span.is_empty())) {
            Some(file) => {
                let path = self.files.path(*file);
                let name = path.strip_prefix(&made_for.run.anchor).unwrap_or(&path).display();
                Fix::refusal(format!("Not possible, since another root or project reads {name} too: {}", fix.title))
            }
            None => fix,
        }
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
