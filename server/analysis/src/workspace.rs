//! Keeps every run and its report, and redoes only those that a change reaches.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, Mutex};

use kubestage_frontends::{Entry, FRONT_ENDS, Settings};
use kubestage_kinds::{Difference, GroupKind, Snapshot};
use kubestage_model::{Download, Environment, Fix, Index, Repair, Report};
use kubestage_syntax::{FileId, FileSystem, Files, SourceFile};
use rayon::iter::Either;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Options;
use crate::discovery::{Discovery, Start, is_scanned};
use crate::lowering::{CheckedRun, Lowerer, Lowering};

/// No front end waits for the claims of the last one, so its runs can be put off.
const LAST: usize = FRONT_ENDS.len() - 1;

/// Large files lie side by side, as in a folder of CRDs, and must not all fall to one thread.
const FILES_PER_TASK: usize = 8;

pub struct Workspace {
    pub(crate) files: Files,
    pub(crate) settings: Settings,
    pub(crate) options: Options,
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

/// How many of the plain manifest files an update checks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// Where nearly all files are plain manifests, the closed ones are not even read.
    OpenManifests,
    /// Also the closed ones that seem to define something.
    Definitions,
    Whole,
}

struct Slot {
    start: Start,
    /// `None` until it is lowered, and while an earlier front end claims its files.
    lowering: Option<Lowering>,
}

impl Reach {
    pub fn next(self) -> Option<Reach> {
        match self {
            Reach::OpenManifests => Some(Reach::Definitions),
            Reach::Definitions => Some(Reach::Whole),
            Reach::Whole => None,
        }
    }
}

