//! Reads files on behalf of one computation, and records what its result depends on.

use std::any::{Any, TypeId};
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};

use dashmap::DashMap;
use xxhash_rust::xxh3::Xxh3Default;

use super::{Files, FolderEntry, ReadResult, SourceFile, normalize};
use crate::{FileId, Span, TextEdit};

/// How far [`Reader::walk`] descends.
const FOLDER_DEPTH: usize = 32;

pub struct Reader<'a> {
    pub(super) files: &'a Files,
    reads: Mutex<Reads>,
}

/// What a computation looked at.
#[derive(Default)]
pub struct Reads {
    revision: u64,
    seen: Vec<FileId>,
    /// The [`bit`] of each of `seen`.
    signature: u64,
    claimed: Vec<FileId>,
    /// A memo lives only as long as a result that used it.
    memos: Vec<Arc<Memo>>,
}

/// Tells most results that a keystroke has not reached them, without following a pointer of theirs.
#[derive(Clone, Copy)]
pub struct Changes<'a> {
    files: &'a Files,
    signature: u64,
}

pub(super) type Memos = DashMap<u128, Weak<Memo>>;

pub(super) struct Memo {
    result: Arc<dyn Any + Send + Sync>,
    reads: Reads,
}

impl Reads {
    /// The files whose content the computation took as its own input: see [`Reader::read`].
    pub fn claimed(&self) -> &[FileId] {
        &self.claimed
    }

    pub fn are_current(&self, files: &Files) -> bool {
        let table = files.table.read().unwrap();
        self.seen.iter().all(|id| table.slots[id.0 as usize].changed_at <= self.revision)
    }
}

pub(super) fn bit(file: FileId) -> u64 {
    1 << (file.0 % u64::BITS)
}

impl Changes<'_> {
    /// `reads` were current at the last sweep, or were made since.
    pub fn spare(self, reads: &Reads) -> bool {
        reads.signature & self.signature == 0 || reads.are_current(self.files)
    }
}

impl Files {
    /// What has changed since the last sweep.
    pub fn changes(&self) -> Changes<'_> {
        Changes { files: self, signature: self.table.read().unwrap().changed }
    }

    /// To be called when every result is current. Drops the keys of memos that none holds any longer.
    pub fn sweep(&mut self) {
        self.table.get_mut().unwrap().changed = 0;
        self.memos.retain(|_, memo| memo.strong_count() > 0);
    }
}

