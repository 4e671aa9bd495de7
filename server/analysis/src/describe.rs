//! Schemas in words. Each paragraph is plain text with `code` in backticks.

use kubestage_kinds::schema::{Schema, Type};
use kubestage_syntax::Value;

const MOST_LISTED: usize = 40;

/// The keywords that limit a value, and what to call them.
const LIMITS: [(&str, &str); 11] = [
    ("format", "Format"),
    ("pattern", "Pattern"),
    ("minimum", "Minimum"),
    ("maximum", "Maximum"),
    ("multipleOf", "Multiple of"),
    ("minLength", "Least length"),
    ("maxLength", "Greatest length"),
    ("minItems", "Fewest items"),
    ("maxItems", "Most items"),
    ("minProperties", "Fewest entries"),
    ("maxProperties", "Most entries"),
];

pub(crate) fn type_of(schema: &Schema) -> String {
    match (schema.kind, schema.items(), schema.values()) {
        (Type::Array, Some(items), _) => format!("list of {}", simple_type(items)),
        (Type::Object, _, Some(values)) => format!("map of {}", simple_type(values)),
        _ => simple_type(schema).into(),
    }
}

/// The description of the member `name`, its default and its rules.
pub(crate) fn field(parent: &Schema, name: &str) -> Vec<String> {
    let Some(schema) = parent.member(name) else { return Vec::new() };
    let default = parent.property(name).and_then(|it| it.default.as_ref());
    // The generator of the built-in schemas gives each field that is no pointer its zero as a default.
    let default = default.and_then(code).filter(|it| !matches!(it.as_str(), "`{}`" | "`\"\"`"));
    let mut facts: Vec<String> = default.map(|it| format!("- Default: {it}")).into_iter().collect();
    let allowed = schema.allowed.as_ref().or_else(|| schema.items()?.allowed.as_ref());
    facts.extend(allowed.map(|it| format!("- One of: {}", list(it.items().iter().filter_map(code)))));
    for (keyword, label) in LIMITS {
        let source = schema.source();
        let is_exclusive = source.and_then(|it| it.get(&format!("exclusive{label}"))?.as_bool()) == Some(true);
        let limit = source.and_then(|it| code(it.get(keyword)?));
        facts.extend(limit.map(|it| format!("- {label}: {it}{}", if is_exclusive { ", exclusive" } else { "" })));
    }
    if !schema.required.is_empty() {
        facts.push(format!("- Requires: {}", list(schema.required.iter().map(|it| format!("`{it}`")))));
    }
    facts.extend(schema.rules.iter().map(|rule| {
        let message = rule.message.as_ref().map(|it| format!(" ({})", one_line(it))).unwrap_or_default();
        format!("- Rule: `{}`{message}", one_line(&rule.expression))
    }));
    let description = schema.description().map(|it| it.trim().to_owned());
    description.into_iter().chain([facts.join("\n")]).filter(|it| !it.is_empty()).collect()
}

/// "1 file", "2 files".
pub fn counted(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub(crate) fn list(items: impl IntoIterator<Item = String>) -> String {
    let mut items = items.into_iter();
    let listed = items.by_ref().take(MOST_LISTED).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => listed,
        more => format!("{listed} and {more} more"),
    }
}

fn simple_type(schema: &Schema) -> &'static str {
    match schema.kind {
        Type::Any => "any",
        Type::Object => "object",
        Type::Array => "list",
        Type::String => "string",
        Type::Integer => "integer",
        Type::Number => "number",
        Type::Boolean => "boolean",
        Type::IntOrString => "integer or string",
        Type::Quantity => "quantity",
    }
}

fn code(value: &Value) -> Option<String> {
    let string = value.as_str().filter(|it| !it.is_empty()).map(one_line);
    Some(format!("`{}`", string.or_else(|| Some(value.to_json()?.to_string()))?))
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
