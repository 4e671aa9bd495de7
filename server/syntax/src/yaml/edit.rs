//! Named edits of YAML and JSON files that keep comments, layout and line ends.
//!
//! `source` is the text of the file, and `map` a map that was parsed from it. An edit is `None` where it would change
//! anything else too, as it does through an anchor.

use serde_json::{Value as Json, json};

use super::{Dialect, parse_file, split, type_plain_scalar};
use crate::edit::{apply, line_end, line_start, next_line_start};
use crate::{Entry, Span, TextEdit, Value};

/// Sets the value at `path` below `map`, and creates the maps on the way.
pub fn set(source: &str, map: &Value, path: &[&str], value: &Json) -> Option<TextEdit> {
    let (key, rest) = path.split_first()?;
    let entry = map.entry(key);
    if let Some(inner) = entry.map(|it| &it.value).filter(|it| !rest.is_empty() && !it.is_null()) {
        return set(source, inner, rest, value);
    }
    let value = rest.iter().rev().fold(value.clone(), |inner, key| json!({ *key: inner }));
    let style = Style::of(source, map);
    let edit = match entry.filter(|it| map.span.contains(it.key_span)) {
        Some(entry) => {
            let colon = entry.key_span.end as usize + source.get(entry.key_span.end as usize..)?.find(':')? + 1;
            let old = Span::new(map.span.file, colon..colon.max(entry.value.span.end as usize));
            TextEdit::new(old, &style.after_colon(&value, &margin(source, entry.key_span)), source)
        }
        None => {
            let last = map.as_map()?.iter().rfind(|it| map.span.contains(it.key_span)).map(|it| it.key_span);
            let margin = margin(source, last.unwrap_or(map.span));
            let member = format!("{}:{}", style.string(key), style.after_colon(&value, &margin));
            add_member(source, map, last, &margin, &member)
        }
    };
    verified(source, edit, map, |map| map.with_entry(Entry::new(*key, Value::from_json(&value, map.span))))
}

/// Adds `item` to the end of the list at `path` below `map`, which is created if it is missing.
pub fn append(source: &str, map: &Value, path: &[&str], item: &Json) -> Option<TextEdit> {
    let Some(list) = map.dig(path).filter(|it| !it.is_null()) else { return set(source, map, path, &json!([item])) };
    let last = list.as_list()?.last().map(|it| it.span);
    let edit = match Style::of(source, list) {
        Style::Block => {
            // A list that is not indented under its key starts after its dash.
            let line = line_start(source, list.span.start as usize);
            let margin = " ".repeat(source.get(line..)?.find('-')?);
            add_member(source, list, last, &margin, &block_item(item, &margin))
        }
        style => add_member(source, list, last, &margin(source, last.unwrap_or(list.span)), &style.inline(item)),
    };
    let longer =
        |list: &Value| Value::list(list.items().iter().cloned().chain([Value::from_json(item, list.span)]), list.span);
    verified(source, edit, list, longer)
}

/// Removes the entry `key` of `map`.
pub fn remove(source: &str, map: &Value, key: &str) -> Option<TextEdit> {
    let entries = map.entries();
    let position = entries.iter().position(|entry| entry.key == key)?;
    let extent = |entry: &Entry| entry.key_span.to(entry.value.span).range();
    let own = extent(&entries[position]);
    let (previous, next) = (entries[..position].last().map(extent), entries.get(position + 1).map(extent));
    let is_block = Style::of(source, map) == Style::Block;
    let (range, text) = match (previous, next) {
        (None, None) => (map.span.start as usize..source_end(source, map, &entries[0]), "{}"),
        _ if is_block && starts_line(source, own.start) => {
            (line_start(source, own.start)..next_line_start(source, own.end), "")
        }
        (_, Some(next)) => (own.start..next.start.max(own.start), ""),
        (Some(previous), None) => (previous.end.min(own.end)..own.end, ""),
    };
    let edit = TextEdit::new(Span::new(map.span.file, range), text, source);
    verified(source, edit, map, |map| Value::map(map.entries().iter().filter(|it| it.key != key).cloned(), map.span))
}

/// Moves the document that holds `moved`, with its comments, above the earlier one that holds `before`.
pub fn move_document(source: &str, moved: Span, before: Span) -> Option<Vec<TextEdit>> {
    let holding = |span: Span| split(source).find(|range| range.contains(&(span.start as usize)));
    let (from, to) = (holding(moved)?, holding(before)?);
    if moved.file != before.file || from.start <= to.start {
        return None;
    }
    let document = &source[from.clone()];
    let document = if document.ends_with('\n') { document.to_owned() } else { format!("{document}\n") };
    let (place, text) = if source[to.clone()].starts_with("---") {
        (to.start, document)
    } else {
        let (marker, body) = document.split_at(next_line_start(&document, 0));
        (to.start, format!("{body}{marker}"))
    };
    let at = |range| Span::new(moved.file, range);
    Some(vec![TextEdit::new(at(place..place), &text, source), TextEdit::new(at(from), "", source)])
}

