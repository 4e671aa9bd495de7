//! The findings of all runs as one list, with their fixes.

use std::cmp::Reverse;
use std::path::Path;
use std::sync::Arc;

use kubestage_model::{Finding, Role, Unevaluated};
use kubestage_syntax::{FileId, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Workspace;
use crate::groups::Group;
use crate::ignores::Ignores;
use crate::lowering::CheckedRun;

pub struct Diagnostic<'a> {
    pub path: Arc<Path>,
    pub finding: &'a Finding,
    group: Option<&'a Group>,
    pub(crate) run: Option<&'a CheckedRun>,
}

impl Diagnostic<'_> {
    /// All the findings that it speaks for, its own among them.
    pub(crate) fn findings(&self) -> impl Iterator<Item = &Finding> {
        let members = self.group.zip(self.run).map(|(group, run)| group.members(run.findings()));
        members.into_iter().flatten().chain(self.group.is_none().then_some(self.finding))
    }
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Summary {
    /// The files that some run takes in.
    pub files: usize,
    pub objects: usize,
    /// Objects whose kind nothing knows.
    pub unresolved: usize,
    /// Manifests whose kind could not be worked out.
    pub unevaluated: usize,
}

impl Workspace {
    /// The findings in the `selected` files as of the last update, in the order of path and place.
    /// A place that several runs or instances share is reported once, at its worst.
    /// Of the findings with one cause, the first in those files speaks for all.
    pub fn diagnostics(&self, selected: impl Fn(FileId) -> bool) -> Vec<Diagnostic<'_>> {
        self.diagnostics_among(usize::MAX, selected)
    }

    /// The part of all diagnostics that lies in the `selected` files, so a cause is shown only at its first place.
    pub fn share_of_diagnostics(&self, selected: impl Fn(FileId) -> bool) -> Vec<Diagnostic<'_>> {
        self.diagnostics_among(1, selected)
    }

    /// The first `speakers` of a group may speak for it.
    fn diagnostics_among(&self, speakers: usize, selected: impl Fn(FileId) -> bool) -> Vec<Diagnostic<'_>> {
        let stands_alone = |it: &&Finding| it.cause.is_none() && selected(it.span.file) && self.is_shown(it);
        let mut found = Vec::from_iter(self.discovery.refusals().filter(stands_alone).map(|it| (it, None, None)));
        for checked in self.lowerings().filter(|lowering| lowering.has_findings).flat_map(|lowering| &lowering.runs) {
            let (findings, run) = (checked.findings(), Some(checked));
            found.extend(findings.iter().filter(stands_alone).map(|it| (it, run, None)));
            for group in checked.groups.get_or_init(|| Group::all_in(&checked.run, findings, |it| self.is_shown(it))) {
                let rank = group.members(findings).take(speakers).position(|it| selected(it.span.file));
                found.extend(rank.map(|rank| (group.speaker(rank, findings), run, Some(group))));
            }
        }
        let mut diagnostics = Vec::from_iter(found.into_iter().map(|(finding, run, group)| Diagnostic {
            path: self.files.path(finding.span.file),
            finding,
            run,
            group,
        }));
        diagnostics.sort_by(|a, b| {
            let place = |it: &Diagnostic| {
                (it.finding.span.start, it.finding.span.end, it.finding.code, Reverse(it.finding.severity))
            };
            a.path
                .as_os_str()
                .cmp(b.path.as_os_str())
                .then_with(|| place(a).cmp(&place(b)))
                .then_with(|| a.finding.fault().cmp(b.finding.fault()))
        });
        diagnostics.dedup_by(|later, first| {
            let (later, first) = (later.finding, first.finding);
            let is_same_fault = later.fault() == first.fault();
            (later.span, later.code) == (first.span, first.code) && (is_same_fault || later.severity < first.severity)
        });
        diagnostics
    }

    fn is_shown(&self, finding: &Finding) -> bool {
        let file = finding.span.file;
        !self.files.get(file).is_ok_and(|file| Ignores::of(&file).silences(finding))
            && !self.options.excludes.contains(&self.files.path(file))
    }

    /// What could not be worked out in the `selected` files, once for each place, in the order of path and place.
    pub fn unevaluated(&self, selected: impl Fn(FileId) -> bool) -> Vec<&Unevaluated> {
        let units = self.runs().flat_map(|checked| &checked.run.units);
        let by_place: FxHashMap<Span, &Unevaluated> = units
            .flat_map(|unit| &unit.contents.unevaluated)
            .filter(|it| selected(it.span.file))
            .map(|it| (it.span, it))
            .collect();
        let mut unevaluated: Vec<&Unevaluated> = by_place.into_values().collect();
        unevaluated.sort_by_cached_key(|it| (self.files.path(it.span.file), it.span.start, it.span.end));
        unevaluated
    }

    /// Counts each place once, however many runs or instances share it.
    pub fn summary(&self, selected: impl Fn(FileId) -> bool) -> Summary {
        let files: FxHashSet<&FileId> =
            self.lowerings().flat_map(|it| it.reads.claimed()).filter(|it| selected(**it)).collect();
        let objects = self.runs().flat_map(|checked| &checked.run.units).flat_map(|unit| &unit.contents.objects);
        let objects =
            objects.filter(|it| it.role != Role::Record && (selected(it.anchor.file) || selected(it.span.file)));
        let forgotten = self.lowerings().flat_map(|it| &it.forgotten).copied().filter(|span| selected(span.file));
        let objects: FxHashSet<Span> = objects.map(|object| object.span).chain(forgotten).collect();
        let unresolved = self.runs().flat_map(|checked| &checked.report).flat_map(|report| &report.unresolved);
        Summary {
            files: files.len(),
            objects: objects.len(),
            unresolved: unresolved.filter(|span| objects.contains(span)).collect::<FxHashSet<_>>().len(),
            unevaluated: self.unevaluated(selected).len(),
        }
    }
}
