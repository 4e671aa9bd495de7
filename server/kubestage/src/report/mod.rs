//! Prints findings for people and for programs.

mod github;
mod json;
mod junit;
mod sarif;
mod text;

use std::cell::Cell;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use clap::ValueEnum;
use kubestage_analysis::{Diagnostic, Summary, Workspace};
use kubestage_model::{Finding, Severity, Unevaluated};
use kubestage_syntax::{FileId, Span, relative_path};
use serde::Serialize;

use crate::lines::{LineCache, Unit};

/// The file that standard input stands as. It lies in no workspace.
pub const INPUT_PATH: &str = "/<stdin>/manifests.yaml";

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Sarif,
    /// Annotations for GitHub Actions
    Github,
    Junit,
}

pub struct Report<'a> {
    /// The least severity that fails the check.
    pub fail_on: Severity,
    workspace: &'a Workspace,
    current_folder: &'a Path,
    lines: LineCache<'a>,
    diagnostics: Vec<Diagnostic<'a>>,
    unevaluated: Vec<&'a Unevaluated>,
    summary: Summary,
}

#[derive(Serialize)]
struct Place {
    path: String,
    start: Position,
    end: Position,
}

/// Both from 1. Columns count characters.
#[derive(Serialize)]
struct Position {
    line: u32,
    column: u32,
}

impl<'a> Report<'a> {
    pub fn new(workspace: &'a Workspace, current_folder: &'a Path, selected: impl Fn(&Path) -> bool) -> Report<'a> {
        // The questions about one file come in a row.
        let latest = Cell::new(None);
        let selected = |file: FileId| {
            let known = latest.get().filter(|(asked, _)| *asked == file);
            let (_, answer) = known.unwrap_or_else(|| (file, selected(&workspace.files().path(file))));
            latest.set(Some((file, answer)));
            answer
        };
        let (diagnostics, summary) = (workspace.diagnostics(selected), workspace.summary(selected));
        Report {
            fail_on: Severity::Error,
            workspace,
            current_folder,
            lines: LineCache::new(workspace.files()),
            diagnostics,
            unevaluated: workspace.unevaluated(selected),
            summary,
        }
    }

    pub fn print(&self, format: Format) -> Result<()> {
        let stdout = std::io::stdout().lock();
        let mut out: BufWriter<Box<dyn Write>> = BufWriter::new(match format {
            Format::Text => Box::new(anstream::AutoStream::auto(stdout)),
            _ => Box::new(stdout),
        });
        match format {
            Format::Text => text::write(self, &mut out)?,
            Format::Json => json::write(self, &mut out)?,
            Format::Sarif => sarif::write(self, &mut out)?,
            Format::Github => github::write(self, &mut out)?,
            Format::Junit => junit::write(self, &mut out)?,
        }
        Ok(out.flush()?)
    }

    /// On standard error, which leaves every format as it is.
    pub fn print_unevaluated(&self) {
        for Unevaluated { span, reason } in &self.unevaluated {
            let Place { path, start, .. } = self.place(*span);
            eprintln!("{}", on_one_line(&format!("{path}:{}:{}: not evaluated: {reason}", start.line, start.column)));
        }
    }

    pub fn exit_code(&self) -> ExitCode {
        if self.diagnostics.iter().any(|it| it.finding.severity >= self.fail_on) {
            ExitCode::FAILURE
        } else {
            ExitCode::SUCCESS
        }
    }

    /// For a format that has no other way to point at more than one place.
    fn message_with_places(&self, finding: &Finding) -> String {
        let related = finding.related.iter().map(|related| {
            let Place { path, start, .. } = self.place(related.span);
            format!("\n{path}:{}: {}", start.line, related.message)
        });
        [finding.message.clone()].into_iter().chain(related).collect()
    }

    fn place(&self, span: Span) -> Place {
        let lines = self.lines.of(span.file);
        let is_input = *lines.file.path == *Path::new(INPUT_PATH);
        let position = |offset| {
            let (line, column) = lines.position(offset, Unit::Characters);
            Position { line: line + 1, column: column + 1 }
        };
        Place {
            path: if is_input { "<stdin>".into() } else { relative_path(&lines.file.path, self.current_folder) },
            start: position(span.start),
            end: position(span.end),
        }
    }
}

/// A name may hold line breaks, and what a terminal takes for commands.
pub fn on_one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}
