//! Functions that turn values into YAML or JSON and back. Spans and unknown parts survive both ways.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use kubestage_syntax::yaml::{self, Dialect, Document};
use kubestage_syntax::{Entry, Span, SyntaxError, Text, Value, limits};

use super::Called;
use crate::terraform::eval::{Evaluator, Session, convert, without_stand_ins};

impl Evaluator<'_> {
    pub(super) fn encoding_function(&mut self, name: &str, arguments: &[Value], span: Span) -> Called {
        let [value] = arguments else { return Called::NotMine };
        let encoded = |encode: fn(&mut Text, &Value)| {
            let mut text = Text::default();
            encode(&mut text, &without_stand_ins(value));
            Some(Value::text(text, span))
        };
        Called::Gave(match name {
            "yamldecode" | "jsondecode" | "manifest_decode" => Text::of(value).map(|text| {
                let documents = self.decode(&text);
                let mut filled = documents.iter().filter(|document| !document.value.is_null());
                let first = filled.next().map_or(Value::null(span), |document| document.value.clone());
                if let Some(second) = filled.find(|document| !document.value.is_unknown()) {
                    let message = format!("`{name}` takes one document, and this is a second");
                    self.session.errors.borrow_mut().push(SyntaxError { span: second.value.span.at_start(), message });
                    self.failures += 1;
                }
                first
            }),
            "manifest_decode_multi" => Text::of(value).map(|text| {
                let documents = self.decode(&text);
                Value::list(documents.iter().map(|document| document.value.clone()).filter(|it| !it.is_null()), span)
            }),
            "jsonencode" => encoded(Text::push_json),
            "yamlencode" | "manifest_encode" => encoded(|text, value| push_yaml(text, value, 0)),
            "base64encode" => convert::string(value).map(|it| Value::str(BASE64_STANDARD.encode(it.as_bytes()), span)),
            "base64decode" => value
                .as_str()
                .and_then(|it| Some(Value::str(String::from_utf8(BASE64_STANDARD.decode(it).ok()?).ok()?, span))),
            _ => return Called::NotMine,
        })
    }

    fn decode(&mut self, text: &Text) -> Arc<Vec<Document>> {
        let documents = self.session.documents(text);
        self.failures += usize::from(documents.iter().any(|document| document.error.is_some()));
        documents
    }
}

impl Session<'_> {
    /// Parses YAML, and notes its first syntax error.
    pub fn documents(&self, text: &Text) -> Arc<Vec<Document>> {
        self.spend(text.len() / limits::BYTES_PER_NODE);
        let documents = self.cx.memo(text, |_| yaml::parse(text, Dialect::Kubectl));
        self.errors.borrow_mut().extend(documents.iter().find_map(|document| document.error.clone()));
        documents
    }
}

/// The text and the value of each document that is not empty.
pub fn split_documents(session: &Session, text: &Text) -> Vec<(Text, Value)> {
    let parts = yaml::split(text.as_str()).map(|range| text.slice(range));
    let with_value = |part: Text| Some((session.documents(&part).first()?.value.clone(), part));
    parts.filter_map(with_value).filter(|(value, _)| !value.is_null()).map(|(value, part)| (part, value)).collect()
}

/// Block style with quoted keys, as Terraform writes it, so that the text also works inside a template.
/// The first line is not indented, and the last one is ended.
fn push_yaml(text: &mut Text, value: &Value, indent: usize) {
    let span = value.span;
    let is_block = |value: &Value| !value.items().is_empty() || !value.entries().is_empty();
    if !is_block(value) {
        if value.open {
            text.push_json(&Value::unknown(span))
        } else {
            text.push_json(value)
        }
        return text.push_computed("\n", span);
    }
    let start_line = |text: &mut Text, position: usize| {
        text.push_computed(&" ".repeat(if position == 0 { 0 } else { indent }), span)
    };
    for (position, item) in value.items().iter().enumerate() {
        start_line(text, position);
        text.push_computed("- ", item.span);
        push_yaml(text, item, indent + 2);
    }
    let mut entries: Vec<&Entry> = value.entries().iter().collect();
    entries.sort_by_key(|entry| &entry.key);
    for (position, Entry { key, key_span, value }) in entries.into_iter().enumerate() {
        start_line(text, position);
        text.push_json(&Value::str(key.clone(), *key_span));
        let inner = if value.as_list().is_some() { indent } else { indent + 2 };
        text.push_computed(&if is_block(value) { format!(":\n{}", " ".repeat(inner)) } else { ": ".into() }, *key_span);
        push_yaml(text, value, inner);
    }
    if value.open {
        text.push_hole_line(span);
    }
}
