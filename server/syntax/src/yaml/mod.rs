//! YAML and JSON as Kubernetes' tools read them, a document at a time.

mod build;
pub mod edit;
mod scalar;
#[cfg(test)]
mod tests;

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::edit::{line_end, line_start};
use crate::{Entry, FileId, Span, SyntaxError, Text, Value, hole_symbol};
use build::{Failure, Input};
pub use scalar::{Dialect, type_plain_scalar};

/// How many lines of one document may be set aside to get the rest of it to parse.
const RECOVERY_ATTEMPTS: usize = 4;
/// Each place that only Go's parser accepts costs another parse. A document with more of them is Unknown.
const TOLERATED_QUIRKS: usize = 32;

#[derive(Clone, Debug)]
pub struct Document {
    /// With its leading `---` line.
    pub span: Span,
    /// Null for an empty document. After an error it is what could be saved, or Unknown.
    pub value: Value,
    pub error: Option<SyntaxError>,
}

/// Parses text that was put together from files and computed parts.
///
/// A hole inside a scalar makes that scalar unknown. A hole alone on its line stands for any number of lines, and
/// leaves the collections around it open. A document with holes never has an error, since they may be its cause.
pub fn parse(text: &Text, dialect: Dialect) -> Vec<Document> {
    let locate = |range| text.span_of(range);
    split(text.as_str()).map(|range| parse_document(text.as_str(), range, text.has_holes(), dialect, &locate)).collect()
}

/// Parses a whole file. Documents that `previous`, an earlier text with its result, also has are not parsed again.
pub fn parse_file(
    file: FileId,
    source: &str,
    dialect: Dialect,
    previous: Option<(&str, &[Document])>,
) -> Vec<Document> {
    let (old_source, old_documents) = previous.unwrap_or_default();
    let reusable: FxHashMap<&str, &Document> =
        old_documents.iter().map(|document| (&old_source[document.span.range()], document)).collect();
    let locate = |range| Span::new(file, range);
    json_stream(source)
        .unwrap_or_else(|| split(source).collect())
        .into_iter()
        .map(|range| match reusable.get(&source[range.clone()]) {
            Some(old) => old.shifted(range.start as i64 - i64::from(old.span.start)),
            None => parse_document(source, range, false, dialect, &locate),
        })
        .collect()
}

/// The ranges of the documents in `source`, each from its `---` line to the next.
pub fn split(source: &str) -> impl Iterator<Item = Range<usize>> {
    let bytes = source.as_bytes();
    let markers = memchr::memmem::find_iter(bytes, b"\n---")
        .map(|newline| newline + 1)
        .filter(|start| bytes.get(start + 3).is_none_or(u8::is_ascii_whitespace));
    markers.chain([source.len()]).scan(0, |start, end| Some(std::mem::replace(start, end)..end))
}

/// The ranges of the values in a text that is several JSON objects in a row.
fn json_stream(source: &str) -> Option<Vec<Range<usize>>> {
    if !source.trim_start().starts_with('{') {
        return None;
    }
    let mut values = serde_json::Deserializer::from_str(source).into_iter::<serde::de::IgnoredAny>();
    let mut ranges: Vec<Range<usize>> = Vec::new();
    while let Some(value) = values.next() {
        value.ok()?;
        ranges.push(ranges.last().map_or(0, |last| last.end)..values.byte_offset());
    }
    (ranges.len() > 1).then_some(ranges)
}

/// The first error of a file of manifests. kubectl and kustomize cut such a file into documents themselves, and refuse
/// some that are valid YAML.
pub fn first_error(file: FileId, source: &str, documents: &[Document], dialect: Dialect) -> Option<SyntaxError> {
    let error_at = |offset: usize, message: &str| SyntaxError {
        span: Span::new(file, offset..line_end(source, offset)),
        message: message.into(),
    };
    if let Some(offset) = memchr::memchr(0, source.as_bytes()) {
        let message = "it holds a NUL character. If it is UTF-16, save it as UTF-8, or with a byte order mark";
        return Some(error_at(line_start(source, offset), message));
    }
    let first_line = (dialect == Dialect::Kubectl && source.starts_with("---")).then_some(0);
    let mut separators =
        first_line.into_iter().chain(memchr::memmem::find_iter(source.as_bytes(), b"\n---").map(|it| it + 1));
    let has_content = |start: &usize| {
        source[start + 3..line_end(source, *start)].trim_start().chars().next().is_some_and(|it| it != '#')
    };
    let separator =
        separators.find(has_content).map(|start| error_at(start, "only a comment may follow `---` on its line"));
    let parsed = documents.iter().find_map(|document| document.error.clone());
    let key = documents.iter().filter(|_| dialect == Dialect::Kustomize).find_map(|it| typed_key(&it.value, source));
    let key = key.map(|span| SyntaxError {
        span,
        message: "kustomize takes only strings as keys. Put this one in quotes".into(),
    });
    separator.into_iter().chain(parsed).chain(key).min_by_key(|error| error.span.start)
}

