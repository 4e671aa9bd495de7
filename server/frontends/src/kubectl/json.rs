//! Manifests in JSON that do not parse, and so show no kind.

use std::sync::LazyLock;

use kubestage_syntax::{SourceFile, Span, SyntaxError};
use regex::Regex;

/// Other JSON has comments and an `apiVersion` too, but not as one of its first keys, and not in this form.
static OPENING: LazyLock<Regex> = LazyLock::new(|| {
    let (comment, kind) = (r"(//.*|/\*(?s:.*?)\*/)", r#""kind"\s*:\s*"[A-Za-z0-9]+"\s*,\s*"#);
    Regex::new(&format!(r#"\A\s*(?:{comment}\s*)*\{{\s*(?:{kind})?"apiVersion"\s*:\s*"([a-z0-9.-]+/)?v[0-9]"#)).unwrap()
});

/// Why kubectl refuses a file that starts as a manifest in JSON does. `error` is that of the YAML parser.
pub fn refusal(file: &SourceFile, error: Option<&SyntaxError>) -> Option<SyntaxError> {
    let opening = file.name().ends_with(".json").then(|| OPENING.captures(&file.text))??;
    let comment = opening.get(1).map(|it| SyntaxError {
        span: Span::new(file.id, it.start()..it.start() + "//".len()),
        message: "JSON has no comments".into(),
    });
    comment.or_else(|| error.cloned())
}
