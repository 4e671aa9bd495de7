//! Builds one document's value from the parser's events. The only module that knows the parser.

use std::borrow::Cow;
use std::ops::Range;

use granit_parser::{Event, Parser, ScalarStyle, Tag};
use rustc_hash::FxHashMap;
use smol_str::{SmolStr, ToSmolStr};

use super::scalar::{Dialect, type_plain_scalar};
use crate::edit::line_end;
use crate::limits::Budget;
use crate::value::repeated_key;
use crate::{Data, Entry, Span, Text, Value, hole_symbol, limits};

#[derive(Clone)]
pub(super) struct Input<'a> {
    pub text: Cow<'a, str>,
    /// Sorted offsets of the lines that were blanked out, whose content is unknown.
    pub gaps: Vec<usize>,
    pub has_holes: bool,
    /// Some `\'` in the text was written over with `\a`.
    pub has_escaped_apostrophes: bool,
    /// The offsets of aliases that were written over with a plain key, and the keys that they stand for.
    pub alias_keys: Vec<(usize, String)>,
    pub dialect: Dialect,
}

pub(super) struct Failure {
    pub offset: usize,
    pub message: String,
    pub is_limit: bool,
}

struct Builder<'a, L> {
    input: &'a Input<'a>,
    locate: &'a L,
    frames: Vec<Frame>,
    /// The members of all unfinished lists, and of all unfinished maps; each frame owns a tail.
    items: Vec<Value>,
    entries: Vec<Entry>,
    anchors: FxHashMap<usize, Value>,
    /// The nodes that further aliases may stand for.
    aliased: Budget,
    /// Where the last scalar or closing bracket ended.
    content_end: usize,
}

struct Frame {
    is_map: bool,
    start: usize,
    first_member: usize,
    anchor: usize,
    open: bool,
    key: Option<Value>,
}

impl Input<'_> {
    /// Blanks out a line, which keeps every offset.
    pub fn set_aside(&mut self, line: Range<usize>) {
        let content = line.start..line.start + self.text[line].trim_end().len();
        self.gaps.insert(self.gaps.partition_point(|gap| *gap < content.start), content.start);
        self.text.to_mut().replace_range(content.clone(), &" ".repeat(content.len()));
    }

    /// Rewrites what Go accepts at the place of `failure` and our parser does not, keeping every offset.
    pub fn tolerate(&mut self, failure: &Failure) -> bool {
        let offset = self.text.floor_char_boundary(failure.offset);
        let rest = &self.text[offset..];
        // A comment needs no space after a quote, a bracket or the header of a block.
        let header = rest.bytes().take_while(|it| b"|>+-123456789".contains(it)).count();
        if rest[header..].starts_with('#') {
            let comment = offset + header..line_end(&self.text, offset);
            self.text.to_mut().replace_range(comment.clone(), &" ".repeat(comment.len()));
            return true;
        }
        if let Some(key) = aliased_key(&self.text, offset) {
            self.alias_keys.push((offset, key.into()));
            self.text.to_mut().replace_range(offset..=offset, "_");
            return true;
        }
        if !failure.message.contains("escape") {
            return false;
        }
        let mut bytes = rest.bytes().enumerate().skip(usize::from(rest.starts_with('"')));
        while let Some((_, byte)) = bytes.next().filter(|(_, byte)| *byte != b'"') {
            if byte == b'\\'
                && let Some((escaped, b'\'')) = bytes.next()
            {
                self.text.to_mut().replace_range(offset + escaped..=offset + escaped, "a");
                self.has_escaped_apostrophes = true;
                return true;
            }
        }
        false
    }

    pub fn build(&self, locate: &impl Fn(Range<usize>) -> Span) -> Result<Value, Failure> {
        let mut builder = Builder {
            input: self,
            locate,
            frames: Vec::with_capacity(16),
            items: Vec::with_capacity(16),
            entries: Vec::with_capacity(32),
            anchors: FxHashMap::default(),
            aliased: Budget::new(limits::NODES.min(self.text.len() * limits::ALIASED_NODES_PER_BYTE)),
            content_end: 0,
        };
        for event in Parser::new_from_str(&self.text) {
            // An event is large, and `map_err` would copy it.
            match event {
                Ok((Event::DocumentEnd { .. }, _)) => break,
                Ok((event, span)) => builder.take(event, span.byte_range().unwrap_or_default())?,
                Err(error) => return Err(Failure::of_parser(error.marker().byte_offset().unwrap_or(0), error.info())),
            }
        }
        let whole = locate(0..self.text.len());
        Ok(match builder.items.pop().filter(|root| !root.is_null()) {
            Some(root) => root,
            None if self.gaps.is_empty() => Value::null(whole),
            None => Value::unknown(whole),
        })
    }
}

