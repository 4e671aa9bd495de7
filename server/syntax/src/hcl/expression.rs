//! Lowers expressions. The grammar nests operators and traversals wrongly, so each chain is flattened and rebuilt.

use std::iter::Peekable;

use smol_str::SmolStr;
use tree_sitter::Node;

use super::lower::{Lowerer, kind};
use super::{Expr, ExprKind, For, Operator, Step};
use crate::{Data, Span, Value};

enum Token {
    Operand(Expr),
    Steps(Vec<Step>, Span),
    Symbol(&'static str, Span),
}

type Tokens = Peekable<std::vec::IntoIter<Token>>;

impl<'tree> Lowerer<'_, 'tree> {
    pub fn expression(&mut self, node: Node<'tree>) -> Expr {
        let mut tokens = Vec::new();
        self.flatten(node, &mut tokens);
        conditional(&mut tokens.into_iter().peekable()).unwrap_or_else(|| self.invalid(node))
    }

    fn flatten(&mut self, node: Node<'tree>, tokens: &mut Vec<Token>) {
        self.nested(node, |this| {
            let mut children = this.children(node).into_iter();
            while let Some(child) = children.next() {
                match kind(child) {
                    "expression" | "conditional" | "unary_operation" | "binary_operation" => {
                        this.flatten(child, tokens)
                    }
                    "operation" => child.child(0).into_iter().for_each(|inner| this.flatten(inner, tokens)),
                    "(" => {
                        let (Some(inner), Some(closing)) = (children.next(), children.next()) else { return };
                        let span = (this.locate)(child.start_byte()..closing.end_byte());
                        // The empty selection keeps `(key)` from being read as a bare key.
                        tokens.push(Token::Operand(Expr {
                            span,
                            kind: ExprKind::Select(this.expression(inner).into(), Vec::new()),
                        }));
                    }
                    "get_attr" | "index" | "splat" => tokens.push(Token::Steps(this.steps(child), this.span(child))),
                    symbol if !child.is_named() => tokens.push(Token::Symbol(symbol, this.span(child))),
                    _ => tokens.push(Token::Operand(this.operand(child))),
                }
            }
        });
    }

    fn operand(&mut self, node: Node<'tree>) -> Expr {
        let span = self.span(node);
        let lowered = match kind(node) {
            "literal_value" | "template_expr" | "collection_value" | "for_expr" => {
                return match node.child(0) {
                    Some(inner) => self.operand(inner),
                    None => self.invalid(node),
                };
            }
            "string_lit" | "quoted_template" => return self.quoted(node),
            "heredoc_template" => return self.heredoc(node),
            "numeric_lit" => {
                let text = self.text(node);
                let number = text.parse().map(Data::Int).or_else(|_| text.parse().map(Data::Float));
                ExprKind::Literal(number.map_or(Value::unknown(span), |number| Value::new(number, span)))
            }
            "bool_lit" => ExprKind::Literal(Value::bool(self.text(node) == "true", span)),
            "null_lit" => ExprKind::Literal(Value::null(span)),
            "variable_expr" => ExprKind::Variable(self.text(node).into(), Vec::new()),
            "tuple" => ExprKind::Tuple(self.expressions_in(node)),
            "object" => {
                let elements = self.children(node).into_iter().filter(|child| kind(*child) == "object_elem");
                ExprKind::Object(elements.filter_map(|element| self.member(element)).collect())
            }
            "function_call" => {
                let children = self.children(node);
                let list = children.iter().copied().find(|child| kind(*child) == "function_arguments");
                ExprKind::Call {
                    name: self.text(children[0]).into(),
                    arguments: list.map(|list| self.expressions_in(list)).unwrap_or_default(),
                    expands: list.is_some_and(|list| self.has_ellipsis(list)),
                }
            }
            _ => return self.for_expression(node).map_or(self.invalid(node), |kind| Expr { span, kind }),
        };
        Expr { span, kind: lowered }
    }

    fn member(&mut self, element: Node<'tree>) -> Option<(Expr, Expr)> {
        let [key, equals, value] = self.children(element)[..] else { return None };
        if value.start_position().row > equals.start_position().row {
            self.fail(key.start_byte()..equals.end_byte(), "this key has no value");
        }
        let name = self.text(key);
        let is_bare = name.starts_with(|it: char| it.is_alphabetic() || it == '_')
            && name.chars().all(|it| it.is_alphanumeric() || matches!(it, '_' | '-'));
        let key = if is_bare { Expr::literal(Value::str(name, self.span(key))) } else { self.expression(key) };
        Some((key, self.expression(value)))
    }

    fn for_expression(&mut self, node: Node<'tree>) -> Option<ExprKind> {
        let children = self.children(node);
        let child = |wanted: &str| children.iter().copied().find(|child| kind(*child) == wanted);
        let over = self.loop_head(child("for_intro")?)?.into();
        let filter = child("for_cond").and_then(|filter| self.expressions_in(filter).pop()).map(Box::new);
        let mut results = self.expressions_in(node);
        let (value, key) = (results.pop()?.into(), results.pop().map(Box::new));
        Some(ExprKind::For { over, key, value, filter, groups: self.has_ellipsis(node) })
    }

