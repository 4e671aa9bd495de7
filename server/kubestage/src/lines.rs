//! Converts between byte offsets and lines and columns.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use kubestage_syntax::{FileId, Files, SourceFile};
use rustc_hash::FxHashMap;

const STRIDE: usize = 4096;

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

/// How many of each unit lie before each multiple of [`STRIDE`].
struct Counts(Vec<[usize; Unit::ALL.len()]>);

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
        let start = self.starts.0[line] as usize;
        let column = match offset - start {
            ..=STRIDE => unit.count(&self.file.text[start..offset]),
            _ => self.count_before(offset, unit) - self.count_before(start, unit),
        };
        (line as u32, column as u32)
    }

    /// Spares a minified file with many findings a walk along its one line for each.
    fn count_before(&self, offset: usize, unit: Unit) -> usize {
        let text = &self.file.text;
        let mark = |index: usize| text.floor_char_boundary(index * STRIDE);
        let counts = self.file.parsed(|_| {
            let mut counts = vec![[0; Unit::ALL.len()]];
            for index in 0..text.len() / STRIDE {
                let stretch = &text[mark(index)..mark(index + 1)];
                counts.push(Unit::ALL.map(|unit| counts[index][unit as usize] + unit.count(stretch)));
            }
            Counts(counts)
        });
        counts.0[offset / STRIDE][unit as usize] + unit.count(&text[mark(offset / STRIDE)..offset])
    }
}

impl Unit {
    const ALL: [Unit; 3] = [Unit::Bytes, Unit::Utf16, Unit::Characters];

    fn count(self, text: &str) -> usize {
        match self {
            Unit::Bytes => text.len(),
            Unit::Utf16 => text.encode_utf16().count(),
            Unit::Characters => text.chars().count(),
        }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_far_along_a_line_count_each_unit() {
        let text = format!("a\n{}", "é😀b".repeat(3000));
        let lines = Lines::new(SourceFile::new(FileId(0), std::path::Path::new("/a").into(), text).into());
        for repeats in [1, 585, 586, 3000] {
            let columns = Unit::ALL.map(|unit| lines.position(2 + 7 * repeats, unit));
            assert_eq!(columns, [7, 4, 3].map(|width| (1, width * repeats)));
        }
    }
}
