//! Files that lie in a cache outside the workspace. They have no path here, so no workspace can ask for one by path.

use std::path::Path;
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_128;

use super::{Files, Reader};
use crate::FileId;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cached {
    pub cache: Cache,
    name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cache {
    /// Ours.
    Downloads,
    /// The package manager's.
    Archives,
}

impl Cached {
    pub fn download(key: &str) -> Cached {
        Cached { cache: Cache::Downloads, name: format!("{:032x}", xxh3_128(key.as_bytes())) }
    }

    /// `None` unless the two make a plain file name.
    pub fn archive(name: &str, version: &str) -> Option<Cached> {
        let name = format!("{name}-{version}.tgz");
        let is_plain = name.bytes().all(|it| it.is_ascii_alphanumeric() || b"._+-".contains(&it));
        is_plain.then_some(Cached { cache: Cache::Archives, name })
    }

    pub fn file_name(&self) -> &str {
        &self.name
    }
}

impl Files {
    /// Takes note that a cache has gained, lost or changed files.
    pub fn refresh_caches(&mut self) {
        self.forget(self.caches());
    }

    /// Stands for every cached file in what a computation has read. No real path is empty.
    fn caches(&self) -> FileId {
        self.id(Path::new(""))
    }
}

impl Reader<'_> {
    pub fn read_cached(&self, file: &Cached) -> Arc<Option<Vec<u8>>> {
        self.memo(file, |reader| {
            reader.depend_on(reader.files.caches());
            reader.files.system.read_cached(file).ok()
        })
    }
}
