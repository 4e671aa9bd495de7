//! Strings that remember where each part came from, so that spans survive templates and decoding.

use std::borrow::Cow;
use std::ops::Range;

use crate::{Data, Span, Symbol, Value, limits};

/// A hole is one character of Unicode's last private-use plane, which YAML takes as an ordinary letter.
const FIRST_HOLE: u32 = 0x10_0000;
const LAST_HOLE: u32 = 0x10_FFFD;
/// Origins that one text remembers. What follows them shares the last.
const PIECES: usize = 1 << 20;

#[derive(Clone, Debug, Default, Hash)]
pub struct Text {
    string: String,
    pieces: Vec<Piece>,
    pub(crate) has_holes: bool,
}

/// The part of the string from `start` to the next piece.
#[derive(Clone, Copy, Debug, Hash)]
struct Piece {
    start: u32,
    origin: Span,
    /// Copied byte for byte, so each offset in it has its own place in `origin`.
    verbatim: bool,
}

/// The unknown that `character` stands for, in a text that has holes.
pub fn hole_symbol(character: char) -> Option<Symbol> {
    let code = u32::from(character);
    (FIRST_HOLE..=LAST_HOLE).contains(&code).then(|| Symbol((code - FIRST_HOLE) as u16))
}

impl Text {
    /// `string` is exactly the source text at `origin`.
    pub fn verbatim(string: &str, origin: Span) -> Text {
        let mut text = Text::default();
        text.push_verbatim(string, origin);
        text
    }

    /// `string` was worked out from whatever is at `origin`.
    pub fn computed(string: &str, origin: Span) -> Text {
        let mut text = Text::default();
        text.push_computed(string, origin);
        text
    }

    /// `string` is the result of an operation on the characters of `self`, and keeps the holes that are left in it.
    pub fn derived(&self, string: &str, origin: Span) -> Text {
        let has_holes = self.has_holes && string.chars().any(|it| hole_symbol(it).is_some());
        Text { has_holes, ..Text::computed(string, origin) }
    }

    /// A string that stands unescaped and perhaps indented at `origin` in `source`, such as a YAML block scalar.
    pub fn embedded(string: &str, origin: Span, source: &str) -> Text {
        let mut text = Text::default();
        let mut rest = origin.range();
        for line in string.split_inclusive('\n') {
            let content = line.trim_end_matches('\n');
            match source.get(rest.clone()).and_then(|it| it.find(content)) {
                Some(found) => {
                    let start = rest.start + found;
                    rest.start = start + content.len();
                    text.push_verbatim(content, Span::new(origin.file, start..rest.start));
                    text.push_computed(&line[content.len()..], Span::new(origin.file, rest.start..rest.start));
                }
                None => return Text::computed(string, origin),
            }
        }
        text
    }

