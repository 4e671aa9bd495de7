//! Text edits, and the facts about layout that an edit needs to fit in.

use tree_sitter::{InputEdit, Point};

use crate::Span;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TextEdit {
    pub span: Span,
    pub text: String,
}

impl TextEdit {
    /// `text` is written with `\n`, and takes the line ends of `source`, the file it goes into.
    pub fn new(span: Span, text: &str, source: &str) -> TextEdit {
        let crlf = source.find('\n').is_some_and(|end| source[..end].ends_with('\r'));
        TextEdit { span, text: if crlf { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text.to_owned() } }
    }

    /// Whether applying both would be ambiguous. Two insertions at one place are.
    pub fn collides_with(&self, other: &TextEdit) -> bool {
        let (ours, theirs) = (self.span, other.span);
        ours.file == theirs.file && (ours.start == theirs.start || (ours.start < theirs.end && theirs.start < ours.end))
    }
}

pub fn any_overlap(edits: &[TextEdit]) -> bool {
    let mut spans: Vec<Span> = edits.iter().map(|edit| edit.span).collect();
    spans.sort_by_key(|span| (span.file.0, span.start, span.end));
    spans.windows(2).any(|pair| pair[0].file == pair[1].file && pair[1].start < pair[0].end)
}

/// Applies edits that all belong to `source` and do not overlap.
pub fn apply<'a>(source: &str, edits: impl IntoIterator<Item = &'a TextEdit>) -> String {
    let mut edits: Vec<&TextEdit> = edits.into_iter().collect();
    edits.sort_by_key(|edit| (edit.span.start, edit.span.end));
    let mut result = String::with_capacity(source.len());
    let mut copied = 0;
    for edit in edits {
        result.push_str(&source[copied..edit.span.start as usize]);
        result.push_str(&edit.text);
        copied = edit.span.end as usize;
    }
    result + &source[copied..]
}

/// The one edit that turns `old` into `new`.
pub fn difference(old: &str, new: &str) -> InputEdit {
    let prefix = old.floor_char_boundary(old.bytes().zip(new.bytes()).take_while(|(a, b)| a == b).count());
    let suffix = old[prefix..].bytes().rev().zip(new[prefix..].bytes().rev()).take_while(|(a, b)| a == b).count();
    let suffix = old.len() - old.ceil_char_boundary(old.len() - suffix);
    let (old, new) = (old.as_bytes(), new.as_bytes());
    let point = |before: &[u8]| Point {
        row: memchr::memchr_iter(b'\n', before).count(),
        column: before.len() - memchr::memrchr(b'\n', before).map_or(0, |newline| newline + 1),
    };
    InputEdit {
        start_byte: prefix,
        old_end_byte: old.len() - suffix,
        new_end_byte: new.len() - suffix,
        start_position: point(&old[..prefix]),
        old_end_position: point(&old[..old.len() - suffix]),
        new_end_position: point(&new[..new.len() - suffix]),
    }
}

pub fn line_start(source: &str, offset: usize) -> usize {
    memchr::memrchr(b'\n', &source.as_bytes()[..offset]).map_or(0, |newline| newline + 1)
}

/// Where the line's content ends, before its `\n` or `\r\n`.
pub fn line_end(source: &str, offset: usize) -> usize {
    let end = memchr::memchr(b'\n', &source.as_bytes()[offset..]).map_or(source.len(), |length| offset + length);
    if end > offset && source.as_bytes()[end - 1] == b'\r' { end - 1 } else { end }
}

/// The start of the next line, or the end of the text.
pub fn next_line_start(source: &str, offset: usize) -> usize {
    memchr::memchr(b'\n', &source.as_bytes()[offset..]).map_or(source.len(), |length| offset + length + 1)
}

/// The blanks that start the line on which `offset` lies.
pub fn indentation(source: &str, offset: usize) -> &str {
    let line = &source[line_start(source, offset)..];
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}
