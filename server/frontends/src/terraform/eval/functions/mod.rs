//! The functions that manifests go through. Any other gives Unknown.

mod collections;
mod encoding;
mod files;
mod strings;

use kubestage_syntax::hcl::Expr;
use kubestage_syntax::{Span, Value};

use super::{Cause, Evaluator, convert, deep_late};
pub use encoding::split_documents;

/// These need all of each argument, so a late part at any depth makes the result late.
const NEED_EVERYTHING: [&str; 10] = [
    "compact",
    "distinct",
    "format",
    "formatlist",
    "join",
    "jsonencode",
    "manifest_encode",
    "sort",
    "sum",
    "yamlencode",
];

/// What a family of functions makes of a call.
enum Called {
    NotMine,
    /// `None` if the arguments do not fit, or are not known well enough.
    Gave(Option<Value>),
}

impl Evaluator<'_> {
    pub(super) fn call(&mut self, name: &str, arguments: &[Expr], expands: bool, span: Span) -> Value {
        let name = name.rsplit("::").next().unwrap_or(name);
        match (name, arguments) {
            ("try", _) => return arguments.iter().find_map(|it| self.attempt(it)).unwrap_or_else(|| self.fail(span)),
            ("can", [argument]) => {
                let value = self.attempt(argument);
                let is_decided = value.as_ref().is_none_or(|value| !value.is_unknown());
                return if is_decided { Value::bool(value.is_some(), span) } else { Value::unknown(span) };
            }
            ("bcrypt" | "timestamp" | "uuid", _) => {
                return Value::unknown(span)
                    .delayed(Some(self.session.late(Cause { source: None, read_at: Some(span) })));
            }
            _ => {}
        }
        let mut values: Vec<Value> = arguments.iter().map(|argument| self.eval(argument)).collect();
        if expands && let Some(last) = values.pop() {
            values.extend(last.items().iter().map(|item| item.clone().delayed(last.late)));
            if last.open || last.as_list().is_none() {
                values.push(Value::unknown(last.span).delayed(last.late));
            }
        }
        let families = [Self::collection_function, Self::string_function, Self::encoding_function, Self::file_function];
        let called = families.into_iter().find_map(|family| match family(self, name, &values, span) {
            Called::NotMine => None,
            Called::Gave(result) => Some(result),
        });
        let result =
            called.unwrap_or_else(|| Some(self.scope.call(name, &values, span).unwrap_or(Value::unknown(span))));
        // A fallback that is not taken does not hold the result back.
        let decisive = match name {
            "coalesce" | "coalescelist" => &[],
            "lookup" => &values[..values.len().min(2)],
            _ => &values[..],
        };
        let inner_late = values.iter().find_map(deep_late).filter(|_| NEED_EVERYTHING.contains(&name));
        let result = self.outcome(result, &decisive.iter().collect::<Vec<_>>(), span).delayed(inner_late);
        let members = result.items().len() + result.entries().len();
        self.session.spend(if members > 0 { members } else { result.weight() - 1 });
        result
    }
}

fn whole_number(value: &Value) -> Option<i64> {
    convert::from_number(convert::number(value)?, value.span).as_int()
}
