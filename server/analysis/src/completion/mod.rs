//! What can be typed at a place: fields, their values, kinds, whole objects and the targets of edges.

mod edges;
mod kinds;
mod writer;

use kubestage_kinds::schema::{Schema, Type};
use kubestage_syntax::{FileId, SourceFile, Span, TextEdit, Value};
use memchr::memmem;

use crate::Workspace;
use crate::cursor::{Cursor, Slot, Syntax};
use crate::describe;
use crate::site::{HEAD, Site, Step};
pub use writer::Template;
use writer::{Shape, Writer};

/// A longer list is cut, and asked for again as the user types.
const MOST_COMPLETIONS: usize = 200;

#[derive(Debug, Default)]
pub struct Completions {
    /// What each item replaces.
    pub replaced: Span,
    /// Best first.
    pub items: Vec<Completion>,
    /// It holds only what suits the text typed so far.
    pub is_partial: bool,
}

#[derive(Debug)]
pub struct Completion {
    pub label: String,
    pub category: Category,
    pub detail: String,
    /// Plain text with `code` in backticks.
    pub documentation: String,
    pub template: Template,
    /// An edit elsewhere that goes with it.
    pub companion: Option<TextEdit>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Category {
    Field,
    Value,
    Kind,
    Skeleton,
    Address,
}

/// One request.
struct Completer<'a> {
    workspace: &'a Workspace,
    file: &'a SourceFile,
    cursor: &'a Cursor<'a>,
    /// The part of the word that lies before the cursor.
    typed: &'a str,
    writer: Writer<'a>,
    is_partial: bool,
}

impl Workspace {
    pub fn complete(&self, file: FileId, offset: u32) -> Option<Completions> {
        self.complete_with(file, offset, |it| {
            let targets = Some(it.edge_targets()).filter(|targets| !targets.is_empty());
            targets.or_else(|| it.in_object(&it.workspace.site(file, it.cursor)?))
        })
    }

    /// Needs no update after edits of `file` alone. `None` where only [`Workspace::complete`] can tell.
    pub fn complete_before_update(&self, file: FileId, offset: u32) -> Option<Completions> {
        self.complete_with(file, offset, |it| {
            let may_define_kinds = memmem::find(it.file.text.as_bytes(), b"openAPIV3Schema").is_some();
            let site = it.workspace.site_in_text(file, it.cursor).filter(|_| !may_define_kinds)?;
            Some(it.in_object(&site).unwrap_or_default())
        })
    }

    fn complete_with(
        &self,
        file: FileId,
        offset: u32,
        find: impl FnOnce(&mut Completer) -> Option<Vec<Completion>>,
    ) -> Option<Completions> {
        let file = self.files.get(file).ok()?;
        let cursor = Cursor::at(&file, offset as usize).filter(|cursor| cursor.slot != Slot::Other)?;
        let typed = file.text.get(cursor.word.range.start..offset as usize)?;
        let writer = Writer::new(&file.text, &cursor);
        let mut completer =
            Completer { workspace: self, file: &file, cursor: &cursor, typed, writer, is_partial: false };
        let (items, replaced) = (find(&mut completer)?, Span::new(file.id, cursor.word.range.start..cursor.word.end));
        Some(Completions { replaced, items, is_partial: completer.is_partial })
    }
}

impl<'a> Completer<'a> {
    fn in_object(&mut self, site: &Site<'a>) -> Option<Vec<Completion>> {
        if ["{{", "${", "%{"].iter().any(|marker| self.typed.contains(marker)) {
            return None;
        }
        let (frame, schema) = (self.cursor.frame(), self.workspace.schema_at(site)?);
        if self.cursor.slot == Slot::Value {
            let names_kind = schema.is_resource || HEAD[..2].iter().all(|key| schema.property(key).is_some());
            let values = Step::within(frame).follow(schema).map(|it| self.values(it)).unwrap_or_default();
            return Some(match frame.current().key {
                "kind" if names_kind && values.is_empty() => self.kinds(),
                "apiVersion" if names_kind && values.is_empty() => self.api_versions(),
                _ => values,
            });
        }
        let is_alone = frame.others().next().is_none() && self.cursor.slot == Slot::Key { is_complete: false };
        if is_alone && frame.syntax == Syntax::Block && !schema.is_resource && schema.kind != Type::Object {
            // Only the schema tells a list or a scalar that has not been started from a map.
            let item = schema.items().filter(|_| self.cursor.word.quote.is_none());
            self.writer.starts_list = item.is_some();
            let schema = item.unwrap_or(schema);
            return Some(self.fields(schema).into_iter().chain(self.values(schema)).collect());
        }
        let mut items = self.fields(schema);
        if site.path.is_empty() && self.cursor.word.quote.is_none() {
            items.extend(if is_alone { self.skeletons(site) } else { self.rest_of_skeleton(site, schema) });
        }
        Some(items)
    }

    fn fields(&self, schema: &Schema) -> Vec<Completion> {
        let head: &[&str] = if schema.is_resource { &HEAD } else { &[] };
        let declared = schema.properties.iter().map(|it| it.name.as_str()).filter(|name| !head.contains(name));
        let is_required = |name: &str| head.contains(&name) || schema.required.iter().any(|it| it == name);
        let mut names: Vec<&str> = head.iter().copied().chain(declared).collect();
        names.retain(|name| self.cursor.frame().others().all(|member| member.key != *name));
        names.sort_by_key(|name| (!is_required(name), *name == "status"));
        let field = |name: &str| {
            let member = schema.member(name)?;
            let template = match self.cursor.slot {
                Slot::Key { is_complete: true } => self.writer.key(name),
                _ => self.writer.members(&[(name, Shape::empty(member))]),
            };
            let detail = describe::type_of(member) + if is_required(name) { ", required" } else { "" };
            let documentation = describe::field(schema, name).join("\n\n");
            Some(Completion { documentation, ..Completion::new(name, Category::Field, detail, template) })
        };
        names.into_iter().filter_map(field).collect()
    }

    fn values(&self, schema: &Schema) -> Vec<Completion> {
        let booleans = [true, false].map(|it| Value::bool(it, Span::default()));
        let implied: &[Value] = if schema.kind == Type::Boolean { &booleans } else { &[] };
        let default = schema.source().and_then(|it| it.get("default"));
        let value = |value: &Value| {
            let label = value.as_str().map(str::to_owned).or_else(|| Some(value.to_json()?.to_string()))?;
            let is_default = default.is_some_and(|it| it.equals(value) == Some(true));
            let template = self.writer.value(value).filter(|_| !label.is_empty())?;
            Some(Completion::new(label, Category::Value, if is_default { "default" } else { "" }, template))
        };
        schema.allowed.as_ref().map_or(implied, Value::items).iter().filter_map(value).collect()
    }

    /// Keeps what the user may be typing, up to the limit.
    fn narrow<T>(&mut self, candidates: &mut Vec<T>, label: impl Fn(&T) -> &str) {
        if candidates.len() > MOST_COMPLETIONS {
            candidates.retain(|it| crate::symbols::is_abbreviation(self.typed, label(it)));
            candidates.sort_by_key(|it| !label(it).to_lowercase().starts_with(&self.typed.to_lowercase()));
            candidates.truncate(MOST_COMPLETIONS);
            self.is_partial = true;
        }
    }
}

impl Completion {
    fn new(label: impl Into<String>, category: Category, detail: impl Into<String>, template: Template) -> Completion {
        let (label, detail) = (label.into(), detail.into());
        Completion { label, category, detail, documentation: String::new(), template, companion: None }
    }
}
