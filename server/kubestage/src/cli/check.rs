use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, ValueEnum};
use kubestage_analysis::{Options, is_scanned};
use kubestage_model::Severity;
use kubestage_syntax::relative_path;

use super::Paths;
use super::selection::Selection;
use crate::report::{Format, Report, on_one_line};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    paths: Paths,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// The least severity that makes the exit status 1
    #[arg(long, value_enum, default_value = "error", value_name = "SEVERITY")]
    fail_on: FailOn,
    /// Also list each manifest that could not be evaluated, and why
    #[arg(long)]
    show_unevaluated: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum FailOn {
    Error,
    Warning,
}

pub fn run(arguments: &Arguments, options: &Options) -> Result<ExitCode> {
    let selection = Selection::with_input(&arguments.paths.paths)?;
    let workspace = selection.load(&Options { only_reports: true, ..options.clone() })?;
    let mut report = Report::new(&workspace, &selection.current_folder, |path| selection.contains(path));
    if arguments.fail_on == FailOn::Warning {
        report.fail_on = Severity::Warning;
    }
    for path in selection.paths.iter().filter(|path| path.is_file() && !is_scanned(path)) {
        if workspace.summary(|file| *workspace.files().path(file) == **path).files == 0 {
            let name = on_one_line(&relative_path(path, &selection.current_folder));
            eprintln!("kubestage: {name} is not checked: nothing refers to it, and no tool takes a file of that name.");
        }
    }
    if arguments.show_unevaluated {
        report.print_unevaluated();
    }
    report.print(arguments.format)?;
    Ok(report.exit_code())
}
