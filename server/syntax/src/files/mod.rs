//! The files of a workspace: read on first use, replaced by unsaved text, and stamped when they change.

mod cached;
mod marked;
mod memory;
mod reader;
mod source;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, OnceLock, RwLock};

use rustc_hash::FxHashMap;

use crate::FileId;
pub use cached::{Cache, Cached};
pub use memory::MemoryFileSystem;
pub use reader::{Changes, Reader, Reads};
pub use source::{SourceFile, decode};

/// The only way in for bytes. Paths are absolute, with no `.` or `..`.
pub trait FileSystem: Send + Sync {
    /// The path with its symbolic links resolved. Fails for what is missing or may not be read.
    fn resolve(&self, path: &Path) -> io::Result<PathBuf>;
    /// Is given resolved paths only. Fails past [`crate::limits::TEXT_BYTES`].
    fn read(&self, path: &Path) -> io::Result<Vec<u8>>;
    /// Is given resolved paths only.
    fn list(&self, folder: &Path) -> io::Result<Vec<FolderEntry>>;
    fn read_cached(&self, _: &Cached) -> io::Result<Vec<u8>> {
        Err(io::ErrorKind::NotFound.into())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FolderEntry {
    pub name: OsString,
    pub is_folder: bool,
}

impl FolderEntry {
    /// The first step of the way from a folder to a file below it.
    fn leading_to(relative: &Path) -> Option<FolderEntry> {
        let mut names = relative.iter();
        Some(FolderEntry { name: names.next()?.to_owned(), is_folder: names.next().is_some() })
    }
}

pub type ReadResult<T> = Result<T, Arc<io::Error>>;

pub struct Files {
    system: Arc<dyn FileSystem>,
    table: RwLock<Table>,
    /// Editor buffers and repairs that are not on disk yet.
    unsaved: BTreeMap<Arc<Path>, FileId>,
    marked: FxHashMap<&'static str, Arc<[Arc<Path>]>>,
    memos: reader::Memos,
    revision: u64,
}

#[derive(Default)]
struct Table {
    ids: FxHashMap<OsString, FileId>,
    slots: Vec<Arc<Slot>>,
    /// The [`reader::bit`] of each file that has changed since the last sweep.
    changed: u64,
}

struct Slot {
    path: Arc<Path>,
    changed_at: u64,
    /// Itself, unless the path goes through a symbolic link.
    target: OnceLock<ReadResult<FileId>>,
    file: OnceLock<ReadResult<Arc<SourceFile>>>,
    listing: OnceLock<Arc<[FolderEntry]>>,
    /// It is known to be a file, although its text is not here.
    is_file: bool,
}

impl Slot {
    fn new(path: Arc<Path>, changed_at: u64) -> Slot {
        let (target, file, listing) = Default::default();
        Slot { path, changed_at, target, file, listing, is_file: false }
    }

    fn was_file(&self) -> bool {
        self.is_file || self.file.get().is_some_and(Result::is_ok)
    }
}

impl Files {
    pub fn new(system: Arc<dyn FileSystem>) -> Files {
        Files {
            system,
            table: RwLock::default(),
            unsaved: BTreeMap::new(),
            marked: Default::default(),
            memos: Default::default(),
            revision: 0,
        }
    }

    /// `path` is absolute and [`normalize`]d.
    pub fn id(&self, path: &Path) -> FileId {
        if let Some(id) = self.table.read().unwrap().ids.get(path.as_os_str()) {
            return *id;
        }
        let Table { ids, slots, .. } = &mut *self.table.write().unwrap();
        *ids.entry(path.into()).or_insert_with(|| {
            slots.push(Slot::new(path.into(), 0).into());
            FileId(slots.len() as u32 - 1)
        })
    }

    /// The id of a path that the caller knows to be resolved, which saves asking the file system.
    pub fn resolved_id(&self, path: &Path) -> FileId {
        let id = self.id(path);
        self.slot(id).target.get_or_init(|| Ok(id));
        id
    }

    pub fn path(&self, id: FileId) -> Arc<Path> {
        self.slot(id).path.clone()
    }

    /// The file behind `id`, which has another id if the path is a symbolic link.
    pub fn get(&self, id: FileId) -> ReadResult<Arc<SourceFile>> {
        let id = self.target(id)?;
        let slot = self.slot(id);
        let read = || Ok(Arc::new(SourceFile::new(id, slot.path.clone(), decode(self.system.read(&slot.path)?))));
        slot.file.get_or_init(read).clone()
    }

    /// A file that is not there, or cannot be read, as an empty one.
    pub fn get_or_empty(&self, id: FileId) -> Arc<SourceFile> {
        self.get(id).unwrap_or_else(|_| Arc::new(SourceFile::new(id, self.path(id), String::new())))
    }

    /// Frees a saved file's text and what was parsed from it. It is read again if it is asked for.
    pub fn release(&self, id: FileId) {
        let old = self.slot(id);
        if old.file.get().is_some_and(|file| file.as_ref().is_ok_and(|file| !file.is_unsaved)) {
            let empty = Slot::new(old.path.clone(), old.changed_at);
            let slot = Slot { target: old.target.clone(), is_file: true, ..empty }.into();
            self.table.write().unwrap().slots[id.0 as usize] = slot;
        }
    }

    /// Counts changes. Something computed at one revision holds until one of its [`Reads`] changes.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// Puts text in the place of what the file system holds. `path` is resolved, and need not exist.
    pub fn set_unsaved(&mut self, path: &Path, text: String) -> FileId {
        let id = self.id(path);
        let previous = self.slot(id).file.get().and_then(|file| file.clone().ok());
        if !self.slot(id).was_file() {
            self.forget_folders_above(path, true);
        }
        let slot = self.forget(id);
        slot.target.get_or_init(|| Ok(id));
        slot.file.get_or_init(|| Ok(Arc::new(SourceFile::edited(id, slot.path.clone(), text, previous))));
        self.unsaved.insert(slot.path.clone(), id);
        id
    }

    /// Goes back to what the file system holds.
    pub fn drop_unsaved(&mut self, path: &Path) {
        self.unsaved.remove(path);
        self.refresh(path, self.system.resolve(path).is_ok());
    }

    pub fn is_unsaved(&self, path: &Path) -> bool {
        self.unsaved.contains_key(path)
    }

    /// Takes note that the file or folder at `path` was created, changed or deleted. Unsaved text stays.
    pub fn refresh(&mut self, path: &Path, is_file_now: bool) {
        let id = self.id(path);
        let was_file = self.slot(id).was_file();
        // Only its text has changed, so what has listed its folder still holds.
        if was_file && is_file_now {
            if !self.is_unsaved(path) {
                let slot = Slot { is_file: true, ..Slot::new(self.forget(id).path.clone(), self.revision) };
                self.table.get_mut().unwrap().slots[id.0 as usize] = slot.into();
            }
            return self.forget_folders_above(path, false);
        }
        // Nothing lies below what was read as a file, which spares a search of all paths.
        let slots = &self.table.get_mut().unwrap().slots;
        let candidates = if was_file { id.0 as usize..id.0 as usize + 1 } else { 0..slots.len() };
        let prefix = path.as_os_str().as_encoded_bytes();
        let is_below = |it: &Path| it.as_os_str().as_encoded_bytes().starts_with(prefix) && it.starts_with(path);
        let is_stale = |slot: &Slot| is_below(&slot.path) && !self.unsaved.contains_key(&slot.path);
        let stale: Vec<usize> = candidates.filter(|index| is_stale(&slots[*index])).collect();
        for index in stale {
            self.forget(FileId(index as u32));
        }
        self.forget_folders_above(path, true);
    }

    fn forget_folders_above(&mut self, path: &Path, came_or_went: bool) {
        for (child, folder) in path.ancestors().zip(path.ancestors().skip(1)) {
            let id = self.id(folder);
            let slot = self.slot(id);
            let lists_child =
                |entries: &Arc<[FolderEntry]>| entries.iter().any(|it| Some(&*it.name) == child.file_name());
            let gains_child = slot.listing.get().is_some_and(|entries| !lists_child(entries));
            let was_missing = slot.target.get().is_some_and(Result::is_err);
            if (child == path && came_or_went) || gains_child || was_missing {
                self.forget(id);
            }
        }
    }

    fn forget(&mut self, id: FileId) -> Arc<Slot> {
        self.revision += 1;
        let table = self.table.get_mut().unwrap();
        table.changed |= reader::bit(id);
        let slot = &mut table.slots[id.0 as usize];
        *slot = Slot::new(slot.path.clone(), self.revision).into();
        slot.clone()
    }

    fn slot(&self, id: FileId) -> Arc<Slot> {
        self.table.read().unwrap().slots[id.0 as usize].clone()
    }

    /// The id of the path with its symbolic links resolved.
    pub fn target(&self, id: FileId) -> ReadResult<FileId> {
        let slot = self.slot(id);
        let resolve = || match self.system.resolve(&slot.path) {
            Ok(path) => Ok(self.id(&path)),
            Err(_) if self.unsaved_below(&slot.path).next().is_some() => Ok(id),
            Err(error) => Err(error.into()),
        };
        slot.target.get_or_init(resolve).clone()
    }

    fn unsaved_below<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = &'a Path> {
        use std::ops::Bound::{Excluded, Unbounded};
        self.unsaved
            .range::<Path, _>((Excluded(folder), Unbounded))
            .map_while(move |(path, _)| path.strip_prefix(folder).ok())
    }

    /// Sorted by name. `folder` is resolved.
    fn listing(&self, folder: FileId) -> Arc<[FolderEntry]> {
        let slot = self.slot(folder);
        let list = || {
            let mut entries = self.system.list(&slot.path).unwrap_or_default();
            entries.extend(self.unsaved_below(&slot.path).filter_map(FolderEntry::leading_to));
            entries.sort_by(|a, b| a.name.cmp(&b.name));
            entries.dedup_by(|a, b| a.name == b.name);
            entries.into()
        };
        slot.listing.get_or_init(list).clone()
    }
}

/// Removes `.` and `..` without asking the file system.
pub fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::with_capacity(path.as_os_str().len());
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(normal.pop()),
            other => normal.push(other),
        }
    }
    normal
}

/// The way from `folder` to `path`, with `/` between its parts on every system.
pub fn relative_path(path: &Path, folder: &Path) -> String {
    let shared = path.components().zip(folder.components()).take_while(|(ours, theirs)| ours == theirs).count();
    let up = folder.components().skip(shared).map(|_| Component::ParentDir).filter(|_| shared > 0);
    let parts: Vec<_> =
        up.chain(path.components().skip(shared)).map(|part| part.as_os_str().to_string_lossy()).collect();
    if parts.is_empty() { ".".into() } else { parts.join("/") }
}