/// A string as a scalar, in quotes only if it needs them.
pub fn string(string: &str) -> String {
    Style::Flow.string(string)
}

#[derive(Clone, Copy, PartialEq)]
enum Style {
    Block,
    Flow,
    Json,
}

impl Style {
    fn of(source: &str, collection: &Value) -> Style {
        let is_flow = source.get(collection.span.start as usize..).is_some_and(|it| it.starts_with(['{', '[']));
        match (is_flow, source.trim_start().starts_with(['{', '['])) {
            (false, _) => Style::Block,
            (true, false) => Style::Flow,
            (true, true) => Style::Json,
        }
    }

    /// `value` as it follows the colon of a key at `margin`.
    fn after_colon(self, value: &Json, margin: &str) -> String {
        let inner = format!("{margin}  ");
        let lines: Vec<String> = match value {
            Json::Object(members) if self == Style::Block => members.iter().map(|it| block_entry(it, &inner)).collect(),
            Json::Array(items) if self == Style::Block => items.iter().map(|it| block_item(it, &inner)).collect(),
            _ => Vec::new(),
        };
        if lines.is_empty() {
            return format!(" {}", self.inline(value));
        }
        lines.iter().map(|line| format!("\n{inner}{line}")).collect()
    }

    fn inline(self, value: &Json) -> String {
        match value {
            Json::String(string) => self.string(string),
            Json::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(|it| self.inline(it))).join(", ")),
            Json::Object(members) => {
                let members = members.iter().map(|(key, it)| format!("{}: {}", self.string(key), self.inline(it)));
                format!("{{{}}}", Vec::from_iter(members).join(", "))
            }
            scalar => scalar.to_string(),
        }
    }

    fn string(self, string: &str) -> String {
        let is_plain = self != Style::Json
            && string.starts_with(|it: char| it.is_ascii_alphabetic())
            && string.chars().all(|it| it.is_ascii_alphanumeric() || "._/-=".contains(it))
            && type_plain_scalar(string, Dialect::Kubectl).is_none();
        if is_plain {
            return string.to_owned();
        }
        // JSON leaves these as they are, and YAML takes them for line breaks or refuses them.
        let is_special = |it: char| it.is_control() || "\u{2028}\u{2029}\u{feff}\u{fffe}\u{ffff}".contains(it);
        let escape = |it: char| if is_special(it) { format!("\\u{:04x}", u32::from(it)) } else { it.to_string() };
        Json::from(string).to_string().chars().map(escape).collect()
    }
}

fn block_entry((key, value): (&String, &Json), margin: &str) -> String {
    format!("{}:{}", Style::Block.string(key), Style::Block.after_colon(value, margin))
}

fn block_item(item: &Json, margin: &str) -> String {
    format!("- {}", Style::Block.after_colon(item, margin).trim_start())
}

/// Adds `member` after the last one of `collection`, which starts at `last`.
fn add_member(source: &str, collection: &Value, last: Option<Span>, margin: &str, member: &str) -> TextEdit {
    let (file, end) = (collection.span.file, collection.span.end as usize);
    let insert = |at: usize, text: String| TextEdit::new(Span::new(file, at..at), &text, source);
    if Style::of(source, collection) == Style::Block {
        return insert(line_end(source, end), format!("\n{margin}{member}"));
    }
    let Some(last) = last else { return insert(collection.span.start as usize + 1, member.to_owned()) };
    let values = collection.items().iter().chain(collection.entries().iter().map(|entry| &entry.value));
    let content_end = values.map(|value| value.span.end).fold(last.end, u32::max);
    let gap = if starts_line(source, last.start as usize) { format!("\n{margin}") } else { " ".to_owned() };
    insert(content_end as usize, format!(",{gap}{member}"))
}

/// Where a map with one entry ends. The span of a block map stops before the colon of an empty value.
fn source_end(source: &str, map: &Value, only: &Entry) -> usize {
    let end = map.span.end as usize;
    end + usize::from(only.value.is_null() && source[end..].starts_with(':'))
}

/// Blanks that lead to the column of `span`.
fn margin(source: &str, span: Span) -> String {
    let before = &source[line_start(source, span.start as usize)..span.start as usize];
    before.chars().map(|it| if it == '\t' { it } else { ' ' }).collect()
}

fn starts_line(source: &str, offset: usize) -> bool {
    source[line_start(source, offset)..offset].trim().is_empty()
}

/// Keeps `edit` if parsing its result shows `change` made to `target`, and nothing else.
fn verified(source: &str, edit: TextEdit, target: &Value, change: impl Fn(&Value) -> Value) -> Option<TextEdit> {
    let parse = |text: &str| parse_file(target.span.file, text, Dialect::Kubectl, None);
    let (before, after) = (parse(source), parse(&apply(source, [&edit])));
    let position = before.iter().position(|document| document.span.contains(target.span))?;
    let (old, new) = (&before[position], after.get(position)?);
    // A template does not parse as it stands, so there is nothing to compare.
    if old.error.is_some() {
        return Some(edit);
    }
    let expected = changed(&old.value, target, &change)?;
    (new.error.is_none() && expected.equals(&new.value) == Some(true)).then_some(edit)
}

