//! Walks an expression.

use cel::IdedExpr;
use cel::common::ast::{CallExpr, ComprehensionExpr, EntryExpr, Expr, LiteralValue, operators};

use super::value::{Cel, Outcome, Stop, all, any, error, known};
use super::{COMPARISONS_PER_STEP, Fuel, functions, libraries};

/// A variable, in front of those that it hides.
pub struct Binding<'s, 'a> {
    pub name: &'a str,
    pub value: Outcome<'a>,
    pub outer: Option<&'s Binding<'s, 'a>>,
}

impl<'s, 'a> Binding<'s, 'a> {
    pub fn with(&'s self, name: &'a str, value: Outcome<'a>) -> Binding<'s, 'a> {
        Binding { name, value, outer: Some(self) }
    }

    fn find(&self, name: &str) -> Option<&Outcome<'a>> {
        std::iter::successors(Some(self), |it| it.outer).find(|it| it.name == name).map(|it| &it.value)
    }

    pub fn evaluate(&self, expression: &'a IdedExpr, fuel: &Fuel) -> Outcome<'a> {
        fuel.burn(1)?;
        let value = match &expression.expr {
            Expr::Literal(literal) => literal_value(literal),
            Expr::Ident(name) => match self.find(name) {
                Some(value) => value.clone()?,
                None => known(functions::TYPES.contains(&name.as_str()).then_some(Cel::Type(name)))?,
            },
            Expr::Select(select) => {
                let (holder, field) = (self.evaluate(&select.operand, fuel)?, Cel::Str(select.field.as_str().into()));
                if select.test {
                    Cel::Bool(optional_member(&holder, &field)?.is_some())
                } else {
                    member(&holder, &field)?
                }
            }
            Expr::Call(call) => self.call(call, fuel)?,
            Expr::Comprehension(comprehension) => self.comprehension(comprehension, fuel)?,
            Expr::List(list) if list.optional_indices.is_empty() => {
                Cel::list(list.elements.iter().map(|it| self.evaluate(it, fuel)).collect::<Result<Vec<_>, _>>()?)
            }
            Expr::Map(map) => {
                let entries = map.entries.iter().map(|entry| match &entry.expr {
                    EntryExpr::MapEntry(it) if !it.optional => {
                        Ok((self.evaluate(&it.key, fuel)?, Ok(self.evaluate(&it.value, fuel)?)))
                    }
                    _ => Err(Stop::Unknown),
                });
                Cel::Map(entries.collect::<Result<_, _>>()?)
            }
            Expr::List(_) | Expr::Struct(_) | Expr::Unspecified => return Err(Stop::Unknown),
        };
        fuel.burn(value.weight())?;
        Ok(value)
    }

    fn truth(&self, expression: &'a IdedExpr, fuel: &Fuel) -> Result<bool, Stop> {
        self.evaluate(expression, fuel)?.as_bool()
    }

    fn call(&self, call: &'a CallExpr, fuel: &Fuel) -> Outcome<'a> {
        let name = call.func_name.as_str();
        match (name, call.target.as_deref(), &call.args[..]) {
            (operators::LOGICAL_AND, _, terms) => all(terms.iter().map(|it| self.truth(it, fuel))).map(Cel::Bool),
            (operators::LOGICAL_OR, _, terms) => any(terms.iter().map(|it| self.truth(it, fuel))).map(Cel::Bool),
            (operators::CONDITIONAL, _, [condition, then, otherwise]) => {
                self.evaluate(if self.truth(condition, fuel)? { then } else { otherwise }, fuel)
            }
            (operators::NOT_STRICTLY_FALSE, _, [term]) => Ok(Cel::Bool(self.truth(term, fuel) != Ok(false))),
            (operators::INDEX, _, [holder, key]) => member(&self.evaluate(holder, fuel)?, &self.evaluate(key, fuel)?),
            (operators::OPT_INDEX | operators::OPT_SELECT, _, [holder, key]) => {
                optional_member(&self.evaluate(holder, fuel)?, &self.evaluate(key, fuel)?).map(Cel::optional)
            }
            ("or" | "orValue" | "optMap" | "optFlatMap", Some(target), arguments) => {
                self.on_optional(name, self.evaluate(target, fuel)?, arguments, fuel)
            }
            (
                "all" | "exists" | "existsOne" | "exists_one" | "transformList" | "transformMap",
                Some(target),
                [key, value, body @ ..],
            ) => self.over_pairs(name, &self.evaluate(target, fuel)?, [variable(key)?, variable(value)?], body, fuel),
            (_, None, [left, right]) if name.starts_with(['_', '@']) => {
                let operands = [self.evaluate(left, fuel)?, self.evaluate(right, fuel)?];
                if matches!(name, operators::EQUALS | operators::NOT_EQUALS | operators::IN) {
                    fuel.burn(fuel.product_of_sizes(&operands)? / COMPARISONS_PER_STEP)?;
                }
                functions::operate(name, &operands[0], &operands[1])
            }
            (_, target, arguments) => {
                let library = target.and_then(|it| variable(it).ok()).filter(|it| self.find(it).is_none());
                let operands = target.filter(|_| library.is_none()).into_iter().chain(arguments);
                let operands = operands.map(|it| self.evaluate(it, fuel)).collect::<Result<Vec<_>, _>>()?;
                fuel.burn(fuel.product_of_sizes(&operands)?)?;
                match library {
                    Some(library) => libraries::call_in(library, name, &operands),
                    None => functions::call(name, &operands, fuel),
                }
            }
        }
    }

    /// The macros with one variable, as the parser expands them.
    fn comprehension(&self, it: &'a ComprehensionExpr, fuel: &Fuel) -> Outcome<'a> {
        let range = self.evaluate(&it.iter_range, fuel)?;
        let keys;
        let elements = match range.items() {
            Ok(items) => items,
            Err(_) => {
                keys = range.pairs()?.into_iter().map(|(key, _)| Ok(key)).collect::<Vec<_>>();
                &keys
            }
        };
        let mut accumulator = self.with(&it.accu_var, self.evaluate(&it.accu_init, fuel));
        for element in elements {
            if !accumulator.truth(&it.loop_cond, fuel)? {
                break;
            }
            let next = accumulator.with(&it.iter_var, element.clone()).evaluate(&it.loop_step, fuel);
            accumulator.value = next;
        }
        accumulator.evaluate(&it.result, fuel)
    }

    /// The macros with two variables. `body` is one expression, perhaps after a filter.
    fn over_pairs(
        &self,
        name: &str,
        range: &Cel<'a>,
        [key_name, value_name]: [&'a str; 2],
        body: &'a [IdedExpr],
        fuel: &Fuel,
    ) -> Outcome<'a> {
        let (expression, filter) = known(body.split_last())?;
        let mut results = Vec::new();
        for (key, value) in range.pairs()? {
            let outer = self.with(key_name, Ok(key.clone()));
            let scope = outer.with(value_name, value);
            if all(filter.iter().map(|it| scope.truth(it, fuel)))? {
                results.push((key, scope.evaluate(expression, fuel)));
            }
        }
        let truths = results.iter().map(|(_, result)| result.clone()?.as_bool());
        Ok(match name {
            "all" => Cel::Bool(all(truths)?),
            "exists" => Cel::Bool(any(truths)?),
            "transformList" => Cel::List(results.into_iter().map(|(_, result)| result).collect()),
            "transformMap" => Cel::Map(results.into()),
            _ => Cel::Bool(truths.map(|truth| truth.map(usize::from)).sum::<Result<usize, Stop>>()? == 1),
        })
    }

    fn on_optional(&self, name: &str, target: Cel<'a>, arguments: &'a [IdedExpr], fuel: &Fuel) -> Outcome<'a> {
        let Cel::Optional(content) = &target else { return Err(Stop::Unknown) };
        match (name, content.as_deref(), arguments) {
            (_, None, [fallback]) => self.evaluate(fallback, fuel),
            ("orValue", Some(content), _) => Ok(content.clone()),
            (_, Some(content), [parameter, body]) => {
                let result = self.with(variable(parameter)?, Ok(content.clone())).evaluate(body, fuel)?;
                Ok(if name == "optMap" { Cel::optional(Some(result)) } else { result })
            }
            _ => Ok(target),
        }
    }
}

fn variable(expression: &IdedExpr) -> Result<&str, Stop> {
    if let Expr::Ident(name) = &expression.expr { Ok(name) } else { Err(Stop::Unknown) }
}

fn literal_value<'a>(literal: &'a LiteralValue) -> Cel<'a> {
    match literal {
        LiteralValue::Null => Cel::Null,
        LiteralValue::Boolean(it) => Cel::Bool(*it.inner()),
        LiteralValue::Int(it) => Cel::Int(*it.inner()),
        LiteralValue::UInt(it) => Cel::Uint(*it.inner()),
        LiteralValue::Double(it) => Cel::Double(*it.inner()),
        LiteralValue::String(it) => Cel::Str(it.inner().into()),
        LiteralValue::Bytes(it) => Cel::Bytes(it.inner().into()),
    }
}

/// A member of an optional value is optional too.
fn member<'a>(holder: &Cel<'a>, key: &Cel) -> Outcome<'a> {
    match (optional_member(holder, key)?, holder, key) {
        (found, Cel::Optional(_), _) => Ok(Cel::optional(found)),
        (Some(found), ..) => Ok(found),
        (None, _, Cel::Str(key)) => Err(Stop::Error(format!("it reads `{key}`, which is not set").into())),
        (None, ..) => error("it reads past the end of a list"),
    }
}

fn optional_member<'a>(holder: &Cel<'a>, key: &Cel) -> Result<Option<Cel<'a>>, Stop> {
    match holder {
        Cel::Optional(None) => Ok(None),
        Cel::Optional(Some(content)) => content.member(key),
        _ => holder.member(key),
    }
}
