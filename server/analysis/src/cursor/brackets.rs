//! Follows HCL, JSON and YAML's flow style by their brackets, whatever is wrong between them.

use std::ops::Range;

use kubestage_syntax::edit::{line_end, next_line_start};

use super::{Scanner, Slot, Syntax, Word};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Expecting {
    /// A key in a map, an item in a list.
    Member,
    Separator,
    Value,
    Nothing,
}

/// The state of one pair of brackets.
struct Level {
    expecting: Expecting,
    parentheses: usize,
}

impl Scanner<'_> {
    pub(super) fn brackets(&mut self, region: Range<usize>, syntax: Syntax, is_document: bool) {
        let (text, floor) = (self.text, self.stack.len());
        let mut levels = vec![Level { expecting: Expecting::Nothing, parentheses: 0 }];
        if syntax == Syntax::Hcl {
            self.push(syntax, false, false, 0);
            levels[0].expecting = Expecting::Member;
        }
        let base = self.stack.len();
        let (mut at, mut end_of_line) = (region.start, 0);
        while !self.is_too_deep() && (self.found.is_none() || self.held > base) {
            let gap = at;
            at = region.end - text[at..region.end].trim_start_matches([' ', '\t', '\r']).len();
            if at >= end_of_line {
                end_of_line = line_end(text, at).min(region.end);
            }
            let (rest, depth) = (&text[at..region.end], levels.len());
            let level = &mut levels[depth - 1];
            let word = self.word(at, end_of_line, syntax);
            if self.is_at(&(gap..at)) && (self.offset < at || word.as_ref().is_none_or(|it| it.quote.is_some())) {
                let is_free = word.is_none() && !rest.starts_with(['{', '[']);
                self.take(
                    Word::bare(self.offset..self.offset),
                    if is_free { level.expecting } else { Expecting::Nothing },
                );
            }
            let Some(first) = rest.chars().next() else { break };
            let is_hcl = syntax == Syntax::Hcl;
            let start = at;
            at += first.len_utf8();
            match (first, word) {
                (_, Some(word)) => {
                    at = word.end;
                    level.expecting = self.take(word, level.expecting);
                }
                ('#', _) => at = end_of_line,
                ('/', _) if rest.starts_with("//") => at = end_of_line,
                ('/', _) if rest.starts_with("/*") => at = rest.find("*/").map_or(region.end, |it| start + it + 2),
                ('<', _) if is_hcl && rest.starts_with("<<") => {
                    at = self.heredoc(start..end_of_line, region.end);
                    level.expecting = Expecting::Nothing;
                }
                ('{' | '[', _) => {
                    if level.expecting == Expecting::Member {
                        self.add_member(start..start);
                    }
                    level.expecting = Expecting::Nothing;
                    self.push(syntax, first == '[', is_document && self.stack.len() == floor, 0);
                    levels.push(Level { expecting: Expecting::Member, parentheses: 0 });
                }
                ('}' | ']', _) if depth > 1 => {
                    levels.pop();
                    self.pop_to(self.stack.len() - 1);
                }
                ('(', _) => *level = Level { expecting: Expecting::Nothing, parentheses: level.parentheses + 1 },
                (')', _) => level.parentheses = level.parentheses.saturating_sub(1),
                (',', _) if level.parentheses == 0 => level.expecting = Expecting::Member,
                ('\n', _) if level.parentheses == 0 && (is_hcl || level.expecting != Expecting::Value) => {
                    level.expecting = if self.stack.len() > floor { Expecting::Member } else { Expecting::Nothing };
                }
                ('\n', _) => {}
                ('=' | ':', _) if level.expecting == Expecting::Separator => level.expecting = Expecting::Value,
                _ => level.expecting = Expecting::Nothing,
            }
            let is_comment = matches!(first, '#' | '/');
            if self.found.is_none() && (self.offset < at || is_comment && self.offset == at) {
                self.mark_gap(Slot::Other);
            }
        }
        self.pop_to(floor);
    }

    /// Records a word, or the gap at the cursor, and returns what comes after it.
    fn take(&mut self, word: Word, expecting: Expecting) -> Expecting {
        let Some(frame) = self.stack.last() else { return Expecting::Nothing };
        let (is_list, is_literal) = (frame.is_list, word.quote.is_some() || frame.syntax != Syntax::Hcl);
        let slot = match expecting {
            Expecting::Member if !is_list => {
                self.add_member(word.range.clone());
                Slot::Key { is_complete: self.text[word.end..].trim_start_matches(' ').starts_with(['=', ':']) }
            }
            Expecting::Member => {
                self.add_member(word.range.start..word.range.start);
                self.set_value(word.range.clone());
                Slot::Value
            }
            Expecting::Value => {
                if is_literal {
                    self.set_value(word.range.clone());
                }
                Slot::Value
            }
            Expecting::Separator | Expecting::Nothing => Slot::Other,
        };
        if self.is_at(&(word.start()..word.end)) {
            self.mark(if self.is_at(&word.range) { slot } else { Slot::Other }, word);
        }
        if matches!(slot, Slot::Key { .. }) { Expecting::Separator } else { Expecting::Nothing }
    }

    fn word(&self, start: usize, end_of_line: usize, syntax: Syntax) -> Option<Word> {
        let rest = self.text.get(start..end_of_line)?;
        if rest.starts_with('"') || syntax == Syntax::Flow && rest.starts_with('\'') {
            return Some(self.quoted(start, end_of_line));
        }
        if syntax != Syntax::Hcl && (rest.starts_with("${") || rest.starts_with("{{")) {
            let closing = rest.find('}').map_or(rest.len(), |at| rest.len() - rest[at..].trim_start_matches('}').len());
            let inner = rest[..closing].find([']', ',']).filter(|_| !rest[..closing].ends_with('}'));
            return Some(Word::bare(start..start + inner.unwrap_or(closing)));
        }
        let is_part =
            |it: char| it.is_alphanumeric() || "_-.".contains(it) || syntax != Syntax::Hcl && "/$".contains(it);
        let length = rest.len() - rest.trim_start_matches(is_part).len();
        (length > 0).then(|| Word::bare(start..start + length))
    }

    /// Returns the end of its closing line.
    fn heredoc(&mut self, opening: Range<usize>, limit: usize) -> usize {
        let marker = self.text[opening.clone()].trim_start_matches(['<', '-']).trim_end();
        if marker.is_empty() {
            return opening.end;
        }
        let start = next_line_start(self.text, opening.end).min(limit);
        let lines = self.text[start..limit].split_inclusive('\n');
        let closing = start + lines.take_while(|line| line.trim() != marker).map(str::len).sum::<usize>();
        if start <= self.offset && (self.offset < closing || closing == limit) && self.found.is_none() {
            let end = if closing == limit { limit } else { line_end(self.text, closing - 1) };
            self.block(start..end);
        }
        line_end(self.text, closing).min(limit)
    }
}
