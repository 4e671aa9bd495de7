//! CEL's operators and standard functions, and Kubernetes' functions on lists.

use cel::common::ast::operators;
use jiff::Timestamp;
use jiff::tz::Offset;

use super::value::{Cel, Outcome, Stop, all, error, known};
use super::{Fuel, libraries, strings};
use crate::schema::format::go_duration;

pub const TYPES: &[&str] = &["bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint"];

pub fn operate<'a>(operator: &str, left: &Cel<'a>, right: &Cel<'a>) -> Outcome<'a> {
    Ok(Cel::Bool(match operator {
        operators::EQUALS => left.equals(right)?,
        operators::NOT_EQUALS => !left.equals(right)?,
        operators::LESS => left.compare(right)?.is_lt(),
        operators::LESS_EQUALS => left.compare(right)?.is_le(),
        operators::GREATER => left.compare(right)?.is_gt(),
        operators::GREATER_EQUALS => left.compare(right)?.is_ge(),
        operators::IN => right.contains(left)?,
        _ => return calculate(operator, left, right),
    }))
}

fn calculate<'a>(operator: &str, left: &Cel<'a>, right: &Cel<'a>) -> Outcome<'a> {
    use Cel::{Double, Duration, Int, List, Str, Timestamp, Uint};
    use operators::{ADD, DIVIDE, MODULO, MULTIPLY, SUBSTRACT};
    let whole = |left: i128, right: i128| match operator {
        ADD => Ok(left + right),
        SUBSTRACT => Ok(left - right),
        MULTIPLY => Ok(left.saturating_mul(right)),
        DIVIDE | MODULO if right == 0 => error("it divides by zero"),
        DIVIDE => Ok(left / right),
        MODULO => Ok(left % right),
        _ => Err(Stop::Unknown),
    };
    Ok(match (operator, left, right) {
        (_, Int(left), Int(right)) => Int(narrow(whole((*left).into(), (*right).into())?)?),
        (_, Uint(left), Uint(right)) => Uint(narrow(whole((*left).into(), (*right).into())?)?),
        (ADD, Double(left), Double(right)) => Double(left + right),
        (SUBSTRACT, Double(left), Double(right)) => Double(left - right),
        (MULTIPLY, Double(left), Double(right)) => Double(left * right),
        (DIVIDE, Double(left), Double(right)) => Double(left / right),
        (ADD, Str(left), Str(right)) => Cel::text([&**left, right].concat()),
        (ADD, List(left), _) => List(left.iter().chain(right.items()?).cloned().collect()),
        (ADD, Duration(left), Duration(right)) => Duration(known(left.checked_add(*right))?),
        (SUBSTRACT, Duration(left), Duration(right)) => Duration(known(left.checked_sub(*right))?),
        (ADD, Timestamp(time), Duration(by)) | (ADD, Duration(by), Timestamp(time)) => {
            Timestamp(known(time.checked_add(*by).ok())?)
        }
        (SUBSTRACT, Timestamp(time), Duration(by)) => Timestamp(known(time.checked_sub(*by).ok())?),
        (SUBSTRACT, Timestamp(left), Timestamp(right)) => Duration(left.duration_since(*right)),
        _ => return Err(Stop::Unknown),
    })
}

fn narrow<T: TryFrom<i128>>(number: i128) -> Result<T, Stop> {
    T::try_from(number).or(error("a number overflows"))
}

