//! Spells the difference between a manifest and its new version in YAML, JSON or HCL, with each value as it is written.

use std::sync::Arc;

use kubestage_model::{Fix, Grade, Object, migrated};
use kubestage_syntax::edit::{line_end, line_start, next_line_start};
use kubestage_syntax::{Entry, SourceFile, Span, TextEdit, Value, hcl, yaml};

use super::fields::hcl_member;
use super::own_file;
use crate::Context;
use crate::terraform::Draft;

struct Rewrite<'a> {
    cx: &'a Context<'a>,
    old: &'a Value,
    edits: Vec<TextEdit>,
}

/// An entry where it is written.
struct Member {
    file: Arc<SourceFile>,
    style: Style,
    /// With the comment at the end of its line in a block of YAML.
    value: Span,
    /// What leads to its column, if it is the first thing on its line.
    margin: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Style {
    Block,
    Flow { quotes: bool },
    Hcl { quotes: bool },
}

pub(super) fn migrate(object: &Object, api_version: &str, cx: &Context) -> Option<Fix> {
    let old = object.body.as_ref()?;
    let mut rewrite = Rewrite { cx, old, edits: Vec::new() };
    rewrite.compare(old, &migrated(old, &object.gvk)?)?;
    let version = old.get("apiVersion")?.span;
    let written = &own_file(version.file, cx)?.text;
    let spelt = written.get(version.range()).filter(|it| it.trim_matches(['"', '\'']) == object.gvk.api_version())?;
    rewrite.add(TextEdit { span: version, text: spelt.replace(&object.gvk.api_version(), api_version) })?;
    let mut draft = Draft::default();
    rewrite.edits.into_iter().for_each(|edit| draft.add(edit));
    let title = format!("Change to `{api_version}`, and rewrite the fields that changed");
    Some(Fix { title, grade: Grade::Unsafe, edits: draft.finish(cx)? })
}

impl Rewrite<'_> {
    /// A loop in a template gives the same edit many times.
    fn add(&mut self, edit: TextEdit) -> Option<()> {
        if !self.edits.contains(&edit) {
            self.edits.iter().all(|it| !it.collides_with(&edit)).then(|| self.edits.push(edit))?;
        }
        Some(())
    }

    fn compare(&mut self, old: &Value, new: &Value) -> Option<()> {
        old.items().iter().zip(new.items()).try_for_each(|(old, new)| self.compare(old, new))?;
        // An entry that keeps its key and gets a value from elsewhere is a new one.
        let same =
            |entry: &Entry, other: &Value| other.entry(&entry.key).filter(|it| it.key_span == entry.key_span).cloned();
        let (mut gone, added): (Vec<&Entry>, Vec<&Entry>) =
            (Vec::new(), new.entries().iter().filter(|it| same(it, old).is_none()).collect());
        for entry in old.entries() {
            match same(entry, new) {
                Some(kept) => self.compare(&entry.value, &kept.value)?,
                None => gone.push(entry),
            }
        }
        if !added.is_empty() {
            let place = gone.first().copied().or(old.entries().first())?;
            let member = self.member(place)?;
            let texts = added.iter().map(|it| self.spell(it, member.style, member.margin.as_deref()));
            let separator = member.style.separator(member.margin.as_deref());
            let text = texts.collect::<Option<Vec<_>>>()?.join(&separator);
            let (span, text) = match gone.is_empty() {
                true => (place.key_span.at_start(), text + &separator),
                false => (place.key_span.to(member.value), text),
            };
            // Comments between the lines of what is replaced would be lost.
            let comments = |text: &str| text.matches(" #").count();
            (comments(&member.file.text[span.range()]) <= comments(&text)).then_some(())?;
            self.add(TextEdit::new(span, &text, &member.file.text))?;
        }
        gone.iter().skip(usize::from(!added.is_empty())).try_for_each(|entry| self.remove(entry))
    }

    fn remove(&mut self, entry: &Entry) -> Option<()> {
        let Member { file, style, value, .. } = self.member(entry)?;
        let (source, key) = (&file.text, entry.key_span.start as usize);
        let (before, end) = (source[..key].trim_end(), value.end as usize);
        let has_own_line = before.len() <= line_start(source, key);
        let range = match style {
            Style::Block | Style::Hcl { .. }
                if has_own_line && source[end..line_end(source, end)].trim_matches([' ', ',']).is_empty() =>
            {
                line_start(source, key)..next_line_start(source, end)
            }
            _ => before.strip_suffix(',')?.len()..end,
        };
        self.add(TextEdit { span: Span::new(file.id, range), text: String::new() })
    }

