//! Lists the files of a workspace.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ignore::{DirEntry, WalkBuilder};
use kubestage_analysis::{Workspace, is_scanned};
use rustc_hash::FxHashSet;

/// Folders of downloaded or generated files. What a run needs from them, it reads by name.
const SKIPPED: [&str; 7] =
    [".git", ".terraform", ".terragrunt-cache", ".venv", "__pycache__", "node_modules", "site-packages"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Root {
    /// Resolved.
    pub path: PathBuf,
    /// Only the files right in it are checked, though they may refer to those below.
    pub is_shallow: bool,
}

struct Found {
    path: PathBuf,
    is_link: bool,
}

impl Root {
    /// The paths that lie below no other.
    pub fn outermost<'a>(paths: impl IntoIterator<Item = &'a Path>) -> Vec<Root> {
        let mut paths: Vec<&Path> = paths.into_iter().collect();
        paths.sort();
        paths.dedup_by(|inner, outer| inner.starts_with(outer));
        paths.into_iter().map(|path| Root { path: path.to_owned(), is_shallow: false }).collect()
    }
}

/// Whether a change to this file can change which other files belong to the workspace.
pub fn decides_what_is_loaded(path: &Path) -> bool {
    path.file_name()
        .is_some_and(|name| [".gitignore", ".ignore", crate::config::FILE_NAME].iter().any(|it| name == *it))
}

/// Adds the files of a root that no ignore file excludes. The root itself is never excluded.
pub fn add_tree(workspace: &mut Workspace, root: &Root) {
    add(workspace, &list(root, |_| true));
}

/// Takes note that files or folders were created, changed or deleted.
pub fn refresh(workspace: &mut Workspace, roots: &[Root], paths: Vec<PathBuf>) {
    let changed: FxHashSet<PathBuf> = paths.iter().cloned().collect();
    let above: FxHashSet<PathBuf> = paths.iter().flat_map(|path| path.ancestors()).map(Path::to_owned).collect();
    // Walking down from the root is what applies its ignore files.
    let is_on_the_way =
        std::sync::Arc::new(move |path: &Path| above.contains(path) || path.ancestors().any(|it| changed.contains(it)));
    let list_root = |root| {
        let is_on_the_way = is_on_the_way.clone();
        list(root, move |path| is_on_the_way(path))
    };
    let found: Vec<Found> = roots.iter().flat_map(list_root).collect();
    let present: FxHashSet<&Path> = found.iter().map(|found| found.path.as_path()).collect();
    paths.iter().for_each(|path| workspace.refresh(path, |path| present.contains(path)));
    add(workspace, &found);
}

/// When each file of a root was written, and its size. A run may read a file of any name.
pub fn stamps(root: &Root) -> impl Iterator<Item = (PathBuf, (SystemTime, u64))> + use<> {
    files(root, |_| true).filter_map(|entry| {
        let metadata = entry.metadata().ok()?;
        Some((entry.into_path(), (metadata.modified().ok()?, metadata.len())))
    })
}

fn add(workspace: &mut Workspace, found: &[Found]) {
    for Found { path, is_link } in found {
        if !is_link {
            workspace.files().resolved_id(path);
        }
        workspace.add(path);
    }
}

fn list(root: &Root, is_wanted: impl Fn(&Path) -> bool + Send + Sync + 'static) -> Vec<Found> {
    let scanned = files(root, is_wanted).filter(|entry| is_scanned(entry.path()));
    scanned.map(|entry| Found { is_link: entry.path_is_symlink(), path: entry.into_path() }).collect()
}

fn files<F: Fn(&Path) -> bool + Send + Sync + 'static>(
    root: &Root,
    is_wanted: F,
) -> impl Iterator<Item = DirEntry> + use<F> {
    let is_wanted =
        move |entry: &DirEntry| !SKIPPED.iter().any(|name| entry.file_name() == *name) && is_wanted(entry.path());
    let mut walk = WalkBuilder::new(&root.path);
    walk.hidden(false)
        .require_git(false)
        .git_global(false)
        .max_depth(root.is_shallow.then_some(1))
        .filter_entry(is_wanted);
    walk.build().flatten().filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()))
}
