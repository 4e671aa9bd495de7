//! A workspace in a temporary folder, and the ways to run kubestage on it.

pub mod client;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use kubestage_syntax::MemoryFileSystem;
use serde_json::Value;
use tempfile::TempDir;

pub const KUBESTAGE: &str = env!("CARGO_BIN_EXE_kubestage");

pub fn repository() -> PathBuf {
    dunce::canonicalize(Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")).unwrap()
}

/// Each file of a workspace with its relative path, but for a case's description.
pub fn files_in(folder: &Path) -> impl Iterator<Item = (PathBuf, Vec<u8>)> {
    let entries = ignore::WalkBuilder::new(folder).standard_filters(false).build().map(Result::unwrap);
    let files = entries.filter(|entry| entry.path().is_file() && entry.file_name() != "case.json");
    files.map(move |file| (file.path().strip_prefix(folder).unwrap().to_owned(), fs::read(file.path()).unwrap()))
}

pub struct Project {
    pub root: PathBuf,
    /// Holds `root`, and room beside it for what must lie outside the workspace.
    pub scratch: TempDir,
}

impl Project {
    /// Takes a whole workspace in one string, in which a line `//- /PATH` starts each file.
    pub fn new(fixture: &str) -> Project {
        let scratch = TempDir::new().unwrap();
        let root = dunce::canonicalize(scratch.path()).unwrap().join("workspace");
        fs::create_dir(&root).unwrap();
        let project = Project { root, scratch };
        project.add(fixture);
        project
    }

    pub fn add(&self, fixture: &str) {
        for (path, bytes) in MemoryFileSystem::from_fixture(fixture).files {
            self.write(path.strip_prefix("/").unwrap(), bytes);
        }
    }

    /// A copy of a folder of this repository.
    pub fn copy_of(folder: impl AsRef<Path>) -> Project {
        let project = Project::new("");
        files_in(&repository().join(folder)).for_each(|(path, bytes)| project.write(path, bytes));
        project
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    /// A command that runs in the workspace, and sees neither the user's cluster nor their cache.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root).env("KUBECONFIG", self.scratch.path().join("kubeconfig"));
        command.env("XDG_CACHE_HOME", self.scratch.path().join("cache")).env_remove("KUBERNETES_SERVICE_HOST");
        command
    }

    pub fn kubestage(&self, arguments: &[&str]) -> Output {
        self.command(KUBESTAGE).args(arguments).output().unwrap()
    }

    pub fn report(&self) -> Value {
        let output = self.kubestage(&["check", "--no-cluster", "--format", "json"]);
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)))
    }

    /// Every finding, as `PATH:LINE SEVERITY CODE`.
    pub fn findings(&self) -> Vec<String> {
        let describe = |it: &Value| format!("{}:{} {} {}", it["path"], it["start"]["line"], it["severity"], it["code"]);
        self.report()["diagnostics"].as_array().unwrap().iter().map(|it| describe(it).replace('"', "")).collect()
    }

    /// The errors and warnings among [`Project::findings`].
    pub fn faults(&self) -> Vec<String> {
        self.findings().into_iter().filter(|finding| !finding.contains(" information ")).collect()
    }
}
