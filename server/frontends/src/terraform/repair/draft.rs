//! Collects changes to files, and turns them into edits that `terraform fmt` would leave alone.

use std::ops::Range;
use std::sync::Arc;

use kubestage_syntax::edit::{self, line_end, line_start, next_line_start};
use kubestage_syntax::{SourceFile, Span, TextEdit, Value, hcl, yaml};

use crate::Context;
use crate::terraform::config::{is_config_file, is_json};

#[derive(Default)]
pub struct Draft {
    edits: Vec<TextEdit>,
    /// Whole lines to take out, by file.
    removals: Vec<Span>,
    /// The keys of the members to take out of JSON files.
    json_removals: Vec<Span>,
}

impl Draft {
    pub fn add(&mut self, edit: TextEdit) {
        if !self.edits.contains(&edit) {
            self.edits.push(edit);
        }
    }

    /// `text` is on one line.
    pub fn replace(&mut self, span: Span, text: impl Into<String>) {
        self.add(TextEdit { span, text: text.into() });
    }

    /// Takes out an argument, a member or a block that starts with `key`, with its comments.
    pub fn remove(&mut self, file: &SourceFile, key: Span, whole: Span) {
        if is_json(file) {
            self.json_removals.push(key);
        } else if let Some(lines) = own_lines(&file.text, whole) {
            self.removals.push(Span::new(file.id, lines));
        } else {
            let (before, after) =
                (file.text[..whole.start as usize].trim_end_matches(' '), &file.text[whole.end as usize..]);
            let range = match after.trim_start_matches(' ').strip_prefix(',') {
                Some(rest) => whole.start as usize..file.text.len() - rest.trim_start_matches(' ').len(),
                None => before.strip_suffix(',').unwrap_or(before).len()..whole.end as usize,
            };
            self.replace(Span::new(file.id, range), "");
        }
    }

    /// Takes out HCL that holds no strings, and leaves the comments on its lines where they are.
    pub fn remove_around_comments(&mut self, file: &SourceFile, whole: Span) {
        let lines = own_lines(&file.text, whole).unwrap_or_default();
        let indent = edit::indentation(&file.text, whole.start as usize);
        let comment_of = |line: &str| {
            Some(format!("{indent}{}", &line[[line.find('#'), line.find("//")].into_iter().flatten().min()?..]))
        };
        let comments: String = file.text[lines.clone()].split_inclusive('\n').filter_map(comment_of).collect();
        if comments.is_empty() {
            self.remove(file, whole, whole);
        } else {
            self.add(TextEdit { span: Span::new(file.id, lines), text: comments });
        }
    }

    /// A part of a file with the changes that lie in it.
    pub fn text_of(&self, file: &SourceFile, range: Range<usize>) -> String {
        let part = Span::new(file.id, range.clone());
        let mut removed: Vec<Range<usize>> =
            self.removals.iter().filter(|it| part.contains(**it)).map(|it| it.range()).collect();
        removed.sort_by_key(|lines| (lines.start, std::cmp::Reverse(lines.end)));
        removed.dedup_by(|next, lines| {
            let touches = next.start <= lines.end || file.text[lines.end..next.start].trim().is_empty();
            lines.end = if touches { lines.end.max(next.end) } else { lines.end };
            touches
        });
        let is_kept = |edit: &&TextEdit| {
            !removed
                .iter()
                .any(|lines| lines.start <= edit.span.start as usize && (edit.span.start as usize) < lines.end)
        };
        let mut edits: Vec<TextEdit> =
            self.edits.iter().filter(|edit| part.contains(edit.span)).filter(is_kept).cloned().collect();
        for lines in removed {
            let is_free = |wider: &Range<usize>| {
                edits.iter().all(|it| it.span.end as usize <= wider.start || wider.end <= it.span.start as usize)
            };
            let wider = Some(with_spare_blank_lines(&file.text, lines.clone()))
                .filter(|wider| range.start <= wider.start && wider.end <= range.end);
            edits.push(TextEdit {
                span: Span::new(file.id, wider.filter(is_free).unwrap_or(lines)),
                text: String::new(),
            });
        }
        edits.iter_mut().for_each(|edit| edit.span = edit.span.shifted(-(range.start as i64)));
        edit::apply(&file.text[range], &edits)
    }

