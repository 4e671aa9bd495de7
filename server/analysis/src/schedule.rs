use std::path::{Path, PathBuf};

use kubestage_model::{Candidate, Schedule};

use crate::Workspace;

/// What lies in a folder of such a name is applied only if a path leads into it, or another run needs it.
const SIDE_FOLDERS: [&str; 9] =
    ["docs", "e2e", "example", "examples", "fixtures", "samples", "test", "testdata", "tests"];

impl Workspace {
    /// The order in which the runs at `paths`, and those that they need, apply to an empty cluster.
    pub fn schedule(&self, paths: &[PathBuf]) -> Schedule {
        let selects = |path: &PathBuf, anchor: &Path| match anchor.strip_prefix(path) {
            Ok(below) => !below.iter().any(|name| SIDE_FOLDERS.iter().any(|it| name == *it)),
            Err(_) => path.parent() == Some(anchor) && crate::is_scanned(path),
        };
        Schedule::new(self.runs().map(|checked| Candidate {
            run: &checked.run,
            findings: checked.findings(),
            is_selected: paths.iter().any(|path| selects(path, &checked.run.anchor)),
        }))
    }
}
