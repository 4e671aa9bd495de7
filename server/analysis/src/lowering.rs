//! The runs of one entry, with their reports.

use std::path::Path;
use std::sync::{Arc, LazyLock, OnceLock};

use kubestage_frontends::{Context, Entry, FrontEnd, Settings, Speller};
use kubestage_kinds::Release;
use kubestage_model::{Environment, Finding, Index, Report, Role, Run, check};
use kubestage_syntax::{FileId, Files, Reader, Reads, Span};

use crate::Options;
use crate::groups::Group;
use crate::ignores::Ignores;
use crate::isolation::isolate;

pub(crate) struct Lowering {
    pub reads: Reads,
    pub release: Release,
    /// Its objects have no bodies, so it has to be lowered again before it is checked again.
    pub is_shed: bool,
    /// These three spare a keystroke from visiting the runs of the whole workspace.
    pub provides: bool,
    pub is_checked: bool,
    pub has_findings: bool,
    pub runs: Vec<CheckedRun>,
    /// The places of the objects that [`Options::only_reports`] has let go of.
    pub forgotten: Box<[Span]>,
}

pub(crate) struct CheckedRun {
    pub run: Arc<Run>,
    pub speller: Option<Box<dyn Speller>>,
    pub report: Option<Report>,
    /// Of the report's findings, once they have been asked for.
    pub groups: OnceLock<Box<[Group]>>,
}

pub(crate) struct Lowerer<'a> {
    pub files: &'a Files,
    pub settings: &'a Settings,
    pub environment: &'a Environment,
    pub options: &'a Options,
}

impl Lowerer<'_> {
    pub fn lower(&self, front_end: &dyn FrontEnd, entry: &Entry) -> Lowering {
        let Lowerer { files, settings, .. } = *self;
        let reader = Reader::new(files);
        let lower = || kubestage_frontends::lower(front_end, entry, &Context { reader: &reader, settings });
        let mut runs = isolate(lower, || files.id(entry.files.first().unwrap_or(&entry.anchor)))
            .unwrap_or_else(|it| vec![Run { findings: vec![*it], ..Run::new(entry.anchor.clone()) }.into()]);
        let reads = reader.finish();
        if let Some(first) = runs.first_mut() {
            for file in reads.claimed().iter().filter_map(|id| files.get(*id).ok()) {
                first.run.findings.extend(Ignores::of(&file).faults.iter().cloned());
            }
        }
        let mut runs: Vec<_> = runs
            .into_iter()
            .map(|it| CheckedRun { run: it.run.into(), speller: it.speller, report: None, groups: OnceLock::new() })
            .collect();
        runs.shrink_to_fit();
        let provides = runs.iter().any(|checked| Index::takes_from(&checked.run));
        Lowering {
            reads,
            release: settings.release,
            is_shed: false,
            provides,
            is_checked: false,
            has_findings: false,
            forgotten: Box::default(),
            runs,
        }
    }

    /// Checks the runs that have no current report, and returns how many those were.
    pub fn check(&self, lowering: &mut Lowering, index: &Index, is_current: impl Fn(&Report) -> bool) -> usize {
        let mut count = 0;
        for checked in lowering.runs.iter_mut().filter(|it| !it.report.as_ref().is_some_and(&is_current)) {
            (checked.report, checked.groups) = (Some(self.report_on(&checked.run, index)), OnceLock::new());
            count += 1;
        }
        lowering.is_checked = true;
        let has_findings = lowering.findings().next().is_some();
        lowering.has_findings = has_findings;
        count
    }

    /// Frees the manifests and their text, unless the index, a finding or another file's editor may need them.
    pub fn shed(&self, lowering: &mut Lowering) {
        static NOTHING: LazyLock<Arc<Run>> = LazyLock::new(|| Run::new(Path::new("").into()).into());
        let [file] = *lowering.reads.claimed() else { return };
        if lowering.provides || lowering.has_findings {
            return;
        }
        if self.options.only_reports {
            let units = lowering.runs.iter().flat_map(|checked| &checked.run.units);
            lowering.forgotten = units
                .flat_map(|unit| &unit.contents.objects)
                .filter(|it| it.role != Role::Record)
                .map(|it| it.span)
                .collect();
            lowering.runs.iter_mut().for_each(|checked| (checked.run, checked.speller) = (NOTHING.clone(), None));
        }
        for checked in &mut lowering.runs {
            if let Some(run) = Arc::get_mut(&mut checked.run) {
                run.units.shrink_to_fit();
                run.procedure.iter_mut().for_each(|procedure| procedure.apply.shrink_to_fit());
                run.units.iter_mut().for_each(|unit| unit.contents.shed_bodies());
            }
            if let Some(report) = &mut checked.report {
                report.consulted.shrink_to_fit();
                report.custom_kinds.shrink_to_fit();
            }
        }
        self.files.release(file);
        lowering.is_shed = true;
    }

    fn report_on(&self, run: &Run, index: &Index) -> Report {
        let mut places = run.units.iter().map(|unit| unit.span).filter(|span| *span != Span::default());
        let file = || places.next().map_or_else(|| self.files.id(&run.anchor), |span| span.file);
        let mut report = isolate(|| check(run, index, self.environment), file)
            .unwrap_or_else(|finding| Report { findings: vec![*finding], ..Report::default() });
        self.options.apply_severities(&mut report.findings, run.is_hypothetical);
        report
    }
}

impl Lowering {
    pub fn files_with_findings(&self) -> impl Iterator<Item = FileId> {
        self.findings().map(|finding| finding.span.file)
    }

    fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.runs.iter().flat_map(CheckedRun::findings)
    }
}

impl CheckedRun {
    pub fn findings(&self) -> &[Finding] {
        self.report.as_ref().map_or(&[], |report| &report.findings)
    }
}
