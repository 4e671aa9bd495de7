use std::ops::Range;

/// A path that [`crate::Files`] has met. Ids depend on thread timing, so nothing is ever sorted by them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct FileId(pub u32);

/// A range of bytes in the decoded text of a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(file: FileId, range: Range<usize>) -> Span {
        Span { file, start: range.start as u32, end: range.end as u32 }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn len(self) -> usize {
        (self.end - self.start) as usize
    }

    pub fn is_empty(self) -> bool {
        self.start == self.end
    }

    pub fn contains(self, other: Span) -> bool {
        self.file == other.file && self.start <= other.start && other.end <= self.end
    }

    /// From the start of `self` to the end of `last`, or `self` where `last` lies before it or in another file.
    pub fn to(self, last: Span) -> Span {
        if self.file == last.file && self.end <= last.end { Span { end: last.end, ..self } } else { self }
    }

    pub fn at_start(self) -> Span {
        Span { end: self.start, ..self }
    }

    pub fn at_end(self) -> Span {
        Span { start: self.end, ..self }
    }

    pub fn shifted(self, bytes: i64) -> Span {
        let shift = |offset: u32| (i64::from(offset) + bytes) as u32;
        Span { start: shift(self.start), end: shift(self.end), ..self }
    }
}

/// The place where a parser gave up, and why.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    pub span: Span,
    pub message: String,
}
