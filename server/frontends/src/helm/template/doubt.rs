//! The text that stands for the two sides of a condition that we cannot work out.
//!
//! Whole objects are kept, each with a comment that marks it as doubted. Anything smaller becomes a hole.

use kubestage_syntax::{Span, Symbol, Text, hole_symbol, yaml};

/// A comment with the last hole there is, so a string that takes it in is unknown too.
const MARK: &str = "#\u{10FFFD}";
const MARK_SYMBOL: Symbol = Symbol(0xFFFD);

/// Whether a document of the output may not be there.
pub fn is_doubted(document: &str) -> bool {
    line_starting(document, MARK).is_some()
}

pub fn push_either(out: &mut Text, sides: [&Text; 2], span: Span) {
    let [first, second] = sides.map(Text::as_str);
    if first == second {
        return out.push_text(sides[0]);
    }
    let is_whole = |text: &str| is_object(text) || line_starting(text, "---").is_some();
    if !is_whole(first) && !is_whole(second) {
        return push_holes(out, [first, second], span);
    }
    push_documents(out, sides[0], span);
    if is_object(first) && is_object(second) {
        // What follows the condition may belong to both.
        out.push_hole_line(span);
        out.push_computed("---\n", span);
    }
    push_documents(out, sides[1], span);
}

fn push_documents(out: &mut Text, side: &Text, span: Span) {
    for range in yaml::split(side.as_str()) {
        let document = &side.as_str()[range.clone()];
        match line_starting(document, "kind:").filter(|_| is_object(document)) {
            Some(kind) => {
                out.push_slice(side, range.start..range.start + kind);
                out.push_computed("#", span);
                out.push_hole(MARK_SYMBOL, span);
                out.push_computed("\n", span);
                out.push_slice(side, range.start + kind..range.end);
            }
            None if has_content(document.trim_start_matches("---")) => {
                let fields = document.trim_start_matches("---");
                out.push_computed(&document[..document.len() - fields.len()], span);
                push_holes(out, [fields, ""], span);
            }
            None => out.push_slice(side, range),
        }
    }
}

/// Keeps the line breaks at both ends, so that the text around the holes stays where it is.
fn push_holes(out: &mut Text, sides: [&str; 2], span: Span) {
    let split = sides.map(|side| side.split_once('\n').unwrap_or((side, "")));
    if split.iter().any(|(first_line, _)| !first_line.trim().is_empty()) {
        // `key:` must keep its blank.
        let blanks = split.iter().map(|(line, _)| &line[..margin(line)]).max();
        out.push_computed(blanks.unwrap_or_default(), span);
        out.push_hole(Symbol::ANONYMOUS, span);
    }
    let Some((_, last_line)) = sides.iter().find_map(|side| side.rsplit_once('\n')) else { return };
    let lines = split.iter().flat_map(|(_, rest)| rest.lines()).filter(|line| !line.trim().is_empty());
    if let Some(outermost) = lines.min_by_key(|line| (line.trim_start().starts_with('#'), margin(line))) {
        out.push_computed("\n", span);
        out.push_computed(&outermost[..margin(outermost)], span);
        out.push_hole(Symbol::ANONYMOUS, span);
    }
    if last_line.trim().is_empty() {
        out.push_computed("\n", span);
        out.push_computed(last_line, span);
    }
}

/// Drops the lines that are indented below a hole on a line of its own. Their key is in the hole, so YAML would give
/// them to another.
pub fn without_orphans(text: Text) -> Text {
    if !text.has_holes() {
        return text;
    }
    let mut kept = Text::default();
    let mut hole_margin = None;
    for line in text.as_str().split_inclusive('\n') {
        let content = line.trim();
        if !content.is_empty() && !content.starts_with('#') {
            if hole_margin.is_some_and(|hole| margin(line) > hole) {
                continue;
            }
            hole_margin = content.chars().all(|it| hole_symbol(it).is_some()).then(|| margin(line));
        }
        kept.push_text(&text.part(line));
    }
    kept
}

fn margin(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn is_object(text: &str) -> bool {
    line_starting(text, "kind:").is_some() && line_starting(text, "apiVersion:").is_some()
}

fn has_content(text: &str) -> bool {
    text.lines().map(str::trim).any(|line| !line.is_empty() && !line.starts_with('#'))
}

fn line_starting(text: &str, prefix: &str) -> Option<usize> {
    memchr::memmem::find_iter(text.as_bytes(), prefix).find(|start| *start == 0 || text.as_bytes()[start - 1] == b'\n')
}
