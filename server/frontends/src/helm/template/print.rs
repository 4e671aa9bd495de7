//! Go's `fmt`, over texts that keep their origins and holes.

use std::fmt::Write;

use kubestage_syntax::{Data, Span, Text, Value, hole_symbol};

/// The widest padding that `printf` is given.
const WIDTH: usize = 1 << 16;

/// `%v`.
pub fn push(out: &mut Text, value: &Value) {
    let span = value.span;
    match &value.data {
        _ if value.open => out.push_hole(Default::default(), span),
        Data::Null => out.push_computed("<nil>", span),
        Data::Bool(it) => out.push_computed(if *it { "true" } else { "false" }, span),
        Data::Int(it) => out.push_computed(&it.to_string(), span),
        Data::Float(it) => out.push_computed(&float(*it), span),
        Data::Str(string) => out.push_computed(string, span),
        Data::Text(text) => out.push_text(text),
        Data::Unknown(symbol) => out.push_hole(*symbol, span),
        Data::List(items) => {
            out.push_computed("[", span);
            for (index, item) in items.iter().enumerate() {
                out.push_computed(if index > 0 { " " } else { "" }, span);
                push(out, item);
            }
            out.push_computed("]", span);
        }
        Data::Map(entries) => {
            out.push_computed("map[", span);
            for (index, entry) in entries.iter().enumerate() {
                out.push_computed(&format!("{}{}:", if index > 0 { " " } else { "" }, entry.key), span);
                push(out, &entry.value);
            }
            out.push_computed("]", span);
        }
    }
}

pub fn shown(value: &Value) -> Text {
    let mut text = Text::default();
    push(&mut text, value);
    text
}

/// The shortest digits, with an exponent for a million and more.
pub fn float(number: f64) -> String {
    let scientific = format!("{number:e}");
    match scientific.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((digits, exponent)) if !(-4..6).contains(&exponent) => format!("{digits}e{exponent:+03}"),
        _ => number.to_string(),
    }
}

/// `%q`.
pub fn quoted(text: &Text, span: Span) -> Text {
    let mut quoted = String::from('"');
    for character in text.as_str().chars() {
        let code = u32::from(character);
        let _ = match "\"\\\x07\x08\x0c\n\r\t\x0b".find(character) {
            Some(position) => write!(quoted, "\\{}", &"\"\\abfnrtv"[position..=position]),
            None if character.is_ascii_control() => write!(quoted, "\\x{code:02x}"),
            None if character.is_control() || (character.is_whitespace() && character != ' ') => {
                write!(quoted, "\\u{code:04x}")
            }
            None => quoted.write_char(character),
        };
    }
    text.derived(&(quoted + "\""), span)
}

/// Replaces a string that is not empty.
pub fn replace(text: Text, from: &str, to: &str, span: Span) -> Text {
    let mut result = Text::default();
    let mut copied = 0;
    for start in memchr::memmem::find_iter(text.as_str().as_bytes(), from) {
        result.push_slice(&text, copied..start);
        result.push_computed(to, span);
        copied = start + from.len();
    }
    if copied == 0 {
        return text;
    }
    result.push_slice(&text, copied..text.len());
    result
}

/// `None` for what Go reports in the output, such as a missing argument, and for rare verbs.
pub fn printf(format: &Text, arguments: &[Value], span: Span) -> Option<Text> {
    let mut out = Text::default();
    let mut arguments = arguments.iter();
    let mut rest = format.as_str();
    while let Some((literal, directive)) = rest.split_once('%') {
        out.push_text(&format.part(literal));
        let (options, tail) = directive.split_at(directive.find(|it: char| !"+-0123456789.".contains(it))?);
        let verb = tail.chars().next().filter(|it| hole_symbol(*it).is_none())?;
        rest = &tail[verb.len_utf8()..];
        if verb == '%' {
            out.push_computed("%", span);
            continue;
        }
        let (width, precision) =
            options.split_once('.').map_or((options, None), |(it, digits)| (it, digits.parse().ok()));
        let size: usize = width.trim_start_matches(['-', '0']).parse().unwrap_or(0);
        if options.contains('+') || size.max(precision.unwrap_or(0)) >= WIDTH {
            return None;
        }
        let text = formatted(arguments.next()?, verb, precision)?;
        if text.has_holes() && !options.is_empty() {
            return None;
        }
        let padding = if width.starts_with('0') { "0" } else { " " };
        let padding = padding.repeat(size.saturating_sub(text.as_str().chars().count()));
        out.push_computed(if width.starts_with('-') { "" } else { &padding }, span);
        out.push_text(&text);
        out.push_computed(if width.starts_with('-') { &padding } else { "" }, span);
    }
    out.push_text(&format.part(rest));
    arguments.next().is_none().then_some(out)
}

fn formatted(value: &Value, verb: char, precision: Option<usize>) -> Option<Text> {
    let computed = |string: String| Some(Text::computed(&string, value.span));
    match (verb, &value.data, precision) {
        ('q', Data::Str(_) | Data::Text(_) | Data::Unknown(_), None) => Some(quoted(&shown(value), value.span)),
        ('v', _, None)
        | (_, Data::Unknown(_), None)
        | ('s', Data::Str(_) | Data::Text(_), None)
        | ('d', Data::Int(_), None)
        | ('g', Data::Float(_), None)
        | ('t', Data::Bool(_), None) => Some(shown(value)),
        ('s', _, Some(length)) => computed(value.as_str()?.chars().take(length).collect()),
        ('f', Data::Float(it), _) => computed(format!("{it:.*}", precision.unwrap_or(6))),
        ('x', Data::Int(it @ 0..), None) => computed(format!("{it:x}")),
        ('o', Data::Int(it @ 0..), None) => computed(format!("{it:o}")),
        _ => None,
    }
}
