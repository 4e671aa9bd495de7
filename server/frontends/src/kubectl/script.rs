use std::path::Path;

use kubestage_model::{Contents, Timing};
use kubestage_syntax::{Span, Text};

use crate::Context;

/// What a shell script at `span` does to the cluster when it is run in `folder`, with its commands as steps of one lane.
pub fn run_script(script: &Text, span: Span, _folder: &Path, _cx: &Context) -> Contents {
    let mut contents = Contents::default();
    if script.as_str().contains("kubectl") {
        contents.add_unevaluated(span, "shell commands are not evaluated", Timing::default());
    }
    contents
}
