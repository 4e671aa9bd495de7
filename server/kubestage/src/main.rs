//! The `kubestage` program: reads files, and speaks to terminals and editors.

mod cache;
mod cli;
mod cluster;
mod config;
mod disk;
mod lines;
mod lsp;
mod report;
mod stages;

use std::process::ExitCode;

use clap::Parser;
use kubestage_syntax::limits::STACK_BYTES;

const COULD_NOT_RUN: u8 = 2;

fn main() -> ExitCode {
    let arguments = cli::Arguments::parse();
    let pool = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build_global();
    // Analysis runs on a thread of the pool, so that work too small to share never changes threads.
    let outcome = pool.map_err(anyhow::Error::from).and_then(|()| rayon::scope(|_| cli::run(arguments)));
    outcome.unwrap_or_else(|error| {
        let reader_left =
            error.downcast_ref::<std::io::Error>().is_some_and(|it| it.kind() == std::io::ErrorKind::BrokenPipe);
        if !reader_left {
            eprintln!("kubestage: {error:#}");
        }
        ExitCode::from(COULD_NOT_RUN)
    })
}
