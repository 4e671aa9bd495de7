//! Parts of a manifest that something fills in before it is applied.

use std::sync::LazyLock;

use kubestage_syntax::yaml::Document;
use kubestage_syntax::{Data, Symbol, Text, Value};
use memchr::memmem::Finder;
use regex::Regex;

use crate::search::finder;

/// Replaces each `${NAME}` for which `value_of` has a value, and with `is_bare` each `$NAME` too.
/// One with an operator, such as `${NAME:=default}`, becomes a hole.
pub(crate) fn substitute(template: &Text, is_bare: bool, value_of: impl Fn(&str) -> Option<Text>) -> Text {
    let is_name = |it: char| it.is_ascii_alphanumeric() || it == '_';
    let (mut result, source, mut copied) = (Text::default(), template.as_str(), 0);
    for (dollar, _) in source.match_indices('$') {
        let after = &source[dollar + 1..];
        let (name, length) = match after.strip_prefix('{').and_then(|it| it.split_once(['}', '\n'])) {
            Some((name, _)) => (name, name.len() + 3),
            None if is_bare => after.split(|it| !is_name(it)).next().map_or(("", 0), |it| (it, it.len() + 1)),
            None => continue,
        };
        let is_variable = dollar >= copied && name.starts_with(|it: char| is_name(it) && !it.is_ascii_digit());
        let Some(value) = is_variable.then(|| value_of(name)).flatten() else { continue };
        result.push_slice(template, copied..dollar);
        copied = dollar + length;
        let span = template.span_of(dollar..copied);
        if value.has_holes() || !name.chars().all(is_name) {
            result.push_hole(Symbol::ANONYMOUS, span);
        } else {
            result.push_computed(value.as_str(), span);
        }
    }
    result.push_slice(template, copied..source.len());
    result
}

/// `manifest` with Unknown for each string that holds a placeholder or SOPS ciphertext, and without SOPS' own entry.
pub(crate) fn masked(manifest: &Value) -> Value {
    // The placeholders in these are their own content.
    if matches!(manifest.str_at(&["kind"]), Some("CustomResourceDefinition" | "ApplicationSet")) {
        return manifest.clone();
    }
    let is_secret = manifest.str_at(&["kind"]) == Some("Secret");
    let is_masked = |string: &str| is_placeholder(string) || (is_secret && asks_for_secret(string));
    let masked = map_strings(manifest, &|value, string| is_masked(string).then(|| Value::unknown(value.span)));
    let masked = masked.unwrap_or_else(|| manifest.clone());
    if masked.dig(&["sops", "mac"]).is_none() {
        return masked;
    }
    Value::map(masked.entries().iter().filter(|entry| entry.key != "sops").cloned(), masked.span).opened(masked.open)
}

pub(crate) fn is_placeholder(string: &str) -> bool {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\$[{(]|\$[A-Z_]{2}|\{\{|^ENC\[|^_$|<[A-Za-z*][ -;=?-~]*>|__[A-Z][A-Z0-9_]*__|%[A-Z][A-Z_]+%")
            .expect("it is valid")
    });
    // Nested documents and scripts are passed on as they are, and what reads them decides.
    let may_be = string.bytes().any(|it| matches!(it, b'$' | b'{' | b'<' | b'%' | b'[' | b'_'));
    may_be && !string.contains('\n') && PATTERN.is_match(string)
}

/// What an example has where its reader is to put a secret of their own.
fn asks_for_secret(string: &str) -> bool {
    let string = string.to_ascii_lowercase().replace(['-', '_', ' '], "");
    ["xxx", "some"].iter().any(|it| string.starts_with(it))
        || ["changeme", "replace", "your"].iter().any(|it| string.contains(it))
        || (string.contains("base64") && !string.contains("not") && !string.contains("invalid"))
}

/// Whether a text that does not parse is one that something fills in first.
pub(crate) fn is_template(text: &str) -> bool {
    ["{{", "{%", "%{", "${", "<%"].iter().any(|marker| text.contains(marker)) || has_token(text)
}

/// Whether a text is a template even if it parses: the annotations of ytt are comments, and a value `{name}` is a map.
pub(super) fn is_disguised_template(text: &str, documents: &[Document]) -> bool {
    let after =
        |marker: &'static Finder| marker.find_iter(text.as_bytes()).map(|at| &text[at + marker.needle().len()..]);
    let is_field = |rest: &str| {
        let end = rest.trim_start_matches(|it: char| it.is_ascii_alphanumeric() || it == '_' || it == '-');
        rest.starts_with(char::is_alphabetic) && end.starts_with('}')
    };
    // Inside a string or a comment, it means nothing.
    let is_lone_key = |value: &Value| matches!(value.entries(), [only] if only.value.is_null());
    let shows_field = |it: &Document| it.error.is_some() || it.value.find(&is_lone_key).is_some();
    after(finder!("#@")).any(|rest| [" ", "overlay/", "data/", "yaml/"].iter().any(|it| rest.starts_with(it)))
        || (after(finder!(": {")).any(is_field) && documents.iter().any(shows_field))
}

/// Whether a line starts with a word such as `<ANNOTATIONS>` or `__LABELS__`, which stands for whole lines.
pub(crate) fn has_token(text: &str) -> bool {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^[ -]*(<[A-Z][A-Z0-9_]+>|__[A-Z][A-Z0-9_]*__|\$[A-Z][A-Z0-9_]+)").expect("it is valid")
    });
    PATTERN.is_match(text)
}

/// `value` with each string replaced that `change` has a replacement for. `None` if there is no such string.
pub(crate) fn map_strings(value: &Value, change: &impl Fn(&Value, &str) -> Option<Value>) -> Option<Value> {
    let changed = match &value.data {
        Data::List(items) => Value::list(map_members(items, |it| it, |it| it, change)?, value.span),
        Data::Map(entries) => Value::map(map_members(entries, |it| &it.value, |it| &mut it.value, change)?, value.span),
        _ => return change(value, value.as_str()?),
    };
    Some(changed.opened(value.open))
}

/// Copies the members only once one of them changes.
fn map_members<T: Clone>(
    members: &[T],
    value_of: impl Fn(&T) -> &Value,
    place_of: impl Fn(&mut T) -> &mut Value,
    change: &impl Fn(&Value, &str) -> Option<Value>,
) -> Option<Vec<T>> {
    let mut copy = None;
    for (position, member) in members.iter().enumerate() {
        if let Some(new) = map_strings(value_of(member), change) {
            *place_of(&mut copy.get_or_insert_with(|| members.to_vec())[position]) = new;
        }
    }
    copy
}