/// The word that `*name:` at `offset` stands for. Go ends the name of an alias at a colon, and our parser does not.
fn aliased_key(text: &str, offset: usize) -> Option<&str> {
    let rest = text[offset..].strip_prefix('*')?;
    let end = rest.find(|it: char| !it.is_ascii_alphanumeric() && it != '-' && it != '_')?;
    let anchor = rest[end..].starts_with(':').then(|| format!("&{} ", &rest[..end]))?;
    let (_, anchored) = text[..offset].rsplit_once(&anchor)?;
    anchored.split_whitespace().next().map(|word| word.trim_matches(['"', '\'', ',', '}', ']']))
}

impl Failure {
    fn new(offset: usize, message: String) -> Failure {
        Failure { offset, message, is_limit: false }
    }

    /// The parser looks ahead through brackets, and so meets its own limit on them first.
    fn of_parser(offset: usize, message: String) -> Failure {
        if message.contains("recursion limit") { Failure::past_limit(offset) } else { Failure::new(offset, message) }
    }

    fn past_limit(offset: usize) -> Failure {
        let (depth, nodes) = (limits::DEPTH, limits::NODES);
        let message =
            format!("it is nested more than {depth} deep, has more than {nodes} values, or its aliases expand too far");
        Failure { offset, message, is_limit: true }
    }
}

