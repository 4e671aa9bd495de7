//! Parses a file of a program, and falls back on its last good text while it is half typed.

use std::cell::Cell;
use std::sync::Arc;

use kubestage_syntax::{Data, SourceFile, Span, Text, Value, edit, limits};
use tree_sitter::{Node, Parser, Tree};

use super::tree::{Expr, Stmt, Term};
use super::{python, typescript};
use crate::pulumi::last_good::LastGood;

/// Larger files are bundles or generated code, and take too long to parse.
const LARGEST_FILE: usize = 2 << 20;

pub struct Module {
    pub statements: LastGood<Vec<Stmt>>,
    /// Kept only for a text that is likely to change.
    tree: Option<Tree>,
}

pub fn module(file: &SourceFile) -> Arc<Module> {
    file.parsed(|earlier: Option<(&str, &Module)>| {
        let is_python = file.name().ends_with(".py");
        let earlier = earlier.map(|(text, module)| (module, edit::difference(text, &file.text)));
        let old_tree = earlier.and_then(|(module, edit)| {
            let mut tree = module.tree.clone()?;
            tree.edit(&edit);
            Some(tree)
        });
        let language =
            if is_python { tree_sitter_python::LANGUAGE } else { tree_sitter_typescript::LANGUAGE_TYPESCRIPT };
        let mut parser = Parser::new();
        parser.set_language(&language.into()).expect("the grammar matches its runtime");
        let tree = (file.text.len() <= LARGEST_FILE).then(|| parser.parse(&file.text, old_tree.as_ref())).flatten();
        let source = Source { file, depth: Cell::new(0) };
        let lower = if is_python { python::module } else { typescript::module };
        let statements = tree.as_ref().map(Tree::root_node).filter(|it| !it.has_error()).map(|it| lower(&source, it));
        Module {
            statements: LastGood::new(statements, earlier.map(|(module, edit)| (&module.statements, edit))),
            tree: tree.filter(|_| file.is_unsaved),
        }
    })
}

/// What lowering needs in both languages.
pub struct Source<'a> {
    file: &'a SourceFile,
    depth: Cell<usize>,
}

/// Lowers the expressions of one language.
pub trait Language {
    fn source(&self) -> &Source<'_>;

    /// [`Language::expression`], without the limit on nesting.
    fn unnested(&self, node: Node) -> Expr;

    fn expression(&self, node: Node) -> Expr {
        self.source().nested(|| self.unnested(node)).unwrap_or_else(|| Expr::unknown(self.source().span(node)))
    }

    /// Null where there is no node.
    fn optional(&self, node: Option<Node>, span: Span) -> Expr {
        node.map_or(Expr::null(span), |it| self.expression(it))
    }

    fn part(&self, node: Node, field: &str) -> Expr {
        self.optional(node.child_by_field_name(field), self.source().span(node))
    }
}

/// The named children, without comments.
pub fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|child| !child.is_extra()).collect()
}

pub fn first_child(node: Node<'_>) -> Option<Node<'_>> {
    node.named_children(&mut node.walk()).find(|child| !child.is_extra())
}

impl Source<'_> {
    pub fn span(&self, node: Node) -> Span {
        Span::new(self.file.id, node.byte_range())
    }

    pub fn text(&self, node: Node) -> &str {
        &self.file.text[node.byte_range()]
    }

    /// The text of a field, or nothing.
    pub fn text_of(&self, node: Node, field: &str) -> &str {
        node.child_by_field_name(field).map_or("", |child| self.text(child))
    }

    /// `None` past the limit of nesting.
    pub fn nested<T>(&self, lower: impl FnOnce() -> T) -> Option<T> {
        let depth = self.depth.replace(self.depth.get() + 1);
        let result = (depth < limits::DEPTH).then(lower);
        self.depth.set(depth);
        result
    }

    /// The node's own text as a string, as for the name of a key.
    pub fn word(&self, node: Node) -> Expr {
        Expr::literal(Value::str(self.text(node), self.span(node)))
    }

    pub fn number(&self, node: Node) -> Expr {
        let (digits, span) = (self.text(node).replace('_', ""), self.span(node));
        let radix =
            [("0x", 16), ("0o", 8), ("0b", 2)].iter().find_map(|(it, radix)| Some((digits.strip_prefix(it)?, *radix)));
        let (whole, radix) = radix.unwrap_or((&digits, 10));
        match (i64::from_str_radix(whole, radix), digits.parse()) {
            (Ok(whole), _) => Expr::literal(Value::int(whole, span)),
            (_, Ok(float)) => Expr::literal(Value::new(Data::Float(float), span)),
            _ => Expr::unknown(span),
        }
    }

    /// Appends the characters in `range`, with their escapes decoded. `doubled` characters stand for one.
    pub fn push_characters(&self, text: &mut Text, range: std::ops::Range<usize>, is_raw: bool, doubled: &[char]) {
        let (source, mut start) = (&self.file.text[..range.end], range.start);
        let span = |range| Span::new(self.file.id, range);
        while let Some(found) = source[start..].find(|it| (it == '\\' && !is_raw) || doubled.contains(&it)) {
            let at = start + found;
            text.push_verbatim(&source[start..at], span(start..at));
            let (decoded, length) = match source[at..].strip_prefix('\\') {
                Some(escape) => unescape(escape, self.file.name().ends_with(".py")),
                None => (source[at..].chars().next(), 2),
            };
            start = source.ceil_char_boundary(at + length);
            text.push_computed(&decoded.map(String::from).unwrap_or_default(), span(at..start));
        }
        text.push_verbatim(&source[start..], span(start..range.end));
    }
}

/// The character that the text after a backslash stands for, and the escape's length.
fn unescape(escape: &str, keeps_unknown: bool) -> (Option<char>, usize) {
    let code = |digits: usize| char::from_u32(u32::from_str_radix(escape.get(1..=digits)?, 16).ok()?);
    match escape.chars().next() {
        Some('n') => (Some('\n'), 2),
        Some('t') => (Some('\t'), 2),
        Some('r') => (Some('\r'), 2),
        Some('\n') => (None, 2),
        Some('\r') => (None, 3),
        Some('x') if code(2).is_some() => (code(2), 4),
        Some('u') if code(4).is_some() => (code(4), 6),
        Some(other) if !keeps_unknown || matches!(other, '\\' | '\'' | '"') => (Some(other), 1 + other.len_utf8()),
        _ => (Some('\\'), 1),
    }
}

/// Only a string of several lines may hold a manifest, whose parts need their own places.
pub fn string(text: Text, span: Span) -> Expr {
    Expr::literal(if text.as_str().contains('\n') { Value::text(text, span) } else { Value::str(text.as_str(), span) })
}

/// The parts of a string, of which the last is still in `text`.
pub fn template(mut parts: Vec<Expr>, text: Text, span: Span) -> Expr {
    if parts.is_empty() {
        return string(text, span);
    }
    parts.push(Expr::literal(Value::text(text, span)));
    Expr::new(Term::Template(parts), span)
}
