//! The server's state, and what keeps it in step with the client.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use kubestage_analysis::{Options, Workspace};
use kubestage_model::Severity;
use kubestage_syntax::{FileId, Span};
use rustc_hash::{FxHashMap, FxHashSet};
use tower_lsp_server::ls_types::notification::PublishDiagnostics;
use tower_lsp_server::ls_types::*;

use super::convert::{Converter, choose_encoding};
use super::documents::{self, Document, Documents, Folder};
use super::outbox::Outbox;
use super::settings::Settings;
use crate::disk::{self, Root};
use crate::lines::{LineCache, Unit};

pub struct Session {
    pub workspace: Workspace,
    pub documents: Documents,
    outbox: Outbox,
    client: ClientCapabilities,
    unit: Unit,
    command_line: Options,
    settings: serde_json::Value,
    options: Options,
    /// What `workspace` was loaded with. It is loaded again when that no longer fits.
    loaded: Option<(Vec<Root>, Options)>,
    is_outdated: bool,
    /// The protocol allows no diagnostics before the client's `initialized`.
    has_started: bool,
    has_reported_error: bool,
    /// The files whose diagnostics may differ from those in `published`, and for each whether to send them regardless.
    to_publish: FxHashMap<Arc<Path>, bool>,
    published: FxHashMap<Arc<Path>, (Uri, Vec<Diagnostic>)>,
}

impl Session {
    pub fn new(outbox: Outbox, options: Options) -> Session {
        Session {
            workspace: disk::load(&[], &options),
            documents: Documents::default(),
            outbox,
            client: ClientCapabilities::default(),
            unit: Unit::Utf16,
            command_line: options.clone(),
            settings: serde_json::Value::Null,
            options,
            loaded: None,
            is_outdated: false,
            has_started: false,
            has_reported_error: false,
            to_publish: FxHashMap::default(),
            published: FxHashMap::default(),
        }
    }

    pub fn initialize(&mut self, params: InitializeParams) {
        #[expect(deprecated, reason = "a client with no workspace folders sends only this")]
        let root = params.root_uri;
        let folders = params.workspace_folders.filter(|folders| !folders.is_empty());
        let uris =
            folders.map_or(Vec::from_iter(root), |folders| folders.into_iter().map(|folder| folder.uri).collect());
        self.documents.folders = uris.iter().filter_map(Folder::new).collect();
        self.unit =
            if choose_encoding(&params.capabilities) == PositionEncodingKind::UTF8 { Unit::Bytes } else { Unit::Utf16 };
        self.client = params.capabilities;
        self.configure(&params.initialization_options.unwrap_or_default());
    }

    pub fn start(&mut self) {
        (self.has_started, self.is_outdated) = (true, true);
    }

    pub fn configure(&mut self, update: &serde_json::Value) {
        match Settings::merge(&mut self.settings, update).and_then(|settings| settings.options(&self.command_line)) {
            Ok(options) => (self.options, self.is_outdated) = (options, true),
            Err(error) => self.outbox.show(MessageType::ERROR, &format!("the settings were not applied: {error}")),
        }
    }

    pub fn change_folders(&mut self, event: WorkspaceFoldersChangeEvent) {
        let removed: Vec<PathBuf> = event.removed.iter().filter_map(|folder| documents::resolve(&folder.uri)).collect();
        self.documents.folders.retain(|folder| !removed.contains(&folder.resolved));
        self.documents.folders.extend(event.added.iter().filter_map(|folder| Folder::new(&folder.uri)));
        (self.loaded, self.is_outdated) = (None, true);
    }

    pub fn open(&mut self, item: TextDocumentItem) {
        let Some(path) = documents::resolve(&item.uri) else { return };
        self.documents
            .open
            .insert(path.clone(), Document { uri: item.uri, version: item.version, text: item.text.as_str().into() });
        self.edited(&path, item.text);
    }

    pub fn change(
        &mut self,
        DidChangeTextDocumentParams { text_document, content_changes }: DidChangeTextDocumentParams,
    ) {
        let Some(path) = self.documents.path(&text_document.uri) else { return };
        let Some(document) = self.documents.open.get_mut(&path) else { return };
        content_changes.iter().for_each(|change| document.apply(change, self.unit));
        document.version = text_document.version;
        let text = String::from(&document.text);
        self.edited(&path, text);
    }

    pub fn close(&mut self, uri: Uri) {
        let Some(path) = self.documents.path(&uri) else { return };
        self.documents.open.remove(&path);
        self.workspace.drop_unsaved(&path);
        self.to_publish.insert(path.as_path().into(), false);
        self.refresh_paths(vec![path]);
    }