    fn member(&self, entry: &Entry) -> Option<Member> {
        let file = own_file(entry.key_span.file, self.cx)?;
        let (source, key) = (&file.text, entry.key_span.range());
        let is_program = [".py", ".ts", ".js"].iter().any(|it| file.name().ends_with(it));
        (!is_program && source.get(key.clone())?.trim_matches(['"', '\'']) == entry.key).then_some(())?;
        let (lead, quotes) = (&source[line_start(source, key.start)..key.start], source[key.clone()].starts_with('"'));
        let margin = lead.trim_matches([' ', '\t', '-']).is_empty().then(|| lead.replace('-', " "));
        if let Some(value) = hcl_member(&file, entry.key_span) {
            return Some(Member { file, style: Style::Hcl { quotes }, value, margin });
        }
        let before = source[..key.start].trim_end();
        if margin.is_none() || (before.ends_with([',', '{']) && !before.rsplit('\n').next()?.contains('#')) {
            let value = Some(entry.value.span).filter(|it| it.file == file.id && key.end < it.start as usize)?;
            return Some(Member { file, style: Style::Flow { quotes }, value, margin });
        }
        // In a template or a heredoc only lines can be trusted: the key's, and those that are indented below it.
        let start = source.len() - source[key.end..].strip_prefix(':')?.trim_start_matches(' ').len();
        let next = next_line_start(source, start);
        let below = source[next..].split_inclusive('\n').take_while(|it| it.len() - it.trim_start().len() > lead.len());
        let end = source[..next + below.map(str::len).sum::<usize>()].trim_end().len().max(start);
        Some(Member { value: Span::new(file.id, start..end), file, style: Style::Block, margin })
    }

    fn spell(&self, entry: &Entry, style: Style, margin: Option<&str>) -> Option<String> {
        let is_bare =
            |key: &str| key.chars().all(|it| it.is_ascii_alphanumeric()) && key.starts_with(char::is_alphabetic);
        let head = match style {
            Style::Hcl { quotes: false } if is_bare(&entry.key) => format!("{} =", entry.key),
            Style::Hcl { .. } => format!("{} =", hcl::edit::quote(&entry.key)),
            Style::Flow { quotes: true } => format!("{}:", serde_json::Value::from(entry.key.as_str())),
            _ => format!("{}:", yaml::edit::string(&entry.key)),
        };
        let Some(entries) = entry.value.as_map() else {
            return Some(format!("{head} {}", self.scalar(&entry.value, style)?));
        };
        let inner = margin.filter(|_| !entry.value.open).map(|it| format!("{it}  "));
        let members = entries.iter().map(|it| self.spell(it, style, inner.as_deref())).collect::<Option<Vec<_>>>()?;
        let members = members.join(&style.separator(inner.as_deref()));
        Some(match (style, margin.zip(inner)) {
            _ if entry.value.open || entries.is_empty() => return None,
            (Style::Block, margins) => format!("{head}\n{}{members}", margins?.1),
            (_, Some((outer, inner))) => format!("{head} {{\n{inner}{members}\n{outer}}}"),
            (Style::Hcl { .. }, None) => format!("{head} {{ {members} }}"),
            (_, None) => format!("{head} {{{members}}}"),
        })
    }

    /// The expression that gave the value, or a word of the new version's own.
    fn scalar(&self, value: &Value, style: Style) -> Option<String> {
        if value.span == Span::default() {
            let is_bare = matches!(style, Style::Block | Style::Flow { quotes: false });
            return value.as_str().map(|word| if is_bare { word.to_owned() } else { format!("\"{word}\"") });
        }
        let is_it = |entry: &&Entry| entry.value.span == value.span;
        let holder = self.old.find(&|it| it.entries().iter().any(|entry| is_it(&entry)))?;
        let member = self.member(holder.entries().iter().find(is_it)?)?;
        let text = &member.file.text[member.value.range()];
        let fits = member.style == style
            || (matches!(member.style, Style::Flow { .. }) && style == Style::Block)
            || matches!((member.style, style), (Style::Hcl { .. }, Style::Hcl { .. }));
        (fits && !text.is_empty() && !text.contains('\n')).then(|| text.to_owned())
    }
}

impl Style {
    fn separator(self, margin: Option<&str>) -> String {
        match (self, margin) {
            (_, None) => ", ".into(),
            (Style::Flow { .. }, Some(margin)) => format!(",\n{margin}"),
            (_, Some(margin)) => format!("\n{margin}"),
        }
    }
}
