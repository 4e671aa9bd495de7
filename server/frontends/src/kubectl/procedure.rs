//! The commands that apply manifests, kustomizations, scripts and recipes.

use std::path::Path;

use kubestage_model::{Contents, Procedure, Provided, Staging};
use kubestage_syntax::{SourceFile, Text, relative_path};

use crate::Context;
use crate::repository::folders_above;
use crate::shell::{Command, Trace};

/// A client-side apply keeps a copy of each object in an annotation, which holds 256 KiB.
const LARGE_CRD_BYTES: usize = 200_000;
/// A script or recipe with one of these in its name is no way to set a cluster up.
const OTHER_PURPOSES: &str =
    "check clean cleanup delete destroy diff down e2e lint reset teardown test undeploy uninstall";

/// One `kubectl apply` of `contents`: of these `files` in `folder`, or with none, of its kustomization.
pub(crate) fn applying(folder: &Path, files: &[&str], contents: &Contents) -> Procedure {
    let mut crds = contents.provisions.iter().filter_map(|it| it.what.definition()?.crd.as_ref());
    let server_side = crds.any(|it| it.span.len() > LARGE_CRD_BYTES).then_some("--server-side");
    let mut procedure = Procedure::new(folder, ["kubectl", "apply"].into_iter().chain(server_side));
    procedure.apply.extend(files.is_empty().then(|| ["-k".into(), ".".into()]).into_iter().flatten());
    for file in files {
        procedure.apply.extend(["-f".into(), file_option(file).as_str().into()]);
    }
    Procedure { staging: Staging::Repetition, ..procedure }
}

/// kubectl reads the value of `-f` as a line of CSV.
pub(super) fn file_option(path: &str) -> String {
    if path.contains([',', '"']) { format!("\"{}\"", path.replace('"', "\"\"")) } else { path.to_owned() }
}

/// `name` is that of the script, or of a recipe in `file`. A CI job has no command.
pub(super) fn running(file: &SourceFile, name: &str, trace: &Trace, cx: &Context) -> Option<Procedure> {
    let mut contents = trace.steps.iter().map(|step| &step.contents);
    let is_seen = |it: &Contents| {
        !it.objects.is_empty() || it.provisions.iter().any(|it| !matches!(it.what, Provided::Unseen { .. }))
    };
    let mut words = name.split(|it: char| !it.is_alphanumeric());
    let has_other_purpose = words.any(|word| OTHER_PURPOSES.split(' ').any(|it| it == word));
    if has_other_purpose || name.starts_with('-') || !contents.any(is_seen) {
        return None;
    }
    let program = match file.name().to_lowercase() {
        script if script.ends_with("sh") => {
            let folders = folders_above(file.folder(), cx);
            let is_near =
                trace.commands.iter().flat_map(|it| it.folders.first()).all(|it| it.starts_with(file.folder()));
            let guess = if is_near { folders.first() } else { folders.last() };
            let start = trace.commands.iter().find_map(|it| start_of(it, cx)).or(guess.map(|it| &**it))?;
            return Some(Procedure::new(start, ["bash", &format!("./{}", relative_path(&file.path, start))]));
        }
        other if other.contains("makefile") => "make",
        other if other.starts_with("taskfile") => "task",
        _ => return None,
    };
    Some(Procedure::new(file.folder(), [program, name]))
}

/// Of the folders that a script may be started from, the one in which the paths of a command lead somewhere.
fn start_of<'a>(command: &'a Command, cx: &Context) -> Option<&'a Path> {
    let paths =
        || command.words.iter().skip(2).map(Text::as_str).filter(|it| !it.starts_with(['/', '-']) && it.len() > 1);
    let mut folders = command.folders.iter().filter(|_| command.folders.len() > 1).map(|it| &**it);
    folders.find(|folder| paths().any(|path| cx.reader.resolve(&folder.join(path)).is_some()))
}
