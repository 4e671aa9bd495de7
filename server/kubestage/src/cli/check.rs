use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, ValueEnum};
use kubestage_analysis::Options;
use kubestage_model::Severity;

use super::Paths;
use super::selection::Selection;
use crate::report::{Format, Report};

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
    let workspace = selection.load(options)?;
    let mut report = Report::new(&workspace, &selection.current_folder, |path| selection.contains(path));
    if arguments.fail_on == FailOn::Warning {
        report.fail_on = Severity::Warning;
    }
    if arguments.show_unevaluated {
        report.print_unevaluated();
    }
    report.print(arguments.format)?;
    Ok(report.exit_code())
}
