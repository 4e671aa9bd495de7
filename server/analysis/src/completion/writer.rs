//! Writes what is inserted in the syntax of its place.

use kubestage_kinds::schema::{Schema, Type};
use kubestage_syntax::edit::{indentation, line_start};
use kubestage_syntax::{Value, hcl, yaml};

use crate::cursor::{Cursor, Slot, Syntax};

const INDENT: &str = "  ";
/// Required fields that lie deeper, or are more, are left to the user.
const SKELETON_DEPTH: usize = 8;
const SKELETON_FIELDS: usize = 16;

/// Text with places for the user to fill in. Its later lines are indented relative to the line that it starts on.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Template {
    pub text: String,
    /// Offsets in `text`, in order.
    pub stops: Vec<usize>,
}

pub(super) enum Shape<'a> {
    /// Some scalar, to be filled in.
    Scalar,
    String,
    Text(&'a str),
    Map(Vec<(&'a str, Shape<'a>)>),
    List(Box<Shape<'a>>),
}

pub(super) struct Writer<'a> {
    syntax: Syntax,
    /// The quote that the word opens with, which lies before what is replaced.
    quote: Option<char>,
    /// From the line's indentation to the word, as blanks.
    margin: String,
    /// What parts the word from the colon or the equals sign that it touches.
    gap: &'a str,
    /// The text is the first item of a list in block style, and needs its dash.
    pub starts_list: bool,
}

