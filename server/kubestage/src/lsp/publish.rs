//! Gets diagnostics to the client. One that pulls them gets those of its open files that way, and the others pushed.

use std::path::Path;
use std::sync::Arc;

use kubestage_analysis::{Label, Reach};
use kubestage_model::{Code, Severity};
use kubestage_syntax::FileId;
use rustc_hash::{FxHashMap, FxHashSet};
use tower_lsp_server::ls_types::notification::PublishDiagnostics;
use tower_lsp_server::ls_types::request::{CodeLensRefresh, InlayHintRefreshRequest, WorkspaceDiagnosticRefresh};
use tower_lsp_server::ls_types::*;

use super::documents::Documents;
use super::session::Session;

#[derive(Default)]
pub struct Publisher {
    /// The files whose diagnostics may differ from those that the client has, and for each whether it was edited.
    pending: FxHashMap<Arc<Path>, bool>,
    pushed: FxHashMap<Arc<Path>, (Uri, Vec<Diagnostic>)>,
    pulled: FxHashMap<Arc<Path>, Vec<Diagnostic>>,
    /// The labels that the client has fetched.
    pub lenses: FxHashMap<Uri, Vec<Label>>,
    pub hints: FxHashMap<Uri, Vec<Label>>,
}

impl Publisher {
    pub fn touch(&mut self, path: Arc<Path>) {
        self.pending.entry(path).or_insert(false);
    }

    pub fn edit(&mut self, path: Arc<Path>) {
        self.pending.insert(path, true);
    }

    /// For a workspace that was loaded anew.
    pub fn start_over(&mut self, documents: &Documents) {
        let open = documents.open.keys().map(|path| path.as_path().into());
        for path in self.pushed.keys().cloned().chain(open) {
            self.pending.entry(path).or_insert(false);
        }
    }
}

impl Session {
    /// Sends the diagnostics that changed.
    pub fn publish(&mut self) {
        if !self.has_started {
            return;
        }
        self.update();
        let mut pending: Vec<(Arc<Path>, bool)> = self.publisher.pending.drain().collect();
        if pending.is_empty() {
            return;
        }
        pending.sort_by_key(|(_, is_edited)| !is_edited);
        let mut by_file = self.diagnostics_of(pending.iter().map(|(path, _)| &**path), |_| true);
        let mut must_pull = false;
        for (path, is_edited) in &pending {
            let diagnostics = by_file.remove(path).unwrap_or_default();
            if self.abilities.pulls_diagnostics && self.documents.open.contains_key(&**path) {
                must_pull |= !is_edited && self.publisher.pulled.get(path).is_some_and(|it| *it != diagnostics);
                self.push(path.clone(), Vec::new(), false);
            } else {
                self.publisher.pulled.remove(path);
                self.push(path.clone(), diagnostics, *is_edited);
            }
        }
        if must_pull && self.abilities.refreshes_diagnostics {
            self.outbox.refresh::<WorkspaceDiagnosticRefresh>();
        }
    }

    /// Sends those findings of the open files that no installer which is yet to be found could end.
    pub fn publish_early(&mut self) {
        if self.abilities.pulls_diagnostics {
            return;
        }
        let open = self.documents.open.keys().map(|path| path.as_path());
        for (path, diagnostics) in self.diagnostics_of(open, |code| !code.depends_on_installers()) {
            // When the workspace is loaded again, the client has more already.
            if self.publisher.pushed.get(&path).is_none_or(|(_, pushed)| pushed.len() < diagnostics.len()) {
                self.publisher.pending.insert(path.clone(), false);
                self.push(path, diagnostics, false);
            }
        }
    }

    /// A client that can be told to ask again need not wait for the end of the loading, if the file has findings
    /// and no installer that is yet to be found could end one.
    fn settle_early(&mut self, path: &Path) -> bool {
        if self.must_load() {
            self.begin_loading();
        }
        if self.loading.is_none() || !self.abilities.refreshes_diagnostics {
            return false;
        }
        self.advance(Reach::Definitions);
        let file = self.workspace.files().id(path);
        let found = self.workspace.diagnostics(|it| it == file);
        !found.is_empty() && !found.iter().any(|it| it.finding.code.depends_on_installers())
    }

