//! JUnit XML: a test case for each finding, which fails if the finding fails the check.

use std::io::{self, Write};

use kubestage_model::Severity;

use super::{Place, Report};

pub(super) fn write(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let findings: Vec<_> =
        report.diagnostics.iter().map(|it| it.finding).filter(|it| it.severity > Severity::Information).collect();
    let failures = findings.iter().filter(|finding| finding.severity >= report.fail_on).count();
    let counts = format!("name=\"kubestage\" tests=\"{}\" failures=\"{failures}\" errors=\"0\"", findings.len().max(1));
    writeln!(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {counts}>\n  <testsuite {counts}>")?;
    if findings.is_empty() {
        // Some CI systems fail a report that has no test.
        writeln!(out, "    <testcase name=\"no findings\" classname=\"kubestage\"/>")?;
    }
    for finding in findings {
        let Place { path, start, .. } = report.place(finding.span);
        let (path, code, text) = (escaped(&path), finding.code.name(), escaped(&report.message_with_places(finding)));
        let name = format!("{code} at {path}:{}:{}", start.line, start.column);
        writeln!(out, "    <testcase name=\"{name}\" classname=\"{path}\" file=\"{path}\" line=\"{}\">", start.line)?;
        if finding.severity >= report.fail_on {
            writeln!(out, "      <failure type=\"{code}\" message=\"{}\">{text}</failure>", escaped(&finding.message))?;
        } else {
            writeln!(out, "      <system-out>{text}</system-out>")?;
        }
        writeln!(out, "    </testcase>")?;
    }
    writeln!(out, "  </testsuite>\n</testsuites>")
}

/// XML has no way to write most control characters at all.
fn escaped(text: &str) -> String {
    let is_forbidden = |it: char| (it.is_control() && it != '\n') || matches!(it, '\u{FFFE}' | '\u{FFFF}');
    let text = text.replace(is_forbidden, " ");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
