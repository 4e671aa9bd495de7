//! The CEL rules of CRDs.
//!
//! The `cel` crate parses them. They are evaluated here, straight on the value tree, since its interpreter has no
//! Unknown and does not tell a rule that fails from one that it cannot run. Whatever is not implemented is Unknown.

mod evaluate;
mod functions;
mod libraries;
mod strings;
#[cfg(test)]
mod tests;
mod value;

use std::sync::OnceLock;

use cel::IdedExpr;
use cel::common::ast::{EntryExpr, Expr};
use cel::parser::PrattParser;
use kubestage_syntax::limits::Budget;
use kubestage_syntax::{Span, Value};
use smol_str::SmolStr;

use super::fault::{Fault, Place};
use super::validate::Validator;
use super::{Schema, Type, is_true};
use evaluate::Binding;
use value::{Cel, Outcome, Stop, unescape};

/// Steps for one object, after which its rules, enums, large patterns and alternatives are skipped.
const STEPS_PER_OBJECT: usize = 2_000_000;
pub(super) const COMPARISONS_PER_STEP: usize = 16;
/// A longer expression is not parsed, which bounds how deep evaluation recurses.
const EXPRESSION_BYTES: usize = 8192;

/// One entry of `x-kubernetes-validations`.
pub struct Rule {
    pub expression: SmolStr,
    pub message: Option<SmolStr>,
    span: Span,
    source: Value,
    /// `None` for a rule that does not run when an object is created.
    program: OnceLock<Option<IdedExpr>>,
}

pub(super) struct Fuel(pub Budget);

impl Default for Fuel {
    fn default() -> Fuel {
        Fuel(Budget::new(STEPS_PER_OBJECT))
    }
}

impl Fuel {
    fn burn(&self, steps: usize) -> Result<(), Stop> {
        if self.0.spend(steps) { Ok(()) } else { Err(Stop::Unknown) }
    }

    /// No function takes longer than the product of the sizes of its operands.
    fn product_of_sizes(&self, operands: &[Cel]) -> Result<usize, Stop> {
        operands.iter().try_fold(1, |product: usize, it| Ok(product.saturating_mul(self.size(it)?)))
    }

    /// With all that it holds, where a part that is shared counts each time.
    fn size(&self, value: &Cel) -> Result<usize, Stop> {
        self.burn(1)?;
        let of = |outcome: &Outcome| outcome.as_ref().map_or(Ok(1), |it| self.size(it));
        let inside: Result<usize, Stop> = match value {
            Cel::List(items) | Cel::Set(items) => items.iter().map(of).sum(),
            Cel::Map(entries) => entries.iter().map(|(key, value)| Ok(self.size(key)? + of(value)?)).sum(),
            Cel::Optional(Some(content)) => self.size(content),
            Cel::Object(value, _) => Ok(value.weight()),
            other => Ok(other.weight()),
        };
        Ok(1 + inside?)
    }
}

impl Rule {
    pub(super) fn new(source: &Value) -> Option<Rule> {
        let rule = source.get("rule")?;
        Some(Rule {
            expression: rule.as_str()?.into(),
            message: source.str_at(&["message"]).map(SmolStr::new),
            span: rule.span,
            source: source.clone(),
            program: OnceLock::new(),
        })
    }

    pub(super) fn check(&self, validator: &mut Validator, place: &Place, schema: &Schema) {
        let compile = || {
            let is_transition = |it: &IdedExpr| matches!(&it.expr, Expr::Ident(name) if name == "oldSelf");
            let program = parse(&self.expression)?.ok()?;
            (is_true(&self.source, "optionalOldSelf") || !any_part(&program, &is_transition)).then_some(program)
        };
        let Some(program) = self.program.get_or_init(compile) else { return };
        let fuel = &validator.fuel;
        let problem = match run(program, place.value, schema, fuel) {
            Ok(Cel::Bool(false)) => format!("breaks a rule: {}", self.explanation(place.value, schema, fuel)),
            Err(Stop::Error(cause)) => format!("makes the rule `{}` fail: {cause}.", self.on_one_line()),
            _ => return,
        };
        let mut fault = place.fault(problem);
        let path: Vec<&str> = self.source.str_at(&["fieldPath"]).unwrap_or_default().split('.').skip(1).collect();
        place.each(&path, &mut |field| fault.span = field.fault("").span);
        validator.report(Fault { declared_at: schema.is_in_workspace.then_some(self.span), ..fault });
    }