/// A key that is written as a number or a boolean.
fn typed_key(value: &Value, source: &str) -> Option<Span> {
    let in_entry = |entry: &Entry| {
        let is_typed = type_plain_scalar(&source[entry.key_span.range()], Dialect::Kustomize).is_some();
        is_typed.then_some(entry.key_span).or_else(|| typed_key(&entry.value, source))
    };
    value.entries().iter().find_map(in_entry).or_else(|| value.items().iter().find_map(|item| typed_key(item, source)))
}

impl Document {
    fn shifted(&self, bytes: i64) -> Document {
        if bytes == 0 {
            return self.clone();
        }
        let shift = |span: Span| span.shifted(bytes);
        let error = self.error.clone().map(|error| SyntaxError { span: shift(error.span), ..error });
        Document { span: shift(self.span), value: self.value.respanned(&shift), error }
    }
}

fn parse_document(
    source: &str,
    range: Range<usize>,
    may_have_holes: bool,
    dialect: Dialect,
    locate: &impl Fn(Range<usize>) -> Span,
) -> Document {
    let original = &source[range.clone()];
    let locate = |inner: Range<usize>| locate(range.start + inner.start..range.start + inner.end);
    let span = locate(0..original.len());
    let has_holes = may_have_holes && original.chars().any(|it| hole_symbol(it).is_some());
    let mut input = Input {
        text: original.into(),
        gaps: Vec::new(),
        has_holes,
        has_escaped_apostrophes: false,
        alias_keys: Vec::new(),
        dialect,
    };
    if has_holes {
        hole_lines(original).for_each(|line| input.set_aside(line));
    }
    let mut tolerated = 0;
    let failure = loop {
        match input.build(&locate) {
            Ok(value) => return Document { span, value, error: None },
            Err(failure) if !input.tolerate(&failure) => break failure,
            Err(_) if tolerated == TOLERATED_QUIRKS => {
                return Document { span, value: Value::unknown(span), error: None };
            }
            Err(_) => tolerated += 1,
        }
    };
    let line = failure.line(original);
    let content = line.end - original[line.clone()].trim_start().len()..line.end;
    let error = SyntaxError { span: locate(content), message: failure.message.clone() };
    let value = recover(input, failure, &locate).unwrap_or_else(|| Value::unknown(span));
    Document { span, value, error: (!has_holes).then_some(error) }
}

fn hole_lines(text: &str) -> impl Iterator<Item = Range<usize>> {
    let lines = text.split_inclusive('\n').scan(0, |end, line| Some(std::mem::replace(end, *end + line.len())..*end));
    lines.filter(|line| {
        let content = text[line.clone()].trim();
        !content.is_empty() && content.chars().all(|it| it.is_whitespace() || hole_symbol(it).is_some())
    })
}

/// Sets aside the line of the error, or the one above it where a parser notices late, until the rest parses.
fn recover(mut input: Input, mut failure: Failure, locate: &impl Fn(Range<usize>) -> Span) -> Option<Value> {
    for _ in 0..RECOVERY_ATTEMPTS {
        if failure.is_limit {
            return None;
        }
        let line = failure.line(&input.text);
        let above = input.text[..line.start].trim_end().len();
        let mut without_above = input.clone();
        without_above.set_aside(line_start(&input.text, above)..above);
        input.set_aside(line);
        match input.build(locate).or_else(|next| without_above.build(locate).map_err(|_| next)) {
            Ok(value) => return Some(value),
            Err(next) => failure = next,
        }
    }
    None
}

impl Failure {
    /// The last line with content at or above the failure.
    fn line(&self, text: &str) -> Range<usize> {
        let end = text[..line_end(text, text.floor_char_boundary(self.offset))].trim_end().len();
        line_start(text, end)..end
    }
}
