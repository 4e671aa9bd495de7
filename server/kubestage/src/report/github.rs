//! Workflow commands, which GitHub Actions shows as annotations on a pull request.

use std::io::{self, Write};

use kubestage_model::Severity;

use super::{Place, Report};

pub(super) fn write(report: &Report, out: &mut impl Write) -> io::Result<()> {
    for diagnostic in &report.diagnostics {
        let finding = diagnostic.finding;
        let Place { path, start, end } = report.place(finding.span);
        let level = if finding.severity == Severity::Information { "notice" } else { finding.severity.name() };
        write!(out, "::{level} file={},line={},endLine={}", property(&path), start.line, end.line)?;
        // GitHub takes columns only within one line.
        if start.line == end.line {
            write!(out, ",col={},endColumn={}", start.column, end.column)?;
        }
        writeln!(out, ",title=kubestage {}::{}", finding.code.name(), data(&report.message_with_places(finding)))?;
    }
    Ok(())
}

/// A line break would end the command, and let the rest start another.
fn data(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
