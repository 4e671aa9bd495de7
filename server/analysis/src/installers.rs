//! The places in a file that install kinds, the objects that need them, and the stages of units.

use std::sync::Arc;

use kubestage_kinds::GroupKind;
use kubestage_model::{Provided, Provision, Role, Run, Severity, Stages, Unit};
use kubestage_syntax::edit::{line_end, line_start};
use kubestage_syntax::{FileId, SourceFile, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Workspace;
use crate::cursor::is_program;
use crate::describe::counted;
use crate::site::Holder;

/// A release, a CRD, or whatever else brings kinds.
pub(crate) struct Installer<'a> {
    pub span: Span,
    pub kinds: Vec<&'a GroupKind>,
    /// Each unit that it is, or is a part of.
    pub holders: Vec<Holder<'a>>,
}

/// A few words to show at a place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    pub span: Span,
    pub text: String,
}

/// The objects of a workspace by their kind.
pub(crate) struct Uses<'a>(FxHashMap<&'a GroupKind, Vec<(&'a Run, Span)>>);

impl Workspace {
    /// For each installer in the file, how much it installs and how much needs that.
    pub fn lenses(&self, file: FileId) -> Vec<Label> {
        let installers = self.navigable(file).map(|_| self.installers_in(file)).unwrap_or_default();
        let uses = self.uses(installers.iter().flat_map(|it| it.kinds.iter().copied()));
        let lens = |installer: &Installer| {
            let installs = match installer.kinds[..] {
                [only] => only.kind.to_string(),
                ref kinds => counted(kinds.len(), "kind"),
            };
            let text = format!("Installs {installs}, needed by {}", counted(uses.of(installer).len(), "object"));
            Label { span: installer.span, text }
        };
        installers.iter().map(lens).collect()
    }

    /// The stage of each unit in the file, at the end of its first line, if its run has to be split.
    pub fn stage_hints(&self, file: FileId) -> Vec<Label> {
        let Some(source) = self.navigable(file) else { return Vec::new() };
        let mut hints = Vec::new();
        for checked in self.runs_reading(file).filter(|it| !it.run.is_hypothetical) {
            let Some(stages) = self.stages_of(&checked.run).filter(|it| it.count() > 1) else { continue };
            let does_something =
                |unit: &Unit| !unit.contents.objects.is_empty() || !unit.contents.provisions.is_empty();
            for (id, unit) in checked.run.units().filter(|(_, it)| it.span.file == file && does_something(it)) {
                let end = line_end(&source.text, unit.span.start as usize);
                let text = format!("stage {} of {} once split", stages.of(id) + 1, stages.count());
                hints.push(Label { span: Span::new(file, end..end), text });
            }
        }
        hints.sort_by_key(|hint| hint.span.start);
        hints.dedup_by_key(|hint| hint.span);
        hints
    }

    /// `None` if no number of stages would do.
    pub(crate) fn stages_of(&self, run: &Run) -> Option<Stages> {
        let checked = self.runs().find(|checked| std::ptr::eq(&*checked.run, run))?;
        // A split that may not be needed is not worth a stage.
        let findings = checked.report.as_ref()?.findings.iter().filter(|it| it.severity > Severity::Information);
        Stages::new(run, findings)
    }

    /// The file, unless another language server is at home in it.
    pub(crate) fn navigable(&self, file: FileId) -> Option<Arc<SourceFile>> {
        self.files.get(file).ok().filter(|file| !is_program(file))
    }

    /// The installer that is declared on the line of `offset`.
    pub(crate) fn installer_at(&self, file: &SourceFile, offset: usize) -> Option<Installer<'_>> {
        let line = line_start(&file.text, offset)..=line_end(&file.text, offset);
        self.installers_in(file.id).into_iter().find(|it| line.contains(&(it.span.start as usize)))
    }

    /// In the order of the file.
    pub(crate) fn installers_in(&self, file: FileId) -> Vec<Installer<'_>> {
        let mut installers: FxHashMap<Span, Installer> = FxHashMap::default();
        for holder in self.units_reading(file) {
            let unit = holder.unit();
            for (provision, kind) in unit.contents.provisions.iter().filter_map(|it| Some((it, kind_of(it)?))) {
                for span in [unit.span, provision.span].into_iter().filter(|it| it.file == file && !it.is_empty()) {
                    let new = || Installer { span, kinds: Vec::new(), holders: Vec::new() };
                    let installer = installers.entry(span).or_insert_with(new);
                    installer.kinds.push(kind);
                    if installer.holders.last().is_none_or(|it| !std::ptr::eq(it.unit(), unit)) {
                        installer.holders.push(holder);
                    }
                }
            }
        }
        let mut installers: Vec<Installer> = installers.into_values().collect();
        installers.sort_by_key(|it| (it.span.start, it.span.end));
        for installer in &mut installers {
            installer.kinds.sort();
            installer.kinds.dedup();
        }
        installers
    }

    pub(crate) fn uses<'a>(&'a self, kinds: impl IntoIterator<Item = &'a GroupKind>) -> Uses<'a> {
        let mut uses: FxHashMap<_, Vec<_>> = kinds.into_iter().map(|kind| (kind, Vec::new())).collect();
        if uses.is_empty() {
            return Uses(uses);
        }
        for checked in self.runs() {
            let objects = checked.run.units.iter().flat_map(|unit| &unit.contents.objects);
            for object in objects.filter(|it| it.role != Role::Record) {
                uses.get_mut(&object.gvk.name).into_iter().for_each(|it| it.push((&*checked.run, object.span)));
            }
        }
        Uses(uses)
    }
}

impl Uses<'_> {
    pub fn all(&self) -> FxHashSet<Span> {
        self.0.values().flatten().map(|(_, span)| *span).collect()
    }

    /// A run that installs a kind itself needs no other's.
    pub fn of(&self, installer: &Installer) -> FxHashSet<Span> {
        let mut spans = FxHashSet::default();
        for kind in &installer.kinds {
            let uses = self.0.get(kind).map(Vec::as_slice).unwrap_or_default();
            for of_run in uses.chunk_by(|ours, theirs| std::ptr::eq(ours.0, theirs.0)) {
                let run = of_run[0].0;
                let mut provisions = run.units.iter().flat_map(|unit| &unit.contents.provisions);
                let is_own = installer.holders.iter().any(|it| std::ptr::eq(it.run(), run));
                if is_own || !provisions.any(|it| kind_of(it) == Some(kind)) {
                    spans.extend(of_run.iter().map(|(_, span)| *span).filter(|span| *span != installer.span));
                }
            }
        }
        spans
    }
}

/// Sorted, each once.
pub(crate) fn kinds_of(unit: &Unit) -> Vec<&GroupKind> {
    let mut kinds: Vec<&GroupKind> = unit.contents.provisions.iter().filter_map(kind_of).collect();
    kinds.sort();
    kinds.dedup();
    kinds
}

fn kind_of(provision: &Provision) -> Option<&GroupKind> {
    if let Provided::Kind(definition) = &provision.what { Some(&definition.name) } else { None }
}
