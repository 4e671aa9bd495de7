//! Arithmetic, conversions to numbers, and sequences.

use kubestage_syntax::yaml::{Dialect, type_plain_scalar};
use kubestage_syntax::{Data, Value};

use super::{Call, Datum, Outcome, SEQUENCE_LENGTH, Stop, known};

pub fn call(call: &Call) -> Outcome<Option<Datum>> {
    let float = |number: f64| Datum::Scalar(Value::new(Data::Float(number), call.span));
    let ints = |combine: fn(i64, i64) -> Option<i64>| {
        let step = |total, index| combine(total, call.int(index)?).ok_or(Stop::Refused);
        (1..call.arguments.len()).try_fold(call.int(0)?, step).map(|it| call.give_int(it))
    };
    // Sprig computes these in decimal, so 0.1 and 0.2 make 0.3.
    let floats = |combine: fn(f64, f64) -> f64| {
        let total =
            (1..call.arguments.len()).try_fold(call.float(0)?, |it, index| Ok(combine(it, call.float(index)?)))?;
        let rounded: f64 = known(format!("{total:.12e}").parse().ok())?;
        known(((rounded - total).abs() <= total.abs() * 1e-15).then(|| float(rounded)))
    };
    Ok(Some(match call.name {
        "int" | "int64" => call.give_int(call.int(0)?),
        "atoi" => call.give_int(call.str(0)?.parse().unwrap_or(0)),
        "float64" => float(call.float(0)?),
        "add1" => call.give_int(call.int(0)?.wrapping_add(1)),
        "add" => ints(|a, b| Some(a.wrapping_add(b)))?,
        "sub" => ints(|a, b| Some(a.wrapping_sub(b)))?,
        "mul" => ints(|a, b| Some(a.wrapping_mul(b)))?,
        "div" => ints(i64::checked_div)?,
        "mod" => ints(i64::checked_rem)?,
        "max" | "biggest" => ints(|a, b| Some(a.max(b)))?,
        "min" => ints(|a, b| Some(a.min(b)))?,
        "add1f" => float(call.float(0)? + 1.0),
        "addf" => floats(|a, b| a + b)?,
        "subf" => floats(|a, b| a - b)?,
        "mulf" => floats(|a, b| a * b)?,
        "divf" => floats(|a, b| a / b)?,
        "maxf" => floats(f64::max)?,
        "minf" => floats(f64::min)?,
        "floor" => float(call.float(0)?.floor()),
        "ceil" => float(call.float(0)?.ceil()),
        "round" => {
            let scale = 10f64.powf(call.float(1)?);
            float((call.float(0)? * scale).round() / scale)
        }
        "until" => {
            let end = call.int(0)?;
            sequence(call, 0, end, end.signum())?
        }
        "untilStep" => sequence(call, call.int(0)?, call.int(1)?, call.int(2)?)?,
        _ => return Ok(None),
    }))
}

/// Takes Go's prefixes and a fraction of zeros, and gives 0 for anything else.
pub fn parse_int(string: &str) -> i64 {
    let whole = string.split_once('.').filter(|(_, fraction)| fraction.bytes().all(|it| it == b'0'));
    match type_plain_scalar(whole.map_or(string, |(whole, _)| whole), Dialect::Kustomize) {
        Some(Data::Int(number)) => number,
        _ => 0,
    }
}

fn sequence(call: &Call, start: i64, end: i64, step: i64) -> Outcome {
    let numbers = std::iter::successors(Some(start), |it| it.checked_add(step));
    let numbers = numbers.take_while(|it| (step > 0 && *it < end) || (step < 0 && *it > end));
    let length = (i128::from(end) - i128::from(start)).checked_div(step.into()).unwrap_or(0);
    known((length <= SEQUENCE_LENGTH.into()).then(|| Datum::list(numbers.map(|it| call.give_int(it)).collect(), false)))
}
