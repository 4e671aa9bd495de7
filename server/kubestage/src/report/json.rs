//! Version 1 of the JSON report. Programs rely on its shape.

use std::io::{self, Write};

use kubestage_model::Grade;
use rayon::prelude::*;
use serde::Serialize;

use super::{Place, Report};

#[derive(Serialize)]
struct Document<'a> {
    version: u32,
    diagnostics: Vec<Diagnostic<'a>>,
    summary: Summary,
}

#[derive(Serialize)]
struct Diagnostic<'a> {
    #[serde(flatten)]
    place: Place,
    severity: &'static str,
    code: &'static str,
    message: &'a str,
    related: Vec<Related<'a>>,
    fixes: Vec<Fix>,
}

#[derive(Serialize)]
struct Related<'a> {
    #[serde(flatten)]
    place: Place,
    message: &'a str,
}

#[derive(Serialize)]
struct Fix {
    title: String,
    safe: bool,
}

#[derive(Serialize)]
struct Summary {
    files: usize,
    objects: usize,
    unresolved: usize,
    unevaluated: usize,
}

pub(super) fn write(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let workspace = report.workspace;
    let fixes_of = |diagnostic| {
        let fixes = workspace.fixes(diagnostic).into_iter().filter(|fix| !fix.is_refusal());
        fixes.map(|fix| Fix { title: fix.title, safe: fix.grade == Grade::Safe }).collect()
    };
    let fixes: Vec<Vec<Fix>> = report.diagnostics.par_iter().map(fixes_of).collect();
    let diagnostics = report.diagnostics.iter().zip(fixes).map(|(diagnostic, fixes)| {
        let finding = diagnostic.finding;
        Diagnostic {
            place: report.place(finding.span),
            severity: finding.severity.name(),
            code: finding.code.name(),
            message: &finding.message,
            related: finding
                .related
                .iter()
                .map(|it| Related { place: report.place(it.span), message: &it.message })
                .collect(),
            fixes,
        }
    });
    let kubestage_analysis::Summary { files, objects, unresolved, unevaluated } = report.summary;
    let summary = Summary { files, objects, unresolved, unevaluated };
    serde_json::to_writer_pretty(&mut *out, &Document { version: 1, diagnostics: diagnostics.collect(), summary })?;
    writeln!(out)
}
