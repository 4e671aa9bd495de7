//! Converts between byte offsets and lines and columns.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use kubestage_syntax::{FileId, Files, SourceFile};
use rustc_hash::FxHashMap;

/// What a column counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Bytes,
    Utf16,
    Characters,
}

pub struct Lines {
    pub file: Arc<SourceFile>,
    starts: Arc<LineStarts>,
}

struct LineStarts(Vec<u32>);

/// The [`Lines`] of the files that one report mentions.
pub struct LineCache<'a> {
    pub files: &'a Files,
    known: RefCell<FxHashMap<FileId, Rc<Lines>>>,
}

impl Lines {
    pub fn new(file: Arc<SourceFile>) -> Lines {
        let starts = file.parsed(|_| {
            let bytes = file.text.as_bytes();
            let ends = memchr::memchr2_iter(b'\n', b'\r', bytes).filter(|at| !bytes[*at..].starts_with(b"\r\n"));
            LineStarts([0].into_iter().chain(ends.map(|at| at as u32 + 1)).collect())
        });
        Lines { file, starts }
    }

    /// The line and the column, both from 0.
    pub fn position(&self, offset: u32, unit: Unit) -> (u32, u32) {
        let offset = self.file.text.floor_char_boundary(offset as usize);
        let line = self.starts.0.partition_point(|start| *start as usize <= offset) - 1;
        let before = &self.file.text[self.starts.0[line] as usize..offset];
        let column = match unit {
            Unit::Bytes => before.len(),
            Unit::Utf16 => before.encode_utf16().count(),
            Unit::Characters => before.chars().count(),
        };
        (line as u32, column as u32)
    }
}

impl<'a> LineCache<'a> {
    pub fn new(files: &'a Files) -> LineCache<'a> {
        LineCache { files, known: RefCell::default() }
    }

    /// A file that cannot be read counts as empty.
    pub fn of(&self, id: FileId) -> Rc<Lines> {
        self.known.borrow_mut().entry(id).or_insert_with(|| Lines::new(self.files.get_or_empty(id)).into()).clone()
    }
}