/// A method takes its receiver as its first operand.
pub fn call<'a>(name: &str, operands: &[Cel<'a>], fuel: &Fuel) -> Outcome<'a> {
    use Cel::{Bool, Bytes, Double, Duration, Int, Optional, Str, Uint};
    let unreadable = || Stop::Error(format!("`{name}()` cannot read its argument").into());
    Ok(match (name, operands) {
        (operators::LOGICAL_NOT, [Bool(truth)]) => Bool(!truth),
        (operators::NEGATE, [Int(number)]) => Int(narrow(-i128::from(*number))?),
        (operators::NEGATE, [Double(number)]) => Double(-number),
        ("size", [Str(text)]) => Int(text.chars().count() as i64),
        ("size", [Bytes(bytes)]) => Int(bytes.len() as i64),
        ("size", [sized]) => Int(sized.items().map(<[_]>::len).or_else(|_| Ok(sized.pairs()?.len()))? as i64),
        ("type", [value]) => Cel::Type(type_name(value)?),
        ("dyn", [value])
        | ("int", [value @ Int(_)])
        | ("duration", [value @ Duration(_)])
        | ("timestamp", [value @ Cel::Timestamp(_)]) => value.clone(),
        ("int", [Uint(number)]) => Int(narrow((*number).into())?),
        ("int", [Double(number)]) => Int(narrow(*number as i128)?),
        ("int", [Str(text)]) => Int(text.parse().map_err(|_| unreadable())?),
        ("int", [Cel::Timestamp(time)]) => Int(time.as_second()),
        ("uint", [Int(number)]) => Uint(narrow((*number).into())?),
        ("uint", [Str(text)]) => Uint(text.parse().map_err(|_| unreadable())?),
        ("double", [Str(text)]) => Double(known(text.parse().ok())?),
        ("double", [number]) => Double(number.as_double()?),
        ("string", [value]) => Cel::text(strings::spell(value)?),
        ("bytes", [Str(text)]) => Bytes(text.as_bytes().into()),
        ("duration", [Str(text)]) => Duration(go_duration(text).ok_or_else(unreadable)?),
        ("timestamp", [Str(text)]) => Cel::Timestamp(known(text.parse().ok())?),
        ("getHours", [Duration(it)]) => Int(it.as_hours()),
        ("getMinutes", [Duration(it)]) => Int(it.as_mins()),
        ("getSeconds", [Duration(it)]) => Int(it.as_secs()),
        (_, [Cel::Timestamp(time)]) => Int(part_of(*time, name)?.into()),
        ("hasValue", [Optional(content)]) => Bool(content.is_some()),
        ("value", [Optional(Some(content))]) => Cel::clone(content),
        ("value", [Optional(None)]) => return error("it reads an optional value that is not set"),
        (_, [Cel::List(items) | Cel::Set(items), rest @ ..]) => {
            return on_list(name, items.iter().cloned().collect::<Result<_, _>>()?, rest);
        }
        (_, [Str(text), rest @ ..]) => match strings::call(name, text, rest, fuel) {
            Err(Stop::Unknown) => return libraries::call(name, operands),
            outcome => return outcome,
        },
        _ => return libraries::call(name, operands),
    })
}

fn type_name(value: &Cel) -> Result<&'static str, Stop> {
    Ok(match value {
        Cel::Null => "null_type",
        Cel::Bool(_) => "bool",
        Cel::Int(_) => "int",
        Cel::Uint(_) => "uint",
        Cel::Double(_) => "double",
        Cel::Str(_) => "string",
        Cel::Bytes(_) => "bytes",
        Cel::List(_) | Cel::Set(_) => "list",
        Cel::Map(_) => "map",
        Cel::Type(_) => "type",
        _ => return Err(Stop::Unknown),
    })
}

fn part_of(time: Timestamp, getter: &str) -> Result<i16, Stop> {
    let time = Offset::UTC.to_datetime(time);
    Ok(match getter {
        "getFullYear" => time.year(),
        "getMonth" => (time.month() - 1).into(),
        "getDate" => time.day().into(),
        "getDayOfMonth" => (time.day() - 1).into(),
        "getDayOfWeek" => time.weekday().to_sunday_zero_offset().into(),
        "getDayOfYear" => time.day_of_year() - 1,
        "getHours" => time.hour().into(),
        "getMinutes" => time.minute().into(),
        "getSeconds" => time.second().into(),
        _ => return Err(Stop::Unknown),
    })
}

fn on_list<'a>(name: &str, items: Vec<Cel<'a>>, arguments: &[Cel<'a>]) -> Outcome<'a> {
    let joined =
        |separator: &str| Ok(Cel::text(items.iter().map(Cel::as_str).collect::<Result<Vec<_>, _>>()?.join(separator)));
    match (name, arguments) {
        ("isSorted", []) => all(items.windows(2).map(|pair| Ok(pair[0].compare(&pair[1])?.is_le()))).map(Cel::Bool),
        ("sum", []) => match items.split_first() {
            Some((first, rest)) => rest.iter().try_fold(first.clone(), |sum, it| calculate(operators::ADD, &sum, it)),
            None => Ok(Cel::Int(0)),
        },
        ("min" | "max", []) => {
            let Some((first, rest)) = items.split_first() else { return error("it takes an extreme of an empty list") };
            let better = |best, it| Ok(if Cel::compare(it, best)?.is_lt() == (name == "min") { it } else { best });
            rest.iter().try_fold(first, better).cloned()
        }
        ("indexOf" | "lastIndexOf", [wanted]) => {
            let hits = items.iter().map(|it| it.equals(wanted)).collect::<Result<Vec<_>, _>>()?;
            let found =
                if name == "indexOf" { hits.iter().position(|it| *it) } else { hits.iter().rposition(|it| *it) };
            Ok(Cel::Int(found.map_or(-1, |index| index as i64)))
        }
        ("join", []) => joined(""),
        ("join", [Cel::Str(separator)]) => joined(separator),
        ("reverse", []) => Ok(Cel::list(items.into_iter().rev())),
        ("slice", [Cel::Int(start), Cel::Int(end)]) => {
            Ok(Cel::list(known(items.get(*start as usize..*end as usize))?.iter().cloned()))
        }
        _ => Err(Stop::Unknown),
    }
}
