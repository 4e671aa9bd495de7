//! Dicts, some of whose functions change their argument.

use kubestage_syntax::{Span, limits};
use smol_str::SmolStr;

use super::{Call, Datum, Dict, Outcome, Stop, known};

pub fn call(call: &Call) -> Outcome<Option<Datum>> {
    let span = call.span;
    Ok(Some(match call.name {
        "dict" => {
            let entry = |pair: &[Datum]| {
                let key = pair[0]
                    .as_str()
                    .map(SmolStr::new)
                    .or_else(|| Some(call.shown(&pair[0])).filter(|it| !it.has_holes()).map(|it| it.as_str().into()))?;
                Some((key, (call.value(&pair[0]).span, pair.get(1).cloned().unwrap_or_else(|| call.give_str("")))))
            };
            let entries: Vec<_> = call.arguments.chunks(2).filter_map(entry).collect();
            let open = entries.len() * 2 < call.arguments.len();
            Datum::dict(entries, open)
        }
        "get" => call.dict(0)?.get(call.str(1)?).unwrap_or_else(|| call.give_str("")),
        "hasKey" => {
            let dict = call.dict(0)?;
            let is_there = dict.members().entries.contains_key(call.str(1)?);
            call.give_bool(known((is_there || !dict.members().open).then_some(is_there))?)
        }
        "set" | "unset" => {
            let dict = call.dict(0)?;
            match call.str(1) {
                Ok(key) => call.state.change(&dict, key, call.arguments.get(2).map(|it| (span, it.clone()))),
                Err(Stop::Unknown) => dict.0.borrow_mut().open = true,
                Err(refused) => return Err(refused),
            }
            Datum::Dict(dict)
        }
        // Go gives these in no order, so charts sort them.
        "keys" | "values" => {
            let (mut items, mut open) = (Vec::new(), false);
            for index in 0..call.arguments.len() {
                let dict = call.dict(index)?;
                open |= dict.members().open;
                let entries = entries(call, &dict).into_iter();
                items.extend(entries.map(|(key, (_, it))| if call.name == "keys" { call.give_str(key) } else { it }));
            }
            Datum::list(items, open)
        }
        "pick" | "omit" => {
            let dict = call.dict(0)?;
            let keys = (1..call.arguments.len()).map(|index| call.str(index)).collect::<Outcome<Vec<_>>>()?;
            let is_kept = |key: &str| keys.contains(&key) == (call.name == "pick");
            let open = dict.members().open;
            Datum::dict(entries(call, &dict).into_iter().filter(|(key, _)| is_kept(key)), open)
        }
        "pluck" => {
            let found = (1..call.arguments.len()).map(|index| Ok(call.dict(index)?.get(call.str(0)?)));
            Datum::list(found.filter_map(Result::transpose).collect::<Outcome<_>>()?, false)
        }
        "dig" => {
            let [keys @ .., fallback, root] = call.arguments else { return Err(Stop::Refused) };
            let mut value = root.clone();
            for index in 0..keys.len() {
                let dict = value.as_dict().ok_or(if value.is_unknown() { Stop::Unknown } else { Stop::Refused })?;
                let Some(member) = dict.get(call.str(index)?) else { return Ok(Some(fallback.clone())) };
                value = member;
            }
            value
        }
        "deepCopy" => copy(call, call.argument(0)?, 0),
        "merge" | "mergeOverwrite" => {
            let dict = |index| match call.dict(index) {
                Err(Stop::Unknown) => known(Datum::dict([], true).as_dict().cloned()),
                other => other,
            };
            let target = dict(0)?;
            for index in 1..call.arguments.len() {
                merge(call, &target, &dict(index)?, 0);
            }
            Datum::Dict(target)
        }
        _ => return Ok(None),
    }))
}

fn entries(call: &Call, dict: &Dict) -> Vec<(SmolStr, (Span, Datum))> {
    let entries = &dict.members().entries;
    if call.state.spend(1 + entries.len()) { entries.clone().into_iter().collect() } else { Vec::new() }
}

fn copy(call: &Call, datum: &Datum, depth: usize) -> Datum {
    match datum {
        _ if depth > limits::DEPTH || !call.state.spend(1) => Datum::unknown(call.span),
        Datum::List(list) => Datum::list(list.items.iter().map(|it| copy(call, it, depth + 1)).collect(), list.open),
        Datum::Dict(dict) => {
            let members = dict.members();
            let copied = members.entries.iter().map(|(key, (at, it))| (key.clone(), (*at, copy(call, it, depth + 1))));
            Datum::dict(copied, members.open)
        }
        other => other.clone(),
    }
}

/// Dicts merge key by key. Otherwise `merge` fills in what is absent or empty, and `mergeOverwrite` replaces.
fn merge(call: &Call, target: &Dict, source: &Dict, depth: usize) {
    let overwrites = call.name == "mergeOverwrite";
    let unknown = || Datum::unknown(call.span);
    let incoming = if depth < limits::DEPTH { entries(call, source) } else { Vec::new() };
    if source.members().open {
        for (key, (at, ours)) in entries(call, target) {
            if source.members().entries.contains_key(&key) {
                continue;
            }
            if let (Some(ours), Some(unseen)) = (ours.as_dict(), Datum::dict([], true).as_dict()) {
                if depth < limits::DEPTH {
                    merge(call, ours, unseen, depth + 1);
                }
            } else if overwrites || ours.truth() != Some(true) {
                call.state.change(target, &key, Some((at, unknown())));
            }
        }
    }
    for (key, (at, theirs)) in incoming {
        let merged = match (target.get(&key), &theirs) {
            (Some(Datum::Dict(ours)), Datum::Dict(theirs)) => {
                merge(call, &ours, theirs, depth + 1);
                continue;
            }
            (Some(ours), Datum::Dict(_)) if ours.is_unknown() => unknown(),
            _ if overwrites => theirs,
            _ if theirs.is_nil() => continue,
            (None, _) => theirs,
            (Some(ours), _) => match ours.truth() {
                Some(true) => continue,
                Some(false) => theirs,
                None => unknown(),
            },
        };
        call.state.change(target, &key, Some((at, merged)));
    }
    let is_open = source.members().open;
    target.0.borrow_mut().open |= is_open;
}
