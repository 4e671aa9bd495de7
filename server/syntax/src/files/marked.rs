//! Lists of the files that have some trait, on which a computation can depend without reading any other file.

use std::path::Path;
use std::sync::Arc;

use super::{Files, Reader};

impl Files {
    /// `mark` is no absolute path, so it can stand for the list in what a computation has read.
    pub fn set_marked(&mut self, mark: &'static str, paths: Arc<[Arc<Path>]>) {
        if self.marked.insert(mark, paths.clone()).unwrap_or_default() != paths {
            self.forget(self.id(Path::new(mark)));
        }
    }
}

impl Reader<'_> {
    pub fn marked(&self, mark: &'static str) -> Arc<[Arc<Path>]> {
        self.depend_on(self.files.id(Path::new(mark)));
        self.files.marked.get(mark).cloned().unwrap_or_default()
    }
}
