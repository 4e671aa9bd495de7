use std::path::Path;

use kubestage_model::{Contents, Presence};
use kubestage_syntax::{Span, Text};

use crate::Context;
use crate::shell::Shell;

/// What a shell script at `span` does to the cluster when it is run in `folder`, as steps of one lane.
pub fn run_script(script: &Text, span: Span, folder: &Path, cx: &Context) -> Contents {
    let mut shell = Shell::new(vec![folder.to_owned()], span, cx);
    shell.run_text(script);
    let steps = shell.trace.steps;
    let spans_clusters = steps.windows(2).any(|pair| !pair[0].cluster.may_be(&pair[1].cluster));
    let mut contents = Contents::default();
    for mut step in steps {
        if step.presence != Presence::Certain || spans_clusters {
            step.contents.make_uncertain();
        }
        contents.append_after(step.contents);
    }
    contents
}