    pub fn pull(&mut self, uri: &Uri) -> DocumentDiagnosticReportResult {
        let path = self.documents.path(uri);
        match path.as_deref().filter(|path| self.settle_early(path)) {
            Some(path) => _ = self.publisher.pending.insert(path.into(), false),
            None => self.update(),
        }
        let items = self.diagnostics_of(path.as_deref().into_iter(), |_| true).into_values().next().unwrap_or_default();
        self.publisher.pulled.extend(path.map(|path| (path.into(), items.clone())));
        let full_document_diagnostic_report = FullDocumentDiagnosticReport { result_id: None, items };
        let report = RelatedFullDocumentDiagnosticReport { related_documents: None, full_document_diagnostic_report };
        DocumentDiagnosticReport::Full(report).into()
    }

    /// An open file shows all that is wrong in it: information too, and a cause that is first reported elsewhere.
    fn diagnostics_of<'a>(
        &self,
        paths: impl Iterator<Item = &'a Path>,
        is_wanted: impl Fn(Code) -> bool,
    ) -> FxHashMap<Arc<Path>, Vec<Diagnostic>> {
        let (open, closed): (Vec<_>, Vec<_>) = paths.partition(|path| self.documents.open.contains_key(*path));
        let id = |path| self.workspace.files().id(path);
        let closed: FxHashSet<FileId> = closed.into_iter().map(id).collect();
        let mut found =
            if closed.is_empty() { Vec::new() } else { self.workspace.share_of_diagnostics(|it| closed.contains(&it)) };
        found.retain(|it| it.finding.severity > Severity::Information && self.documents.is_in_folders(&it.path));
        found.extend(open.into_iter().map(id).flat_map(|file| self.workspace.diagnostics(move |it| it == file)));
        let (converter, mut by_file) = (self.converter(), FxHashMap::<_, Vec<_>>::default());
        for it in found.into_iter().filter(|it| is_wanted(it.finding.code)) {
            by_file.entry(it.path).or_default().push(converter.diagnostic(it.finding));
        }
        by_file
    }

    fn push(&mut self, path: Arc<Path>, diagnostics: Vec<Diagnostic>, is_edited: bool) {
        let Some(uri) = self.documents.uri(&path) else { return };
        let send = |uri, diagnostics, version| {
            self.outbox.notify::<PublishDiagnostics>(PublishDiagnosticsParams { uri, diagnostics, version })
        };
        let (old_uri, old) = self.publisher.pushed.remove(&path).unwrap_or_else(|| (uri.clone(), Vec::new()));
        // A client that spells the path in another way may take the two for different files.
        if old_uri != uri {
            send(old_uri.clone(), Vec::new(), None);
        }
        if is_edited || old_uri != uri || old != diagnostics {
            send(uri.clone(), diagnostics.clone(), self.documents.open.get(&*path).map(|document| document.version));
        }
        if !diagnostics.is_empty() {
            self.publisher.pushed.insert(path, (uri, diagnostics));
        }
    }

    /// A client fetches the labels of an edited file by itself, but an edit changes those of other files too.
    pub fn refresh_labels(&mut self) {
        let are_outdated = |fetched: &FxHashMap<Uri, Vec<Label>>, current: &dyn Fn(FileId) -> Vec<Label>| {
            let mut open = self.documents.open.iter().filter_map(|(path, it)| Some((path, fetched.get(&it.uri)?)));
            open.any(|(path, labels)| *labels != current(self.workspace.files().id(path)))
        };
        if self.abilities.refreshes_lenses && are_outdated(&self.publisher.lenses, &|it| self.workspace.lenses(it)) {
            self.publisher.lenses.clear();
            self.outbox.refresh::<CodeLensRefresh>();
        }
        if self.abilities.refreshes_hints && are_outdated(&self.publisher.hints, &|it| self.workspace.stage_hints(it)) {
            self.publisher.hints.clear();
            self.outbox.refresh::<InlayHintRefreshRequest>();
        }
    }
}