impl<'a> Reader<'a> {
    pub fn new(files: &'a Files) -> Reader<'a> {
        Reader { files, reads: Reads { revision: files.revision, ..Reads::default() }.into() }
    }

    pub fn finish(self) -> Reads {
        let mut reads = self.reads.into_inner().unwrap();
        for ids in [&mut reads.seen, &mut reads.claimed] {
            ids.sort_unstable_by_key(|id| id.0);
            ids.dedup();
        }
        reads.signature = reads.seen.iter().fold(0, |signature, file| signature | bit(*file));
        reads
    }

    /// Reads a file and claims it: a file that one tool consumes is not also judged as if it stood alone.
    pub fn read(&self, path: &Path) -> ReadResult<Arc<SourceFile>> {
        let file = self.peek(path)?;
        self.claim(file.id);
        Ok(file)
    }

    /// Reads a file without claiming it.
    pub fn peek(&self, path: &Path) -> ReadResult<Arc<SourceFile>> {
        self.files.get(self.follow(path)?)
    }

    /// The file that a span lies in.
    pub fn file(&self, id: FileId) -> ReadResult<Arc<SourceFile>> {
        self.depend_on(id);
        self.files.get(id)
    }

    pub(super) fn depend_on(&self, id: FileId) {
        self.reads.lock().unwrap().seen.push(id);
    }

    /// Reads a file that is not text.
    pub fn read_bytes(&self, path: &Path) -> ReadResult<(FileId, Vec<u8>)> {
        let id = self.follow(path)?;
        Ok((id, self.files.system.read(&self.files.path(id))?))
    }

    /// The edit that makes a new file. `None` if something is there, or its folder does not lie in the workspace.
    pub fn create(&self, path: &Path, text: String) -> Option<TextEdit> {
        let path = normalize(path);
        let (folder, resolved) = path.ancestors().find_map(|above| Some((above, self.resolve(above)?)))?;
        let missing = path.strip_prefix(folder).ok()?;
        // A link that leads out of the workspace is listed, and does not resolve.
        let is_free = missing.iter().next().is_some_and(|first| self.list(folder).iter().all(|it| it.name != first));
        is_free.then(|| TextEdit { span: Span::new(self.files.id(&resolved.join(missing)), 0..0), text })
    }

    /// Hands over what `look` claims, in place of claiming it.
    pub fn take_claims<T>(&self, look: impl FnOnce() -> T) -> (T, Vec<FileId>) {
        let before = self.reads.lock().unwrap().claimed.len();
        let result = look();
        (result, self.reads.lock().unwrap().claimed.split_off(before))
    }

    pub fn claim(&self, id: FileId) {
        self.reads.lock().unwrap().claimed.push(id);
    }

    /// The path with `..` and symbolic links resolved, if something is there.
    pub fn resolve(&self, path: &Path) -> Option<Arc<Path>> {
        Some(self.files.path(self.follow(path).ok()?))
    }

    /// The entries of a folder in byte order, and none for a file or a missing folder.
    pub fn list(&self, folder: &Path) -> Arc<[FolderEntry]> {
        self.follow(folder).map_or_else(|_| Arc::default(), |id| self.files.listing(id))
    }

    /// The files in `folder` and up to `depth` levels of folders below it, depth first and in byte order.
    pub fn walk(&self, folder: &Path, depth: usize) -> Vec<PathBuf> {
        let mut found = Vec::new();
        self.walk_into(folder, depth.min(FOLDER_DEPTH), &mut Vec::new(), &mut found);
        found
    }

    fn walk_into(&self, folder: &Path, depth: usize, visited: &mut Vec<FileId>, found: &mut Vec<PathBuf>) {
        let Some(id) = self.follow(folder).ok().filter(|id| !visited.contains(id)) else { return };
        visited.push(id);
        for entry in self.files.listing(id).iter() {
            if !entry.is_folder {
                found.push(folder.join(&entry.name));
            } else if depth > 0 && entry.name != ".git" {
                self.walk_into(&folder.join(&entry.name), depth - 1, visited, found);
            }
        }
    }

    /// Shares a costly result between computations, and between edits that touch nothing it read.
    /// `key` must cover every input of `compute` other than files.
    pub fn memo<T: Any + Send + Sync>(&self, key: impl Hash, compute: impl FnOnce(&Reader) -> T) -> Arc<T> {
        let mut hasher = Xxh3Default::new();
        (TypeId::of::<T>(), key).hash(&mut hasher);
        let key = hasher.digest128();
        let stored = self.files.memos.get(&key).and_then(|memo| memo.upgrade());
        let memo = stored.filter(|memo| memo.reads.are_current(self.files)).unwrap_or_else(|| {
            let reader = Reader::new(self.files);
            let result = Arc::new(compute(&reader));
            let memo = Arc::new(Memo { result, reads: reader.finish() });
            self.files.memos.insert(key, Arc::downgrade(&memo));
            memo
        });
        let mut reads = self.reads.lock().unwrap();
        reads.seen.extend(&memo.reads.seen);
        reads.claimed.extend(&memo.reads.claimed);
        reads.memos.push(memo.clone());
        memo.result.clone().downcast().expect("the key holds the type")
    }

    fn follow(&self, path: &Path) -> ReadResult<FileId> {
        let id = self.files.id(&normalize(path));
        let target = self.files.target(id);
        self.reads.lock().unwrap().seen.extend([id].iter().chain(target.as_ref().ok()));
        target
    }
}
