//! Functions of strings. Those that cut and join keep the origins and the holes of their input.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use kubestage_kinds::schema::GoRegex;
use kubestage_syntax::{Data, Entry, Span, Text, Value, limits};
use regex::{Captures, Regex};

use super::{Called, whole_number};
use crate::terraform::eval::{Evaluator, convert};

const WIDEST_INDENT: i64 = 1024;

impl Evaluator<'_> {
    pub(super) fn string_function(&mut self, name: &str, arguments: &[Value], span: Span) -> Called {
        let text_at = |position: usize| Some(Text::of(&convert::to_string(arguments.get(position)?)?)?.into_owned());
        let known = |position: usize| convert::string(arguments.get(position)?);
        let made = |text: Text| Value::text(text, span);
        let cut = |keep: &dyn for<'t> Fn(&'t str) -> Option<&'t str>| {
            text_at(0).and_then(|it| Some(made(it.part(keep(it.as_str())?))))
        };
        let changed = |change: &dyn Fn(&str) -> String| known(0).map(|it| Value::str(change(&it), span));
        let test =
            |holds: fn(&str, &str) -> bool| known(0).zip(known(1)).map(|(a, b)| Value::bool(holds(&a, &b), span));
        Called::Gave(match (name, arguments) {
            ("trimspace", [_]) => cut(&|it| Some(it.trim())),
            ("chomp", [_]) => cut(&|it| Some(it.trim_end_matches(['\r', '\n']))),
            ("trim", [_, _]) => cut(&|it| known(1).map(|set| it.trim_matches(|character| set.contains(character)))),
            ("trimprefix", [_, _]) => cut(&|it| Some(it.strip_prefix(known(1)?.as_str()).unwrap_or(it))),
            ("trimsuffix", [_, _]) => cut(&|it| Some(it.strip_suffix(known(1)?.as_str()).unwrap_or(it))),
            ("lower", [_]) => changed(&str::to_lowercase),
            ("upper", [_]) => changed(&str::to_uppercase),
            ("title", [_]) => changed(&title),
            ("startswith", [_, _]) => test(|a, b| a.starts_with(b)),
            ("endswith", [_, _]) => test(|a, b| a.ends_with(b)),
            ("strcontains", [_, _]) => test(|a, b| a.contains(b)),
            ("substr", [_, offset, length]) => {
                whole_number(offset).zip(whole_number(length)).and_then(|(offset, length)| {
                    changed(&|it| {
                        let start = if offset < 0 { it.chars().count() as i64 + offset } else { offset };
                        it.chars()
                            .skip(start.max(0) as usize)
                            .take(usize::try_from(length).unwrap_or(usize::MAX))
                            .collect()
                    })
                })
            }
            ("split", [_, whole]) => known(0).zip(text_at(1)).map(|(separator, text)| {
                let is_wanted = |part: &&str| !separator.is_empty() || !part.is_empty();
                let parts = text.as_str().split(separator.as_str()).filter(is_wanted).map(|part| made(text.part(part)));
                // A hole may hold a separator, though hardly ever the one between YAML documents.
                let may_have_more =
                    matches!(whole.data, Data::Unknown(_)) || (text.has_holes() && !separator.contains("---"));
                if may_have_more { Value::list([], span).opened(true) } else { Value::list(parts, span) }
            }),
            ("join", [_, lists @ ..]) if lists.iter().all(|list| list.as_list().is_some() && !list.open) => text_at(0)
                .and_then(|separator| {
                    let mut joined = Text::default();
                    for (position, item) in lists.iter().flat_map(Value::items).enumerate() {
                        joined.push_slice(&separator, 0..if position == 0 { 0 } else { separator.len() });
                        joined.push_text(&*Text::of(&convert::to_string(item)?)?);
                    }
                    Some(made(joined))
                }),
            ("indent", [width, _]) => whole_number(width)
                .filter(|it| (0..=WIDEST_INDENT).contains(it))
                .zip(text_at(1))
                .map(|(width, text)| {
                    made(replace(&text, "\n", &Text::computed(&format!("\n{}", " ".repeat(width as usize)), span)))
                }),
            ("replace", [_, _, _]) => {
                text_at(0).zip(known(1)).zip(text_at(2)).and_then(|((text, search), replacement)| {
                    let Some(pattern) = search.strip_prefix('/').and_then(|it| it.strip_suffix('/')) else {
                        return Some(made(replace(&text, &search, &replacement)));
                    };
                    // Each `$` may stand for all of the text.
                    let growth = replacement.as_str().matches('$').count() * text.len();
                    let regex = self.regex(pattern, text.as_str()).filter(|_| growth <= limits::TEXT_BYTES)?;
                    Some(made(replace_matches(&text, &regex, &replacement, span)))
                })
            }
            ("regex" | "regexall", [_, _]) => known(0).zip(known(1)).and_then(|(pattern, string)| {
                let Some(regex) = &self.regex(&pattern, &string) else { return Some(Value::unknown(span)) };
                let mut matches = regex.captures_iter(&string).map(|captures| captured(regex, &captures, span));
                if name == "regex" { matches.next() } else { Some(Value::list(matches, span)) }
            }),
            ("format", [_, values @ ..]) => {
                text_at(0).map(|it| format(&it, values, span).map_or(Value::unknown(span), made))
            }
            ("formatlist", [_, values @ ..])
                if values.iter().all(|it| !it.open && !matches!(it.data, Data::Unknown(_))) =>
            {
                text_at(0).map(|pattern| {
                    let length = values.iter().find_map(Value::as_list).map_or(1, <[_]>::len);
                    let row = |index: usize| {
                        values.iter().map(|it| it.items().get(index).unwrap_or(it).clone()).collect::<Vec<_>>()
                    };
                    Value::list(
                        (0..length).map(|index| format(&pattern, &row(index), span).map_or(Value::unknown(span), made)),
                        span,
                    )
                })
            }
            _ => return Called::NotMine,
        })
    }

    fn regex(&self, pattern: &str, text: &str) -> Option<Arc<GoRegex>> {
        GoRegex::within(pattern, text, |steps| self.session.spend(steps))
    }
}

