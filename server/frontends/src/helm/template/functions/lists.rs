//! Lists, and the functions of Go that take any collection.

use super::logic::{any, equal};
use super::{Call, Datum, Outcome, Stop, known};

pub fn call(call: &Call) -> Outcome<Option<Datum>> {
    let closed = |items: &[Datum]| Datum::list(items.to_vec(), false);
    let holds = |items: &[Datum], item: &Datum| any(items.iter().map(|it| equal(call, it, item)));
    let or_nil = |item: Option<&Datum>| item.cloned().unwrap_or_else(|| Datum::nil(call.span));
    Ok(Some(match call.name {
        "list" | "tuple" => closed(call.arguments),
        "append" | "push" => Datum::list([&call.list(0)?.items, call.rest(1)].concat(), call.list(0)?.open),
        "prepend" => Datum::list([call.rest(1), &call.list(0)?.items].concat(), call.list(0)?.open),
        "concat" => {
            let (mut items, mut open) = (Vec::new(), false);
            for index in 0..call.arguments.len() {
                match call.list(index) {
                    Ok(list) => {
                        items.extend_from_slice(&list.items);
                        open |= list.open;
                    }
                    Err(Stop::Unknown) => open = true,
                    Err(refused) => return Err(refused),
                }
            }
            Datum::list(items, open)
        }
        "first" => or_nil(call.items(0)?.first()),
        "last" => or_nil(call.items(0)?.last()),
        "rest" => closed(call.items(0)?.get(1..).unwrap_or_default()),
        "initial" => closed(call.items(0)?.split_last().map_or(&[], |(_, rest)| rest)),
        "reverse" => Datum::list(call.items(0)?.iter().rev().cloned().collect(), false),
        "has" if call.argument(1)?.is_nil() => call.give_bool(false),
        "has" => {
            let (list, item) = (call.list(1)?, call.argument(0)?);
            call.give_bool(known(Some(holds(&list.items, item)?).filter(|found| *found || !list.open))?)
        }
        "uniq" | "without" | "compact" => {
            let mut kept = Vec::new();
            for item in call.items(0)? {
                let is_dropped = match call.name {
                    "uniq" => holds(&kept, item)?,
                    "without" => holds(call.rest(1), item)?,
                    _ => !known(item.truth())?,
                };
                kept.extend((!is_dropped).then(|| item.clone()));
            }
            Datum::list(kept, false)
        }
        "toStrings" | "sortAlpha" => {
            let items = call.items(0).or(Err(Stop::Unknown))?.iter().filter(|it| !it.is_nil());
            let mut strings: Vec<Datum> = items.map(|it| call.give_text(call.shown(it))).collect();
            if call.name == "sortAlpha" {
                known(strings.iter().all(|it| !it.is_unknown()).then_some(()))?;
                strings.sort_by(|ours, theirs| ours.as_str().cmp(&theirs.as_str()));
            }
            Datum::list(strings, false)
        }
        "chunk" => {
            let size = usize::try_from(call.int(0)?).ok().filter(|it| *it > 0).ok_or(Stop::Refused)?;
            Datum::list(call.items(1)?.chunks(size).map(closed).collect(), false)
        }
        "slice" => {
            let items = call.items(0)?;
            let bound =
                |index, or| if index < call.arguments.len() { call.int(index).map(|it| it as usize) } else { Ok(or) };
            closed(if items.is_empty() {
                items
            } else {
                items.get(bound(1, 0)?..bound(2, items.len())?).ok_or(Stop::Refused)?
            })
        }
        "len" => call.give_int(length(call, call.argument(0)?)? as i64),
        "index" => (1..call.arguments.len()).try_fold(call.argument(0)?.clone(), |it, key| index(call, &it, key))?,
        _ => return Ok(None),
    }))
}

fn length(call: &Call, datum: &Datum) -> Outcome<usize> {
    match datum {
        Datum::List(list) => known((!list.open).then_some(list.items.len())),
        Datum::Dict(dict) => known((!dict.members().open).then(|| dict.members().entries.len())),
        Datum::Object(object) => length(call, &object.plain(call.state.reader)),
        Datum::Scalar(_) => call.str(0).map(str::len),
    }
}

/// `key` is the position of the argument that holds the key.
fn index(call: &Call, collection: &Datum, key: usize) -> Outcome {
    match collection {
        Datum::Dict(dict) => Ok(dict.get(call.str(key)?).unwrap_or_else(|| Datum::nil(call.span))),
        Datum::List(list) if !list.open => list.items.get(call.int(key)? as usize).cloned().ok_or(Stop::Refused),
        _ if collection.is_nil() => Err(Stop::Refused),
        _ => Err(Stop::Unknown),
    }
}
