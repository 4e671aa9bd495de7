//! The real file system, as far as it belongs to the workspace.

mod walk;
pub mod write;

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kubestage_analysis::{Options, Workspace};
use kubestage_syntax::{Cached, FileSystem, FolderEntry, decode, limits, normalize};

pub use walk::{Root, add_tree, decides_what_is_loaded, refresh, stamps};

/// Refuses every path outside its roots, so that a repository cannot bring other files into a message.
struct Disk {
    roots: Vec<PathBuf>,
}

pub fn load(roots: &[Root], options: &Options) -> Workspace {
    let mut workspace =
        Workspace::new(Arc::new(Disk { roots: roots.iter().map(|root| root.path.clone()).collect() }), options);
    with_crd_paths(roots, options).iter().for_each(|root| add_tree(&mut workspace, root));
    workspace
}

/// All that is listed. The paths for CRDs are roots of their own, since they are read even if they are ignored.
pub fn with_crd_paths(roots: &[Root], options: &Options) -> Vec<Root> {
    [roots, &Root::outermost(options.crd_paths.iter().map(PathBuf::as_path))].concat()
}

/// The repository around a resolved path. A home folder under version control is not one.
pub fn repository_around(path: &Path) -> Option<&Path> {
    ancestors_below_home(path).find(|folder| folder.join(".git").exists())
}

fn ancestors_below_home(path: &Path) -> impl Iterator<Item = &Path> {
    let home = std::env::home_dir();
    path.ancestors().take_while(move |folder| Some(*folder) != home.as_deref())
}

/// Resolves the symbolic links in as much of the path as exists.
pub fn resolve_existing_part(path: &Path) -> PathBuf {
    let resolve = |existing: &Path| Some(dunce::canonicalize(existing).ok()?.join(path.strip_prefix(existing).ok()?));
    path.ancestors().find_map(resolve).map_or(path.to_owned(), |resolved| normalize(&resolved))
}

/// Whether the file on disk still has this text.
pub fn holds(path: &Path, text: &str) -> bool {
    fs::read(path).is_ok_and(|bytes| decode(bytes) == text)
}

impl FileSystem for Disk {
    fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        let resolved = dunce::canonicalize(path)?;
        let is_inside = self.roots.iter().any(|root| resolved.starts_with(root));
        if is_inside {
            Ok(resolved)
        } else {
            Err(io::Error::new(io::ErrorKind::NotFound, "it lies outside the workspace"))
        }
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        // Opening a named pipe would wait for a writer.
        let metadata = fs::metadata(path)?;
        if !metadata.is_file() {
            return Err(io::Error::new(io::ErrorKind::NotFound, "it is not a file"));
        }
        if metadata.len() > limits::TEXT_BYTES as u64 {
            let message = format!("it is larger than {} MiB", limits::TEXT_BYTES >> 20);
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
        }
        let mut bytes = Vec::with_capacity(metadata.len() as usize);
        File::open(path)?.take(metadata.len()).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn read_cached(&self, file: &Cached) -> io::Result<Vec<u8>> {
        self.read(&crate::cache::path(file).ok_or(io::ErrorKind::NotFound)?)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<FolderEntry>> {
        let entry = |entry: io::Result<fs::DirEntry>| {
            let entry = entry?;
            let kind = entry.file_type()?;
            Ok(FolderEntry {
                is_folder: kind.is_dir() || (kind.is_symlink() && entry.path().is_dir()),
                name: entry.file_name(),
            })
        };
        fs::read_dir(folder)?.map(entry).collect()
    }
}
