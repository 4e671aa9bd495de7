//! The commands and their flags.

mod check;
mod explain;
mod fix;
mod progress;
mod pull;
mod selection;
mod stages;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, CommandFactory, Parser, Subcommand};
use kubestage_analysis::Options;
use kubestage_kinds::Release;

#[derive(Parser)]
#[command(version, about, after_help = "Exit status: 0 for no findings, 1 for findings, 2 if kubestage could not run.")]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    shared: Shared,
}

#[derive(Subcommand)]
enum Command {
    /// Run the language server on standard input and output
    Lsp {
        /// Accepted because clients pass it; there is no other transport
        #[arg(long)]
        stdio: bool,
    },
    /// Report what would fail on an empty cluster. The path `-` reads manifests from standard input
    Check(check::Arguments),
    /// Repair what can be repaired, and report the rest
    Fix(fix::Arguments),
    /// Print the order in which the workspace applies to an empty cluster
    Stages(stages::Arguments),
    /// Download the charts and URLs that the workspace names into the cache
    Pull(pull::Arguments),
    /// Explain a finding's code
    Explain(explain::Arguments),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
#[command(next_help_heading = "Shared options")]
struct Shared {
    /// Do not read from any cluster
    #[arg(long, global = true)]
    no_cluster: bool,
    /// The kubeconfig's context to check against [default: the current one]
    #[arg(long, global = true, value_name = "NAME")]
    context: Option<String>,
    /// The kubeconfig to use [default: KUBECONFIG, else ~/.kube/config]
    #[arg(long, global = true, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The settings file [default: the nearest kubestage.toml]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The Kubernetes release to check against [default: the cluster's, else the newest]
    #[arg(long, global = true, value_name = "X.Y")]
    kubernetes_version: Option<Release>,
}

#[derive(Args)]
struct Paths {
    /// Files or folders to report on. The repository around them is read too
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
}

pub fn run(Arguments { command, shared }: Arguments) -> Result<ExitCode> {
    let Shared { no_cluster, context, kubeconfig, config, kubernetes_version: release } = shared;
    let options = Options { release, no_cluster, context, kubeconfig, config, ..Options::default() };
    match command {
        Command::Lsp { .. } => crate::lsp::run(options),
        Command::Check(arguments) => check::run(&arguments, &options),
        Command::Fix(arguments) => fix::run(&arguments, &options),
        Command::Pull(arguments) => pull::run(&arguments, &options),
        Command::Stages(arguments) => stages::run(&arguments, &options),
        Command::Explain(arguments) => explain::run(&arguments),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "kubestage", &mut script);
            std::io::stdout().write_all(&script)?;
            Ok(ExitCode::SUCCESS)
        }
    }
}
