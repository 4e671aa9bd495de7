//! Functions of lists, maps, sets and numbers.

use kubestage_syntax::{Data, Entry, Span, Value};

use super::{Called, whole_number};
use crate::terraform::eval::{Evaluator, convert, deep_late, members};

/// Terraform refuses a longer `range`.
const LONGEST_RANGE: usize = 1024;
const LARGEST_PRODUCT: usize = 100_000;

impl Evaluator<'_> {
    pub(super) fn collection_function(&mut self, name: &str, arguments: &[Value], span: Span) -> Called {
        let list_like = |original: &Value, items: Vec<Value>| {
            original.as_list().map(|_| Value::list(items, span).opened(original.open))
        };
        let numbers = |values: &[Value]| values.iter().map(convert::number).collect::<Option<Vec<f64>>>();
        let number = |result: Option<f64>| result.map(|it| convert::from_number(it, span));
        Called::Gave(match (name, arguments) {
            ("sensitive" | "nonsensitive" | "ephemeralasnull", [value]) => Some(value.clone()),
            ("tomap", [map]) => Some(convert::unified(map)),
            ("tostring" | "tonumber" | "tobool", [value]) if value.is_null() => Some(value.clone()),
            ("tostring", [value]) => convert::to_string(value),
            ("tonumber", [value]) => number(convert::number(value)),
            ("tobool", [value]) => convert::boolean(value).map(|it| Value::bool(it, span)),
            ("toset", [list]) => list.as_list().map(|_| convert::to_set(list)),
            ("tolist", [list]) => list_like(list, convert::unified(list).items().to_vec()),
            ("reverse", [list]) => list_like(list, list.items().iter().rev().cloned().collect()),
            ("distinct", [list]) => list_like(list, convert::distinct(convert::unified(list).items())),
            ("sort", [list]) => {
                let mut items = convert::with_strings(list).items().to_vec();
                items.sort_by_cached_key(convert::string);
                list_like(list, items)
            }
            ("compact", [list]) => {
                let list = &convert::with_strings(list);
                let kept = list.items().iter().filter(|item| !item.is_null() && item.as_str() != Some(""));
                let may_shrink = list.items().iter().any(|item| matches!(item.data, Data::Unknown(_)));
                list_like(list, kept.cloned().collect()).map(|it| it.opened(may_shrink))
            }
            ("flatten", [list]) => list.as_list().map(|_| flatten(list, span)),
            ("concat" | "setunion", lists) => {
                let items = lists.iter().flat_map(Value::items).cloned();
                let list = Value::list(items, span).opened(lists.iter().any(|list| list.open || list.is_unknown()));
                Some(if name == "concat" { list } else { convert::to_set(&list) })
            }
            ("setsubtract" | "setintersection", [first, others @ ..])
                if arguments.iter().all(Value::is_fully_known) =>
            {
                let is_in = |item: &Value, set: &Value| contains(set, item) == Some(true);
                self.session.spend(others.iter().map(|set| set.items().len() * first.items().len()).sum()).then(|| {
                    let kept = first
                        .items()
                        .iter()
                        .filter(|it| others.iter().all(|set| is_in(it, set) == (name == "setintersection")));
                    convert::to_set(&Value::list(kept.cloned(), span))
                })
            }
            ("setproduct", lists) => product(lists, span),
            ("merge", maps) => {
                let entries = maps.iter().flat_map(Value::entries).cloned();
                Some(Value::map(entries, span).opened(maps.iter().any(|map| map.open || map.is_unknown())))
            }
            ("keys" | "values", [map]) => map.as_map().map(|_| {
                let parts = members(map).into_iter().map(|(key, value)| if name == "keys" { key } else { value });
                Value::list(parts, span).opened(map.open)
            }),
            ("zipmap", [keys, values]) => {
                let pairs = keys.items().iter().zip(values.items());
                let entries: Option<Vec<Entry>> =
                    pairs.map(|(key, it)| Some(Entry::new(convert::string(key)?, it.clone()))).collect();
                keys.as_list()
                    .and(values.as_list())
                    .and(entries)
                    .map(|it| Value::map(it, span).opened(keys.open || values.open))
            }
            ("lookup", [map, key, default @ ..]) => {
                let failures = self.failures;
                let found = self.index(map, key, span);
                let is_missing = std::mem::replace(&mut self.failures, failures) != failures;
                if is_missing { default.first().filter(|_| !map.is_null()).cloned() } else { Some(found) }
            }
            ("element", [list, index]) => match (whole_number(index), list.items().len() as i64) {
                (Some(index), length @ 1..) if !list.open || index < length => {
                    Some(list.items()[index.rem_euclid(length) as usize].clone())
                }
                (None, 1..) => Some(self.index(list, index, span)),
                _ => None,
            },
            ("one", [list]) if !list.open => match list.as_list() {
                Some([]) => Some(Value::null(span)),
                Some([only]) => Some(only.clone()),
                _ => None,
            },
            ("slice", [list, start, end]) => whole_number(start).zip(whole_number(end)).and_then(|(start, end)| {
                Some(Value::list(
                    list.items().get(usize::try_from(start).ok()?..usize::try_from(end).ok()?)?.to_vec(),
                    span,
                ))
            }),
            ("length", [value]) => {
                let characters = value.as_str().map(|string| string.chars().count());
                let length = value.as_list().map(<[_]>::len).or(value.as_map().map(<[_]>::len)).or(characters);
                let length =
                    length.filter(|_| !value.open).map_or(Value::unknown(span), |it| Value::int(it as i64, span));
                (!value.is_null()).then(|| length.delayed(deep_late(value).filter(|_| value.set)))
            }
            ("contains", [list, wanted]) => contains(list, wanted).map(|it| Value::bool(it, span)),
            ("index", [list, wanted]) => {
                let mut comparisons = list.items().iter().map(|item| item.equals(wanted)).enumerate();
                let first = comparisons.find(|(_, equal)| *equal != Some(false));
                first.and_then(|(position, equal)| equal.map(|_| Value::int(position as i64, span)))
            }
            ("coalesce", values) => values.iter().find(|it| !it.is_null() && it.as_str() != Some("")).map(|first| {
                // An unknown may turn out empty, and then another is taken.
                if matches!(first.data, Data::Unknown(_)) {
                    Value::unknown(span).delayed(first.late)
                } else {
                    convert::to_string(first).filter(|_| values.iter().any(convert::is_string)).unwrap_or(first.clone())
                }
            }),
            ("coalescelist", lists) => {
                lists.iter().find(|it| it.open || it.is_unknown() || !it.items().is_empty()).cloned()
            }
            ("alltrue" | "anytrue", [list]) => {
                let decisive = name == "anytrue";
                let is_decided = list.items().iter().any(|item| convert::boolean(item) == Some(decisive));
                (is_decided || list.is_fully_known()).then(|| Value::bool(is_decided == decisive, span))
            }
            ("range", bounds) => numbers(bounds).and_then(|bounds| range(&bounds, span)),
            ("min", values) => number(numbers(values).and_then(|it| it.into_iter().reduce(f64::min))),
            ("max", values) => number(numbers(values).and_then(|it| it.into_iter().reduce(f64::max))),
            ("sum", [list]) if !list.open => {
                number(numbers(list.items()).and_then(|it| it.into_iter().reduce(|a, b| a + b)))
            }
            ("abs", [value]) => number(convert::number(value).map(f64::abs)),
            ("ceil", [value]) => number(convert::number(value).map(f64::ceil)),
            ("floor", [value]) => number(convert::number(value).map(f64::floor)),
            _ => return Called::NotMine,
        })
    }
}

