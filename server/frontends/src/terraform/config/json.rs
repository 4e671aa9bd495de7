//! Terraform's JSON syntax, lowered to the tree of its native one.
//!
//! A nested block such as `set` or `metadata` stays an argument here: JSON does not tell the two apart, and both
//! evaluate to the same thing.

use std::sync::Arc;

use kubestage_syntax::hcl::{self, Attribute, Block, Body, Expr, ExprKind};
use kubestage_syntax::{Data, Entry, SourceFile, Span, SyntaxError, Text, Value};
use smol_str::SmolStr;

const COMMENT_KEY: &str = "//";

pub fn parse(file: &SourceFile) -> (Body, Option<SyntaxError>) {
    let documents = file.yaml();
    let Some(document) = documents.first() else { return Default::default() };
    let lowerer = Lowerer { source: &file.text, is_broken: document.error.is_some() };
    (lowerer.body(&document.value, ""), document.error.clone())
}

struct Lowerer<'a> {
    source: &'a str,
    is_broken: bool,
}

/// How many labels a block takes, if `key` names a block inside one of kind `parent`.
fn label_count(parent: &str, key: &str) -> Option<usize> {
    match (parent, key) {
        ("", "resource" | "data" | "ephemeral") => Some(2),
        ("", "module" | "output" | "provider" | "variable")
        | ("terraform", "backend")
        | ("resource", "provisioner") => Some(1),
        ("resource" | "data" | "provider" | "content", "dynamic") => Some(1),
        ("", _) | ("terraform", "required_providers") | ("resource" | "data", "lifecycle") | ("dynamic", "content") => {
            Some(0)
        }
        _ => None,
    }
}

impl Lowerer<'_> {
    fn body(&self, object: &Value, kind: &str) -> Body {
        let mut body = Body::default();
        for entry in object.entries().iter().filter(|entry| entry.key != COMMENT_KEY) {
            match label_count(kind, &entry.key) {
                Some(labels) => self.blocks(&entry.key, entry, &entry.value, Vec::new(), labels, &mut body),
                None => {
                    let value = match (kind, entry.key.as_str()) {
                        ("variable", "default") => Expr::literal(entry.value.clone()),
                        ("variable", "type") | ("dynamic", "iterator") | ("provisioner", "when") => {
                            self.expr(&entry.value, true)
                        }
                        ("resource" | "data" | "module" | "output", "depends_on" | "provider" | "providers") => {
                            self.expr(&entry.value, true)
                        }
                        _ => self.expr(&entry.value, false),
                    };
                    body.attributes
                        .push(Attribute { name: entry.key.clone(), name_span: entry.key_span, value }.into());
                }
            }
        }
        body
    }

    /// At each level, a list stands for several of what an object would be.
    fn blocks(
        &self,
        kind: &SmolStr,
        last: &Entry,
        value: &Value,
        labels: Vec<SmolStr>,
        wanted: usize,
        into: &mut Body,
    ) {
        if let Some(items) = value.as_list() {
            return items.iter().for_each(|item| self.blocks(kind, last, item, labels.clone(), wanted, into));
        }
        if labels.len() < wanted {
            for entry in value.entries().iter().filter(|entry| entry.key != COMMENT_KEY) {
                self.blocks(
                    kind,
                    entry,
                    &entry.value,
                    [labels.as_slice(), std::slice::from_ref(&entry.key)].concat(),
                    wanted,
                    into,
                );
            }
        } else if value.as_map().is_some() {
            let (header, braces, body) = (last.key_span, value.span, self.body(value, kind));
            into.blocks.push(Arc::new(Block {
                kind: kind.clone(),
                labels,
                header,
                braces,
                body,
                is_broken: self.is_broken,
            }));
        }
    }

    /// A string is a template, or with `is_bare` an expression with no `${}` around it.
    fn expr(&self, value: &Value, is_bare: bool) -> Expr {
        let kind = match &value.data {
            Data::List(items) => ExprKind::Tuple(items.iter().map(|item| self.expr(item, is_bare)).collect()),
            Data::Map(entries) => {
                let member = |entry: &Entry| {
                    (self.string(&entry.key, entry.key_span, is_bare), self.expr(&entry.value, is_bare))
                };
                ExprKind::Object(entries.iter().map(member).collect())
            }
            Data::Str(string) => return self.string(string, value.span, is_bare),
            _ => ExprKind::Literal(value.clone()),
        };
        Expr { span: value.span, kind }
    }

    fn string(&self, string: &str, span: Span, is_bare: bool) -> Expr {
        if !is_bare && !string.contains(['$', '%']) {
            return Expr::literal(Value::str(string, span));
        }
        let mut template = Text::computed(if is_bare { "${" } else { "" }, span);
        template.push_text(&Text::embedded(string, span, self.source));
        template.push_computed(if is_bare { "}" } else { "" }, span);
        let kind = match hcl::parse_template(&template).as_deref() {
            Ok([hcl::Part::Interpolation(only)]) => only.kind.clone(),
            Ok(parts) => ExprKind::Template(parts.to_vec()),
            Err(_) => ExprKind::Literal(Value::unknown(span)),
        };
        Expr { span, kind }
    }
}
