use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use kubestage_model::Code;

#[derive(Args)]
pub struct Arguments {
    /// The code of a finding. Without one, every code is listed
    #[arg(value_parser = codes(), hide_possible_values = true)]
    code: Option<Code>,
}

fn codes() -> impl TypedValueParser<Value = Code> {
    PossibleValuesParser::new(Code::ALL.iter().map(|code| code.name()))
        .try_map(|name| Code::from_name(&name).ok_or("no such code"))
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let mut stdout = std::io::stdout().lock();
    match arguments.code {
        Some(code) => writeln!(stdout, "## {}\n\n{}", code.name(), code.explanation())?,
        None => {
            for code in Code::ALL {
                writeln!(stdout, "{:24}{}", code.name(), code.summary())?;
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}
