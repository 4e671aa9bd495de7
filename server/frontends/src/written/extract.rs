//! Takes manifests and items out of YAML and JSON files, as text.

use std::ops::Range;
use std::path::Path;

use kubestage_syntax::edit::{apply, line_start, next_line_start};
use kubestage_syntax::yaml::{self, Dialect};
use kubestage_syntax::{Entry, SourceFile, Span, TextEdit, Value};

use crate::Context;
use crate::kubectl::unwrap_list;

/// Names that are tried for a new file.
const NUMBERED_NAMES: usize = 9;

/// Some of the manifests of one file.
pub struct Extract {
    pub manifests: Vec<Value>,
    /// A file of their own, with their comments.
    pub text: String,
    /// Leaves the others in the file, or deletes it.
    pub removal: TextEdit,
}

impl Extract {
    /// `None` if no manifest is wanted, or one cannot do without the others, as through an anchor.
    pub fn new(file: &SourceFile, is_wanted: impl Fn(&Value) -> bool) -> Option<Extract> {
        let (source, documents) = (&file.text, file.yaml());
        let all = || documents.iter().flat_map(|it| unwrap_list(&it.value)).filter(|it| !it.is_null());
        let manifests: Vec<Value> = all().filter(|it| is_wanted(it)).cloned().collect();
        manifests.first().filter(|_| documents.iter().all(|it| it.error.is_none()))?;
        if manifests.len() == all().count() {
            let removal = TextEdit { span: file.span(), text: String::new() };
            return Some(Extract { manifests, text: source.clone(), removal });
        }
        let (mut parts, mut cuts) = (Vec::new(), Vec::new());
        for document in documents.iter().filter(|it| unwrap_list(&it.value).iter().any(&is_wanted)) {
            if unwrap_list(&document.value).iter().all(&is_wanted) {
                parts.push(without_marker(&source[document.span.range()]).to_owned());
                cuts.push(TextEdit { span: document.span, text: String::new() });
                continue;
            }
            let list = document.value.entry("items")?;
            parts.extend(list.value.items().iter().filter(|it| is_wanted(it)).map(|it| as_document(source, it)));
            cuts.extend(remove_items(source, list, &is_wanted, false)?);
        }
        let rest = apply(source, &cuts);
        let rest = if source.starts_with("---") { &rest } else { without_marker(&rest) };
        let ended = |part: &String| if part.ends_with('\n') { part.clone() } else { format!("{part}\n") };
        let separator = if source.trim_start().starts_with('{') { "" } else { "---\n" };
        let text = TextEdit::new(file.span(), &Vec::from_iter(parts.iter().map(ended)).join(separator), source).text;
        let parses =
            |text: &str| yaml::parse_file(file.id, text, Dialect::Kubectl, None).iter().all(|it| it.error.is_none());
        let removal = TextEdit { span: file.span(), text: rest.to_owned() };
        (parses(&text) && parses(rest)).then_some(Extract { manifests, text, removal })
    }

    pub fn takes_all(&self) -> bool {
        self.removal.text.is_empty()
    }
}

/// The first of `STEM.EXTENSION`, `STEM-2.EXTENSION` and so on in `folder` that nothing has taken, `edits` included.
pub fn new_file(folder: &Path, name: &str, text: &str, edits: &mut Vec<TextEdit>, cx: &Context) -> Option<String> {
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, "yaml"));
    let names =
        [name.to_owned()].into_iter().chain((2..=NUMBERED_NAMES).map(|number| format!("{stem}-{number}.{extension}")));
    let (name, edit) = names
        .filter_map(|name| cx.reader.create(&folder.join(&name), text.to_owned()).map(|edit| (name, edit)))
        .find(|(_, edit)| edits.iter().all(|it| it.span.file != edit.span.file))?;
    edits.push(edit);
    Some(name)
}

/// Takes items out of a list. With `keeps_comments`, those on an item's lines stay behind.
pub fn remove_items(
    source: &str,
    list: &Entry,
    is_removed: impl Fn(&Value) -> bool,
    keeps_comments: bool,
) -> Option<Vec<TextEdit>> {
    let (items, file) = (list.value.items(), list.key_span.file);
    let cut = |range: Range<usize>, text: &str| TextEdit::new(Span::new(file, range), text, source);
    let last_kept = items.iter().rposition(|it| !is_removed(it));
    let mut edits = Vec::new();
    if source[list.value.span.range()].starts_with('[') {
        let before_last = items[..last_kept.unwrap_or(0) + 1].windows(2).filter(|pair| is_removed(&pair[0]));
        edits.extend(before_last.map(|pair| cut(pair[0].span.start as usize..pair[1].span.start as usize, "")));
        let end = items.last()?.span.end as usize;
        let tail = last_kept.map_or(list.value.span.start as usize + 1..list.value.span.end as usize - 1, |kept| {
            items[kept].span.end as usize..end
        });
        edits.extend((!tail.is_empty()).then(|| cut(tail, "")));
        return Some(edits);
    }
    for item in items.iter().filter(|it| is_removed(it)) {
        let lines = item_lines(source, item)?;
        let comment = source[(item.span.end as usize).min(lines.end)..lines.end].trim();
        let margin = kubestage_syntax::edit::indentation(source, lines.start);
        let left = if keeps_comments && !comment.is_empty() { format!("{margin}{comment}\n") } else { String::new() };
        edits.push(cut(lines, &left));
    }
    let after_colon = list.key_span.end as usize + source[list.key_span.end as usize..].find(':')? + 1;
    edits.extend(last_kept.is_none().then(|| cut(after_colon..after_colon, " []")));
    Some(edits)
}

/// From the line of its dash.
fn item_lines(source: &str, item: &Value) -> Option<Range<usize>> {
    let dash = source[..item.span.start as usize].trim_end().strip_suffix('-')?.len();
    Some(line_start(source, dash)..next_line_start(source, source[..item.span.end as usize].trim_end().len()))
}

fn as_document(source: &str, item: &Value) -> String {
    let start = item.span.start as usize;
    let before = &source[line_start(source, start)..start];
    let is_flow = source[start..].starts_with('{');
    let end = item_lines(source, item).map_or(item.span.end as usize, |lines| lines.end);
    let margin = " ".repeat(if is_flow { before.len() - before.trim_start().len() } else { before.len() });
    source[start..end].replace(&format!("\n{margin}"), "\n")
}

/// A `---` line with a comment stays.
fn without_marker(text: &str) -> &str {
    let (first, rest) = text.split_at(next_line_start(text, 0));
    if first.trim_end() == "---" { rest } else { text }
}