/// `value` with `change` made to the first occurrence of `target` in it.
fn changed(value: &Value, target: &Value, change: &impl Fn(&Value) -> Value) -> Option<Value> {
    if value.span == target.span && value.as_list().is_some() == target.as_list().is_some() {
        return Some(change(value));
    }
    let in_entry = |it: &Entry| Some(value.with_entry(Entry::new(it.key.clone(), changed(&it.value, target, change)?)));
    let in_item = |(position, item): (usize, &Value)| {
        let item = changed(item, target, change)?;
        let mut items = value.items().to_vec();
        items[position] = item;
        Some(Value::list(items, value.span))
    };
    value.entries().iter().find_map(in_entry).or_else(|| value.items().iter().enumerate().find_map(in_item))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::FileId;

    fn root(source: &str) -> Value {
        parse_file(FileId(0), source, Dialect::Kubectl, None).remove(0).value
    }

    fn edited(source: &str, edit: impl Fn(&str, &Value) -> Option<TextEdit>) -> Option<String> {
        Some(apply(source, [&edit(source, &root(source))?]))
    }

    #[test]
    fn set_creates_maps_in_the_style_of_the_file() {
        let set = |source| edited(source, |source, root| set(source, root, &["a", "b", "c"], &json!("1")));
        assert_eq!(
            set("a: # why\r\n  x: 1 # one\r\n").unwrap(),
            "a: # why\r\n  x: 1 # one\r\n  b:\r\n    c: \"1\"\r\n"
        );
        assert_eq!(set("a:\nz: 1").unwrap(), "a:\n  b:\n    c: \"1\"\nz: 1");
        assert_eq!(set("a: {b: {c: 0}} # zero").unwrap(), "a: {b: {c: \"1\"}} # zero");
        assert_eq!(set("a: {}").unwrap(), "a: {b: {c: \"1\"}}");
        assert_eq!(set("{\n\t\"z\": 1\n}").unwrap(), "{\n\t\"z\": 1,\n\t\"a\": {\"b\": {\"c\": \"1\"}}\n}");
        assert_eq!(set("z: &shared {x: 1}\na: *shared\n"), None);
    }

    #[test]
    fn append_follows_the_list() {
        let append = |source| edited(source, |source, root| append(source, root, &["l"], &json!({"k": "on", "m": 2})));
        assert_eq!(append("l:\n- a # first\nz: 1\n").unwrap(), "l:\n- a # first\n- k: \"on\"\n  m: 2\nz: 1\n");
        assert_eq!(append("l:\n    - a: 1\n").unwrap(), "l:\n    - a: 1\n    - k: \"on\"\n      m: 2\n");
        assert_eq!(append("l: [a]\n").unwrap(), "l: [a, {k: \"on\", m: 2}]\n");
        assert_eq!(append("z: 1").unwrap(), "z: 1\nl:\n  - k: \"on\"\n    m: 2");
    }

    #[test]
    fn remove_leaves_a_map() {
        let remove = |source| {
            edited(source, |source, root| remove(source, root.find(&|it| it.get("x").is_some())?, "x")).unwrap()
        };
        assert_eq!(remove("a: 1 # one\nx:\n  - 2 # two\nb: 3\n"), "a: 1 # one\nb: 3\n");
        assert_eq!(remove("- x: 1\n  b: 2\n"), "- b: 2\n");
        assert_eq!(remove("{\"a\": 1, \"x\": 2}"), "{\"a\": 1}");
        assert_eq!(remove("a:\n  x:\n"), "a:\n  {}\n");
    }

    #[test]
    fn a_document_moves_with_its_comments() {
        let source = "a: 1\n---\nb: 2\n---\n# third\nc: 3";
        let at = |text: &str| Span::new(FileId(0), source.find(text).map(|start| start..start).unwrap());
        let moved = |before| apply(source, &move_document(source, at("c: 3"), at(before)).unwrap());
        assert_eq!(moved("a: 1"), "# third\nc: 3\n---\na: 1\n---\nb: 2\n");
        assert_eq!(moved("b: 2"), "a: 1\n---\n# third\nc: 3\n---\nb: 2\n");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn any_text_stays_text(key in "k(?s:.){0,6}", text in "(?s:.){0,12}|[yn~0-9:#&*!|>'\" -]{1,3}") {
            for source in ["a: 1\n", "a: {b: 1}\n", "{\"a\": 1}"] {
                let result = edited(source, |source, root| set(source, root, &[&key], &json!(text))).unwrap();
                prop_assert_eq!(root(&result).str_at(&[&key]).map(str::to_owned), Some(text.clone()));
            }
        }
    }
}
