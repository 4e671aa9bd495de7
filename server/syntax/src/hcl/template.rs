//! Lowers quoted strings, heredocs and template files.
//!
//! The grammar treats blanks as padding, so literal text is taken from the gaps between the other parts.

use std::ops::Range;

use tree_sitter::Node;

use super::lower::{Lowerer, kind};
use super::{Expr, ExprKind, For, Part};
use crate::edit::{line_start, next_line_start};
use crate::{Text, Value};

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Quoted,
    Lines,
    /// A `<<-` heredoc, whose lines lose the indentation that they share.
    Flush,
}

enum Token {
    /// At most one line, since a `~` strips no further than that.
    Literal(Range<usize>),
    Interpolation(Expr),
    If(Expr),
    Else,
    For(For),
    End,
}

struct Scan {
    tokens: Vec<Token>,
    position: usize,
    strips_next: bool,
}

impl<'tree> Lowerer<'_, 'tree> {
    pub fn quoted(&mut self, node: Node<'tree>) -> Expr {
        let (span, text) = (self.span(node), self.text(node));
        let content = node.start_byte() + text.find('"').map_or(0, |quote| quote + 1)..node.end_byte() - 1;
        let string = &self.source[content.clone()];
        if !string.contains(['\\', '{', '\n']) {
            return Expr::literal(Value::str(string, span));
        }
        match &self.template(node, content, Form::Quoted)[..] {
            [Part::Literal(text)] => Expr::literal(Value::str(text.as_str(), span)),
            parts => Expr { span, kind: ExprKind::Template(parts.to_vec()) },
        }
    }

    pub fn heredoc(&mut self, node: Node<'tree>) -> Expr {
        let start = next_line_start(self.source, node.start_byte());
        let content = start..line_start(self.source, node.end_byte()).max(start);
        let form = if self.text(node).starts_with("<<-") { Form::Flush } else { Form::Lines };
        Expr { span: self.span(node), kind: ExprKind::Template(self.template(node, content, form)) }
    }

    /// The `content` of the one heredoc below `root`.
    pub fn bare_template(&mut self, root: Node<'tree>, content: Range<usize>) -> Vec<Part> {
        let mut node = root;
        while kind(node) != "heredoc_template" {
            let Some(&last) = self.children(node).last() else { return Vec::new() };
            node = last;
        }
        self.template(node, content, Form::Lines)
    }

    fn template(&mut self, node: Node<'tree>, content: Range<usize>, form: Form) -> Vec<Part> {
        let mut scan = Scan { tokens: Vec::new(), position: content.start, strips_next: false };
        self.scan(node, &mut scan);
        self.scan_literal(content.end, &mut scan);
        if form == Form::Flush {
            self.dedent(&mut scan.tokens);
        }
        self.parts(&mut scan.tokens.into_iter(), form).0
    }

    fn scan(&mut self, node: Node<'tree>, scan: &mut Scan) {
        for child in self.children(node) {
            let token = match kind(child) {
                "template_directive" | "template_for" | "template_if" => {
                    self.nested(child, |this| this.scan(child, scan));
                    continue;
                }
                "template_interpolation" => self.expressions_in(child).pop().map(Token::Interpolation),
                "template_if_intro" => self.expressions_in(child).pop().map(Token::If),
                "template_for_start" => self.loop_head(child).map(Token::For),
                "template_else_intro" => Some(Token::Else),
                "template_if_end" | "template_for_end" => Some(Token::End),
                _ => continue,
            };
            let Some(token) = token else {
                self.fail(child.byte_range(), "expected an expression");
                continue;
            };
            let marker = self.text(child).trim_start();
            self.scan_literal(child.end_byte() - marker.len(), scan);
            if marker.get(2..).is_some_and(|inside| inside.starts_with('~'))
                && let Some(Token::Literal(range)) = scan.tokens.last_mut()
            {
                range.end = range.start + self.source[range.clone()].trim_end().len();
            }
            scan.tokens.push(token);
            (scan.position, scan.strips_next) = (child.end_byte(), marker.ends_with("~}"));
        }
    }

    fn scan_literal(&self, end: usize, scan: &mut Scan) {
        for line in self.source.get(scan.position..end).unwrap_or_default().split_inclusive('\n') {
            let kept = if std::mem::take(&mut scan.strips_next) { line.trim_start() } else { line };
            scan.position += line.len();
            scan.tokens.push(Token::Literal(scan.position - kept.len()..scan.position));
        }
    }

    fn dedent(&self, tokens: &mut [Token]) {
        let mut line_starts: Vec<&mut Range<usize>> = Vec::new();
        let (mut shared, mut starts_line) = (usize::MAX, true);
        for token in tokens {
            let Token::Literal(range) = token else {
                if std::mem::take(&mut starts_line) {
                    return;
                }
                continue;
            };
            let line = &self.source[range.clone()];
            let is_blank_line = line.ends_with('\n') && line.trim().is_empty();
            if std::mem::replace(&mut starts_line, line.ends_with('\n')) && !is_blank_line {
                shared = shared.min(line.len() - line.trim_start_matches([' ', '\t']).len());
                line_starts.push(range);
            }
        }
        line_starts.into_iter().for_each(|range| range.start += shared);
    }

    /// The parts up to the next `else` or end, and whether it was an `else`.
    fn parts(&mut self, tokens: &mut impl Iterator<Item = Token>, form: Form) -> (Vec<Part>, bool) {
        let mut parts = Vec::new();
        while let Some(token) = tokens.next() {
            match token {
                Token::Literal(range) => {
                    if !matches!(parts.last(), Some(Part::Literal(_))) {
                        parts.push(Part::Literal(Text::default()));
                    }
                    if let Some(Part::Literal(text)) = parts.last_mut() {
                        self.unescape(range, form, text);
                    }
                }
                Token::Interpolation(expr) => parts.push(Part::Interpolation(expr)),
                Token::If(condition) => {
                    let (then, has_else) = self.parts(tokens, form);
                    parts.push(Part::If(
                        condition,
                        then,
                        if has_else { self.parts(tokens, form).0 } else { Vec::new() },
                    ));
                }
                Token::For(over) => parts.push(Part::For(over, self.parts(tokens, form).0)),
                Token::Else => return (parts, true),
                Token::End => break,
            }
        }
        (parts, false)
    }

    fn unescape(&mut self, range: Range<usize>, form: Form, text: &mut Text) {
        if form == Form::Quoted && self.source[range.clone()].ends_with('\n') {
            self.fail(range.start - 1..range.end - 1, "this string is not closed on its line");
        }
        let (mut copied, mut position) = (range.start, range.start);
        while let Some(found) = self.source[position..range.end].find(['\\', '$', '%']) {
            position += found;
            let Some((length, character)) = escape(&self.source[position..range.end], form) else {
                position += 1;
                continue;
            };
            text.push_verbatim(&self.source[copied..position], (self.locate)(copied..position));
            text.push_computed(character.encode_utf8(&mut [0; 4]), (self.locate)(position..position + length));
            position += length;
            copied = position;
        }
        text.push_verbatim(&self.source[copied..range.end], (self.locate)(copied..range.end));
    }
}

/// The length of the escape that `text` starts with, and the character that it stands for.
fn escape(text: &str, form: Form) -> Option<(usize, char)> {
    let code_point =
        |digits: usize| Some((digits + 2, char::from_u32(u32::from_str_radix(text.get(2..digits + 2)?, 16).ok()?)?));
    match text.as_bytes() {
        [b'$', b'$', b'{', ..] => Some((2, '$')),
        [b'%', b'%', b'{', ..] => Some((2, '%')),
        [b'\\', letter, ..] if form == Form::Quoted => match letter {
            b'n' => Some((2, '\n')),
            b'r' => Some((2, '\r')),
            b't' => Some((2, '\t')),
            b'"' | b'\\' => Some((2, char::from(*letter))),
            b'u' => code_point(4),
            b'U' => code_point(8),
            _ => None,
        },
        _ => None,
    }
}
