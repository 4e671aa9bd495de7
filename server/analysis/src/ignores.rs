//! `kubestage: ignore[CODE]` comments: what they silence, and the edit that adds one.

use std::ops::Range;
use std::sync::Arc;

use kubestage_model::{Code, Finding, Fix, Grade, Repair};
use kubestage_syntax::edit::{self, indentation, line_end, line_start, next_line_start};
use kubestage_syntax::{SourceFile, Span, TextEdit};
use memchr::memmem;

use crate::Workspace;
use crate::cursor::{Cursor, Syntax, is_javascript, is_program};
use crate::extent;

const MARKER: &str = "kubestage:";
const OPENINGS: [&str; 5] = ["{{/*", "{{- /*", "/*", "//", "#"];
/// In one file.
const MOST_COMMENTS: usize = 1_000;

#[derive(Default)]
pub(crate) struct Ignores {
    silenced: Vec<(Code, Range<usize>)>,
    /// For the comments that are wrong.
    pub faults: Vec<Finding>,
}

struct Comment<'a> {
    marker: usize,
    /// Nothing else is on its line.
    is_alone: bool,
    /// What is between its brackets.
    names: Option<&'a str>,
}

impl Ignores {
    pub fn of(file: &SourceFile) -> Arc<Ignores> {
        file.parsed(|_| {
            let mut ignores = Ignores::default();
            let mut comments =
                memmem::find_iter(file.text.as_bytes(), MARKER).filter_map(|at| Comment::at(&file.text, at));
            comments.by_ref().take(MOST_COMMENTS).for_each(|comment| ignores.add(file, comment));
            ignores.faults.extend(comments.next().map(|it| {
                let message =
                    format!("A file can have {MOST_COMMENTS} such comments, so those from here on silence nothing.");
                Finding::error(Code::Syntax, Span::new(file.id, it.marker..it.marker + MARKER.len()), message)
            }));
            ignores
        })
    }

    pub fn silences(&self, finding: &Finding) -> bool {
        let start = finding.span.start as usize;
        self.silenced.iter().any(|(code, range)| *code == finding.code && range.contains(&start))
    }

    fn add(&mut self, file: &SourceFile, Comment { marker, is_alone, names }: Comment) {
        let (text, end) = (&file.text, line_end(&file.text, marker));
        let Some(names) = names else {
            let message = "This comment silences nothing. Name the codes, as in `kubestage: ignore[schema]`.";
            return self.faults.push(Finding::error(Code::Syntax, Span::new(file.id, marker..end), message));
        };
        let reach = if is_alone { reach_below(file, marker) } else { line_start(text, marker)..end };
        for name in names.split(',').map(str::trim) {
            let start = offset_of(name, text);
            match Code::from_name(name) {
                Some(code) => self.silenced.push((code, reach.clone())),
                None => self.faults.push(unknown_code(name, Span::new(file.id, start..start + name.len()))),
            }
        }
    }
}

impl Workspace {
    /// Silences a finding. It repairs nothing, so it is none of [`Workspace::fixes`].
    pub fn ignore(&self, finding: &Finding) -> Option<Fix> {
        let file = self.files.get(finding.span.file).ok().filter(|_| finding.code != Code::Syntax)?;
        let is_json = file.text.trim_start().strip_prefix('{').is_some_and(|it| it.trim_start().starts_with('"'));
        if is_json || Syntax::of(&file) == Some(Syntax::Json) {
            return None;
        }
        let edit = comment_above(&file, line_to_mark(&file, finding.span.start as usize), finding.code.name());
        let marked = SourceFile::new(file.id, file.path.clone(), edit::apply(&file.text, [&edit]));
        let moved = Finding { span: finding.span.shifted(edit.text.len() as i64), ..finding.clone() };
        let title = format!("Ignore `{}` here", finding.code.name());
        Ignores::of(&marked).silences(&moved).then(|| Fix { title, grade: Grade::Unsafe, edits: vec![edit] })
    }
}