impl<'a> Shape<'a> {
    pub fn empty(schema: &'a Schema) -> Shape<'a> {
        Shape::of(schema, 0, false)
    }

    pub fn required(schema: &'a Schema) -> Shape<'a> {
        Shape::of(schema, 0, true)
    }

    fn of(schema: &'a Schema, depth: usize, fills: bool) -> Shape<'a> {
        match (schema.kind, schema.items()) {
            _ if depth > SKELETON_DEPTH => Shape::Scalar,
            (Type::Array, items) => {
                Shape::List(items.map_or(Shape::Scalar, |it| Shape::of(it, depth + 1, fills)).into())
            }
            (Type::Object, _) => {
                // A pod template is of no use without its `spec`, which no schema requires.
                let is_wanted = |name: &str| name == "spec" || schema.required.iter().any(|it| it == name);
                let wanted = schema.properties.iter().filter(|it| fills && is_wanted(&it.name)).take(SKELETON_FIELDS);
                Shape::Map(wanted.map(|it| (it.name.as_str(), Shape::of(it.schema(), depth + 1, fills))).collect())
            }
            (Type::String | Type::Quantity, _) => Shape::String,
            _ => Shape::Scalar,
        }
    }
}

impl<'a> Writer<'a> {
    pub fn new(text: &'a str, cursor: &Cursor) -> Writer<'a> {
        let (start, quote) = (cursor.word.range.start, cursor.word.quote);
        let before = &text[line_start(text, start)..start - usize::from(quote.is_some())];
        let syntax = cursor.frame().syntax;
        let width = before.chars().count().saturating_sub(indentation(text, start).len());
        let margin = if syntax == Syntax::Block { " ".repeat(width) } else { String::new() };
        let gap = if cursor.slot == Slot::Value && quote.is_none() && before.ends_with([':', '=']) { " " } else { "" };
        Writer { syntax, quote, margin, gap, starts_list: false }
    }

    pub fn key(&self, name: &str) -> Template {
        self.start(self.first_key(name))
    }

    /// `None` for what is no string, between quotes.
    pub fn value(&self, value: &Value) -> Option<Template> {
        let text = match (value.as_str(), self.quote) {
            (Some(string), Some(quote)) => self.after_quote(string, quote),
            (Some(string), None) => self.string(string),
            (None, None) => value.to_json().filter(|it| !it.is_array() && !it.is_object())?.to_string(),
            (None, Some(_)) => return None,
        };
        Some(self.start(text))
    }

    /// Text that is an expression of the file's own language.
    pub fn verbatim(&self, text: &str) -> Template {
        self.start(match (self.quote, self.syntax) {
            (Some(quote), _) => format!("{text}{quote}"),
            (None, Syntax::Json | Syntax::Flow) => format!("\"{text}\""),
            (None, _) => text.to_owned(),
        })
    }

    pub fn members(&self, members: &[(&str, Shape)]) -> Template {
        let mut template = self.start(String::new());
        let margin = if self.starts_list { format!("{}{INDENT}", self.margin) } else { self.margin.clone() };
        for (position, (name, shape)) in members.iter().enumerate() {
            template.text += &if position == 0 { self.first_key(name) } else { self.next_key(name, &margin) };
            self.after_key(&mut template, shape, &margin);
        }
        template
    }

    /// A member to put elsewhere than at the cursor.
    pub fn detached_member(&self, name: &str, value: &str) -> String {
        let mut template = Template { text: self.name(name), stops: Vec::new() };
        self.after_key(&mut template, &Shape::Text(value), "");
        template.text
    }

    fn start(&self, text: String) -> Template {
        Template { text: format!("{}{}{text}", self.gap, if self.starts_list { "- " } else { "" }), stops: Vec::new() }
    }

    fn first_key(&self, name: &str) -> String {
        self.quote.map_or_else(|| self.name(name), |quote| self.after_quote(name, quote))
    }

    fn next_key(&self, name: &str, margin: &str) -> String {
        match self.syntax {
            Syntax::Block | Syntax::Hcl => format!("\n{margin}{}", self.name(name)),
            Syntax::Json => format!(",\n{margin}{}", self.name(name)),
            Syntax::Flow => format!(", {}", self.name(name)),
        }
    }

    fn after_key(&self, out: &mut Template, shape: &Shape, margin: &str) {
        let inner = format!("{margin}{INDENT}");
        match (self.syntax, shape) {
            (Syntax::Block, Shape::Map(_) | Shape::List(_)) => {
                out.text += &format!(":\n{inner}");
                return self.shape(out, shape, &inner);
            }
            (Syntax::Hcl, _) => out.text += " = ",
            _ => out.text += ": ",
        }
        self.shape(out, shape, margin);
    }

    fn shape(&self, out: &mut Template, shape: &Shape, margin: &str) {
        let inner = format!("{margin}{INDENT}");
        match (shape, self.syntax) {
            (Shape::Text(text), _) => out.text += &self.string(text),
            (Shape::String, Syntax::Hcl | Syntax::Json) => out.between("\"", "\"", Template::stop),
            (Shape::String | Shape::Scalar, _) => out.stop(),
            (Shape::List(item), Syntax::Block) => out.between("- ", "", |out| self.shape(out, item, &inner)),
            (Shape::List(item), _) => out.between("[", "]", |out| self.shape(out, item, margin)),
            (Shape::Map(members), Syntax::Block) => self.map(out, members, margin),
            (Shape::Map(members), Syntax::Flow) => out.between("{", "}", |out| self.map(out, members, margin)),
            (Shape::Map(members), _) => {
                out.between(&format!("{{\n{inner}"), &format!("\n{margin}}}"), |out| self.map(out, members, &inner));
            }
        }
    }

    fn map(&self, out: &mut Template, members: &[(&str, Shape)], margin: &str) {
        if members.is_empty() {
            out.stop();
        }
        for (position, (name, shape)) in members.iter().enumerate() {
            out.text += &if position == 0 { self.name(name) } else { self.next_key(name, margin) };
            self.after_key(out, shape, margin);
        }
    }

    fn name(&self, name: &str) -> String {
        let is_identifier = name.starts_with(|it: char| it.is_ascii_alphabetic())
            && name.chars().all(|it| it.is_ascii_alphanumeric() || "_-".contains(it))
            && !matches!(name, "for" | "null");
        if self.syntax == Syntax::Hcl && is_identifier { name.to_owned() } else { self.string(name) }
    }

    fn string(&self, string: &str) -> String {
        let written = match self.syntax {
            Syntax::Block | Syntax::Flow => yaml::edit::string(string),
            Syntax::Json | Syntax::Hcl => return self.quoted(string),
        };
        if written == string { written } else { self.quoted(string) }
    }

    /// The file may be a template, in which a brace could start an action.
    fn quoted(&self, string: &str) -> String {
        if self.syntax == Syntax::Hcl {
            return hcl::edit::quote(string);
        }
        let written = yaml::edit::string(string);
        if written == string { format!("\"{string}\"") } else { written.replace('{', "\\u007b") }
    }

    fn after_quote(&self, string: &str, quote: char) -> String {
        if quote == '\'' { string.replace('\'', "''") + "'" } else { self.quoted(string).split_off(1) }
    }
}

impl Template {
    fn stop(&mut self) {
        self.stops.push(self.text.len());
    }

    fn between(&mut self, opening: &str, closing: &str, write: impl FnOnce(&mut Template)) {
        self.text += opening;
        write(self);
        self.text += closing;
    }
}
