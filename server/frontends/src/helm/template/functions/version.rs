//! Versions and their constraints as Helm reads them, which is more loosely than Cargo does.

use std::cmp::Ordering;
use std::rc::Rc;

use kubestage_syntax::Reader;
use semver::{Prerelease, Version};

use super::super::Object;
use super::{Call, Datum, Outcome, Stop, known};

/// A version with up to three numbers. `written` counts those before the first that is absent or a wildcard.
struct Partial {
    version: Version,
    written: usize,
}

pub(super) fn call(call: &Call) -> Outcome<Option<Datum>> {
    Ok(Some(match call.name {
        "semverCompare" => {
            let version = parse(call.str(1)?).ok_or(Stop::Refused)?;
            call.give_bool(known(satisfies(&version, call.str(0)?))?)
        }
        "semver" => Datum::Object(Rc::new(parse(call.str(0)?).ok_or(Stop::Refused)?)),
        _ => return Ok(None),
    }))
}

pub fn parse(text: &str) -> Option<Version> {
    partial(text).filter(|it| it.written > 0).map(|it| it.version)
}

/// `None` for a constraint that does not parse.
pub fn satisfies(version: &Version, constraint: &str) -> Option<bool> {
    let mut any = false;
    for alternative in constraint.split("||") {
        let mut words = alternative.split([' ', ',']).filter(|it| !it.is_empty()).peekable();
        let mut bounds = Vec::new();
        while let Some(word) = words.next() {
            let (operator, rest) = word.split_at(word.find(|it| !"=<>!~^".contains(it)).unwrap_or(word.len()));
            let bound = partial(if rest.is_empty() { words.next()? } else { rest })?;
            match words.next_if_eq(&"-") {
                Some(_) => bounds.extend([(">=", bound), ("<=", partial(words.next()?)?)]),
                None => bounds.push((operator, bound)),
            }
        }
        let mut all = version.pre.is_empty() || bounds.iter().any(|(_, it)| !it.version.pre.is_empty());
        for (operator, bound) in &bounds {
            all &= bound.admits(operator, version)?;
        }
        any |= all;
    }
    Some(any)
}

fn partial(text: &str) -> Option<Partial> {
    let text = text.trim_start_matches('v').split('+').next()?;
    let (numbers, pre) = text.split_once('-').unwrap_or((text, ""));
    let numbers = numbers.split('.').take_while(|it| !matches!(*it, "x" | "X" | "*"));
    let numbers: Vec<u64> =
        numbers.map(|it| it.parse().ok()).collect::<Option<_>>().filter(|it: &Vec<_>| it.len() <= 3)?;
    let number = |index: usize| numbers.get(index).copied().unwrap_or(0);
    let version = Version { pre: Prerelease::new(pre).ok()?, ..Version::new(number(0), number(1), number(2)) };
    Some(Partial { version, written: numbers.len() })
}

impl Partial {
    fn admits(&self, operator: &str, version: &Version) -> Option<bool> {
        let numbers = |it: &Version| [it.major, it.minor, it.patch];
        let up_to = |count: usize| numbers(version)[..count].cmp(&numbers(&self.version)[..count]);
        let exact = version.cmp(&self.version);
        let loose = if self.written == 3 { exact } else { up_to(self.written) };
        let first_nonzero = numbers(&self.version).iter().position(|it| *it > 0).unwrap_or(2);
        Some(match operator {
            "" | "=" => loose.is_eq() && exact.is_ge(),
            "!=" => loose.is_ne(),
            ">" => loose.is_gt(),
            "<" => exact.is_lt(),
            ">=" | "=>" => exact.is_ge(),
            "<=" | "=<" => loose.is_le(),
            "~" | "~>" => exact.is_ge() && up_to(self.written.min(2)) == Ordering::Equal,
            "^" => exact.is_ge() && up_to(self.written.min(first_nonzero + 1)) == Ordering::Equal,
            _ => return None,
        })
    }
}

impl Object for Version {
    fn method(&self, call: &Call) -> Outcome {
        Ok(match call.name {
            "Major" => call.give_int(self.major as i64),
            "Minor" => call.give_int(self.minor as i64),
            "Patch" => call.give_int(self.patch as i64),
            "Prerelease" => call.give_str(self.pre.as_str()),
            "Compare" => {
                let other = known(call.value(call.argument(0)?).as_str().and_then(parse))?;
                call.give_int(self.cmp(&other) as i64)
            }
            _ => return Err(Stop::Unknown),
        })
    }

    fn plain(&self, _: &Reader) -> Datum {
        Datum::given(&self.to_string())
    }
}
