use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use super::{FileSystem, FolderEntry};

/// Files held in memory, for tests.
#[derive(Clone, Default)]
pub struct MemoryFileSystem {
    pub files: BTreeMap<PathBuf, Vec<u8>>,
}

impl MemoryFileSystem {
    /// Reads a whole workspace from one string, in which a line `//- /PATH` starts each file.
    pub fn from_fixture(fixture: &str) -> MemoryFileSystem {
        let files = fixture.split("//- ").skip(1).map(|file| file.split_once('\n').unwrap_or((file, "")));
        MemoryFileSystem { files: files.map(|(path, text)| (path.trim().into(), text.into())).collect() }
    }
}

impl FileSystem for MemoryFileSystem {
    fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        let exists = self.files.range(path.to_owned()..).next().is_some_and(|(file, _)| file.starts_with(path));
        if exists { Ok(path.to_owned()) } else { Err(io::ErrorKind::NotFound.into()) }
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.files.get(path).cloned().ok_or_else(|| io::ErrorKind::NotFound.into())
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<FolderEntry>> {
        let below = self.files.range(folder.to_owned()..).map_while(|(file, _)| file.strip_prefix(folder).ok());
        Ok(below.filter_map(FolderEntry::leading_to).collect())
    }
}
