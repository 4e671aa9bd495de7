//! The paths that a command reports on, and the workspace around them.

use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use kubestage_analysis::{Options, Workspace};

use crate::disk::{self, Root};

pub struct Selection {
    pub current_folder: PathBuf,
    pub paths: Vec<PathBuf>,
}

impl Selection {
    pub fn new(paths: &[PathBuf]) -> Result<Selection> {
        let resolve =
            |path: &Path| dunce::canonicalize(path).with_context(|| format!("cannot read {}", path.display()));
        let paths = paths.iter().map(|path| resolve(path)).collect::<Result<_>>()?;
        Ok(Selection { current_folder: resolve(Path::new("."))?, paths })
    }

    pub fn contains(&self, path: &Path) -> bool {
        self.paths.iter().any(|selected| path.starts_with(selected))
    }

    /// The process ends with the command, so freeing the workspace would only take time.
    pub fn load(&self, options: &Options) -> Result<ManuallyDrop<Workspace>> {
        let roots = Root::outermost(self.paths.iter().map(|path| self.root_around(path)));
        let mut workspace = disk::load(&roots, options);
        // What is asked for by name is checked even if it is ignored.
        for named in Root::outermost(self.paths.iter().map(PathBuf::as_path)).iter().filter(|it| !roots.contains(it)) {
            disk::add_tree(&mut workspace, named);
        }
        workspace.update();
        crate::cluster::consult(&mut workspace, options)?;
        Ok(ManuallyDrop::new(workspace))
    }

    fn root_around<'a>(&'a self, path: &'a Path) -> &'a Path {
        let current = self.current_folder.as_path();
        // From a home folder or the top of the disk, everything would be around the path.
        let is_project = current.parent().is_some() && std::env::home_dir().as_deref() != Some(current);
        let folder = if path.is_dir() { path } else { path.parent().unwrap_or(path) };
        disk::repository_around(path).or((is_project && path.starts_with(current)).then_some(current)).unwrap_or(folder)
    }
}