    /// A string or an Unknown as text. `None` for other values, which each tool prints in its own way.
    pub fn of(value: &Value) -> Option<Cow<'_, Text>> {
        match &value.data {
            Data::Text(text) => Some(Cow::Borrowed(text)),
            Data::Str(string) => Some(Cow::Owned(Text::computed(string, value.span))),
            Data::Unknown(symbol) => {
                let mut text = Text::default();
                text.push_hole(*symbol, value.span);
                Some(Cow::Owned(text))
            }
            _ => None,
        }
    }

    /// Holes included: see [`hole_symbol`].
    pub fn as_str(&self) -> &str {
        &self.string
    }

    pub fn len(&self) -> usize {
        self.string.len()
    }

    /// The bytes of memory that it takes, which for many small pieces is a multiple of its length.
    pub fn size(&self) -> usize {
        self.string.len() + size_of_val(self.pieces.as_slice())
    }

    pub fn is_empty(&self) -> bool {
        self.string.is_empty()
    }

    /// Growth stops just past [`limits::TEXT_BYTES`], where [`Value::text`] turns the text into an Unknown.
    pub fn is_full(&self) -> bool {
        self.string.len() > limits::TEXT_BYTES
    }

    pub fn has_holes(&self) -> bool {
        self.has_holes
    }

    pub fn push_verbatim(&mut self, string: &str, origin: Span) {
        self.push(string, origin, string.len() == origin.len());
    }

    pub fn push_computed(&mut self, string: &str, origin: Span) {
        self.push(string, origin, false);
    }

    pub fn push_hole(&mut self, symbol: Symbol, origin: Span) {
        let code = Some(FIRST_HOLE + u32::from(symbol.0)).filter(|code| *code <= LAST_HOLE).unwrap_or(FIRST_HOLE);
        let hole = char::from_u32(code).expect("the plane holds only valid characters");
        self.push_computed(hole.encode_utf8(&mut [0; 4]), origin);
        self.has_holes = true;
    }

    /// A hole on a line of its own, which YAML reads as any number of unknown lines.
    pub fn push_hole_line(&mut self, origin: Span) {
        self.push_computed("\n", origin);
        self.push_hole(Symbol::ANONYMOUS, origin);
        self.push_computed("\n", origin);
    }

    pub fn push_text(&mut self, other: &Text) {
        self.push_slice(other, 0..other.len());
    }

    pub fn push_slice(&mut self, other: &Text, range: Range<usize>) {
        let mut start = range.start;
        for index in other.piece_at(start)..other.pieces.len() {
            if start >= range.end || self.is_full() {
                break;
            }
            let end = other.pieces.get(index + 1).map_or(range.end, |next| range.end.min(next.start as usize));
            let piece = other.pieces[index];
            self.push(&other.string[start..end], piece.origin_of(start..end), piece.verbatim);
            start = end;
        }
        self.has_holes =
            self.has_holes || other.has_holes && other.string[range].chars().any(|it| hole_symbol(it).is_some());
    }

    pub fn slice(&self, range: Range<usize>) -> Text {
        let mut text = Text::default();
        text.push_slice(self, range);
        text
    }

    /// The slice that `part` is. It must be borrowed from [`Text::as_str`], as the results of `trim` or `split` are.
    pub fn part(&self, part: &str) -> Text {
        let start = part.as_ptr() as usize - self.string.as_ptr() as usize;
        self.slice(start..start + part.len())
    }

    /// Where the bytes in `range` came from.
    pub fn span_of(&self, range: Range<usize>) -> Span {
        let Some(first) = self.pieces.get(self.piece_at(range.start)) else { return Span::default() };
        let start = first.origin_of(range.clone());
        if self.pieces.len() == 1 || range.is_empty() {
            return start;
        }
        start.to(self.pieces[self.piece_at(range.end - 1)].origin_of(range))
    }

    pub(crate) fn respanned(&self, move_span: &impl Fn(Span) -> Span) -> Text {
        let move_piece = |piece: &Piece| {
            let origin = move_span(piece.origin);
            Piece { origin, verbatim: piece.verbatim && origin.len() == piece.origin.len(), ..*piece }
        };
        Text { string: self.string.clone(), pieces: self.pieces.iter().map(move_piece).collect(), ..*self }
    }

    fn push(&mut self, string: &str, origin: Span, verbatim: bool) {
        if string.is_empty() || self.is_full() {
            return;
        }
        let is_crowded = self.pieces.len() >= PIECES;
        match self.pieces.last_mut() {
            Some(last) if is_crowded => last.verbatim = false,
            Some(last) if !verbatim && !last.verbatim && last.origin == origin => {}
            Some(last) if verbatim && last.verbatim && last.origin.at_end() == origin.at_start() => {
                last.origin.end = origin.end;
            }
            _ => self.pieces.push(Piece { start: self.string.len() as u32, origin, verbatim }),
        }
        self.string.push_str(string);
    }

    fn piece_at(&self, offset: usize) -> usize {
        self.pieces.partition_point(|piece| piece.start as usize <= offset).saturating_sub(1)
    }
}

impl Piece {
    /// The origin of the part of `range` that lies in this piece.
    fn origin_of(self, range: Range<usize>) -> Span {
        if !self.verbatim {
            return self.origin;
        }
        let place =
            |offset: usize| (self.origin.start + (offset as u32).saturating_sub(self.start)).min(self.origin.end);
        Span { start: place(range.start), end: place(range.end), ..self.origin }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::FileId;

    #[test]
    fn slices_keep_their_origins_and_only_their_own_holes() {
        let (template, caller) = (FileId(1), FileId(2));
        let mut text = Text::verbatim("name: ", Span::new(template, 10..16));
        text.push_hole(Symbol(7), Span::new(caller, 3..9));
        text.push_verbatim("\nport: 80", Span::new(template, 20..29));

        let last_line = text.part(text.as_str().lines().last().unwrap());
        assert!(text.has_holes() && !last_line.has_holes());
        assert_eq!(last_line.span_of(6..8), Span::new(template, 27..29));
        assert_eq!(text.span_of(6..10), Span::new(caller, 3..9));
    }

    #[test]
    fn an_embedded_block_maps_each_line_past_its_indentation() {
        let source = "yaml: |\r\n  a: 1\r\n  b: 2\r\n";
        let text = Text::embedded("a: 1\nb: 2\n", Span::new(FileId(0), 6..source.len()), source);
        assert_eq!(&source[text.span_of(5..9).range()], "b: 2");
    }
}
