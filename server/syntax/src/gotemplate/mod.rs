//! The syntax of Go's `text/template`, which Helm and helmfile use.

mod literal;
mod parser;
mod pipeline;
#[cfg(test)]
mod tests;

use std::ops::Range;

use smol_str::SmolStr;

use crate::{Span, SyntaxError, Text, Value};

#[derive(Debug)]
pub struct Template {
    pub text: Text,
    /// Empty after an error.
    pub body: Vec<Node>,
    /// Every `define` and `block` that ends before the error, if there is one.
    pub defines: Vec<(SmolStr, Vec<Node>)>,
    pub error: Option<SyntaxError>,
}

#[derive(Debug)]
pub enum Node {
    /// A part of [`Template::text`], less the white space that `{{-` and `-}}` remove.
    Text(Range<usize>),
    Action(Pipeline),
    Control(Box<Control>),
    /// `template` or `block`.
    Call {
        name: SmolStr,
        argument: Option<Pipeline>,
        span: Span,
    },
    Break,
    Continue,
}

#[derive(Debug)]
pub struct Control {
    pub keyword: Keyword,
    pub pipeline: Pipeline,
    pub body: Vec<Node>,
    /// An `else if` or `else with` is a control of its own in here.
    pub otherwise: Vec<Node>,
    /// A `range` with a `break` or `continue` of its own.
    pub has_exit: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keyword {
    If,
    With,
    Range,
}

#[derive(Debug)]
pub struct Pipeline {
    /// The variables before `:=` or `=`, each with its `$`.
    pub variables: Vec<SmolStr>,
    pub is_assignment: bool,
    /// At least one.
    pub commands: Vec<Command>,
    pub span: Span,
}

#[derive(Debug)]
pub struct Command {
    pub head: Operand,
    pub arguments: Vec<Operand>,
    pub span: Span,
}

/// A term and the fields that follow it. `.a.b` is the dot with two fields.
#[derive(Debug)]
pub struct Operand {
    pub term: Term,
    pub fields: Vec<SmolStr>,
    pub span: Span,
}

#[derive(Debug)]
pub enum Term {
    Dot,
    Variable(SmolStr),
    Function(SmolStr),
    Literal(Value),
    Group(Box<Pipeline>),
}

/// Any name may be a function, since each tool has its own.
pub fn parse(text: Text) -> Template {
    let mut parser = parser::Parser::new(&text);
    let (body, error) = match parser.file() {
        Ok(body) => (body, None),
        Err(error) => (Vec::new(), Some(error)),
    };
    Template { body, defines: parser.defines, error, text }
}
