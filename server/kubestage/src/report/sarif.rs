//! SARIF 2.1.0, as code scanning services take it.

use std::io::{self, Write};

use kubestage_model::{Code, Severity};
use kubestage_syntax::Span;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{Place, Report};

const SCHEMA: &str = "https://json.schemastore.org/sarif-2.1.0.json";
const NOT_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub(super) fn write(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let rule = |code: &Code| {
        let (explanation, summary) = (code.explanation(), code.summary());
        let help = json!({"text": explanation, "markdown": explanation});
        json!({"id": code.name(), "shortDescription": {"text": summary}, "help": help})
    };
    let location = |span: Span| {
        let Place { path, start, end } = report.place(span);
        json!({
            "artifactLocation": {"uri": utf8_percent_encode(&path, NOT_IN_PATHS).to_string()},
            "region": {
                "startLine": start.line, "startColumn": start.column,
                "endLine": end.line, "endColumn": end.column,
            },
        })
    };
    let results = report.diagnostics.iter().map(|diagnostic| {
        let finding = diagnostic.finding;
        let related = finding.related.iter().enumerate().map(|(id, related)| {
            json!({"id": id, "physicalLocation": location(related.span), "message": message(&related.message)})
        });
        json!({
            "ruleId": finding.code.name(),
            "level": if finding.severity == Severity::Information { "note" } else { finding.severity.name() },
            "message": message(&finding.message),
            "locations": [{"physicalLocation": location(finding.span)}],
            "relatedLocations": related.collect::<Value>(),
        })
    });
    let rules: Value = Code::ALL.iter().map(rule).collect();
    let run = json!({
        "tool": {"driver": {"name": "kubestage", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "results": results.collect::<Value>(),
    });
    writeln!(out, "{:#}", json!({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}))
}

/// In SARIF's plain text, brackets make a link and braces a placeholder.
fn message(text: &str) -> Value {
    json!({"text": text.replace('[', "\\[").replace(']', "\\]").replace('{', "{{").replace('}', "}}")})
}
