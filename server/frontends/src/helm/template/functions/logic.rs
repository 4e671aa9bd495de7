//! Truth, comparison and types.

use std::cmp::Ordering;

use kubestage_syntax::{Data, Text, hole_symbol};

use super::{Call, Datum, Outcome, Stop, known};

pub fn call(call: &Call) -> Outcome<Option<Datum>> {
    let truth = |index| known(call.argument(index)?.truth());
    let truths = || call.arguments.iter().map(Datum::truth);
    Ok(Some(match call.name {
        "not" | "empty" => call.give_bool(!truth(0)?),
        "default" => call.argument(usize::from(call.arguments.len() > 1 && truth(1)?))?.clone(),
        "ternary" => call.argument(usize::from(!truth(2)?))?.clone(),
        "coalesce" => match truths().position(|it| it != Some(false)) {
            // An unknown in the last place is the result, or else it is empty like the result.
            Some(index) if index + 1 == call.arguments.len() || truth(index)? => call.arguments[index].clone(),
            _ => Datum::nil(call.span),
        },
        "any" => call.give_bool(any(truths())?),
        "all" => call.give_bool(!any(truths().map(|it| Some(!it?)))?),
        "eq" | "deepEqual" | "ne" => {
            let first = call.argument(0)?;
            call.give_bool(any(call.rest(1).iter().map(|other| equal(call, first, other)))? != (call.name == "ne"))
        }
        "lt" => call.give_bool(order(call)?.is_lt()),
        "le" => call.give_bool(order(call)?.is_le()),
        "gt" => call.give_bool(order(call)?.is_gt()),
        "ge" => call.give_bool(order(call)?.is_ge()),
        "kindOf" => call.give_str(kind_and_type(call.argument(0)?)?.0),
        "kindIs" => call.give_bool(call.str(0)? == kind_and_type(call.argument(1)?)?.0),
        "typeOf" => call.give_str(kind_and_type(call.argument(0)?)?.1),
        "typeIs" | "typeIsLike" => call.give_bool(call.str(0)? == kind_and_type(call.argument(1)?)?.1),
        _ => return Ok(None),
    }))
}

pub fn any(answers: impl Iterator<Item = Option<bool>>) -> Outcome<bool> {
    let mut verdict = Some(false);
    for answer in answers {
        match answer {
            Some(true) => return Ok(true),
            Some(false) => {}
            None => verdict = None,
        }
    }
    known(verdict)
}

pub fn equal(call: &Call, ours: &Datum, theirs: &Datum) -> Option<bool> {
    // A string with holes still differs from one that lacks its start.
    let lacks_start = |partial: &Datum, whole: &Datum| {
        let (partial, whole) = (Text::of(partial.scalar()?)?, whole.as_str()?);
        let start = partial.as_str().split(|it| hole_symbol(it).is_some()).next()?;
        (!whole.starts_with(start.trim_end()) && !start.contains('\n')).then_some(false)
    };
    call.value(ours)
        .equals(&call.value(theirs))
        .or_else(|| lacks_start(ours, theirs))
        .or_else(|| lacks_start(theirs, ours))
}

fn order(call: &Call) -> Outcome<Ordering> {
    let is_number = |it: &Datum| it.scalar().is_some_and(|it| it.as_float().is_some());
    if call.arguments.iter().any(Datum::is_unknown) {
        Err(Stop::Unknown)
    } else if call.arguments.iter().all(is_number) {
        Ok(call.float(0)?.total_cmp(&call.float(1)?))
    } else {
        Ok(call.str(0)?.cmp(call.str(1)?))
    }
}

fn kind_and_type(datum: &Datum) -> Outcome<(&'static str, &'static str)> {
    Ok(match datum {
        Datum::List(_) => ("slice", "[]interface {}"),
        Datum::Dict(_) => ("map", "map[string]interface {}"),
        Datum::Object(_) => return Err(Stop::Unknown),
        Datum::Scalar(value) => match value.data {
            Data::Null => ("invalid", "<nil>"),
            Data::Bool(_) => ("bool", "bool"),
            Data::Int(_) => ("int", "int"),
            Data::Float(_) => ("float64", "float64"),
            Data::Str(_) | Data::Text(_) => ("string", "string"),
            _ => return Err(Stop::Unknown),
        },
    })
}
