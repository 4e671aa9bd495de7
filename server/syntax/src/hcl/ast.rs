use std::sync::Arc;

use smol_str::SmolStr;

use crate::{Span, Text, Value};

#[derive(Clone, Debug, Default)]
pub struct Body {
    pub attributes: Vec<Arc<Attribute>>,
    pub blocks: Vec<Arc<Block>>,
}

#[derive(Debug)]
pub struct Attribute {
    pub name: SmolStr,
    pub name_span: Span,
    pub value: Expr,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub kind: SmolStr,
    pub labels: Vec<SmolStr>,
    /// The kind and the labels.
    pub header: Span,
    /// From the opening brace to the closing one.
    pub braces: Span,
    pub body: Body,
    /// The block has a syntax error, so its body may lack anything.
    pub is_broken: bool,
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub span: Span,
    pub kind: ExprKind,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Literal(Value),
    Template(Vec<Part>),
    Tuple(Vec<Expr>),
    /// A bare key is a string literal here.
    Object(Vec<(Expr, Expr)>),
    /// A name, and what is selected from it.
    Variable(SmolStr, Vec<Step>),
    Select(Box<Expr>, Vec<Step>),
    /// `expands` is the `...` after the last argument.
    Call {
        name: SmolStr,
        arguments: Vec<Expr>,
        expands: bool,
    },
    Not(Box<Expr>),
    Negate(Box<Expr>),
    Binary(Operator, Box<[Expr; 2]>),
    /// The condition and the two results.
    Conditional(Box<[Expr; 3]>),
    /// `key` is there when it builds an object, and `groups` is the `...` after its value.
    For {
        over: Box<For>,
        key: Option<Box<Expr>>,
        value: Box<Expr>,
        filter: Option<Box<Expr>>,
        groups: bool,
    },
}

#[derive(Clone, Debug)]
pub enum Step {
    Attribute(SmolStr),
    Index(Expr),
    /// The steps to take from each item.
    Splat(Vec<Step>),
}

/// `for KEY, VALUE in COLLECTION`.
#[derive(Clone, Debug)]
pub struct For {
    pub key: Option<SmolStr>,
    pub value: SmolStr,
    pub collection: Expr,
}

#[derive(Clone, Debug)]
pub enum Part {
    Literal(Text),
    Interpolation(Expr),
    If(Expr, Vec<Part>, Vec<Part>),
    For(For, Vec<Part>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

impl Body {
    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().map(Arc::as_ref).find(|attribute| attribute.name == name)
    }

    pub fn expr(&self, name: &str) -> Option<&Expr> {
        self.attribute(name).map(|attribute| &attribute.value)
    }

    /// Shows `visit` every expression in the body, at any depth.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        self.attributes.iter().for_each(|attribute| attribute.value.walk(visit));
        self.blocks.iter().for_each(|block| block.body.walk(visit));
    }

    pub fn blocks_of<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Block> {
        self.blocks.iter().map(Arc::as_ref).filter(move |block| block.kind == kind)
    }
}

impl Attribute {
    pub fn span(&self) -> Span {
        self.name_span.to(self.value.span)
    }
}

impl Block {
    pub fn label(&self, index: usize) -> &str {
        self.labels.get(index).map_or("", SmolStr::as_str)
    }

    pub fn span(&self) -> Span {
        self.header.to(self.braces)
    }
}

impl Expr {
    pub fn literal(value: Value) -> Expr {
        Expr { span: value.span, kind: ExprKind::Literal(value) }
    }

    pub fn as_literal_str(&self) -> Option<&str> {
        if let ExprKind::Literal(value) = &self.kind { value.as_str() } else { None }
    }

    /// The items of a tuple, and none for anything else.
    pub fn items(&self) -> &[Expr] {
        if let ExprKind::Tuple(items) = &self.kind { items } else { &[] }
    }

    /// The keys and values of an object, and none for anything else.
    pub fn members(&self) -> &[(Expr, Expr)] {
        if let ExprKind::Object(members) = &self.kind { members } else { &[] }
    }

    pub fn member(&self, name: &str) -> Option<&Expr> {
        self.members().iter().rev().find(|(key, _)| key.as_literal_str() == Some(name)).map(|(_, value)| value)
    }

    /// Shows `visit` this expression and every one inside it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        visit(self);
        match &self.kind {
            ExprKind::Literal(_) => {}
            ExprKind::Template(parts) => walk_parts(parts, visit),
            ExprKind::Tuple(items) | ExprKind::Call { arguments: items, .. } => {
                items.iter().for_each(|it| it.walk(visit))
            }
            ExprKind::Object(members) => {
                members.iter().flat_map(|(key, value)| [key, value]).for_each(|it| it.walk(visit))
            }
            ExprKind::Variable(_, steps) => walk_steps(steps, visit),
            ExprKind::Select(base, steps) => {
                base.walk(visit);
                walk_steps(steps, visit);
            }
            ExprKind::Not(operand) | ExprKind::Negate(operand) => operand.walk(visit),
            ExprKind::Binary(_, operands) => operands.iter().for_each(|it| it.walk(visit)),
            ExprKind::Conditional(parts) => parts.iter().for_each(|it| it.walk(visit)),
            ExprKind::For { over, key, value, filter, .. } => {
                over.collection.walk(visit);
                key.iter().chain([value]).chain(filter).for_each(|it| it.walk(visit));
            }
        }
    }
}

fn walk_steps<'a>(steps: &'a [Step], visit: &mut impl FnMut(&'a Expr)) {
    for step in steps {
        match step {
            Step::Attribute(_) => {}
            Step::Index(index) => index.walk(visit),
            Step::Splat(steps) => walk_steps(steps, visit),
        }
    }
}

fn walk_parts<'a>(parts: &'a [Part], visit: &mut impl FnMut(&'a Expr)) {
    for part in parts {
        match part {
            Part::Literal(_) => {}
            Part::Interpolation(expr) => expr.walk(visit),
            Part::If(condition, then, otherwise) => {
                condition.walk(visit);
                walk_parts(then, visit);
                walk_parts(otherwise, visit);
            }
            Part::For(over, body) => {
                over.collection.walk(visit);
                walk_parts(body, visit);
            }
        }
    }
}

impl Step {
    pub fn attribute(&self) -> Option<&SmolStr> {
        if let Step::Attribute(name) = self { Some(name) } else { None }
    }
}
