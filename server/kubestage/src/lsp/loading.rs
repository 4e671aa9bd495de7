//! Loads the workspace in steps, so that the open files need not wait for all of a large one.

use std::path::Path;
use std::time::{Duration, SystemTime};

use kubestage_analysis::Reach;
use tokio::sync::oneshot;
use tower_lsp_server::ls_types::MessageType;

use super::poll::Poller;
use super::session::Session;
use crate::config;
use crate::disk::{self, Root};

const NOTICEABLE: Duration = Duration::from_secs(1);
/// A workspace with fewer files is checked at once, so that its first diagnostics are its last.
const MANY_FILES: usize = 500;

/// A workspace whose files are listed, and not all checked yet.
pub struct Loading {
    next: Reach,
    started: SystemTime,
    _progress: Option<oneshot::Sender<()>>,
}

impl Session {
    /// Lists the files anew if the roots or the options have changed.
    pub fn begin_loading(&mut self) {
        let wanted = (self.roots(), self.chosen.clone());
        if self.loaded.as_ref() == Some(&wanted) {
            return;
        }
        // The end of a progress clears Helix's status line, and with it the message about a split.
        let may_be_slow = self.load_time.is_none_or(|last| last > NOTICEABLE);
        let _progress = (self.abilities.progress && may_be_slow).then(|| self.outbox.progress("Indexing"));
        let (started, roots) = (SystemTime::now(), &wanted.0);
        let start = self.documents.folders.first().map(|it| &it.resolved).or(roots.first().map(|it| &it.path));
        let start = start.map_or(Path::new(""), |it| it);
        self.options = config::apply(&self.chosen, start, roots).unwrap_or_else(|error| {
            self.outbox.show(MessageType::ERROR, &format!("{error:#}"));
            self.chosen.clone()
        });
        self.workspace = disk::load(roots, &self.options);
        for (path, document) in &self.documents.open {
            self.workspace.set_unsaved(path, String::from(&document.text));
        }
        self.publisher.start_over(&self.documents);
        self.loaded = Some(wanted);
        let next = if self.workspace.paths().len() < MANY_FILES { Reach::Whole } else { Reach::OpenManifests };
        self.loading = Some(Loading { next, started, _progress });
    }

    /// Takes the next step, if the workspace is being loaded.
    pub fn go_on_loading(&mut self) {
        let Some(loading) = self.loading.take() else { return };
        // The client's settings often arrive between two steps.
        self.begin_loading();
        if self.loading.is_some() {
            return;
        }
        self.advance(loading.next);
        if let Some(next) = loading.next.next() {
            self.loading = Some(Loading { next, ..loading });
            return self.publish_early();
        }
        self.load_time = loading.started.elapsed().ok();
        if let Some((roots, _)) = self.loaded.as_ref().filter(|_| !self.abilities.watches_files) {
            let roots = disk::with_crd_paths(roots, &self.options);
            let listed = self.workspace.paths().cloned().collect();
            self.poller = Some(Poller::start(roots, loading.started, listed, self.jobs.clone()));
        }
    }

    /// The repository around each workspace folder, and the folder of each open file that lies outside them.
    fn roots(&self) -> Vec<Root> {
        let folders = self.documents.folders.iter().map(|folder| &folder.resolved);
        let mut roots = Root::outermost(folders.map(|folder| disk::repository_around(folder).unwrap_or(folder)));
        let overlaps =
            |folder: &Path| roots.iter().any(|root| folder.starts_with(&root.path) || root.path.starts_with(folder));
        let mut strays: Vec<&Path> =
            self.documents.open.keys().filter_map(|path| path.parent()).filter(|it| !overlaps(it)).collect();
        strays.sort();
        strays.dedup();
        roots.extend(strays.into_iter().map(|folder| Root { path: folder.to_owned(), is_shallow: true }));
        roots
    }
}