impl Comment<'_> {
    fn at(text: &str, marker: usize) -> Option<Comment<'_>> {
        let rest = text[marker + MARKER.len()..].trim_start_matches(' ').strip_prefix("ignore")?;
        let lead = text[line_start(text, marker)..marker].trim_end();
        let before = OPENINGS.iter().find_map(|it| lead.strip_suffix(it))?.trim_end_matches('#');
        let is_in_string = (before.matches('"').count() - before.matches("\\\"").count()) % 2 == 1;
        let list = rest[..line_end(rest, 0)].trim_start().strip_prefix('[').and_then(|it| it.split_once(']'));
        (!is_in_string).then(|| Comment { marker, is_alone: before.trim().is_empty(), names: list.map(|it| it.0) })
    }
}

/// `part` is borrowed from `text`.
fn offset_of(part: &str, text: &str) -> usize {
    part.as_ptr() as usize - text.as_ptr() as usize
}

/// What a comment on a line of its own stands above.
fn reach_below(file: &SourceFile, marker: usize) -> Range<usize> {
    let text = &file.text;
    let is_comment = |line: &&str| OPENINGS.iter().any(|it| line.trim_start().starts_with(it));
    let next = next_line_start(text, marker);
    let target = next + text[next..].split_inclusive('\n').take_while(is_comment).map(str::len).sum::<usize>();
    if Syntax::of(file) == Some(Syntax::Block) {
        let document = extent::around(file, target);
        let is_empty = |line: &str| {
            is_comment(&line) || line.trim().is_empty() || line.starts_with("---") || line.starts_with("{{")
        };
        if text[document.start..target].lines().all(is_empty) {
            return document;
        }
    }
    let is_blank = text[target..line_end(text, target)].trim().is_empty();
    if is_blank { target..target } else { extent::opened_at(file, target) }
}

fn unknown_code(name: &str, span: Span) -> Finding {
    let distance = |code: &&Code| (!code.name().starts_with(name), strsim::osa_distance(name, code.name()));
    let nearest = Code::ALL.iter().min_by_key(distance).map_or("", |code| code.name());
    let message = format!("kubestage has no code `{name}`, so this silences nothing. The nearest is `{nearest}`.");
    let repair = Repair::Respell { span, old: name.into(), new: nearest.into() };
    Finding::error(Code::Syntax, span, message).with_repair(repair)
}

/// The start of the line above which a comment changes no string and breaks no command.
fn line_to_mark(file: &SourceFile, offset: usize) -> usize {
    let text = &file.text;
    let frames = Cursor::at(file, offset).map(|cursor| cursor.frames).unwrap_or_default();
    let holder = frames.windows(2).find(|pair| pair[1].is_document).map(|pair| pair[0].current().start);
    let mut start = line_start(text, holder.unwrap_or(offset));
    while text[..start].trim_end_matches(['\r', '\n']).ends_with('\\') {
        start = line_start(text, start - 1);
    }
    start
}

fn comment_above(file: &SourceFile, start: usize, code: &str) -> TextEdit {
    let text = &file.text;
    let insert = |at: usize, new: &str| TextEdit::new(Span::new(file.id, at..at), new, text);
    let above = line_start(text, start.saturating_sub(1));
    let comment = text[above..start].find(MARKER).and_then(|marker| Comment::at(text, above + marker));
    if let Some(Comment { is_alone: true, names: Some(names), .. }) = comment {
        return insert(offset_of(names, text) + names.len(), &format!(", {code}"));
    }
    let words = format!("{MARKER} ignore[{code}]");
    let is_in_string = text[..start].matches('`').count() % 2 == 1;
    // Where an action trims the line break, a YAML comment would run into its neighbour.
    let comment = match () {
        () if is_javascript(file) && !is_in_string => format!("// {words}"),
        () if is_program(file) => format!("# {words}"),
        () if text[..start].trim_end().ends_with("-}}") => format!("{{{{- /* {words} */ -}}}}"),
        () if text[start..].trim_start().starts_with("{{") => format!("{{{{- /* {words} */}}}}"),
        () => format!("# {words}"),
    };
    insert(start, &format!("{}{comment}\n", indentation(text, start)))
}
