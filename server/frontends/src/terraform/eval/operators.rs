use kubestage_syntax::hcl::{Expr, ExprKind, Operator};
use kubestage_syntax::{Data, Span, Text, Value};

use super::{Evaluator, convert, either};

impl Evaluator<'_> {
    pub(super) fn not(&mut self, operand: &Expr, span: Span) -> Value {
        let operand = self.eval(operand);
        self.outcome(convert::boolean(&operand).map(|it| Value::bool(!it, span)), &[&operand], span)
    }

    pub(super) fn negate(&mut self, operand: &Expr, span: Span) -> Value {
        let operand = self.eval(operand);
        self.outcome(convert::number(&operand).map(|it| convert::from_number(-it, span)), &[&operand], span)
    }

    pub(super) fn binary(&mut self, operator: Operator, [left, right]: &[Expr; 2], span: Span) -> Value {
        let left = self.eval(left);
        let decisive = match operator {
            Operator::Or => Some(true),
            Operator::And => Some(false),
            _ => None,
        };
        let decides =
            |operand: &Value| decisive.is_some() && operand.late.is_none() && convert::boolean(operand) == decisive;
        let right = if decides(&left) { left.clone() } else { self.eval(right) };
        if decides(&right) {
            return Value::bool(operator == Operator::Or, span);
        }
        if matches!(operator, Operator::Equal | Operator::NotEqual) {
            let equal = left.equals(&right).map(|equal| Value::bool(equal == (operator == Operator::Equal), span));
            // Terraform can know that a string is not null, or how it starts, without knowing all of it.
            let may_be_decided = [&left, &right].iter().any(|it| it.is_null() || matches!(it.data, Data::Text(_)));
            return equal.unwrap_or(Value::unknown(span)).delayed(left.late.or(right.late).filter(|_| !may_be_decided));
        }
        let result = match decisive {
            Some(_) => convert::boolean(&left).and(convert::boolean(&right)).map(|it| Value::bool(it, span)),
            None => {
                convert::number(&left).zip(convert::number(&right)).and_then(|(a, b)| arithmetic(operator, a, b, span))
            }
        };
        self.outcome(result, &[&left, &right], span)
    }

    pub(super) fn conditional(&mut self, [condition, then, otherwise]: &[Expr; 3], span: Span) -> Value {
        let condition = self.eval(condition);
        let value = match convert::boolean(&condition) {
            Some(holds) => {
                let (taken, other) = if holds { (then, otherwise) } else { (otherwise, then) };
                let value = self.eval(taken);
                let value = self.converted_to_fit(value, other);
                let is_empty_text = value.as_str() == Some("");
                let is_off = self.session.supposes_on && (is_nothing(&value) || is_empty_text);
                let has_lines = |it: &Value| Text::of(it).is_some_and(|text| text.as_str().contains('\n'));
                let is_something = |it: &Value| if is_empty_text { has_lines(it) } else { !it.is_null() };
                is_off.then(|| self.attempt(other)).flatten().filter(is_something).unwrap_or(value)
            }
            None if !condition.is_unknown() => self.fail(span),
            None => match (self.attempt(then), self.attempt(otherwise)) {
                // The members are there only under a switch that we cannot see, so they belong to the supposed run.
                (Some(some), Some(none)) | (Some(none), Some(some)) if is_nothing(&none) && has_members(&some) => {
                    if self.session.supposes_on {
                        some
                    } else {
                        Value::unknown(span)
                    }
                }
                (Some(a), Some(b)) => either(&a, &b, span),
                _ => Value::unknown(span),
            },
        };
        value.delayed(condition.late)
    }

    /// Both branches of a condition have one type. That of the `other` counts only where no file has to be read.
    fn converted_to_fit(&mut self, value: Value, other: &Expr) -> Value {
        let is_convertible = matches!(value.data, Data::Bool(_) | Data::Int(_) | Data::Float(_));
        let wants_string = match &other.kind {
            ExprKind::Object(members) if members.is_empty() => return convert::unified(&value),
            ExprKind::Tuple(items) if items.is_empty() && !value.set => return convert::unified(&value),
            _ if !is_convertible => false,
            ExprKind::Literal(literal) => convert::is_string(literal),
            ExprKind::Template(parts) => parts.len() > 1,
            ExprKind::Variable(name, _) if name == "var" => {
                self.attempt(other).is_some_and(|it| convert::is_string(&it))
            }
            _ => false,
        };
        wants_string.then(|| convert::to_string(&value)).flatten().unwrap_or(value)
    }

    /// Without a result, the operation is Unknown if an operand is, and has failed otherwise.
    pub(super) fn outcome(&mut self, result: Option<Value>, operands: &[&Value], span: Span) -> Value {
        let late = operands.iter().find_map(|operand| operand.late);
        let is_known = || operands.iter().all(|operand| operand.is_fully_known());
        result.unwrap_or_else(|| if is_known() { self.fail(span) } else { Value::unknown(span) }).delayed(late)
    }
}

fn has_members(value: &Value) -> bool {
    !value.items().is_empty() || !value.entries().is_empty()
}

/// What a switch that is off gives to `count` or `for_each`.
fn is_nothing(value: &Value) -> bool {
    matches!(value.data, Data::Int(0))
        || (matches!(value.data, Data::List(_) | Data::Map(_)) && !value.open && !has_members(value))
}

fn arithmetic(operator: Operator, a: f64, b: f64, span: Span) -> Option<Value> {
    let number = |result: f64| result.is_finite().then(|| convert::from_number(result, span));
    let boolean = |result: bool| Some(Value::bool(result, span));
    match operator {
        Operator::Less => boolean(a < b),
        Operator::LessOrEqual => boolean(a <= b),
        Operator::Greater => boolean(a > b),
        Operator::GreaterOrEqual => boolean(a >= b),
        Operator::Add => number(a + b),
        Operator::Subtract => number(a - b),
        Operator::Multiply => number(a * b),
        Operator::Divide => number(a / b),
        Operator::Remainder => number(a % b),
        Operator::Or | Operator::And | Operator::Equal | Operator::NotEqual => None,
    }
}