impl<L: Fn(Range<usize>) -> Span> Builder<'_, L> {
    fn take(&mut self, event: Event, range: Range<usize>) -> Result<(), Failure> {
        if self.has_gap(self.content_end..range.start)
            && let Some(frame) = self.frames.last_mut()
        {
            frame.open = true;
        }
        match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let aliased = self.input.alias_keys.iter().find(|(offset, _)| *offset == range.start);
                let value = aliased.map_or(&*value, |(_, key)| key);
                let value = self.scalar(value, style, tag.as_deref(), range.clone());
                if matches!(value.data, Data::Float(number) if !number.is_finite()) {
                    return Err(Failure::new(range.start, "JSON has no infinity and no NaN. Put it in quotes".into()));
                }
                self.add(value, anchor_id, range.start)
            }
            Event::Alias { anchor_id, .. } => {
                // An alias inside its own anchor has no value yet.
                let value = self.anchors.get(&anchor_id).cloned();
                self.content_end = range.end;
                let value = value.filter(|it| self.aliased.spend(it.weight()));
                self.add(value.ok_or_else(|| Failure::past_limit(range.start))?, 0, range.start)
            }
            Event::SequenceStart { anchor_id, .. } => self.start(false, anchor_id, range),
            Event::MappingStart { anchor_id, .. } => self.start(true, anchor_id, range),
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => self.end(range),
            _ => Ok(()),
        }
    }

    fn start(&mut self, is_map: bool, anchor: usize, range: Range<usize>) -> Result<(), Failure> {
        if self.frames.len() >= limits::DEPTH {
            return Err(Failure::past_limit(range.start));
        }
        let first_member = if is_map { self.entries.len() } else { self.items.len() };
        self.frames.push(Frame { is_map, start: range.start, first_member, anchor, open: false, key: None });
        Ok(())
    }

    fn end(&mut self, range: Range<usize>) -> Result<(), Failure> {
        let Some(frame) = self.frames.pop() else { return Ok(()) };
        // Only a flow collection has a closing token; a block ends with its last scalar.
        let closing = if frame.is_map { b'}' } else { b']' };
        if !range.is_empty() && self.input.text.as_bytes().get(range.start) == Some(&closing) {
            self.content_end = range.start + 1;
        }
        let span = (self.locate)(frame.start..self.content_end.max(frame.start));
        let value = if !frame.is_map {
            Value::list(self.items.drain(frame.first_member..), span)
        } else if self.input.dialect == Dialect::Kustomize {
            let (merged, own): (Vec<_>, Vec<_>) = self.entries.drain(frame.first_member..).partition(is_merge);
            if let Some(entry) = repeated_key(&own) {
                return Err(Failure::new(frame.start, format!("the key `{}` is repeated in this map", entry.key)));
            }
            map_with_merges(merged.into_iter().chain(own), span)
        } else if self.entries[frame.first_member..].iter().any(is_merge) {
            map_with_merges(self.entries.drain(frame.first_member..), span)
        } else {
            Value::map(self.entries.drain(frame.first_member..), span)
        };
        if value.is_unknown() {
            return Err(Failure::past_limit(frame.start));
        }
        self.add(value.opened(frame.open), frame.anchor, frame.start)
    }

    #[inline(always)]
    fn add(&mut self, mut value: Value, anchor: usize, offset: usize) -> Result<(), Failure> {
        if anchor != 0 {
            self.anchors.insert(anchor, value.clone());
        }
        let Some(frame) = self.frames.last_mut().filter(|frame| frame.is_map) else {
            self.items.push(value);
            return Ok(());
        };
        let Some(key) = frame.key.take() else {
            frame.key = Some(value);
            return Ok(());
        };
        if value.is_null() && value.span.is_empty() {
            value.span = key.span;
        }
        let name = match key.data {
            Data::Str(name) => name,
            Data::Bool(name) => name.to_smolstr(),
            Data::Int(name) => name.to_smolstr(),
            Data::Float(name) => name.to_smolstr(),
            Data::Unknown(_) | Data::Text(_) => {
                frame.open = true;
                return Ok(());
            }
            Data::Null | Data::List(_) | Data::Map(_) => {
                return Err(Failure::new(offset, "a key must be a string, a number or a boolean".into()));
            }
        };
        self.entries.push(Entry { key: name, key_span: key.span, value });
        Ok(())
    }

    fn scalar(&mut self, string: &str, style: ScalarStyle, tag: Option<&Tag>, range: Range<usize>) -> Value {
        let text = &self.input.text;
        if matches!(style, ScalarStyle::Plain { implicit: true, .. }) {
            let span = (self.locate)(self.content_end..self.content_end);
            let is_blank = |it: char| it.is_whitespace() || matches!(it, ':' | '-');
            let next_content = text.len() - text[self.content_end..].trim_start_matches(is_blank).len();
            return if self.has_gap(self.content_end..next_content) { Value::unknown(span) } else { Value::null(span) };
        }
        let is_block = matches!(style, ScalarStyle::Literal { .. } | ScalarStyle::Folded { .. });
        let end = if is_block { range.start + text[range.clone()].trim_end().len() } else { range.end };
        let span = (self.locate)(range.start..end);
        let lost_lines = self.has_gap(if is_block { self.content_end } else { range.start }..range.end);
        self.content_end = end;
        if lost_lines {
            return Value::unknown(span);
        }
        if self.input.has_holes && string.chars().any(|it| hole_symbol(it).is_some()) {
            return scalar_with_holes(string, span);
        }
        if self.input.has_escaped_apostrophes && string.contains('\x07') {
            return Value::str(string.replace('\x07', "'"), span);
        }
        // Any other tag, known or not, gives a string.
        let is_typed = match tag {
            Some(tag) => ["int", "float", "bool", "null"].iter().any(|name| tag.is_yaml_core_schema_tag(name)),
            None => matches!(style, ScalarStyle::Plain { .. }),
        };
        let typed = if is_typed { type_plain_scalar(string, self.input.dialect) } else { None };
        Value::new(typed.unwrap_or_else(|| Data::Str(SmolStr::new(string))), span)
    }

    fn has_gap(&self, range: Range<usize>) -> bool {
        let gaps = &self.input.gaps;
        gaps.get(gaps.partition_point(|gap| *gap < range.start)).is_some_and(|gap| *gap < range.end)
    }
}

fn scalar_with_holes(string: &str, span: Span) -> Value {
    let mut characters = string.chars();
    if let (Some(symbol), None) = (characters.next().and_then(hole_symbol), characters.next()) {
        return Value::new(Data::Unknown(symbol), span);
    }
    let mut text = Text::computed(string, span);
    text.has_holes = true;
    Value::text(text, span)
}

fn is_merge(entry: &Entry) -> bool {
    entry.key == "<<" && entry.value.as_str().is_none()
}

/// A `<<` entry overrides the keys before it. In a list of maps to merge, the first wins.
fn map_with_merges(entries: impl Iterator<Item = Entry>, span: Span) -> Value {
    let mut expanded = Vec::new();
    let mut open = false;
    for entry in entries {
        if !is_merge(&entry) {
            expanded.push(entry);
            continue;
        }
        for source in entry.value.as_list().unwrap_or(std::slice::from_ref(&entry.value)).iter().rev() {
            open |= source.open || source.is_unknown();
            expanded.extend_from_slice(source.entries());
        }
    }
    Value::map(expanded, span).opened(open)
}
