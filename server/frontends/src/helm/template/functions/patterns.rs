//! Regular expressions.

use std::rc::Rc;

use regex::{Regex, RegexBuilder};

use super::super::COMPILING;
use super::{Call, Datum, Outcome, known};

/// Bytes of one compiled pattern.
const PATTERN_BYTES: usize = 1 << 20;

pub fn call(call: &Call) -> Outcome<Option<Datum>> {
    let limit = || call.int(2).map(|it| usize::try_from(it).unwrap_or(usize::MAX));
    Ok(Some(match call.name {
        "regexMatch" => call.give_bool(pattern(call)?.is_match(call.str(1)?)),
        "regexFind" => call.give_str(pattern(call)?.find(call.str(1)?).map_or("", |it| it.as_str())),
        "regexFindAll" => {
            call.give_strings(pattern(call)?.find_iter(call.str(1)?).take(limit()?).map(|it| it.as_str()))
        }
        "regexSplit" => call.give_strings(pattern(call)?.splitn(call.str(1)?, limit()?)),
        "regexReplaceAll" | "regexReplaceAllLiteral" => {
            let (pattern, string, replacement) = (pattern(call)?, call.str(1)?, call.str(2)?);
            let growth = pattern.find_iter(string).count().saturating_mul(1 + replacement.len() / 8);
            known(call.state.spend(growth.max(replacement.matches('$').count() * string.len() / 8)).then_some(()))?;
            call.give_str(match call.name {
                "regexReplaceAll" => pattern.replace_all(string, replacement),
                _ => pattern.replace_all(string, regex::NoExpand(replacement)),
            })
        }
        "regexQuoteMeta" => {
            let escaped = |it: char| r"\.+*?()|[]{}^$".contains(it).then_some('\\').into_iter().chain([it]);
            call.give_str(call.str(0)?.chars().flat_map(escaped).collect::<String>())
        }
        _ => return Ok(None),
    }))
}

/// A pattern that only Go accepts gives an unknown.
fn pattern(call: &Call) -> Outcome<Rc<Regex>> {
    let source = call.str(0)?;
    let compile = || {
        call.state.spend(COMPILING);
        // Go's classes are ASCII, and much quicker to compile. A bracketed class may stand inside another.
        let mut ascii = String::new();
        let mut characters = source.chars();
        while let Some(character) = characters.next() {
            match (character, (character == '\\').then(|| characters.next()).flatten()) {
                (_, Some('d')) => ascii += "[0-9]",
                (_, Some('w')) => ascii += "[0-9A-Za-z_]",
                (_, Some('s')) => ascii += r"[\t\n\f\r ]",
                (character, escaped) => ascii.extend([character].into_iter().chain(escaped)),
            }
        }
        RegexBuilder::new(&ascii).size_limit(PATTERN_BYTES).build().ok().map(Rc::new)
    };
    known(call.state.patterns.borrow_mut().entry(source.into()).or_insert_with(compile).clone())
}
