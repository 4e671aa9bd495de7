//! Keeps a fault of ours in one file or run from silencing the others.

use std::panic::{AssertUnwindSafe, catch_unwind};

use kubestage_model::{Code, Finding};
use kubestage_syntax::{FileId, Span};

/// The result of `work`, or else the finding that says what was not checked. The panic hook has logged the cause.
pub(crate) fn isolate<T>(work: impl FnOnce() -> T, file: impl FnOnce() -> FileId) -> Result<T, Box<Finding>> {
    let message = "This is not checked, because of an internal error in kubestage. Its log has the details.";
    catch_unwind(AssertUnwindSafe(work))
        .map_err(|_| Finding::error(Code::Syntax, Span::new(file(), 0..0), message).into())
}

#[cfg(test)]
mod tests {
    use std::io;
    use std::path::{Path, PathBuf};
    use std::sync::Arc;

    use kubestage_syntax::{FileSystem, FolderEntry, MemoryFileSystem};

    use crate::{Options, Workspace};

    struct Trapped(MemoryFileSystem);

    impl FileSystem for Trapped {
        fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
            self.0.resolve(path)
        }

        fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
            assert_ne!(path.file_stem().unwrap(), "trap");
            self.0.read(path)
        }

        fn list(&self, folder: &Path) -> io::Result<Vec<FolderEntry>> {
            self.0.list(folder)
        }
    }

    #[test]
    fn a_panic_is_a_finding_of_its_own_run_until_that_is_edited() {
        let files = MemoryFileSystem::from_fixture(
            "//- /a/main.tf\nresource \"kubectl_manifest\" \"a\" { yaml_body = file(\"trap.txt\") }\n//- /a/trap.txt\n\
             //- /b.yaml\n{apiVersion: v1, kind: Secrte, metadata: {name: b}}\n",
        );
        let mut workspace = Workspace::new(Arc::new(Trapped(files.clone())), &Options::default());
        files.files.keys().for_each(|path| workspace.add(path));
        let found = |workspace: &mut Workspace| -> Vec<String> {
            workspace.update();
            workspace
                .diagnostics(|_| true)
                .iter()
                .map(|it| format!("{} {}", it.path.display(), it.finding.code.name()))
                .collect()
        };
        assert_eq!(found(&mut workspace), ["/a/main.tf syntax", "/b.yaml unknown-kind"]);
        workspace.set_unsaved(Path::new("/a/main.tf"), String::new());
        assert_eq!(found(&mut workspace), ["/b.yaml unknown-kind"]);
    }
}