fn title(string: &str) -> String {
    let mut previous = ' ';
    let capitalised = string.chars().map(|it| {
        let before = std::mem::replace(&mut previous, it);
        if before.is_alphanumeric() || before == '_' { it.to_string() } else { it.to_uppercase().to_string() }
    });
    capitalised.collect()
}

fn replace(text: &Text, search: &str, replacement: &Text) -> Text {
    let found = text.as_str().match_indices(search).map(|(start, _)| start..start + search.len());
    splice(text, found.map(|range| (range, Cow::Borrowed(replacement))))
}

fn replace_matches(text: &Text, regex: &Regex, replacement: &Text, span: Span) -> Text {
    let expanded = regex.captures_iter(text.as_str()).map(|captures| {
        let mut string = String::new();
        captures.expand(replacement.as_str(), &mut string);
        let holder = if replacement.has_holes() { replacement } else { text };
        (captures.get_match().range(), Cow::Owned(holder.derived(&string, span)))
    });
    splice(text, expanded)
}

fn splice<'a>(text: &Text, changes: impl Iterator<Item = (Range<usize>, Cow<'a, Text>)>) -> Text {
    let (mut result, mut copied) = (Text::default(), 0);
    for (range, replacement) in changes {
        result.push_slice(text, copied..range.start);
        result.push_text(&replacement);
        if result.is_full() {
            return result;
        }
        copied = range.end;
    }
    result.push_slice(text, copied..text.len());
    result
}

/// The whole match, a list of groups or a map of named groups, by what the pattern has.
fn captured(regex: &Regex, captures: &Captures, span: Span) -> Value {
    let value = |group: Option<regex::Match>| group.map_or(Value::null(span), |it| Value::str(it.as_str(), span));
    match regex.capture_names().flatten().collect::<Vec<_>>() {
        _ if captures.len() == 1 => value(captures.get(0)),
        names if names.is_empty() => Value::list(captures.iter().skip(1).map(value), span),
        names => Value::map(names.into_iter().map(|name| Entry::new(name, value(captures.name(name)))), span),
    }
}

/// `None` for a verb with a width, a precision or an index.
fn format(pattern: &Text, values: &[Value], span: Span) -> Option<Text> {
    let (mut result, mut values, mut copied) = (Text::default(), values.iter(), 0);
    while let Some(percent) = pattern.as_str()[copied..].find('%').map(|found| copied + found) {
        result.push_slice(pattern, copied..percent);
        match pattern.as_str().as_bytes().get(percent + 1)? {
            b'%' => result.push_computed("%", span),
            b'q' => result.push_json(&convert::to_string(values.next()?)?),
            b's' | b'd' | b'v' | b't' => result.push_text(&*Text::of(&convert::to_string(values.next()?)?)?),
            _ => return None,
        }
        copied = percent + 2;
    }
    result.push_slice(pattern, copied..pattern.len());
    Some(result)
}
