//! Keeps every run and its report, and redoes only those that a change reaches.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use kubestage_frontends::{Context, Entry, FRONT_ENDS, FrontEnd, Settings, Speller};
use kubestage_kinds::{Difference, GroupKind, Release, Snapshot};
use kubestage_model::{Download, Environment, Fix, Index, Repair, Report, Run, Topic, check};
use kubestage_syntax::{FileId, FileSystem, Files, Reader, Reads, Span};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::discovery::{Discovery, Start, is_scanned};
use crate::ignores::Ignores;
use crate::isolation::isolate;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    /// The target release. If none is given, the cluster's, and else the newest.
    pub release: Option<Release>,
    /// These three say which cluster the caller should give to [`Workspace::set_cluster`].
    pub no_cluster: bool,
    pub context: Option<String>,
    /// It can run programs, so only the command line may set it.
    pub kubeconfig: Option<PathBuf>,
}

pub struct Workspace {
    pub(crate) files: Files,
    pub(crate) settings: Settings,
    chosen_release: Option<Release>,
    pub(crate) environment: Environment,
    /// How the cluster has changed since the last update.
    cluster_changes: Vec<Difference>,
    pub(crate) discovery: Discovery,
    /// A list for each front end.
    slots: Vec<Vec<Slot>>,
    pub(crate) index: Index,
    /// How many runs have been checked so far.
    checks: usize,
    /// Fixes that many findings of one unit share, until the next update.
    pub(crate) spelt: Mutex<FxHashMap<(usize, Repair), Vec<Fix>>>,
}

struct Slot {
    start: Start,
    /// `None` until it is lowered, and while an earlier front end claims its files.
    lowering: Option<Lowering>,
}

pub(crate) struct Lowering {
    pub reads: Reads,
    release: Release,
    pub runs: Vec<CheckedRun>,
}

pub(crate) struct CheckedRun {
    pub run: Arc<Run>,
    pub speller: Option<Box<dyn Speller>>,
    pub report: Option<Report>,
}

impl Workspace {
    pub fn new(system: Arc<dyn FileSystem>, options: &Options) -> Workspace {
        let release = options.release.unwrap_or_default();
        Workspace {
            files: Files::new(system),
            settings: Settings { release },
            chosen_release: options.release,
            environment: Environment { release, cluster: None },
            cluster_changes: Vec::new(),
            discovery: Discovery::new(),
            slots: FRONT_ENDS.iter().map(|_| Vec::new()).collect(),
            index: Index::default(),
            checks: 0,
            spelt: Mutex::default(),
        }
    }

    pub fn files(&self) -> &Files {
        &self.files
    }

    /// Makes a file part of the workspace. Files that others refer to are read without this.
    pub fn add(&mut self, path: &Path) {
        if is_scanned(path) {
            self.discovery.add(path.into());
        }
    }

    /// Takes note that the file or folder at `path` was created, changed or deleted.
    /// What is there now has to be [added](Workspace::add) again.
    pub fn refresh(&mut self, path: &Path, still_there: impl Fn(&Path) -> bool) {
        self.files.refresh(path);
        self.discovery.remove(path, |path| self.files.is_unsaved(path) || still_there(path));
    }

    /// `path` has its symbolic links resolved.
    pub fn set_unsaved(&mut self, path: &Path, text: String) -> FileId {
        self.add(path);
        self.files.set_unsaved(path, text)
    }

    pub fn drop_unsaved(&mut self, path: &Path) {
        self.files.drop_unsaved(path);
    }

    /// Takes effect with the next update, which rechecks only the runs that the change can affect.
    pub fn set_cluster(&mut self, cluster: Option<Arc<Snapshot>>) {
        self.cluster_changes.extend(Snapshot::differences(self.environment.cluster.as_deref(), cluster.as_deref()));
        let release = self.chosen_release.or(cluster.as_ref().and_then(|it| it.release)).unwrap_or_default();
        self.settings.release = release;
        self.environment = Environment { release, cluster };
    }

    /// Takes note that something was downloaded.
    pub fn refresh_caches(&mut self) {
        self.files.refresh_caches();
    }

    /// The kinds whose schemas a cluster could give.
    pub fn custom_kinds(&self) -> BTreeSet<GroupKind> {
        let kinds = self.runs().flat_map(|checked| &checked.report).flat_map(|report| &report.custom_kinds);
        kinds.collect::<FxHashSet<_>>().into_iter().cloned().collect()
    }

    /// What the units in the `selected` files take from the network.
    pub fn downloads(&self, selected: impl Fn(FileId) -> bool) -> BTreeSet<Download> {
        let units = self.runs().flat_map(|checked| &checked.run.units).filter(|unit| selected(unit.span.file));
        units.flat_map(|unit| &unit.contents.downloads).cloned().collect()
    }

