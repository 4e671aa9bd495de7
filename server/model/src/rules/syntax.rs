use kubestage_syntax::SyntaxError;

use crate::{Code, Finding};

pub const EXPLANATION: &str = r#"The tool that reads the file cannot parse it.

A file gets one such finding, at its first error. The rest of the file is still checked as far as it can be read, and
so is every other file. A file that is past a limit of size or nesting is reported here too, and so are an ignore
comment that names no code of ours, and a run that an internal error kept from being checked."#;

pub fn finding(error: &SyntaxError) -> Finding {
    Finding::error(Code::Syntax, error.span, format!("This does not parse: {}.", error.message.trim_end_matches('.')))
}
