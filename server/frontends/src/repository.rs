//! Finds the top of the repository, which paths in scripts and in GitOps objects start from.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::Context;

/// `folder` and the folders above it, as far as the top of its repository or else of the workspace.
pub fn folders_above(folder: &Path, cx: &Context) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for folder in folder.ancestors().take_while(|it| cx.reader.resolve(it).is_some()) {
        folders.push(folder.to_owned());
        if cx.reader.resolve(&folder.join(".git")).is_some() {
            break;
        }
    }
    folders
}

/// `path` and the folders above it whose names are the repository's own, which that of its top is not.
pub fn folders_below_top(path: &Path, cx: &Context) -> Vec<PathBuf> {
    let mut folders = folders_above(path, cx);
    folders.pop();
    folders
}

/// `names` are separated by blanks.
pub fn is_among(name: &OsStr, names: &str) -> bool {
    names.split(' ').any(|it| name == it)
}

/// Whether the name of the file, or of a folder close above it, says that people apply it to a new cluster by hand.
pub fn is_for_bootstrap(path: &Path) -> bool {
    path.iter().rev().take(4).any(|name| is_among(name, "bootstrap .bootstrap bootstrap.yaml"))
}