    /// One edit for each file.
    pub fn finish(self, cx: &Context) -> Option<Vec<TextEdit>> {
        let mut files: Vec<Arc<SourceFile>> = Vec::new();
        for span in
            self.edits.iter().map(|edit| edit.span).chain(self.removals.iter().chain(&self.json_removals).copied())
        {
            if files.iter().all(|file| file.id != span.file) {
                files.push(cx.reader.file(span.file).ok()?);
            }
        }
        let edit_of = |file: &Arc<SourceFile>| {
            let mut text = self.text_of(file, 0..file.text.len());
            for key in self.json_removals.iter().filter(|key| key.file == file.id) {
                let path = file.yaml().iter().find_map(|document| path_to(&document.value, *key))?;
                text = without_member(file, text, &path)?;
            }
            let is_formatted = is_config_file(file.name()) && !is_json(file) && hcl::align(&file.text) == file.text;
            Some(smallest_edit(file, &if is_formatted { hcl::align(&text) } else { text }))
        };
        files.iter().map(edit_of).collect()
    }
}

/// The lines of something that shares them with nothing but its comments, with the comment lines right above.
pub fn own_lines(source: &str, span: Span) -> Option<Range<usize>> {
    let is_comment = |text: &str| ["#", "//"].iter().any(|start| text.trim_start().starts_with(start));
    let (mut start, end) = (line_start(source, span.start as usize), span.end as usize);
    let after = source[end..line_end(source, end)].trim_start_matches([' ', '\t', ',']);
    if !source[start..span.start as usize].trim().is_empty() || !(after.is_empty() || is_comment(after)) {
        return None;
    }
    while start > 0 && is_comment(&source[line_start(source, start - 1)..start]) {
        start = line_start(source, start - 1);
    }
    Some(start..next_line_start(source, end))
}

/// Widens lines that go, so that no two blank lines meet, and none is left at the start or end of a block.
fn with_spare_blank_lines(source: &str, lines: Range<usize>) -> Range<usize> {
    let (before, after) = (source[..lines.start].trim_end(), source[lines.end..].trim_start());
    let first_blank = if before.is_empty() { 0 } else { next_line_start(source, before.len()) };
    let next_content = if after.is_empty() { source.len() } else { line_start(source, source.len() - after.len()) };
    if after.is_empty() || after.starts_with(['}', ']']) {
        first_blank..next_content
    } else if first_blank < lines.start || before.is_empty() || before.ends_with(['{', '[']) {
        lines.start..next_content
    } else {
        lines
    }
}

/// The keys that lead to the entry whose key is at `key`.
pub fn path_to(value: &Value, key: Span) -> Option<Vec<String>> {
    value.entries().iter().find_map(|entry| {
        let below = if entry.key_span == key { Vec::new() } else { path_to(&entry.value, key)? };
        Some([vec![entry.key.to_string()], below].concat())
    })
}

/// Terraform refuses a map of blocks with nothing in it, so such a map goes too.
fn without_member(file: &SourceFile, text: String, path: &[String]) -> Option<String> {
    let root = yaml::parse_file(file.id, &text, yaml::Dialect::Kubectl, None).into_iter().next()?.value;
    let (key, above) = path.split_last()?;
    let map = root.dig(&above.iter().map(String::as_str).collect::<Vec<_>>())?;
    if map.entries().len() == 1 && (1..=2).contains(&above.len()) {
        return without_member(file, text, above);
    }
    Some(edit::apply(&text, [&yaml::edit::remove(&text, map, key)?]))
}

fn smallest_edit(file: &SourceFile, new: &str) -> TextEdit {
    fn shared<'a>(old: impl Iterator<Item = &'a str>, new: impl Iterator<Item = &'a str>) -> usize {
        old.zip(new).take_while(|(old, new)| old == new).map(|(line, _)| line.len()).sum()
    }
    let (old, new) = (file.text.as_str(), if new.trim().is_empty() { "" } else { new });
    let prefix = shared(old.split_inclusive('\n'), new.split_inclusive('\n'));
    let suffix = shared(old[prefix..].split_inclusive('\n').rev(), new[prefix..].split_inclusive('\n').rev());
    TextEdit { span: Span::new(file.id, prefix..old.len() - suffix), text: new[prefix..new.len() - suffix].to_owned() }
}
