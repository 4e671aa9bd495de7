use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, ValueEnum};
use kubestage_analysis::Options;

use super::Paths;
use super::selection::Selection;
use crate::stages::Plan;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    paths: Paths,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    /// A flowchart
    Mermaid,
    /// A script that applies the stages from the current folder
    Sh,
}

pub fn run(arguments: &Arguments, options: &Options) -> Result<ExitCode> {
    let selection = Selection::new(&arguments.paths.paths)?;
    let schedule = selection.load(options)?.schedule(&selection.paths);
    let plan = Plan { schedule, folder: &selection.current_folder };
    let output = match arguments.format {
        Format::Text => plan.text(),
        Format::Json => format!("{:#}\n", plan.json()),
        Format::Mermaid => plan.mermaid(),
        Format::Sh => plan.script(),
    };
    std::io::stdout().write_all(output.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}
