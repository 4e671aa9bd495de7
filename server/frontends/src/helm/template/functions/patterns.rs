//! Regular expressions.

use std::sync::Arc;

use kubestage_kinds::schema::GoRegex;

use super::{BYTES_PER_STEP, Call, Datum, Outcome, PARSED_BYTES_PER_STEP, known};

pub fn call(call: &Call) -> Outcome<Option<Datum>> {
    let limit = || call.int(2).map(|it| usize::try_from(it).unwrap_or(usize::MAX));
    Ok(Some(match call.name {
        "regexMatch" => call.give_bool(pattern(call)?.is_match(call.str(1)?)),
        "regexFind" => call.give_str(pattern(call)?.find(call.str(1)?).map_or("", |it| it.as_str())),
        "regexFindAll" => {
            let (pattern, _) = with_matches(call)?;
            call.give_strings(pattern.find_iter(call.str(1)?).take(limit()?).map(|it| it.as_str()))
        }
        "regexSplit" => call.give_strings(with_matches(call)?.0.splitn(call.str(1)?, limit()?)),
        "regexReplaceAll" | "regexReplaceAllLiteral" => {
            let ((pattern, matches), string, replacement) = (with_matches(call)?, call.str(1)?, call.str(2)?);
            let growth = matches * replacement.len() + replacement.matches('$').count() * string.len();
            known(call.state.spend(growth / PARSED_BYTES_PER_STEP).then_some(()))?;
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

fn pattern(call: &Call) -> Outcome<Arc<GoRegex>> {
    known(GoRegex::within(call.str(0)?, call.str(1)?, |steps| call.state.spend(steps)))
}

/// The pattern and the number of its matches. The search for each may go through the whole string.
fn with_matches(call: &Call) -> Outcome<(Arc<GoRegex>, usize)> {
    let (pattern, string) = (pattern(call)?, call.str(1)?);
    let price = 1 + string.len() / BYTES_PER_STEP;
    let matches = pattern.find_iter(string).take_while(|_| call.state.spend(price)).count();
    known(call.state.spend(0).then_some((pattern, matches)))
}
