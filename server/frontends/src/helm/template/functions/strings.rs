//! Strings. Those that only add, cut or copy keep the origins and holes of their argument.

use kubestage_syntax::{Text, Value, limits};
use rustc_hash::FxHashSet;

use super::{Call, Datum, Outcome, Stop, known, print};

const WIDEST_INDENT: usize = 65_535;

pub fn call(call: &Call) -> Outcome<Option<Datum>> {
    let span = call.span;
    let present = || call.arguments.iter().filter(|it| !it.is_nil());
    // The origins are kept, and holes are not allowed.
    let cut = |index, cut: &dyn Fn(&str) -> &str| {
        let text = call.str(index).and_then(|_| call.text(index))?;
        Ok(call.give_text(text.part(cut(text.as_str()))))
    };
    Ok(Some(match call.name {
        "quote" => joined(call, " ", present().map(|it| print::quoted(&call.shown(it), call.value(it).span))),
        "squote" => {
            let quote = || Text::computed("'", span);
            joined(call, " ", present().map(|it| concatenated([quote(), call.shown(it), quote()])))
        }
        "indent" | "nindent" => {
            let width = usize::try_from(call.int(0)?).ok().filter(|it| *it <= WIDEST_INDENT).ok_or(Stop::Refused)?;
            let line = format!("\n{:width$}", "");
            let mut text = Text::computed(&line[usize::from(call.name == "indent")..], span);
            text.push_text(&print::replace(call.text(1)?.into_owned(), "\n", &line, span));
            call.give_text(text)
        }
        "toString" if call.argument(0)?.is_unknown() => call.argument(0)?.clone(),
        "toString" => call.give_text(call.shown(call.argument(0)?)),
        "printf" => {
            let arguments: Vec<Value> = call.rest(1).iter().map(|it| call.value(it)).collect();
            let format = call.text(0)?;
            call.give_text(known(print::printf(&format, &arguments, span))?)
        }
        "print" => {
            let is_string = |it: &Datum| it.scalar().and_then(Text::of).is_some();
            let spaced = call.arguments.iter().enumerate().flat_map(|(index, it)| {
                let is_apart = index > 0 && !is_string(it) && !is_string(&call.arguments[index - 1]);
                [Text::computed(if is_apart { " " } else { "" }, span), call.shown(it)]
            });
            call.give_text(concatenated(spaced))
        }
        "println" => {
            let line = joined(call, " ", call.arguments.iter().map(|it| call.shown(it)));
            call.give_text(concatenated([call.shown(&line), Text::computed("\n", span)]))
        }
        "cat" => joined(call, " ", present().map(|it| call.shown(it))),
        "join" => {
            let items = match call.argument(1)? {
                Datum::List(_) => call.items(1)?,
                other => std::slice::from_ref(other),
            };
            joined(call, call.str(0)?, items.iter().filter(|it| !it.is_nil()).map(|it| call.shown(it)))
        }
        "trim" => {
            let text = call.text(0)?;
            call.give_text(text.part(text.as_str().trim()))
        }
        "trimAll" | "trimall" => {
            let set: FxHashSet<char> = call.str(0)?.chars().collect();
            cut(1, &|string| string.trim_matches(|it| set.contains(&it)))?
        }
        // White space at the end of a block is cut without losing the block to one hole in it.
        "trimSuffix" | "trimPrefix" if call.str(0)?.trim().is_empty() || call.str(1).is_ok() => {
            let (affix, text) = (call.str(0)?, call.text(1)?);
            let string = text.as_str();
            let rest = if call.name == "trimSuffix" { string.strip_suffix(affix) } else { string.strip_prefix(affix) };
            call.give_text(text.part(rest.unwrap_or(string)))
        }
        "trunc" => {
            let count = call.int(0)?;
            let length = usize::try_from(count.unsigned_abs()).unwrap_or(usize::MAX);
            cut(1, &|it| match count {
                0.. => &it[..it.floor_char_boundary(length)],
                _ => &it[it.floor_char_boundary(it.len().saturating_sub(length))..],
            })?
        }
        "substr" => {
            let (start, string) = (usize::try_from(call.int(0)?).unwrap_or(0), call.str(2)?);
            let end = usize::try_from(call.int(1)?).map_or(string.len(), |end| end.min(string.len()));
            call.give_str(string.get(start..end).ok_or(Stop::Refused)?)
        }
        "replace" => {
            let (from, to, text) = (call.str(0)?, call.str(1)?, call.text(2)?);
            if from.is_empty() || (text.has_holes() && !text.as_str().contains('\n')) {
                return Err(Stop::Unknown);
            }
            call.give_text(print::replace(text.into_owned(), from, to, span))
        }
        "repeat" => {
            let (count, string) = (usize::try_from(call.int(0)?).or(Err(Stop::Refused))?, call.str(1)?);
            let fits = count.saturating_mul(string.len()) <= limits::TEXT_BYTES;
            known(fits.then(|| call.give_str(string.repeat(count))))?
        }
        "contains" => call.give_bool(call.str(1)?.contains(call.str(0)?)),
        "hasPrefix" => call.give_bool(call.str(1)?.starts_with(call.str(0)?)),
        "hasSuffix" => call.give_bool(call.str(1)?.ends_with(call.str(0)?)),
        "splitList" => call.give_strings(split(call.str(1)?, call.str(0)?, usize::MAX)),
        "split" | "splitn" => {
            let limit =
                if call.name == "splitn" { usize::try_from(call.int(1)?).unwrap_or(usize::MAX) } else { usize::MAX };
            let parts = split(call.str(call.arguments.len().max(1) - 1)?, call.str(0)?, limit).enumerate();
            let parts = parts.take_while(|_| call.state.spend(1));
            Datum::dict(parts.map(|(index, it)| (format!("_{index}").into(), (span, call.give_str(it)))), false)
        }
        "plural" => call.argument(usize::from(call.int(2)? != 1))?.clone(),
        name => match conversion(name) {
            Some(convert) => call.give_str(convert(call.str(0)?)),
            None => return Ok(None),
        },
    }))
}

