//! Lists the files of a workspace.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use kubestage_analysis::{Workspace, is_scanned};
use kubestage_syntax::{decode, limits};
use rustc_hash::FxHashSet;

/// Folders of downloaded or generated files. What a run needs from them, it reads by name.
const SKIPPED: [&str; 7] =
    [".git", ".terraform", ".terragrunt-cache", ".venv", "__pycache__", "node_modules", "site-packages"];
/// A later one overrides those before it.
const IGNORE_FILES: [&str; 3] = [".git/info/exclude", ".gitignore", ".ignore"];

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

struct Walk<'a> {
    is_wanted: &'a dyn Fn(&Path) -> bool,
    is_shallow: bool,
    /// Those of the folders around the current one, outermost first.
    rules: Vec<Gitignore>,
    found: Vec<Found>,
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
    IGNORE_FILES.iter().chain([&crate::config::FILE_NAME]).any(|name| path.ends_with(name))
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
    let is_on_the_way = |path: &Path| above.contains(path) || path.ancestors().any(|it| changed.contains(it));
    let found: Vec<Found> = roots.iter().flat_map(|root| list(root, is_on_the_way)).collect();
    let present: FxHashSet<&Path> = found.iter().map(|found| found.path.as_path()).collect();
    paths.iter().for_each(|path| workspace.refresh(path, |path| present.contains(path)));
    add(workspace, &found);
}

/// When each file of a root was written, and its size. A run may read a file of any name.
pub fn stamps(root: &Root) -> impl Iterator<Item = (PathBuf, (SystemTime, u64))> + use<> {
    files(root, |_| true).into_iter().filter_map(|Found { path, .. }| {
        let metadata = path.symlink_metadata().ok()?;
        Some((path, (metadata.modified().ok()?, metadata.len())))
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

fn list(root: &Root, is_wanted: impl Fn(&Path) -> bool) -> Vec<Found> {
    let mut found = files(root, is_wanted);
    found.retain(|it| is_scanned(&it.path));
    found
}

/// The `ignore` crate's own walk reads an ignore file through a link, even one to a device that never ends.
fn files(root: &Root, is_wanted: impl Fn(&Path) -> bool) -> Vec<Found> {
    let top = super::repository_around(&root.path);
    // A home folder under version control often ignores `*`.
    let above =
        super::ancestors_below_home(&root.path).skip(1).take_while(|it| top.is_none_or(|top| it.starts_with(top)));
    let rules = Vec::from_iter(above).into_iter().rev().filter_map(rules_in).collect();
    let mut walk = Walk { is_wanted: &is_wanted, is_shallow: root.is_shallow, rules, found: Vec::new() };
    if root.path.is_file() {
        walk.found.push(Found { path: root.path.clone(), is_link: false });
    }
    walk.folder(&root.path);
    walk.found
}

impl Walk<'_> {
    fn folder(&mut self, folder: &Path) {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let entries: Vec<_> = entries.filter_map(|it| Some((it.file_name(), it.file_type().ok()?))).collect();
        let has_rules =
            entries.iter().any(|(name, _)| IGNORE_FILES.iter().any(|it| it.split('/').next() == name.to_str()));
        let outer = self.rules.len();
        self.rules.extend(has_rules.then(|| rules_in(folder)).flatten());
        for (name, kind) in entries.iter().filter(|(name, _)| !SKIPPED.iter().any(|it| name == it)) {
            let path = folder.join(name);
            let verdict = self.rules.iter().rev().map(|it| it.matched(&path, kind.is_dir())).find(|it| !it.is_none());
            if verdict.is_some_and(|it| it.is_ignore()) || !(self.is_wanted)(&path) {
                continue;
            }
            if !kind.is_dir() {
                self.found.push(Found { path, is_link: kind.is_symlink() });
            } else if !self.is_shallow {
                self.folder(&path);
            }
        }
        self.rules.truncate(outer);
    }
}

/// Like git, it takes no link for an ignore file, and passes over a pattern that is not valid.
fn rules_in(folder: &Path) -> Option<Gitignore> {
    let mut builder = GitignoreBuilder::new(folder);
    for path in IGNORE_FILES.map(|name| folder.join(name)) {
        if path.symlink_metadata().is_ok_and(|it| it.is_file() && it.len() <= limits::TEXT_BYTES as u64) {
            decode(fs::read(path).unwrap_or_default()).lines().for_each(|line| drop(builder.add_line(None, line)));
        }
    }
    builder.build().ok().filter(|rules| !rules.is_empty())
}
