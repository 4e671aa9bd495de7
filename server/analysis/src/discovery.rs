//! Finds where runs start, from a small clue for each file.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use kubestage_frontends::{Clue, Entry, FRONT_ENDS, MARKS};
use kubestage_model::{Code, Finding, Severity};
use kubestage_syntax::{FileId, Files, Reader, Reads, Span};
use rayon::prelude::*;
use smallvec::SmallVec;

use crate::Reach;
use crate::isolation::isolate;

/// With fewer plain files than this for each one that is named for a tool, the plain ones are likely to say how the
/// others are applied, as Flux's do, and so cannot wait.
const PLAIN_PER_NAMED: usize = 20;

/// Whether a file of this name can start a run, so that the workspace has to be told of it.
pub fn is_scanned(path: &Path) -> bool {
    // The last front end takes most files.
    FRONT_ENDS.iter().rev().any(|front_end| front_end.scans(path))
}

fn is_named_for_a_tool(path: &Path) -> bool {
    FRONT_ENDS.iter().any(|front_end| !front_end.goes_by_content() && front_end.scans(path))
}

pub(crate) struct Discovery {
    /// `None` until the file is scanned.
    scans: BTreeMap<ByBytes, Option<Scan>>,
    /// For each front end, whether its entries have to be worked out again.
    is_stale: Vec<bool>,
    are_marks_stale: bool,
    has_refused: bool,
}

/// Paths compare part by part, which takes several times as long.
#[derive(Clone)]
struct ByBytes(Arc<Path>);

#[derive(Default)]
struct Scan {
    reads: Reads,
    file: Option<FileId>,
    /// Each with the position of its front end.
    clues: Box<[(usize, Clue)]>,
    marks: [bool; MARKS.len()],
    refusal: Option<Box<Finding>>,
}

/// An entry, with the files that led to it.
pub(crate) struct Start {
    pub entry: Entry,
    pub files: SmallVec<FileId, 2>,
}

impl Discovery {
    pub fn new() -> Discovery {
        Discovery {
            scans: BTreeMap::new(),
            is_stale: vec![false; FRONT_ENDS.len()],
            are_marks_stale: false,
            has_refused: false,
        }
    }

    pub fn paths(&self) -> impl ExactSizeIterator<Item = &Arc<Path>> {
        self.scans.keys().map(|path| &path.0)
    }

    pub fn add(&mut self, path: Arc<Path>) {
        self.scans.entry(ByBytes(path)).or_default();
    }

    /// Forgets the files at or below `path`, except those that `keep` accepts.
    pub fn remove(&mut self, path: &Path, keep: impl Fn(&Path) -> bool) {
        let start = ByBytes(path.into());
        let alike = self.scans.range(&start..).map(|(it, _)| it).take_while(|it| it.bytes().starts_with(start.bytes()));
        let gone: Vec<_> = alike.filter(|it| it.0.starts_with(path) && !keep(&it.0)).cloned().collect();
        self.are_marks_stale |= !gone.is_empty();
        for (front_end, _) in gone.iter().filter_map(|path| self.scans.remove(path)?).flat_map(|scan| scan.clues) {
            self.is_stale[front_end] = true;
        }
    }

    /// Scans what is new or changed. Returns the files whose refusal came or went.
    pub fn update(&mut self, files: &mut Files, reach: Reach) -> Vec<FileId> {
        let changes = files.changes();
        let is_current = |scan: &Option<Scan>| scan.as_ref().is_some_and(|scan| changes.spare(&scan.reads));
        let mut stale: Vec<_> = self.scans.iter_mut().filter(|(_, scan)| !is_current(scan)).collect();
        if reach == Reach::OpenManifests {
            let is_urgent = |path: &Path| is_named_for_a_tool(path) || files.is_unsaved(path);
            // An old scan cannot wait, since the next update no longer knows that its file has changed.
            let urgent: Vec<bool> = stale.par_iter().map(|(path, old)| old.is_some() || is_urgent(&path.0)).collect();
            if urgent.iter().filter(|it| **it).count() * PLAIN_PER_NAMED < stale.len() {
                stale = stale.into_iter().zip(urgent).filter_map(|(it, is_urgent)| is_urgent.then_some(it)).collect();
            }
        }
        let fresh: Vec<Scan> = stale.par_iter().map(|(path, _)| Scan::new(&path.0, files)).collect();
        let mut refused = Vec::new();
        for ((_, slot), new) in stale.into_iter().zip(fresh) {
            let old = slot.take();
            let old_clues = old.as_ref().map(|old| &*old.clues).unwrap_or_default();
            if *old_clues != *new.clues || old.as_ref().is_some_and(|old| old.file != new.file) {
                old_clues.iter().chain(&new.clues).for_each(|(front_end, _)| self.is_stale[*front_end] = true);
            }
            self.are_marks_stale |= old.as_ref().map(|old| old.marks).unwrap_or_default() != new.marks;
            refused.extend(old.iter().chain([&new]).filter_map(|scan| Some(scan.refusal.as_ref()?.span.file)));
            *slot = Some(new);
        }
        self.publish_marks(files);
        self.has_refused |= !refused.is_empty();
        refused
    }

