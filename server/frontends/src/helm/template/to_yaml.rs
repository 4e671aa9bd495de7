//! Helm's `toYaml`, byte for byte, since its result often ends up inside a string.

use std::cmp::Ordering;
use std::fmt::Write;

use kubestage_syntax::yaml::{Dialect, type_plain_scalar};
use kubestage_syntax::{Data, Entry, Span, Text, Value};

use super::print;

/// The column after which a scalar is folded at its next blank.
const WIDTH: usize = 80;

pub fn to_yaml(value: &Value) -> Text {
    let mut out = Text::default();
    push_value(&mut out, value, 0, 2);
    match out.as_str().strip_suffix('\n') {
        Some(trimmed) => out.part(trimmed),
        None => out,
    }
}

/// A collection starts where the output stands, at column `indent`. Further lines of a scalar go to `continuation`.
fn push_value(out: &mut Text, value: &Value, indent: usize, continuation: usize) {
    let span = value.span;
    match &value.data {
        Data::List(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                if index > 0 {
                    push_line(out, indent, span);
                }
                out.push_computed("- ", item.span);
                push_value(out, item, indent + 2, indent + 2);
            }
        }
        Data::Map(entries) if !entries.is_empty() => {
            let mut sorted: Vec<&Entry> = entries.iter().collect();
            sorted.sort_by_cached_key(|entry| natural_key(&entry.key));
            for (index, entry) in sorted.into_iter().enumerate() {
                if index > 0 {
                    push_line(out, indent, span);
                }
                push_entry(out, entry, indent);
            }
        }
        _ if value.open => return out.push_hole(Default::default(), span),
        Data::List(_) => out.push_computed("[]", span),
        Data::Map(_) => out.push_computed("{}", span),
        Data::Null => out.push_computed("null", span),
        // Helm goes through JSON, which prints a whole number in full.
        Data::Float(it) if it.fract() == 0.0 && it.abs() < 1e19 => out.push_computed(&it.to_string(), span),
        Data::Str(_) | Data::Text(_) => push_string(out, &print::shown(value), Some(continuation), span),
        _ => print::push(out, value),
    }
    if value.open {
        push_line(out, indent, span);
        out.push_hole(Default::default(), span);
    }
}

fn push_entry(out: &mut Text, Entry { key, key_span, value }: &Entry, indent: usize) {
    push_string(out, &Text::computed(key, *key_span), None, *key_span);
    out.push_computed(":", *key_span);
    let inner = if value.items().is_empty() { indent + 2 } else { indent };
    if value.items().is_empty() && value.entries().is_empty() {
        out.push_computed(" ", *key_span);
    } else {
        push_line(out, inner, *key_span);
    }
    push_value(out, value, inner, indent + 2);
}

fn push_line(out: &mut Text, indent: usize, span: Span) {
    let newline = if out.as_str().ends_with('\n') { "" } else { "\n" };
    out.push_computed(&format!("{newline}{:indent$}", ""), span);
}

/// Runs of digits compare as numbers, and letters come after everything else.
fn natural_key(key: &str) -> Vec<(Ordering, u64, char)> {
    let mut parts: Vec<(Ordering, u64, char)> = Vec::with_capacity(key.len());
    for character in key.chars() {
        match (character.to_digit(10), parts.last_mut()) {
            (Some(digit), Some((Ordering::Equal, number, _))) => {
                *number = number.saturating_mul(10).saturating_add(digit.into())
            }
            (Some(digit), _) => parts.push((Ordering::Equal, digit.into(), '0')),
            (None, _) if character.is_alphabetic() => parts.push((Ordering::Greater, 0, character)),
            (None, _) => parts.push((Ordering::Less, 0, character)),
        }
    }
    parts
}