    /// Takes note of files and folders that were created, changed or deleted on disk.
    pub fn refresh(&mut self, uris: impl IntoIterator<Item = Uri>) {
        // A changed symbolic link is the link itself, so only the folder above is resolved.
        let resolve = |path: PathBuf| Some(disk::resolve_existing_part(path.parent()?).join(path.file_name()?));
        let paths = uris.into_iter().filter_map(|uri| resolve(documents::written_path(&uri)?));
        self.refresh_paths(paths.filter(|path| !path.iter().any(|part| part == ".git")).collect());
    }

    pub fn refresh_paths(&mut self, paths: Vec<PathBuf>) {
        self.is_outdated |= !paths.is_empty();
        if paths.iter().any(|path| disk::decides_what_is_loaded(path)) {
            self.loaded = None;
        } else if let Some((roots, _)) = &self.loaded {
            disk::refresh(&mut self.workspace, roots, paths);
        }
    }

    /// Brings the analysis up to date.
    pub fn update(&mut self) {
        if !std::mem::take(&mut self.is_outdated) {
            return;
        }
        let wanted = (self.roots(), self.options.clone());
        if self.loaded.as_ref() != Some(&wanted) {
            self.workspace = disk::load(&wanted.0, &wanted.1);
            for (path, document) in &self.documents.open {
                self.workspace.set_unsaved(path, String::from(&document.text));
            }
            self.to_publish.extend(
                self.published
                    .keys()
                    .map(|path| (path.clone(), false))
                    .filter(|(path, _)| !self.documents.open.contains_key(&**path)),
            );
            self.to_publish.extend(self.documents.open.keys().map(|path| (path.as_path().into(), true)));
            self.loaded = Some(wanted);
        }
        for file in self.workspace.update() {
            self.to_publish.entry(self.workspace.files().path(file)).or_insert(false);
        }
    }

    /// Sends the diagnostics that changed. Information is sent only for open files, where it can be read in place.
    pub fn publish(&mut self) {
        if !self.has_started {
            return;
        }
        self.update();
        let mut pending: Vec<(Arc<Path>, bool)> = self.to_publish.drain().collect();
        pending.sort_by_key(|(_, is_edited)| !is_edited);
        let (files, converter) = (self.workspace.files(), self.converter());
        let ids: FxHashSet<FileId> = pending.iter().map(|(path, _)| files.id(path)).collect();
        let mut by_file: FxHashMap<Arc<Path>, Vec<Diagnostic>> = FxHashMap::default();
        for it in if ids.is_empty() { Vec::new() } else { self.workspace.diagnostics(|file| ids.contains(&file)) } {
            let is_loud = it.finding.severity > Severity::Information && self.documents.is_in_folders(&it.path);
            if is_loud || self.documents.open.contains_key(&*it.path) {
                by_file.entry(it.path).or_default().push(converter.diagnostic(it.finding));
            }
        }
        for (path, is_edited) in pending {
            self.publish_file(path.clone(), by_file.remove(&path).unwrap_or_default(), is_edited);
        }
    }

    pub fn converter(&self) -> Converter<'_> {
        Converter {
            lines: LineCache::new(self.workspace.files()),
            documents: &self.documents,
            client: &self.client,
            unit: self.unit,
        }
    }

    /// The place of a range in an open document.
    pub fn span(&self, uri: &Uri, range: Range) -> Option<Span> {
        let path = self.documents.path(uri)?;
        let offset = |position| Some(self.documents.open.get(&path)?.offset_at(position, self.unit));
        Some(Span { file: self.workspace.files().id(&path), start: offset(range.start)?, end: offset(range.end)? })
    }

    pub fn report_internal_error(&mut self) {
        if !std::mem::replace(&mut self.has_reported_error, true) {
            self.outbox.show(
                MessageType::ERROR,
                "an internal error occurred, and results may be out of date. The server's log has the details.",
            );
        }
    }

    fn edited(&mut self, path: &Path, text: String) {
        self.workspace.set_unsaved(path, text);
        self.to_publish.insert(path.into(), true);
        self.is_outdated = true;
    }

    fn publish_file(&mut self, path: Arc<Path>, diagnostics: Vec<Diagnostic>, is_edited: bool) {
        let Some(uri) = self.documents.uri(&path) else { return };
        let send = |uri, diagnostics, version| {
            self.outbox.notify::<PublishDiagnostics>(PublishDiagnosticsParams { uri, diagnostics, version })
        };
        let (old_uri, old) = self.published.remove(&path).unwrap_or_else(|| (uri.clone(), Vec::new()));
        // A client that spells the path in another way may take the two for different files.
        if old_uri != uri {
            send(old_uri.clone(), Vec::new(), None);
        }
        if is_edited || old_uri != uri || old != diagnostics {
            send(uri.clone(), diagnostics.clone(), self.documents.open.get(&*path).map(|document| document.version));
        }
        if !diagnostics.is_empty() {
            self.published.insert(path, (uri, diagnostics));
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