    /// Brings the findings up to date, and returns the files in which they may have changed.
    pub fn update(&mut self) -> FxHashSet<FileId> {
        self.spelt = Mutex::default();
        let mut touched: FxHashSet<FileId> = self.discovery.update(&self.files).into_iter().collect();
        let mut retired = Vec::new();
        let mut claimed = FxHashSet::default();
        for front_end in 0..FRONT_ENDS.len() {
            self.lower(front_end, &claimed, &mut retired);
            if front_end + 1 < FRONT_ENDS.len() {
                let lowerings = self.slots[front_end].iter().filter_map(|slot| slot.lowering.as_ref());
                claimed.extend(lowerings.flat_map(|lowering| lowering.reads.claimed()));
            }
        }
        touched.extend(retired.iter().flat_map(|lowering| &lowering.runs).flat_map(CheckedRun::files_with_findings));
        let index = Index::new(self.runs().map(|checked| &checked.run));
        let changed = std::mem::replace(&mut self.index, index).differences(&self.index);
        self.check(&changed, &mut touched);
        drop(retired);
        self.files.sweep();
        touched
    }

    /// How many times a run has been checked since the workspace was made.
    pub fn checks(&self) -> usize {
        self.checks
    }

    pub(crate) fn lowerings(&self) -> impl Iterator<Item = &Lowering> {
        self.slots.iter().flatten().filter_map(|slot| slot.lowering.as_ref())
    }

    pub(crate) fn runs(&self) -> impl Iterator<Item = &CheckedRun> {
        self.lowerings().flat_map(|lowering| &lowering.runs)
    }

    /// Outdated lowerings go to `retired`, which keeps their memos alive for the new ones.
    fn lower(&mut self, front_end: usize, claimed: &FxHashSet<FileId>, retired: &mut Vec<Lowering>) {
        let slots = &mut self.slots[front_end];
        if let Some(starts) = self.discovery.take_starts(front_end) {
            let mut old: FxHashMap<Entry, Lowering> =
                slots.drain(..).filter_map(|slot| Some((slot.start.entry, slot.lowering?))).collect();
            slots.extend(starts.into_iter().map(|start| Slot { lowering: old.remove(&start.entry), start }));
            retired.extend(old.into_values());
        }
        let mut stale = Vec::new();
        for slot in slots {
            let is_claimed = slot.start.files.iter().all(|file| claimed.contains(file));
            retired.extend(slot.lowering.take_if(|lowering| {
                is_claimed || lowering.release != self.settings.release || !lowering.reads.are_current(&self.files)
            }));
            if !is_claimed && slot.lowering.is_none() {
                stale.push(slot);
            }
        }
        let (files, settings) = (&self.files, &self.settings);
        stale.into_par_iter().for_each(|slot| {
            slot.lowering = Some(Lowering::new(FRONT_ENDS[front_end], &slot.start.entry, files, settings))
        });
    }

    fn check(&mut self, changed: &FxHashSet<Topic>, touched: &mut FxHashSet<FileId>) {
        let cluster_changes = std::mem::take(&mut self.cluster_changes);
        let is_current = |report: &Report| {
            (changed.is_empty() || !report.consulted.iter().any(|topic| changed.contains(topic)))
                && cluster_changes.iter().all(|difference| report.survives(difference))
        };
        let runs =
            self.slots.iter_mut().flatten().filter_map(|slot| slot.lowering.as_mut()).flat_map(|it| &mut it.runs);
        let mut stale: Vec<&mut CheckedRun> =
            runs.filter(|checked| !checked.report.as_ref().is_some_and(is_current)).collect();
        touched.extend(stale.iter().flat_map(|checked| checked.files_with_findings()));
        let (index, environment) = (&self.index, &self.environment);
        stale.par_iter_mut().for_each(|CheckedRun { run, report, .. }| {
            let mut places = run.units.iter().map(|unit| unit.span).filter(|span| *span != Span::default());
            let file = || places.next().map_or_else(|| self.files.id(&run.anchor), |span| span.file);
            let failed = |finding: Box<_>| Report { findings: vec![*finding], ..Report::default() };
            *report = Some(isolate(|| check(run, index, environment), file).unwrap_or_else(failed));
        });
        touched.extend(stale.iter().flat_map(|checked| checked.files_with_findings()));
        self.checks += stale.len();
    }
}

impl Lowering {
    fn new(front_end: &dyn FrontEnd, entry: &Entry, files: &Files, settings: &Settings) -> Lowering {
        let reader = Reader::new(files);
        let lower = || front_end.lower(entry, &Context { reader: &reader, settings });
        let mut runs = isolate(lower, || files.id(entry.files.first().unwrap_or(&entry.anchor)))
            .unwrap_or_else(|it| vec![Run { findings: vec![*it], ..Run::new(entry.anchor.clone()) }.into()]);
        let reads = reader.finish();
        if let Some(first) = runs.first_mut() {
            for file in reads.claimed().iter().filter_map(|id| files.get(*id).ok()) {
                first.run.findings.extend(Ignores::of(&file).faults.iter().cloned());
            }
        }
        let runs =
            runs.into_iter().map(|it| CheckedRun { run: it.run.into(), speller: it.speller, report: None }).collect();
        Lowering { reads, release: settings.release, runs }
    }
}

impl CheckedRun {
    fn files_with_findings(&self) -> impl Iterator<Item = FileId> {
        self.report.iter().flat_map(|report| &report.findings).map(|finding| finding.span.file)
    }
}