/// `continuation` is `None` for a key, which stays on one line.
fn push_string(out: &mut Text, text: &Text, continuation: Option<usize>, span: Span) {
    let string = text.as_str();
    let is_special =
        |it: char| it != '\n' && (it.is_control() || it == '\u{FEFF}' || (it > '\u{FFFF}' && !text.has_holes()));
    let has_special = string.contains(is_special);
    if let Some(indent) = continuation.filter(|_| string.contains('\n'))
        && !(has_special || string.ends_with(' ') || string.contains(" \n"))
    {
        return push_block(out, text, indent, span);
    }
    let written = if has_special || string.contains('\n') || reads_as_other_type(string) {
        double_quoted(string, is_special)
    } else if needs_quotes(string) {
        format!("'{}'", string.replace('\'', "''"))
    } else {
        string.to_owned()
    };
    let column = out.as_str().rsplit('\n').next().map_or(0, |line| line.chars().count());
    let written = match continuation {
        Some(indent) if column + written.len() > WIDTH && !text.has_holes() => folded(&written, column, indent),
        _ => written,
    };
    out.push_text(&text.derived(&written, span));
}

fn push_block(out: &mut Text, text: &Text, indent: usize, span: Span) {
    let string = text.as_str();
    let chomping = match string.strip_suffix('\n') {
        None => "-",
        Some(rest) if rest.is_empty() || rest.ends_with('\n') => "+",
        Some(_) => "",
    };
    out.push_computed(&format!("|{}{chomping}\n", if string.starts_with([' ', '\n']) { "2" } else { "" }), span);
    for line in string.split_inclusive('\n') {
        out.push_computed(&" ".repeat(if line == "\n" { 0 } else { indent }), span);
        out.push_text(&text.part(line));
    }
}

fn reads_as_other_type(string: &str) -> bool {
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|it| it.is_ascii_digit());
    let is_sexagesimal = string.split_once(':').is_some_and(|(first, rest)| {
        is_digits(first) && rest.split(':').all(|it| is_digits(it) && (it.len() == 1 || (it.len() == 2 && it < "60")))
    });
    let date = string.split(['T', ' ']).next().unwrap_or_default();
    let is_date = date.find('-') == Some(4) && date.len() <= 10 && date.split('-').map(is_digits).eq([true; 3]);
    is_sexagesimal || is_date || type_plain_scalar(string, Dialect::Kubectl).is_some()
}

fn needs_quotes(string: &str) -> bool {
    string.starts_with(|it| "#,[]{}&*!|>'\"%@` ".contains(it))
        || ["- ", "? ", "---", "..."].iter().any(|it| string.starts_with(it))
        || matches!(string, "-" | "?")
        || string.ends_with([' ', ':'])
        || string.contains(": ")
        || string.contains(" #")
}

fn double_quoted(string: &str, is_special: impl Fn(char) -> bool) -> String {
    let mut quoted = String::from('"');
    for character in string.chars() {
        let code = u32::from(character);
        let _ = match "\"\\\0\x07\x08\t\n\x0b\x0c\r\x1b".find(character) {
            Some(position) => write!(quoted, "\\{}", &"\"\\0abtnvfre"[position..=position]),
            None if !is_special(character) => quoted.write_char(character),
            None if code <= 0xFF => write!(quoted, "\\x{code:02X}"),
            None if code <= 0xFFFF => write!(quoted, "\\u{code:04X}"),
            None => write!(quoted, "\\U{code:08X}"),
        };
    }
    quoted + "\""
}

fn folded(written: &str, mut column: usize, indent: usize) -> String {
    let characters: Vec<char> = written.chars().collect();
    let (is_double, margin) = (written.starts_with('"'), usize::from(written.starts_with(['"', '\''])));
    let mut result = String::with_capacity(written.len());
    for (index, character) in characters.iter().enumerate() {
        let is_inside = index > margin && index + margin + 1 < characters.len();
        let is_break = *character == ' ' && column > WIDTH && is_inside && characters[index - 1] != ' ';
        let precedes_blank = characters.get(index + 1) == Some(&' ');
        if is_break && (is_double || !precedes_blank) {
            let _ = write!(result, "\n{:indent$}{}", "", if precedes_blank { "\\" } else { "" });
            column = indent + usize::from(precedes_blank);
        } else {
            result.push(*character);
            column += 1;
        }
    }
    result
}
