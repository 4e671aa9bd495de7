//! The report for a terminal: errors and warnings with their source, and a line for each piece of information.

use std::cell::LazyCell;
use std::io::{self, Write};
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use kubestage_analysis::counted;
use kubestage_analysis::{Diagnostic, Secrets};
use kubestage_model::{Code, Finding, Grade, Severity};
use kubestage_syntax::edit::{line_end, line_start};
use kubestage_syntax::{SourceFile, Span};

use super::{Place, Report, on_one_line};

/// A longer line is a minified file, which may hold anything.
const LONGEST_EXCERPT: usize = 400;
const SECRET_LINES: [&str; 2] = ["password", "--from-literal"];
const SECRET_TOPICS: [&str; 3] = ["password", "secret", "token"];
const SECRET_FILES: [&str; 3] = ["secret", "values", "vars"];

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
        writeln!(out, "{}", on_one_line(&line))?;
    }
    if with_severity(Severity::Information).next().is_some() {
        writeln!(out)?;
    }
    let secrets = LazyCell::new(|| report.workspace.secrets());
    for diagnostic in report.diagnostics.iter().filter(|it| it.finding.severity > Severity::Information) {
        writeln!(out, "{}\n", render(report, diagnostic, &secrets))?;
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

fn render(report: &Report, diagnostic: &Diagnostic, secrets: &Secrets) -> String {
    let finding = diagnostic.finding;
    let level = if finding.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
    let mut group = Group::with_title(level.primary_title(on_one_line(&finding.message)).id(finding.code.name()));
    let related = finding.related.iter().map(|it| (it.span, Some(on_one_line(&it.message))));
    for (span, label) in [(finding.span, None)].into_iter().chain(related) {
        let Place { path, start, .. } = report.place(span);
        let path = on_one_line(&path);
        let lines = report.lines.of(span.file);
        let (excerpt, range) = first_line(&lines.file.text, span);
        let line_start = span.start as usize - range.start;
        let line = line_start..line_start + excerpt.len();
        let is_private = || secrets.overlap(&lines.file, line) || may_show_secret(finding, excerpt, &lines.file);
        if excerpt.is_empty() || excerpt.len() > LONGEST_EXCERPT || is_private() {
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
        let title = on_one_line(&fix.title);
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

/// For the values that were not followed into a Secret. In a file that does not parse, any line may hold one.
fn may_show_secret(finding: &Finding, line: &str, file: &SourceFile) -> bool {
    let mentions = |text: &str, words: &[&str]| {
        let text = text.to_ascii_lowercase();
        words.iter().any(|word| text.contains(word))
    };
    let is_for_secrets = || mentions(file.name(), &SECRET_FILES) || mentions(&file.text, &SECRET_TOPICS);
    finding.is_sensitive || mentions(line, &SECRET_LINES) || finding.code == Code::Syntax && is_for_secrets()
}
