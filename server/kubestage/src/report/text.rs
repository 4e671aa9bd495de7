//! The report for a terminal: errors and warnings with their source, and a line for each piece of information.

use std::io::{self, Write};
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use kubestage_analysis::Diagnostic;
use kubestage_model::{Code, Finding, Grade, Severity};
use kubestage_syntax::Span;
use kubestage_syntax::edit::{line_end, line_start};

use super::{Place, Report, counted};

/// A longer line is a minified file, which may hold anything.
const LONGEST_EXCERPT: usize = 400;

pub(super) fn write(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let with_severity = |severity| report.diagnostics.iter().filter(move |it| it.finding.severity == severity);
    for Diagnostic { finding, .. } in with_severity(Severity::Information) {
        let Place { path, start, .. } = report.place(finding.span);
        let line = format!(
            "{path}:{}:{}: information[{}]: {}",
            start.line,
            start.column,
            finding.code.name(),
            finding.message
        );
        writeln!(out, "{}", line.replace(char::is_control, " "))?;
    }
    if with_severity(Severity::Information).next().is_some() {
        writeln!(out)?;
    }
    for diagnostic in report.diagnostics.iter().filter(|it| it.finding.severity > Severity::Information) {
        writeln!(out, "{}\n", render(report, diagnostic))?;
    }
    let summary = &report.summary;
    write!(
        out,
        "{} and {} in {} of {}",
        counted(with_severity(Severity::Error).count(), "error"),
        counted(with_severity(Severity::Warning).count(), "warning"),
        counted(summary.objects, "object"),
        counted(summary.files, "file"),
    )?;
    if summary.unevaluated > 0 {
        write!(out, "; {} could not be evaluated", counted(summary.unevaluated, "manifest"))?;
    }
    writeln!(out, ".")
}

fn render(report: &Report, diagnostic: &Diagnostic) -> String {
    let finding = diagnostic.finding;
    let level = if finding.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
    let mut group =
        Group::with_title(level.primary_title(finding.message.replace(char::is_control, " ")).id(finding.code.name()));
    let related = finding.related.iter().map(|it| (it.span, Some(it.message.as_str())));
    for (span, label) in [(finding.span, None)].into_iter().chain(related) {
        let Place { path, start, .. } = report.place(span);
        let path = path.replace(char::is_control, " ");
        let lines = report.lines.of(span.file);
        let (excerpt, range) = first_line(&lines.file.text, span);
        if excerpt.is_empty() || excerpt.len() > LONGEST_EXCERPT || may_show_secret(finding, &lines.file.text) {
            let origin =
                annotate_snippets::Origin::path(path).line(start.line as usize).char_column(start.column as usize);
            group = group.element(origin);
            continue;
        }
        let kind = if label.is_some() { AnnotationKind::Context } else { AnnotationKind::Primary };
        let snippet = Snippet::source(excerpt.to_owned()).line_start(start.line as usize).path(path);
        group = group.element(snippet.annotation(kind.span(range).label(label)));
    }
    for fix in report.workspace.fixes(diagnostic) {
        let title = fix.title.replace(char::is_control, " ");
        if fix.is_refusal() {
            group = group.element(Level::NOTE.message(title));
            continue;
        }
        let command = match fix.grade {
            Grade::Safe => "kubestage fix",
            Grade::Unsafe => "kubestage fix --unsafe",
            Grade::Move => "kubestage fix --unsafe --allow-move",
        };
        group = group.element(Level::HELP.message(format!("{title} (`{command}`)")));
    }
    Renderer::styled().render(&[group])
}

/// The line on which `span` starts, and the part of it that `span` covers.
fn first_line(text: &str, span: Span) -> (&str, Range<usize>) {
    let start = text.floor_char_boundary(span.start as usize);
    let line = line_start(text, start)..line_end(text, start);
    let end = text.floor_char_boundary(span.end as usize).clamp(start, line.end);
    (&text[line.clone()], start - line.start..end - line.start)
}

/// The line of a syntax error can be any line, also one of a Secret's data.
fn may_show_secret(finding: &Finding, text: &str) -> bool {
    finding.is_sensitive
        || finding.code == Code::Syntax && ["Secret", "kubernetes_secret"].iter().any(|marker| text.contains(marker))
}