    pub fn loop_head(&mut self, node: Node<'tree>) -> Option<For> {
        let names = self.children(node).into_iter().filter(|child| kind(*child) == "identifier");
        let mut names: Vec<SmolStr> = names.map(|name| self.text(name).into()).collect();
        Some(For { value: names.pop()?, key: names.pop(), collection: self.expressions_in(node).pop()? })
    }

    pub fn expressions_in(&mut self, node: Node<'tree>) -> Vec<Expr> {
        self.children(node)
            .into_iter()
            .filter(|child| kind(*child) == "expression")
            .map(|it| self.expression(it))
            .collect()
    }

    fn has_ellipsis(&mut self, node: Node<'tree>) -> bool {
        self.children(node).iter().any(|child| kind(*child) == "ellipsis")
    }

    fn steps(&mut self, node: Node<'tree>) -> Vec<Step> {
        let after_dot = self.text(node).trim_start_matches(|it: char| it == '.' || it.is_whitespace());
        match kind(node) {
            "get_attr" => vec![Step::Attribute(after_dot.into())],
            "legacy_index" => {
                vec![Step::Index(Expr::literal(Value::int(after_dot.parse().unwrap_or(-1), self.span(node))))]
            }
            "new_index" => self.expressions_in(node).into_iter().map(Step::Index).collect(),
            "index" | "splat" => node.child(0).map(|inner| self.steps(inner)).unwrap_or_default(),
            splat => {
                let children = self.children(node);
                // After `.*`, a bracket selects from the whole result rather than from each item.
                let is_for_each = |step: &&Node| splat == "full_splat" || !self.text(**step).starts_with('[');
                let (each, rest) = children[1..].split_at(children[1..].iter().take_while(is_for_each).count());
                let each = Step::Splat(each.iter().flat_map(|step| self.steps(*step)).collect());
                [each].into_iter().chain(rest.iter().flat_map(|step| self.steps(*step))).collect()
            }
        }
    }
}

fn conditional(tokens: &mut Tokens) -> Option<Expr> {
    let condition = binary(tokens, 0)?;
    if tokens.next_if(|token| matches!(token, Token::Symbol("?", _))).is_none() {
        return Some(condition);
    }
    let then = conditional(tokens)?;
    tokens.next();
    let otherwise = conditional(tokens)?;
    Some(Expr {
        span: condition.span.to(otherwise.span),
        kind: ExprKind::Conditional([condition, then, otherwise].into()),
    })
}

fn binary(tokens: &mut Tokens, weakest: u8) -> Option<Expr> {
    let mut left = unary(tokens)?;
    while let Some(Token::Symbol(symbol, _)) = tokens.peek()
        && let Some((operator, strength)) = operator(symbol).filter(|(_, strength)| *strength >= weakest)
    {
        tokens.next();
        let right = binary(tokens, strength + 1)?;
        left = Expr { span: left.span.to(right.span), kind: ExprKind::Binary(operator, [left, right].into()) };
    }
    Some(left)
}

fn unary(tokens: &mut Tokens) -> Option<Expr> {
    let mut expr = match tokens.next()? {
        Token::Operand(expr) => expr,
        Token::Steps(..) => return None,
        Token::Symbol(symbol, span) => {
            let operand = Box::new(unary(tokens)?);
            let span = span.to(operand.span);
            return Some(Expr {
                span,
                kind: if symbol == "!" { ExprKind::Not(operand) } else { ExprKind::Negate(operand) },
            });
        }
    };
    while let Some(Token::Steps(more, end)) = tokens.next_if(|token| matches!(token, Token::Steps(..))) {
        let span = expr.span.to(end);
        match &mut expr.kind {
            ExprKind::Variable(_, steps) | ExprKind::Select(_, steps) => steps.extend(more),
            _ => expr = Expr { span, kind: ExprKind::Select(expr.into(), more) },
        }
        expr.span = span;
    }
    Some(expr)
}

fn operator(symbol: &str) -> Option<(Operator, u8)> {
    Some(match symbol {
        "||" => (Operator::Or, 0),
        "&&" => (Operator::And, 1),
        "==" => (Operator::Equal, 2),
        "!=" => (Operator::NotEqual, 2),
        "<" => (Operator::Less, 3),
        "<=" => (Operator::LessOrEqual, 3),
        ">" => (Operator::Greater, 3),
        ">=" => (Operator::GreaterOrEqual, 3),
        "+" => (Operator::Add, 4),
        "-" => (Operator::Subtract, 4),
        "*" => (Operator::Multiply, 5),
        "/" => (Operator::Divide, 5),
        "%" => (Operator::Remainder, 5),
        _ => return None,
    })
}
