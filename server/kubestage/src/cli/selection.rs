//! The paths that a command reports on, and the workspace around them.

use std::io::Read;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use kubestage_analysis::{Options, Workspace};
use kubestage_syntax::{decode, limits};

use super::progress;
use crate::config;
use crate::disk::{self, Root};
use crate::report::INPUT_PATH;

pub struct Selection {
    pub current_folder: PathBuf,
    pub paths: Vec<PathBuf>,
    /// The text of standard input, if that is checked.
    input: Option<String>,
}

impl Selection {
    pub fn new(paths: &[PathBuf]) -> Result<Selection> {
        let resolve =
            |path: &Path| dunce::canonicalize(path).with_context(|| format!("cannot read {}", path.display()));
        let paths = paths.iter().map(|path| resolve(path)).collect::<Result<_>>()?;
        Ok(Selection { current_folder: resolve(Path::new("."))?, paths, input: None })
    }

    /// Takes the path `-` for manifests on standard input.
    pub fn with_input(paths: &[PathBuf]) -> Result<Selection> {
        let files: Vec<PathBuf> = paths.iter().filter(|path| *path != Path::new("-")).cloned().collect();
        let mut selection = Selection::new(&files)?;
        if files.len() < paths.len() {
            let mut bytes = Vec::new();
            std::io::stdin().take(limits::TEXT_BYTES as u64 + 1).read_to_end(&mut bytes)?;
            ensure!(
                bytes.len() <= limits::TEXT_BYTES,
                "standard input is larger than {} MiB",
                limits::TEXT_BYTES >> 20
            );
            selection.input = Some(decode(bytes));
        }
        Ok(selection)
    }

    pub fn contains(&self, path: &Path) -> bool {
        self.paths.iter().any(|selected| path.starts_with(selected)) || path == Path::new(INPUT_PATH)
    }

    /// The process ends with the command, so freeing the workspace would only take time.
    pub fn load(&self, options: &Options) -> Result<ManuallyDrop<Workspace>> {
        let start = self.paths.first().unwrap_or(&self.current_folder);
        let around_input = (self.paths.is_empty() && self.is_in_project()).then_some(start);
        let roots = Root::outermost(self.paths.iter().chain(around_input).map(|path| self.root_around(path)));
        let options = &config::apply(options, start, &roots)?;
        let mut workspace = progress::showing("Checking", || {
            let mut workspace = disk::load(&roots, options);
            // What is asked for by name is checked even if it is ignored.
            for named in
                Root::outermost(self.paths.iter().map(PathBuf::as_path)).iter().filter(|it| !roots.contains(it))
            {
                disk::add_tree(&mut workspace, named);
            }
            if let Some(text) = &self.input {
                workspace.set_unsaved(Path::new(INPUT_PATH), text.clone());
            }
            workspace.update();
            ManuallyDrop::new(workspace)
        });
        crate::cluster::consult(&mut workspace, options)?;
        Ok(workspace)
    }

    /// From a home folder or the top of the disk, everything would be around a path.
    fn is_in_project(&self) -> bool {
        self.current_folder.parent().is_some() && std::env::home_dir().as_ref() != Some(&self.current_folder)
    }

    fn root_around<'a>(&'a self, path: &'a Path) -> &'a Path {
        let current = self.current_folder.as_path();
        let folder = if path.is_dir() { path } else { path.parent().unwrap_or(path) };
        disk::repository_around(path)
            .or((self.is_in_project() && path.starts_with(current)).then_some(current))
            .unwrap_or(folder)
    }
}