impl Workspace {
    pub fn new(system: Arc<dyn FileSystem>, options: &Options) -> Workspace {
        let release = options.release.unwrap_or_default();
        Workspace {
            files: Files::new(system),
            settings: Settings {
                release,
                charts: options.charts.clone(),
                variable_files: options.variable_files.clone(),
            },
            options: options.clone(),
            environment: Environment { release, preinstalled: options.preinstalled.clone(), ..Environment::default() },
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

    /// The files that have been [added](Workspace::add).
    pub fn paths(&self) -> impl ExactSizeIterator<Item = &Arc<Path>> {
        self.discovery.paths()
    }

    /// Makes a file part of the workspace. Files that others refer to are read without this.
    pub fn add(&mut self, path: &Path) {
        let holds_crds = || self.options.crd_paths.iter().any(|it| path.starts_with(it));
        if is_scanned(path) && (!self.options.excludes.contains(path) || holds_crds()) {
            self.discovery.add(self.files.path(self.files.id(path)));
        }
    }

    /// Takes note that the file or folder at `path` was created, changed or deleted.
    /// What is there now has to be [added](Workspace::add) again.
    pub fn refresh(&mut self, path: &Path, still_there: impl Fn(&Path) -> bool) {
        self.files.refresh(path, still_there(path));
        self.discovery.remove(path, |path| self.files.is_unsaved(path) || still_there(path));
    }

    /// `path` has its symbolic links resolved.
    pub fn set_unsaved(&mut self, path: &Path, text: String) -> FileId {
        self.add(path);
        self.environment.accepted.get_or_insert_default();
        self.files.set_unsaved(path, text)
    }

    pub fn drop_unsaved(&mut self, path: &Path) {
        self.files.drop_unsaved(path);
    }

    /// Takes effect with the next update, which rechecks only the runs that the change can affect.
    pub fn set_cluster(&mut self, cluster: Option<Arc<Snapshot>>) {
        self.cluster_changes.extend(Snapshot::differences(self.environment.cluster.as_deref(), cluster.as_deref()));
        let release = self.options.release.or(cluster.as_ref().and_then(|it| it.release)).unwrap_or_default();
        self.settings.release = release;
        (self.environment.release, self.environment.cluster) = (release, cluster);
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
        self.update_up_to(Reach::Whole)
    }

    /// Leaves what lies beyond `reach` to a later update.
    pub fn update_up_to(&mut self, reach: Reach) -> FxHashSet<FileId> {
        self.spelt = Mutex::default();
        let mut touched: FxHashSet<FileId> = self.discovery.update(&mut self.files, reach).into_iter().collect();
        let mut retired = Vec::new();
        let mut claimed = FxHashSet::default();
        for front_end in 0..LAST {
            self.lower(front_end, reach, &claimed, &mut retired);
            let lowerings = self.slots[front_end].iter().filter_map(|slot| slot.lowering.as_ref());
            claimed.extend(lowerings.flat_map(|lowering| lowering.reads.claimed()));
        }
        let put_off = self.lower(LAST, reach, &claimed, &mut retired);
        touched.extend(retired.iter().flat_map(Lowering::files_with_findings));
        self.check(retired.iter().any(|lowering| lowering.provides), &mut touched);
        if reach == Reach::Whole && !put_off.is_empty() && self.stream(&put_off, &mut touched) {
            self.check(true, &mut touched);
        }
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

    fn lowerer(&self) -> Lowerer<'_> {
        Lowerer { files: &self.files, settings: &self.settings, environment: &self.environment, options: &self.options }
    }

    /// Outdated lowerings go to `retired`, which keeps their memos alive for the new ones.
    /// Returns the positions of the slots that are left to [`Workspace::stream`].
    fn lower(
        &mut self,
        position: usize,
        reach: Reach,
        claimed: &FxHashSet<FileId>,
        retired: &mut Vec<Lowering>,
    ) -> Vec<usize> {
        let (front_end, mut slots) = (FRONT_ENDS[position], std::mem::take(&mut self.slots[position]));
        if let Some(starts) = self.discovery.take_starts(position, &self.files) {
            let mut old: FxHashMap<Entry, Lowering> =
                slots.drain(..).filter_map(|slot| Some((slot.start.entry, slot.lowering?))).collect();
            // At the start there is none, and hashing every path would be in vain.
            let mut kept = |entry: &Entry| if old.is_empty() { None } else { old.remove(entry) };
            slots.extend(starts.into_iter().map(|start| Slot { lowering: kept(&start.entry), start }));
            retired.extend(old.into_values());
        }
        let (lowerer, changes) = (self.lowerer(), self.files.changes());
        let is_current = |it: &Lowering| it.release == self.settings.release && changes.spare(&it.reads);
        let mut stale = Vec::new();
        for (at, slot) in slots.iter_mut().enumerate() {
            let is_claimed = slot.start.files.iter().all(|file| claimed.contains(file));
            retired.extend(slot.lowering.take_if(|lowering| is_claimed || !is_current(lowering)));
            if !is_claimed && slot.lowering.is_none() {
                stale.push((at, slot));
            }
        }
        let is_beyond_reach = |file: &SourceFile| reach == Reach::OpenManifests || front_end.only_consumes(file);
        let can_wait = |file: &FileId| {
            position == LAST && self.files.get(*file).is_ok_and(|it| !it.is_unsaved && is_beyond_reach(&it))
        };
        let (put_off, due): (Vec<usize>, Vec<&mut Slot>) = stale.into_par_iter().partition_map(|(at, slot)| {
            if slot.start.files.iter().all(can_wait) { Either::Left(at) } else { Either::Right(slot) }
        });
        let lower = |slot: &mut Slot| slot.lowering = Some(lowerer.lower(front_end, &slot.start.entry));
        due.into_par_iter().with_max_len(1).for_each(lower);
        self.slots[position] = slots;
        put_off
    }

    /// Lowers, checks and sheds one entry at a time, so that memory does not grow with the manifests of a workspace.
    /// Returns whether one of them provides something after all.
    fn stream(&mut self, put_off: &[usize], touched: &mut FxHashSet<FileId>) -> bool {
        let mut slots = std::mem::take(&mut self.slots[LAST]);
        let is_put_off = |(at, _): &(usize, &mut Slot)| put_off.binary_search(at).is_ok();
        let lowerer = self.lowerer();
        slots.par_iter_mut().enumerate().with_max_len(FILES_PER_TASK).filter(is_put_off).for_each(|(_, slot)| {
            let lowering = slot.lowering.insert(lowerer.lower(FRONT_ENDS[LAST], &slot.start.entry));
            lowerer.check(lowering, &self.index, |_| false);
            lowerer.shed(lowering);
        });
        let mut provides = false;
        for lowering in put_off.iter().filter_map(|at| slots[*at].lowering.as_ref()) {
            touched.extend(lowering.files_with_findings());
            self.checks += lowering.runs.len();
            provides |= lowering.provides;
        }
        self.slots[LAST] = slots;
        provides
    }

    /// Indexes the runs, and checks those that are new or that a change of the index or the cluster reaches.
    fn check(&mut self, must_index: bool, touched: &mut FxHashSet<FileId>) {
        let providers = || self.lowerings().filter(|lowering| lowering.provides);
        let mut changed = FxHashSet::default();
        if must_index || providers().any(|lowering| !lowering.is_checked) {
            let index = Index::new(providers().flat_map(|lowering| &lowering.runs).map(|checked| &checked.run));
            changed = std::mem::replace(&mut self.index, index).differences(&self.index);
        }
        let cluster_changes = std::mem::take(&mut self.cluster_changes);
        let is_current = |report: &Report| {
            (changed.is_empty() || !report.consulted.iter().any(|topic| changed.contains(topic)))
                && cluster_changes.iter().all(|difference| report.survives(difference))
        };
        let mut slots = std::mem::take(&mut self.slots);
        let lowered = slots.iter_mut().flatten().filter_map(|slot| Some((&slot.start.entry, slot.lowering.as_mut()?)));
        let is_quiet = changed.is_empty() && cluster_changes.is_empty();
        let holds = |it: &Lowering| is_quiet || it.runs.iter().flat_map(|checked| &checked.report).all(is_current);
        let mut stale: Vec<_> = lowered.filter(|(_, it)| !(it.is_checked && holds(it))).collect();
        touched.extend(stale.iter().flat_map(|(_, lowering)| lowering.files_with_findings()));
        let lowerer = self.lowerer();
        let check = |(entry, lowering): &mut (&Entry, &mut Lowering)| {
            let was_shed = lowering.is_shed;
            if was_shed {
                **lowering = lowerer.lower(FRONT_ENDS[LAST], entry);
            }
            let count = lowerer.check(lowering, &self.index, is_current);
            // Otherwise it is now kept whole, since whoever edits a CRD will do so again.
            if was_shed && self.options.only_reports {
                lowerer.shed(lowering);
            }
            count
        };
        self.checks += stale.par_iter_mut().with_max_len(1).map(check).sum::<usize>();
        touched.extend(stale.iter().flat_map(|(_, lowering)| lowering.files_with_findings()));
        self.slots = slots;
    }
}
