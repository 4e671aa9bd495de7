//! Lists the files of a workspace.

use std::path::{Path, PathBuf};

use ignore::{DirEntry, WalkBuilder};
use kubestage_analysis::{Workspace, is_scanned};

/// Folders of downloaded or generated files. What a run needs from them, it reads by name.
const SKIPPED: [&str; 7] =
    [".git", ".terraform", ".terragrunt-cache", ".venv", "__pycache__", "node_modules", "site-packages"];

pub struct Found {
    pub path: PathBuf,
    is_link: bool,
}

/// Adds the files at or below the resolved `path` that no ignore file excludes. `path` itself is never excluded.
pub fn add_tree(workspace: &mut Workspace, path: &Path) {
    add(workspace, &list(path));
}

fn add(workspace: &mut Workspace, found: &[Found]) {
    for Found { path, is_link } in found {
        if !is_link {
            workspace.files().resolved_id(path);
        }
        workspace.add(path);
    }
}

fn list(path: &Path) -> Vec<Found> {
    let is_wanted = |entry: &DirEntry| entry.depth() == 0 || !SKIPPED.iter().any(|name| entry.file_name() == *name);
    let walk =
        WalkBuilder::new(path).hidden(false).require_git(false).git_global(false).filter_entry(is_wanted).build();
    walk.flatten()
        .filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()) && is_scanned(entry.path()))
        .map(|entry| Found { is_link: entry.path_is_symlink(), path: entry.into_path() })
        .collect()
}