    /// Tells `files` which of them have each mark.
    fn publish_marks(&mut self, files: &mut Files) {
        if std::mem::take(&mut self.are_marks_stale) {
            for (position, mark) in MARKS.iter().enumerate() {
                let marked = self.scans().filter(|(_, scan)| scan.marks[position]).map(|(path, _)| path.clone());
                files.set_marked(mark.name, marked.collect());
            }
        }
    }

    /// The starts of one front end, if they may have changed since they were last taken.
    pub fn take_starts(&mut self, front_end: usize, files: &Files) -> Option<Vec<Start>> {
        if !std::mem::take(&mut self.is_stale[front_end]) {
            return None;
        }
        let clues = self.scans().flat_map(|(path, scan)| scan.clues.iter().map(move |(by, clue)| (*by, (path, clue))));
        let clues: Vec<_> = clues.filter(|(by, _)| *by == front_end).map(|(_, clue)| clue).collect();
        let file_of = |path: &Arc<Path>| files.target(files.id(path)).ok();
        let start = |entry: Entry| Start { files: entry.files.iter().filter_map(file_of).collect(), entry };
        Some(FRONT_ENDS[front_end].entries(&clues).into_iter().map(start).collect())
    }

    /// A finding for each file that is there and cannot be read.
    pub fn refusals(&self) -> impl Iterator<Item = &Finding> {
        self.scans().take(if self.has_refused { usize::MAX } else { 0 }).filter_map(|(_, scan)| scan.refusal.as_deref())
    }

    fn scans(&self) -> impl Iterator<Item = (&Arc<Path>, &Scan)> {
        self.scans.iter().filter_map(|(path, scan)| Some((&path.0, scan.as_ref()?)))
    }
}

impl ByBytes {
    fn bytes(&self) -> &[u8] {
        self.0.as_os_str().as_encoded_bytes()
    }
}

impl Ord for ByBytes {
    fn cmp(&self, other: &ByBytes) -> Ordering {
        self.bytes().cmp(other.bytes())
    }
}

impl PartialOrd for ByBytes {
    fn partial_cmp(&self, other: &ByBytes) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for ByBytes {
    fn eq(&self, other: &ByBytes) -> bool {
        self.bytes() == other.bytes()
    }
}

impl Eq for ByBytes {}

impl Scan {
    fn new(path: &Arc<Path>, files: &Files) -> Scan {
        isolate(|| Scan::read(path, files), || files.id(path)).unwrap_or_else(|finding| {
            let reader = Reader::new(files);
            reader.resolve(path);
            Scan { reads: reader.finish(), refusal: Some(finding), ..Scan::default() }
        })
    }

    fn read(path: &Arc<Path>, files: &Files) -> Scan {
        let reader = Reader::new(files);
        let mut marks = [false; MARKS.len()];
        let (file, clues, refusal): (_, Box<[_]>, _) = match reader.peek(path) {
            Ok(file) => {
                marks = MARKS.map(|mark| (mark.is_on)(path, &file.text));
                let scanners = FRONT_ENDS.iter().enumerate().filter(|(_, front_end)| front_end.scans(path));
                (
                    Some(file.id),
                    scanners.filter_map(|(position, it)| Some((position, it.scan(path, &file)?))).collect(),
                    None,
                )
            }
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => (None, Box::default(), None),
            Err(error) => {
                // The file may be no manifest at all, so this fails no check.
                let finding = Finding::error(
                    Code::Syntax,
                    Span::new(files.id(path), 0..0),
                    format!("This file is not checked: {error}."),
                );
                (None, Box::default(), Some(Box::new(finding.at_most(Severity::Warning))))
            }
        };
        // Lock files and data can be most of a repository's text. A run that does need such a file reads it again.
        file.filter(|_| clues.is_empty()).into_iter().for_each(|file| files.release(file));
        Scan { reads: reader.finish(), file, clues, marks, refusal }
    }
}
