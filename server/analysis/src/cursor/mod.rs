//! The collections around a place in a text that may be half-typed, and so may not parse.

mod block;
mod brackets;

use std::ops::Range;

use kubestage_syntax::{SourceFile, limits};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Syntax {
    /// YAML laid out by indentation, with or without template actions.
    Block,
    /// YAML in brackets.
    Flow,
    Json,
    Hcl,
}

pub(crate) struct Cursor<'a> {
    /// From the outermost to the one that the cursor is in. Never empty.
    pub frames: Vec<Frame<'a>>,
    pub slot: Slot,
    pub word: Word,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Slot {
    /// `is_complete`: its separator follows.
    Key { is_complete: bool },
    /// The value of a key, or an item of a list in brackets.
    Value,
    /// A comment, or the middle of an expression.
    Other,
}

/// A key or a scalar.
#[derive(Clone, Debug)]
pub(crate) struct Word {
    /// Without its quotes.
    pub range: Range<usize>,
    pub quote: Option<char>,
    /// With its closing quote, if that has been typed.
    pub end: usize,
}

/// A map or a list.
pub(crate) struct Frame<'a> {
    pub syntax: Syntax,
    pub is_list: bool,
    /// It is the top of a file, of a heredoc or of a block scalar.
    pub is_document: bool,
    pub members: Vec<Member<'a>>,
    /// The position of the member that holds the cursor.
    entered: usize,
    column: usize,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Member<'a> {
    /// Empty for an item of a list.
    pub key: &'a str,
    pub start: usize,
    /// The value, if it is written as a scalar.
    pub value: &'a str,
}

/// Reads on past the cursor, for the members that follow it.
struct Scanner<'a> {
    text: &'a str,
    offset: usize,
    stack: Vec<Frame<'a>>,
    found: Option<(Slot, Word)>,
    /// How many frames at the bottom of the stack hold the cursor.
    held: usize,
    /// Those that held it and have ended, innermost first.
    ended: Vec<Frame<'a>>,
}

impl Syntax {
    /// `None` for a program, and for a text with no sign of YAML.
    pub fn of(file: &SourceFile) -> Option<Syntax> {
        match file.name().rsplit('.').next()? {
            "tf" | "tofu" | "tfvars" | "hcl" => Some(Syntax::Hcl),
            "json" => Some(Syntax::Json),
            "yaml" | "yml" | "tpl" | "tftpl" | "tmpl" | "gotmpl" => Some(Syntax::Block),
            _ if is_program(file) => None,
            _ => file.text.contains("apiVersion:").then_some(Syntax::Block),
        }
    }
}

/// Its own language server does the completing and the navigating.
pub(crate) fn is_program(file: &SourceFile) -> bool {
    file.name().ends_with(".py") || is_javascript(file)
}

/// Or TypeScript.
pub(crate) fn is_javascript(file: &SourceFile) -> bool {
    matches!(file.name().rsplit('.').next(), Some("ts" | "mts" | "cts" | "tsx" | "js" | "mjs" | "cjs"))
}

impl<'a> Cursor<'a> {
    pub fn at(file: &'a SourceFile, offset: usize) -> Option<Cursor<'a>> {
        let (text, offset) = (file.text.as_str(), file.text.floor_char_boundary(offset));
        let mut scanner = Scanner { text, offset, stack: Vec::new(), found: None, held: 0, ended: Vec::new() };
        match Syntax::of(file)? {
            Syntax::Block => {
                let holds_cursor = |it: &Range<usize>| offset < it.end || it.end == text.len();
                scanner.block(kubestage_syntax::yaml::split(text).find(holds_cursor)?);
            }
            syntax => scanner.brackets(0..text.len(), syntax, true),
        }
        let (slot, word) = scanner.found?;
        scanner.ended.reverse();
        (!scanner.ended.is_empty()).then_some(Cursor { frames: scanner.ended, slot, word })
    }

    pub fn frame(&self) -> &Frame<'a> {
        &self.frames[self.frames.len() - 1]
    }
}

impl<'a> Frame<'a> {
    /// The member that holds the cursor.
    pub fn current(&self) -> Member<'a> {
        self.members.get(self.entered).copied().unwrap_or_default()
    }

    pub fn others(&self) -> impl Iterator<Item = &Member<'a>> {
        self.members.iter().enumerate().filter(|(position, _)| *position != self.entered).map(|(_, member)| member)
    }

    pub fn get(&self, key: &str) -> Option<&'a str> {
        self.members.iter().find(|member| member.key == key).map(|member| member.value)
    }
}

impl Word {
    fn bare(range: Range<usize>) -> Word {
        Word { end: range.end, range, quote: None }
    }

    fn start(&self) -> usize {
        self.range.start - usize::from(self.quote.is_some())
    }
}

impl<'a> Scanner<'a> {
    fn push(&mut self, syntax: Syntax, is_list: bool, is_document: bool, column: usize) {
        self.stack.push(Frame { syntax, is_list, is_document, members: Vec::new(), entered: 0, column });
    }

    fn pop_to(&mut self, depth: usize) {
        while self.stack.len() > depth {
            let frame = self.stack.pop();
            if self.stack.len() < self.held {
                self.held -= 1;
                self.ended.extend(frame);
            }
        }
    }

    fn add_member(&mut self, key: Range<usize>) {
        let member = Member { start: key.start, key: &self.text[key], value: "" };
        self.stack.last_mut().into_iter().for_each(|frame| frame.members.push(member));
    }

    fn set_value(&mut self, value: Range<usize>) {
        if let Some(member) = self.stack.last_mut().and_then(|frame| frame.members.last_mut()) {
            member.value = &self.text[value];
        }
    }

    /// The cursor is in the latest member of each open frame.
    fn mark(&mut self, slot: Slot, word: Word) {
        if self.found.is_none() {
            self.stack.iter_mut().for_each(|frame| frame.entered = frame.members.len().saturating_sub(1));
            (self.found, self.held) = (Some((slot, word)), self.stack.len());
        }
    }

    fn mark_gap(&mut self, slot: Slot) {
        self.mark(slot, Word::bare(self.offset..self.offset));
    }

    fn is_at(&self, range: &Range<usize>) -> bool {
        self.found.is_none() && range.start <= self.offset && self.offset <= range.end
    }

    fn is_too_deep(&self) -> bool {
        self.stack.len() > limits::DEPTH
    }

    /// The string that opens at `start`. Without a closing quote it ends at `line_end`, or at the cursor.
    fn quoted(&self, start: usize, line_end: usize) -> Word {
        let bytes = self.text.as_bytes();
        let (quote, mut at, mut interpolations) = (bytes[start], start + 1, 0);
        while at < line_end && (bytes[at] != quote || interpolations > 0) {
            match bytes[at] {
                b'\\' if quote == b'"' => at += 1,
                b'{' if interpolations > 0 || b"$%{".contains(&bytes[at - 1]) => interpolations += 1,
                b'}' if interpolations > 0 => interpolations -= 1,
                _ => {}
            }
            at += 1;
        }
        let unclosed = if self.is_at(&(start + 1..line_end)) { self.offset } else { line_end };
        let (inner_end, end) = if at < line_end { (at, at + 1) } else { (unclosed, unclosed) };
        Word { range: start + 1..inner_end, quote: Some(quote.into()), end }
    }
}
