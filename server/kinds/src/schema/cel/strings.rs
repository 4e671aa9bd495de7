//! The methods of strings. Their indexes count characters.

use super::Fuel;
use super::value::{Cel, Outcome, Stop, error, known};
use crate::schema::GoRegex;

pub fn call<'a>(name: &str, text: &str, arguments: &[Cel<'a>], fuel: &Fuel) -> Outcome<'a> {
    use Cel::{Bool, Int, Str};
    let regex = |source: &str| known(GoRegex::within(source, text, |steps| fuel.0.spend(steps)));
    let index = |offset: Option<usize>| Int(offset.map_or(-1, |offset| text[..offset].chars().count() as i64));
    let offset = |index: i64| {
        let mut offsets = text.char_indices().map(|(offset, _)| offset).chain([text.len()]);
        usize::try_from(index).ok().and_then(|index| offsets.nth(index)).map_or(error("an index is out of range"), Ok)
    };
    // A negative count means no limit.
    let limit = |rest: &[Cel]| match rest {
        [] => Ok(usize::MAX),
        [Int(count)] => Ok(usize::try_from(*count).unwrap_or(usize::MAX)),
        _ => Err(Stop::Unknown),
    };
    Ok(match (name, arguments) {
        ("contains", [Str(part)]) => Bool(text.contains(&**part)),
        ("startsWith", [Str(part)]) => Bool(text.starts_with(&**part)),
        ("endsWith", [Str(part)]) => Bool(text.ends_with(&**part)),
        ("matches", [Str(source)]) => Bool(regex(source)?.is_match(text)),
        ("find", [Str(source)]) => Cel::text(regex(source)?.find(text).map_or("", |it| it.as_str())),
        ("findAll", [Str(source), rest @ ..]) => {
            Cel::list(regex(source)?.find_iter(text).take(limit(rest)?).map(|it| Cel::text(it.as_str())))
        }
        ("lowerAscii", []) => Cel::text(text.to_ascii_lowercase()),
        ("upperAscii", []) => Cel::text(text.to_ascii_uppercase()),
        ("trim", []) => Cel::text(text.trim()),
        ("indexOf", [Str(part)]) => index(text.find(&**part)),
        ("lastIndexOf", [Str(part)]) => index(text.rfind(&**part)),
        ("charAt", [Int(at)]) => Cel::text(text[offset(*at)?..].chars().take(1).collect::<String>()),
        ("substring", [Int(start)]) => Cel::text(&text[offset(*start)?..]),
        ("substring", [Int(start), Int(end)]) => {
            Cel::text(text.get(offset(*start)?..offset(*end)?).map_or(error("a range runs backwards"), Ok)?)
        }
        ("replace", [Str(old), Str(new), rest @ ..]) => Cel::text(text.replacen(&**old, new, limit(rest)?)),
        ("split", [Str(separator)]) if separator.is_empty() => Cel::list(text.chars().map(Cel::text)),
        ("split", [Str(separator), rest @ ..]) if !separator.is_empty() => {
            Cel::list(text.splitn(limit(rest)?, &**separator).map(Cel::text))
        }
        ("format", [values]) => Cel::text(format(text, values.items()?)?),
        _ => return Err(Stop::Unknown),
    })
}

/// As `string()` gives it.
pub fn spell(value: &Cel) -> Result<String, Stop> {
    Ok(match value {
        Cel::Str(text) => text.to_string(),
        Cel::Bool(truth) => truth.to_string(),
        Cel::Int(number) => number.to_string(),
        Cel::Uint(number) => number.to_string(),
        Cel::Ip(address) => address.to_string(),
        Cel::Cidr(address, bits) => format!("{address}/{bits}"),
        _ => return Err(Stop::Unknown),
    })
}

fn format(template: &str, values: &[Outcome]) -> Result<String, Stop> {
    let (mut result, mut characters, mut values) = (String::new(), template.chars(), values.iter());
    while let Some(character) = characters.next() {
        match (character == '%').then(|| characters.next()) {
            None | Some(Some('%')) => result.push(character),
            Some(Some('s' | 'd')) => result += &spell(&known(values.next())?.clone()?)?,
            Some(_) => return Err(Stop::Unknown),
        }
    }
    Ok(result)
}
