//! The small syntax tree that Python and TypeScript share.

use std::sync::Arc;

use kubestage_syntax::{Span, Value};
use smol_str::SmolStr;

/// What both languages call a class's constructor here.
pub const CONSTRUCTOR: &str = "constructor";
/// A built-in function that no program can name. It gives its argument, or an unknown for a string.
pub const UNLESS_TEXT: &str = "unless text";

pub enum Stmt {
    Expr(Expr),
    /// Makes the names of a pattern in the current scope.
    Declare(Expr, Expr),
    If(Expr, Block, Block),
    For(Expr, Expr, Block),
    Block(Block),
    Return(Expr),
    /// Adds to the result of the enclosing comprehension.
    Collect(Item),
    /// Copies every name of a module.
    ImportAll(Expr),
    Throw,
    Break,
    Continue,
}

#[derive(Default)]
pub struct Block {
    pub span: Span,
    pub statements: Vec<Stmt>,
}

pub struct Expr {
    pub span: Span,
    pub term: Term,
}

/// Names, members, lists, objects and defaults are patterns too.
pub enum Term {
    Literal(Value),
    Template(Vec<Expr>),
    Name(SmolStr),
    Field(Box<Expr>, SmolStr),
    Index(Box<Expr>, Box<Expr>),
    List(Arc<Listing>),
    Object(Arc<Listing>),
    Call(Arc<Call>),
    Function(Arc<Function>),
    Class(Box<Class>),
    Binary(Operator, Box<Expr>, Box<Expr>),
    Not(Box<Expr>),
    Choice(Box<[Expr; 3]>),
    /// Changes a name where it is declared, or a member.
    Assign(Box<Expr>, Box<Expr>),
    Default(Box<Expr>, Box<Expr>),
    Import(SmolStr),
    /// The list or object that the expression makes, after the statement has collected into it.
    Comprehension(Box<Expr>, Box<Stmt>),
    /// Something that is computed from these, in a way that we do not follow.
    Opaque(Vec<Expr>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    And,
    Or,
    Coalesce,
    Add,
    /// Joins paths.
    Divide,
    /// Merges dictionaries.
    Union,
    Equals,
    In,
}

/// Items between brackets.
#[derive(Default)]
pub struct Listing {
    pub span: Span,
    pub items: Vec<Item>,
}

pub struct Item {
    pub span: Span,
    pub key: Key,
    pub value: Expr,
}

pub enum Key {
    None,
    Named(Expr),
    SpreadList,
    SpreadObject,
}

pub struct Call {
    pub span: Span,
    pub callee: Expr,
    pub arguments: Arc<Listing>,
    /// The block in which the call is a whole statement, so that nothing names its result.
    pub discarded_in: Option<Span>,
}

pub struct Function {
    pub span: Span,
    pub parameters: Vec<Item>,
    pub body: Vec<Stmt>,
    pub receiver: Receiver,
    pub is_getter: bool,
}

/// How a function is given the object that it is called on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Receiver {
    None,
    This,
    FirstParameter,
}

pub struct Class {
    pub base: Option<Expr>,
    pub members: Vec<(SmolStr, Expr)>,
}

impl Expr {
    pub fn new(term: Term, span: Span) -> Expr {
        Expr { span, term }
    }

    pub fn literal(value: Value) -> Expr {
        Expr { span: value.span, term: Term::Literal(value) }
    }

    pub fn name(name: &str, span: Span) -> Expr {
        Expr::new(Term::Name(name.into()), span)
    }

    pub fn null(span: Span) -> Expr {
        Expr::literal(Value::null(span))
    }

    pub fn unknown(span: Span) -> Expr {
        Expr::new(Term::Opaque(Vec::new()), span)
    }

    pub fn field(self, name: &str, span: Span) -> Expr {
        Expr::new(Term::Field(self.into(), name.into()), span)
    }

    pub fn assigned(self, value: Expr) -> Stmt {
        let span = self.span;
        Stmt::Expr(Expr::new(Term::Assign(self.into(), value.into()), span))
    }

    pub fn with_default(self, default: Option<Expr>) -> Expr {
        let span = self.span;
        match default {
            Some(default) => Expr::new(Term::Default(self.into(), default.into()), span),
            None => self,
        }
    }

    pub fn call(self, arguments: Listing, span: Span) -> Expr {
        let call = Call { span, callee: self, arguments: arguments.into(), discarded_in: None };
        Expr::new(Term::Call(call.into()), span)
    }

    /// `symbol` is an operator of either language.
    pub fn binary(symbol: &str, left: Expr, right: Expr, span: Span) -> Expr {
        let operator = match symbol {
            "and" | "&&" => Operator::And,
            "or" | "||" => Operator::Or,
            "??" => Operator::Coalesce,
            "+" => Operator::Add,
            "/" => Operator::Divide,
            "|" => Operator::Union,
            "==" | "===" | "is" => Operator::Equals,
            "in" => Operator::In,
            "!=" | "!==" | "is not" => return Expr::new(Term::Not(Expr::binary("==", left, right, span).into()), span),
            "not in" => return Expr::new(Term::Not(Expr::binary("in", left, right, span).into()), span),
            _ => return Expr::new(Term::Opaque(vec![left, right]), span),
        };
        Expr::new(Term::Binary(operator, left.into(), right.into()), span)
    }

    /// The expression as a whole statement of the block at `block`.
    pub fn discarded(mut self, block: Span) -> Stmt {
        if let Term::Call(call) = &mut self.term
            && let Some(call) = Arc::get_mut(call)
        {
            call.discarded_in = Some(block);
        }
        Stmt::Expr(self)
    }

    /// The one name that a parameter binds.
    pub fn bound_name(&self) -> Option<&SmolStr> {
        match &self.term {
            Term::Name(name) => Some(name),
            Term::Default(pattern, _) => pattern.bound_name(),
            _ => None,
        }
    }
}

impl Item {
    pub fn plain(value: Expr) -> Item {
        Item { span: value.span, key: Key::None, value }
    }

    pub fn is_named(&self, name: &str) -> bool {
        matches!(&self.key, Key::Named(Expr { term: Term::Literal(key), .. }) if key.as_str() == Some(name))
    }

    pub fn is_spread(&self) -> bool {
        matches!(self.key, Key::SpreadList | Key::SpreadObject)
    }
}

impl Listing {
    pub fn named(&self, name: &str) -> Option<&Item> {
        self.items.iter().rfind(|item| item.is_named(name))
    }
}

impl Block {
    pub fn of(statement: Stmt, span: Span) -> Block {
        Block { span, statements: vec![statement] }
    }
}
