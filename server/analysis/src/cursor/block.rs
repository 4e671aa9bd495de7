//! Follows YAML by its indentation alone, so that a broken line or a template action disturbs no other line.

use std::ops::Range;

use kubestage_syntax::edit::{line_end, line_start, next_line_start};

use super::{Scanner, Slot, Syntax, Word};

impl Scanner<'_> {
    pub(super) fn block(&mut self, region: Range<usize>) {
        let floor = self.stack.len();
        let mut start = region.start;
        while start <= region.end && !self.is_too_deep() && (self.found.is_none() || self.held > floor) {
            let line = start..line_end(self.text, start).min(region.end);
            let next = next_line_start(self.text, self.line(line, region.end, floor));
            if next == start || !self.text[..next].ends_with('\n') {
                break;
            }
            start = next;
        }
        self.pop_to(floor);
    }

    /// Returns a place on the last line that belongs to this one.
    fn line(&mut self, line: Range<usize>, limit: usize, floor: usize) -> usize {
        let text = self.text;
        let mut at = self.skip_blanks(line.start, line.end);
        if self.is_at(&line) && at == line.end {
            at = self.offset;
        }
        let content = text[at..line.end].trim_end();
        if content == "---" || content.starts_with("--- ") {
            self.pop_to(floor);
            return line.end;
        }
        if content.starts_with('#') || (content.is_empty() && !self.is_at(&line)) {
            return self.pass(line);
        }
        if content.starts_with("{{") && self.key(at, line.end).is_none() {
            // An action or a comment may go on for several lines.
            let closing = text[at..limit].find("}}").map_or(at, |length| at + length);
            return self.pass(line.start..line_end(text, closing).min(limit));
        }
        let mut column = None;
        while text[at..line.end].starts_with("- ") || &text[at..line.end] == "-" {
            self.enter(at - line.start, true, floor);
            self.add_member(at..at);
            if self.is_at(&(line.start..at + 1)) || self.is_too_deep() {
                self.mark_gap(Slot::Other);
                return line.end;
            }
            column = Some(at - line.start);
            let next = self.skip_blanks(at + 1, line.end);
            at = if next == line.end && self.is_at(&line) { self.offset } else { next };
        }
        if let Some((key, separator)) = self.key(at, line.end) {
            self.enter(at - line.start, false, floor);
            self.add_member(key.range.clone());
            if self.is_at(&(line.start..separator)) {
                let is_on_key = self.is_at(&key.range);
                self.mark(if is_on_key { Slot::Key { is_complete: true } } else { Slot::Other }, key);
            }
            return self.value(separator + 1..line.end, Some(at - line.start), limit);
        }
        let opens = text[at..line.end].starts_with(['{', '[', '|', '>']);
        if opens || !self.is_at(&line) {
            return self.value(at..line.end, column, limit);
        }
        let word = self.scalar(at, line.end);
        self.enter(at - line.start, false, floor);
        self.add_member(word.range.clone());
        self.mark(if self.is_at(&word.range) { Slot::Key { is_complete: false } } else { Slot::Other }, word);
        line.end
    }

    /// `rest` follows a key or a dash at `column`, or is a line by itself.
    fn value(&mut self, rest: Range<usize>, column: Option<usize>, limit: usize) -> usize {
        let mut at = self.skip_blanks(rest.start, rest.end);
        while self.text[at..rest.end].starts_with(['&', '!']) {
            at = self.skip_blanks(self.text[at..rest.end].find(' ').map_or(rest.end, |it| at + it), rest.end);
        }
        let content = &self.text[at..rest.end];
        let is_flow = content.starts_with(['{', '[']) && !content.starts_with("{{") && !content.starts_with("{%");
        if is_flow {
            let end = column.map_or(limit, |column| self.end_of_nested(rest.end, column, limit));
            if self.is_at(&(at..end)) {
                let syntax = if content[1..].trim_start().starts_with('"') { Syntax::Json } else { Syntax::Flow };
                self.brackets(at..end, syntax, column.is_none());
            }
            return self.pass(rest.start..end);
        }
        if let Some(column) = column.filter(|_| content.starts_with(['|', '>'])) {
            let (start, end) = (next_line_start(self.text, at), self.end_of_nested(rest.end, column, limit));
            if rest.end < end && self.is_at(&(start..end)) {
                self.block(start..end);
            }
            return self.pass(rest.start..end);
        }
        let word = self.scalar(at, rest.end);
        self.set_value(word.range.clone());
        if self.is_at(&word.range) && (!word.range.is_empty() || word.quote.is_some()) {
            self.mark(Slot::Value, word);
        } else if word.range.is_empty() && self.is_at(&(rest.start..at)) {
            self.mark_gap(Slot::Value);
        }
        self.pass(rest)
    }

    fn pass(&mut self, range: Range<usize>) -> usize {
        if self.is_at(&range) {
            self.mark_gap(Slot::Other);
        }
        range.end
    }

    /// Makes the list or map at `column` the innermost frame. A list may stand at the column of its key.
    fn enter(&mut self, column: usize, is_list: bool, floor: usize) {
        let is_outside = |it: &&super::Frame| it.column < column || it.column == column && (is_list || !it.is_list);
        self.pop_to(floor + self.stack[floor..].iter().take_while(is_outside).count());
        if self.stack[floor..].last().is_none_or(|top| (top.column, top.is_list) != (column, is_list)) {
            self.push(Syntax::Block, is_list, self.stack.len() == floor, column);
        }
    }

    /// The key that starts at `start`, and the place of its colon.
    fn key(&self, start: usize, end: usize) -> Option<(Word, usize)> {
        let rest = &self.text[start..end];
        let is_colon = |at: &usize| self.text[*at..end].starts_with(": ") || &self.text[*at..end] == ":";
        if rest.starts_with(['"', '\'']) {
            let word = self.quoted(start, end);
            let colon = Some(self.skip_blanks(word.end, end)).filter(is_colon)?;
            return Some((word, colon));
        }
        let action = if rest.starts_with("{{") { rest.find("}}")? } else { 0 };
        if action == 0 && rest.starts_with(['{', '[']) {
            return None;
        }
        let colon = rest[action..].match_indices(':').map(|(length, _)| start + action + length).find(is_colon)?;
        let key = self.text[start..colon].trim_end();
        let is_in_action = key.matches("{{").count() > key.matches("}}").count() || key.starts_with("%{");
        (!key.contains(" #") && !is_in_action).then(|| (Word::bare(start..start + key.len()), colon))
    }

    fn scalar(&self, start: usize, end: usize) -> Word {
        let rest = &self.text[start..end];
        if rest.starts_with(['"', '\'']) {
            return self.quoted(start, end);
        }
        let length = if rest.starts_with('#') { 0 } else { rest.find(" #").unwrap_or(rest.len()) };
        Word::bare(start..start + rest[..length].trim_end().len())
    }

    /// The end of the last line after `from` that is indented past `column`, or closes a bracket.
    fn end_of_nested(&self, from: usize, column: usize, limit: usize) -> usize {
        let mut end = from;
        while let Some(length) = self.text[end..limit].find('\n') {
            let next_end = line_end(self.text, end + length + 1).min(limit);
            let first = self.skip_blanks(end + length + 1, next_end);
            let start = line_start(self.text, first);
            let is_blank = first == next_end;
            let first = if is_blank { self.is_at(&(start..next_end)).then_some(self.offset) } else { Some(first) };
            if first.is_some_and(|at| at - start <= column && !self.text[at..next_end].starts_with([']', '}'])) {
                break;
            }
            end = next_end;
        }
        end
    }

    fn skip_blanks(&self, start: usize, end: usize) -> usize {
        end - self.text[start..end].trim_start_matches([' ', '\t']).len()
    }
}