    fn explanation(&self, value: &Value, schema: &Schema, fuel: &Fuel) -> String {
        let program = self.source.str_at(&["messageExpression"]).and_then(|it| parse(it)?.ok());
        let computed = program.as_ref().and_then(|program| run(program, value, schema, fuel).ok());
        let computed = computed.as_ref().and_then(|it| it.as_str().ok());
        match computed.or(self.message.as_deref()).map(str::trim).filter(|it| !it.is_empty()) {
            Some(message) => format!("{}.", message.trim_end_matches('.')),
            None => format!("`{}`.", self.on_one_line()),
        }
    }

    fn on_one_line(&self) -> String {
        self.expression.split_whitespace().collect::<Vec<_>>().join(" ")
    }
}

/// Why the server surely cannot compile `expression` as a rule on `schema`.
pub(super) fn compile_problem(expression: &str, schema: &Schema) -> Option<String> {
    let program = match parse(expression)? {
        Ok(program) => program,
        Err(cause) => return Some(format!("is not valid CEL: {cause}.")),
    };
    let undeclared = std::cell::OnceCell::new();
    any_part(&program, &|part| {
        let Expr::Select(select) = &part.expr else { return false };
        let is_undeclared = |holder: &Schema| {
            let is_closed = holder.kind == Type::Object && !holder.preserves_unknown_fields && !holder.is_native;
            is_closed && holder.member(&unescape(&select.field)).is_none()
        };
        selected(&select.operand, schema).is_some_and(is_undeclared) && undeclared.set(select.field.clone()).is_ok()
    });
    undeclared.get().map(|field| format!("reads the field `{field}`, which the schema does not declare there."))
}

/// The schema of a chain of fields that starts at `self`.
fn selected<'a>(expression: &IdedExpr, schema: &'a Schema) -> Option<&'a Schema> {
    match &expression.expr {
        Expr::Ident(name) if name == "self" || name == "oldSelf" => Some(schema),
        Expr::Select(select) => selected(&select.operand, schema)?.member(&unescape(&select.field)),
        _ => None,
    }
}

/// `None` past a limit of ours.
fn parse(source: &str) -> Option<Result<IdedExpr, String>> {
    if source.len() > EXPRESSION_BYTES {
        return None;
    }
    let parser = PrattParser::new().enable_optional_syntax(true).enable_ident_escape_syntax(true);
    let parsed = parser.parse(source).map_err(|it| it.errors.into_iter().next().map(|it| it.msg).unwrap_or_default());
    (!parsed.as_ref().is_err_and(|cause| cause.to_lowercase().contains("recursion"))).then_some(parsed)
}

fn run<'a>(program: &'a IdedExpr, value: &'a Value, schema: &'a Schema, fuel: &Fuel) -> Outcome<'a> {
    let old = Binding { name: "oldSelf", value: Ok(Cel::Optional(None)), outer: None };
    old.with("self", Cel::of(value, Some(schema))).evaluate(program, fuel)
}

fn any_part(expression: &IdedExpr, test: &dyn Fn(&IdedExpr) -> bool) -> bool {
    let any = |part: &IdedExpr| any_part(part, test);
    test(expression)
        || match &expression.expr {
            Expr::Call(call) => call.target.as_deref().into_iter().chain(&call.args).any(any),
            Expr::Comprehension(it) => any(&it.iter_range) || any(&it.loop_step),
            Expr::List(list) => list.elements.iter().any(any),
            Expr::Map(map) => map
                .entries
                .iter()
                .any(|it| matches!(&it.expr, EntryExpr::MapEntry(it) if any(&it.key) || any(&it.value))),
            Expr::Select(select) => any(&select.operand),
            Expr::Ident(_) | Expr::Literal(_) | Expr::Struct(_) | Expr::Unspecified => false,
        }
}