fn contains(list: &Value, wanted: &Value) -> Option<bool> {
    let found = list.as_list()?.iter().any(|item| item.equals(wanted) == Some(true));
    (found || (list.is_fully_known() && wanted.is_fully_known())).then_some(found)
}

fn flatten(list: &Value, span: Span) -> Value {
    let parts: Vec<Value> = list
        .items()
        .iter()
        .map(|item| if item.as_list().is_some() { flatten(item, span) } else { item.clone() })
        .collect();
    let items = parts.iter().flat_map(|part| part.as_list().unwrap_or(std::slice::from_ref(part))).cloned();
    let may_be_longer = |part: &Value| matches!(part.data, Data::Unknown(_)) || (part.open && part.as_list().is_some());
    let late = parts.iter().filter(|part| part.as_list().is_some()).find_map(|part| part.late);
    Value::list(items, span).opened(list.open || parts.iter().any(may_be_longer)).delayed(list.late).delayed(late)
}

fn product(lists: &[Value], span: Span) -> Option<Value> {
    let mut rows: Vec<Vec<Value>> = vec![Vec::new()];
    for list in lists {
        let items = list.as_list().filter(|items| rows.len() * items.len() <= LARGEST_PRODUCT)?;
        rows = rows
            .iter()
            .flat_map(|row| items.iter().map(|item| [row.as_slice(), std::slice::from_ref(item)].concat()))
            .collect();
    }
    Some(
        Value::list(rows.into_iter().map(|row| Value::list(row, span)), span)
            .opened(lists.iter().any(|list| list.open)),
    )
}

fn range(bounds: &[f64], span: Span) -> Option<Value> {
    let (start, end) = match *bounds {
        [end] => (0.0, end),
        [start, end, ..] => (start, end),
        [] => return None,
    };
    let step = bounds.get(2).copied().unwrap_or(if end < start { -1.0 } else { 1.0 });
    let count = Some(((end - start) / step).ceil()).filter(|count| (0.0..=LONGEST_RANGE as f64).contains(count))?;
    Some(Value::list((0..count as usize).map(|index| convert::from_number(start + step * index as f64, span)), span))
}