/// The functions from one known string to another.
fn conversion(name: &str) -> Option<fn(&str) -> String> {
    Some(match name {
        "lower" => |it| it.to_lowercase(),
        "upper" => |it| it.to_uppercase(),
        "title" => |it| it.split_inclusive(|it: char| !it.is_alphanumeric() && it != '_').map(capitalized).collect(),
        "untitle" => |it| it.split_inclusive(char::is_whitespace).map(|it| recased(it, str::to_lowercase)).collect(),
        "nospace" => |it| it.split_whitespace().collect(),
        "snakecase" => |it| words(it).join("_"),
        "kebabcase" => |it| words(it).join("-"),
        "camelcase" => |it| it.split(['_', '-', ' ']).map(capitalized).collect(),
        "base" | "osBase" => |it| match it.trim_end_matches('/').rsplit('/').next().unwrap_or_default() {
            "" => if it.is_empty() { "." } else { "/" }.into(),
            name => name.into(),
        },
        "dir" | "osDir" => |it| cleaned(&it[..it.rfind('/').map_or(0, |slash| slash + 1)]),
        "ext" | "osExt" => |it| it.rfind('.').map(|dot| &it[dot..]).filter(|it| !it.contains('/')).unwrap_or("").into(),
        "clean" | "osClean" => cleaned,
        _ => return None,
    })
}

fn joined(call: &Call, separator: &str, parts: impl Iterator<Item = Text>) -> Datum {
    let mut text = Text::default();
    for (index, part) in parts.enumerate() {
        text.push_computed(if index > 0 { separator } else { "" }, call.span);
        text.push_text(&part);
    }
    call.give_text(text)
}

fn concatenated(parts: impl IntoIterator<Item = Text>) -> Text {
    let mut text = Text::default();
    parts.into_iter().for_each(|part| text.push_text(&part));
    text
}

fn split<'s>(string: &'s str, separator: &'s str, limit: usize) -> impl Iterator<Item = &'s str> {
    string.splitn(limit, separator).filter(move |part| !separator.is_empty() || !part.is_empty())
}

fn capitalized(word: &str) -> String {
    recased(word, str::to_uppercase)
}

fn recased(word: &str, recase: fn(&str) -> String) -> String {
    let (first, rest) = word.split_at(word.ceil_char_boundary(1));
    recase(first) + rest
}

/// In lower case. A word starts after a separator, at a capital, and at the last capital of a run.
fn words(string: &str) -> Vec<String> {
    let characters: Vec<char> = string.chars().collect();
    let mut words = vec![String::new()];
    for (index, character) in characters.iter().enumerate() {
        let (before, after) = (index.checked_sub(1).map(|it| characters[it]), characters.get(index + 1));
        let ends_run = before.is_some_and(char::is_uppercase) && after.is_some_and(|it| it.is_lowercase());
        let starts =
            character.is_uppercase() && (ends_run || before.is_some_and(|it| it.is_lowercase() || it.is_numeric()));
        let is_separator = matches!(character, '_' | '-' | ' ');
        if starts || is_separator {
            words.push(String::new());
        }
        if let Some(word) = words.last_mut().filter(|_| !is_separator) {
            word.extend(character.to_lowercase());
        }
    }
    words
}

/// Go's `path.Clean`.
fn cleaned(path: &str) -> String {
    let root = if path.starts_with('/') { "/" } else { "" };
    let mut names = Vec::new();
    for name in path.split('/').filter(|it| !matches!(*it, "" | ".")) {
        match name {
            ".." if names.last().is_some_and(|it| *it != "..") || !root.is_empty() => drop(names.pop()),
            name => names.push(name),
        }
    }
    if root.is_empty() && names.is_empty() { ".".into() } else { format!("{root}{}", names.join("/")) }
}
