//! Lowers the blocks and attributes of a tree that has no error.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use smol_str::SmolStr;
use tree_sitter::{Language, Node, TreeCursor};

use super::{Attribute, Block, Body, Expr, Failure};
use crate::{Span, Value, limits};

pub(super) struct Lowerer<'a, 'tree> {
    pub source: &'a str,
    pub locate: &'a dyn Fn(Range<usize>) -> Span,
    cursor: Option<TreeCursor<'tree>>,
    depth: usize,
    failure: Option<Failure>,
}

/// `Node::kind` checks its string for UTF-8 on each call, which would be much of the time spent here.
pub(super) fn kind(node: Node) -> &'static str {
    static NAMES: LazyLock<Vec<String>> = LazyLock::new(|| {
        let language = Language::from(tree_sitter_hcl::LANGUAGE);
        (0..language.node_kind_count() as u16)
            .map(|id| language.node_kind_for_id(id).unwrap_or_default().to_owned())
            .collect()
    });
    NAMES.get(node.kind_id() as usize).map_or("", String::as_str)
}

impl<'a, 'tree> Lowerer<'a, 'tree> {
    pub fn new(source: &'a str, locate: &'a dyn Fn(Range<usize>) -> Span) -> Self {
        Lowerer { source, locate, cursor: None, depth: 0, failure: None }
    }

    pub fn finish<T>(self, result: T) -> Result<T, Failure> {
        self.failure.map_or(Ok(result), Err)
    }

    pub fn file(&mut self, root: Node<'tree>) -> Body {
        match self.children(root).first() {
            Some(body) if kind(*body) == "body" => self.body(*body),
            Some(other) => {
                self.fail(other.start_byte()..other.start_byte() + 1, "expected a block or an argument");
                Body::default()
            }
            None => Body::default(),
        }
    }

    fn body(&mut self, node: Node<'tree>) -> Body {
        let mut body = Body::default();
        for child in self.children(node) {
            let parts = self.children(child);
            let Some(&name) = parts.first() else { continue };
            if kind(child) == "block" {
                body.blocks.extend(self.nested(child, |this| this.block(&parts)).flatten().map(Arc::new));
            } else if let [_, equals, value] = parts[..] {
                // The grammar skips line ends, so it would take the next line for the value of a half-typed argument.
                if value.start_position().row > equals.start_position().row {
                    self.fail(name.start_byte()..equals.end_byte(), "this argument has no value");
                }
                let attribute = Attribute {
                    name: self.text(name).into(),
                    name_span: self.span(name),
                    value: self.expression(value),
                };
                body.attributes.push(attribute.into());
            }
        }
        body
    }

    fn block(&mut self, parts: &[Node<'tree>]) -> Option<Block> {
        let opening = parts.iter().position(|part| kind(*part) == "block_start")?;
        let (head, rest) = parts.split_at(opening);
        let (first, last) = (*head.first()?, *head.last()?);
        if rest[0].start_position().row > first.start_position().row {
            self.fail(first.byte_range(), "expected `=` or `{` on this line");
        }
        Some(Block {
            kind: self.text(first).into(),
            labels: head[1..].iter().map(|label| SmolStr::new(self.text(*label).trim_matches('"'))).collect(),
            header: (self.locate)(first.start_byte()..last.end_byte()),
            braces: (self.locate)(rest[0].start_byte()..rest.last()?.end_byte()),
            body: rest.iter().find(|part| kind(**part) == "body").map(|body| self.body(*body)).unwrap_or_default(),
            is_broken: false,
        })
    }

    /// Runs `lower` one level deeper, unless that is past the limit.
    pub fn nested<T>(&mut self, node: Node, lower: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.depth >= limits::DEPTH {
            self.fail(node.start_byte()..node.start_byte(), &format!("it is nested more than {} deep", limits::DEPTH));
            return None;
        }
        self.depth += 1;
        let result = lower(self);
        self.depth -= 1;
        Some(result)
    }

    pub fn fail(&mut self, range: Range<usize>, message: &str) {
        self.failure.get_or_insert_with(|| Failure::new(range, message));
    }

    /// Stands in for an expression after a failure.
    pub fn invalid(&self, node: Node) -> Expr {
        Expr::literal(Value::unknown(self.span(node)))
    }

    /// Without comments.
    pub fn children(&mut self, node: Node<'tree>) -> Vec<Node<'tree>> {
        let cursor = self.cursor.get_or_insert_with(|| node.walk());
        node.children(cursor).filter(|child| !child.is_extra()).collect()
    }

    pub fn text(&self, node: Node) -> &'a str {
        &self.source[node.byte_range()]
    }

    pub fn span(&self, node: Node) -> Span {
        (self.locate)(node.byte_range())
    }
}
