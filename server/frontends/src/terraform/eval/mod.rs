//! A partial evaluator of HCL expressions.
//!
//! What we cannot work out is Unknown. What Terraform itself learns only while applying is marked late, and keeps
//! whatever we can see of it. An expression that Terraform would refuse is Unknown too, and counts as a failure,
//! which only `try` and `can` look at: so one bad leaf never hides the kind of a manifest.

mod comprehension;
pub mod convert;
mod functions;
mod operators;
mod session;
mod template;
#[cfg(test)]
mod tests;

use kubestage_syntax::hcl::{Expr, ExprKind, Step};
use kubestage_syntax::{Data, Entry, Late, Span, Value};
use smol_str::SmolStr;

pub use comprehension::{UNKNOWN_KEY, members, without_stand_ins};
pub use functions::split_documents;
pub use session::{Cause, Session};

/// The key under which an open map holds the value of each key that it lacks.
pub const OTHER_KEYS: &str = "";

/// The names that an expression can refer to.
pub trait Scope {
    /// The value that a name and the first of its steps refer to, and how many steps that took.
    fn lookup(&self, name: &str, steps: &[Step], span: Span) -> Option<(Value, usize)>;

    /// A function that Terraform does not have.
    fn call(&self, _name: &str, _arguments: &[Value], _span: Span) -> Option<Value> {
        None
    }
}

/// No names at all.
impl Scope for () {
    fn lookup(&self, _name: &str, _steps: &[Step], _span: Span) -> Option<(Value, usize)> {
        None
    }
}

pub struct Evaluator<'a> {
    pub session: &'a Session<'a>,
    scope: &'a dyn Scope,
    /// Loop variables and template variables, innermost last.
    bindings: Vec<(SmolStr, Value)>,
    failures: usize,
}

