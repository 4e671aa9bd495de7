use std::path::Path;

use kubestage_model::{Procedure, Word};

use super::Invocation;

/// The command for the releases that `invocation` takes. `sync` makes no diff, which an empty cluster could fail.
/// `None` where the command sets state values, which may be secrets.
pub(super) fn syncing(path: &Path, invocation: &Invocation, environment: &str) -> Option<Procedure> {
    let selectors = invocation.selectors.iter().flat_map(|it| ["--selector", it.as_str()]);
    let words = ["helmfile", "sync", "--file", path.file_name()?.to_str()?].into_iter().chain(selectors);
    let words = words.chain(invocation.is_sequential.then_some("--sequential-helmfiles")).chain(["--environment"]);
    let mut procedure = Procedure::new(path.parent()?, words);
    procedure.apply.push(Word::Setting { variable: "HELMFILE_ENVIRONMENT", default: environment.into() });
    invocation.state_values.is_empty().then_some(procedure)
}