impl<'a> Evaluator<'a> {
    pub fn new(session: &'a Session<'a>, scope: &'a dyn Scope) -> Evaluator<'a> {
        Evaluator { session, scope, bindings: Vec::new(), failures: 0 }
    }

    /// Runs `work` with further names.
    pub fn with<T>(
        &mut self,
        names: impl IntoIterator<Item = (SmolStr, Value)>,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.bindings.len();
        self.bindings.extend(names);
        let result = work(self);
        self.bindings.truncate(outer);
        result
    }

    pub fn eval(&mut self, expr: &Expr) -> Value {
        let session = self.session;
        session.step(|| self.eval_kind(expr)).unwrap_or_else(|| Value::unknown(expr.span))
    }

    fn eval_kind(&mut self, expr: &Expr) -> Value {
        let span = expr.span;
        match &expr.kind {
            ExprKind::Literal(value) => value.clone(),
            ExprKind::Template(parts) => self.template(parts, span),
            ExprKind::Tuple(items) => Value::list(items.iter().map(|item| self.eval(item)), span),
            ExprKind::Object(members) => self.object(members, span),
            ExprKind::Variable(name, steps) => self.variable(name, steps, span),
            ExprKind::Select(base, steps) => {
                let base = self.eval(base);
                self.select(base, steps, span)
            }
            ExprKind::Call { name, arguments, expands } => self.call(name, arguments, *expands, span),
            ExprKind::Not(operand) => self.not(operand, span),
            ExprKind::Negate(operand) => self.negate(operand, span),
            ExprKind::Binary(operator, operands) => self.binary(*operator, operands, span),
            ExprKind::Conditional(parts) => self.conditional(parts, span),
            ExprKind::For { over, key, value, filter, groups } => {
                self.comprehension(over, key.as_deref(), value, filter.as_deref(), *groups, span)
            }
        }
    }

    fn fail(&mut self, span: Span) -> Value {
        self.failures += 1;
        Value::unknown(span)
    }

    /// Evaluates something that Terraform may never evaluate, or may recover from. `None` if it failed.
    fn attempt(&mut self, expr: &Expr) -> Option<Value> {
        let (failures, errors) = (self.failures, self.session.errors.borrow().len());
        let value = self.eval(expr);
        self.session.errors.borrow_mut().truncate(errors);
        (std::mem::replace(&mut self.failures, failures) == failures).then_some(value)
    }

    fn object(&mut self, members: &[(Expr, Expr)], span: Span) -> Value {
        let (mut entries, mut open, mut late) = (Vec::with_capacity(members.len()), false, None);
        for (key, value) in members {
            let (name, value) = (self.eval(key), self.eval(value));
            late = late.or(name.late);
            match convert::string(&name) {
                Some(name) => entries.push(Entry { key: name, key_span: key.span, value }),
                None => open = true,
            }
        }
        Value::map(entries, span).opened(open).delayed(late)
    }

    fn variable(&mut self, name: &str, steps: &[Step], span: Span) -> Value {
        let bound = self.bindings.iter().rev().find(|(bound, _)| bound == name).map(|(_, value)| (value.clone(), 0));
        let Some((base, taken)) = bound.or_else(|| self.scope.lookup(name, steps, span)) else {
            return self.fail(span);
        };
        let mut value = self.select(base, &steps[taken..], span);
        value.late = value.late.map(|late| self.session.seen_at(late, span));
        value
    }

    fn select(&mut self, base: Value, steps: &[Step], span: Span) -> Value {
        steps.iter().fold(base, |base, step| match step {
            Step::Attribute(name) => self.member(&base, name, span),
            Step::Index(index) => {
                let index = self.eval(index);
                self.index(&base, &index, span)
            }
            Step::Splat(_) if base.is_unknown() => Value::unknown(span).delayed(base.late),
            Step::Splat(each) => {
                let single = if base.is_null() { &[] } else { std::slice::from_ref(&base) };
                let items = base.as_list().unwrap_or(single).iter().map(|item| self.select(item.clone(), each, span));
                Value::list(items, span).opened(base.open && base.as_list().is_some()).delayed(base.late)
            }
        })
    }

    fn member(&mut self, base: &Value, key: &str, span: Span) -> Value {
        let member = match (base.get(key), &base.data) {
            (Some(member), _) => member.clone(),
            (None, _) if base.open => {
                base.get(OTHER_KEYS).map_or(Value::unknown(span), |other| self.member(other, key, span))
            }
            (None, Data::Unknown(symbol)) => self.session.member_of(*symbol, key, span),
            (None, _) if base.late.is_some() => Value::unknown(span),
            (None, _) => self.fail(span),
        };
        member.delayed(base.late)
    }

    fn index(&mut self, base: &Value, index: &Value, span: Span) -> Value {
        let position = convert::number(index).and_then(|it| usize::try_from(it as i64).ok());
        let item = match (base.as_list(), convert::string(index)) {
            (Some(items), Some(_)) => match position.and_then(|position| items.get(position)) {
                Some(item) => item.clone(),
                None if base.open => Value::unknown(span),
                None => self.fail(span),
            },
            (None, Some(key)) => self.member(base, &key, span),
            (_, None) => {
                let candidates = members(base).into_iter().map(|(_, candidate)| candidate);
                candidates.reduce(|a, b| either(&a, &b, span)).filter(|_| !base.open).unwrap_or(Value::unknown(span))
            }
        };
        item.delayed(base.late).delayed(index.late)
    }
}

/// What holds of a value that is one of two.
fn either(a: &Value, b: &Value, span: Span) -> Value {
    let mut shared = match (&a.data, &b.data) {
        (Data::Map(ours), Data::Map(theirs)) => {
            let both = |our: &Entry| Some(Entry { value: either(&our.value, b.get(&our.key)?, span), ..our.clone() });
            let entries: Vec<Entry> = ours.iter().filter_map(both).collect();
            let open = a.open || b.open || entries.len() < ours.len().max(theirs.len());
            Value::map(entries, a.span).opened(open)
        }
        _ if a.equals(b) == Some(true) => a.clone(),
        _ => Value::unknown(span),
    };
    shared.late = b.late.and(a.late);
    shared
}

/// Why some part of the value is known only after apply.
pub fn deep_late(value: &Value) -> Option<Late> {
    value.find(&|part| part.late.is_some())?.late
}
