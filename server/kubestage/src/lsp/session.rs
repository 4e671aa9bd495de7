//! The server's state, and what keeps it in step with the client.

use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use kubestage_analysis::{Options, Reach, Workspace};
use kubestage_syntax::{FileId, Span};
use tower_lsp_server::ls_types::*;

use super::Job;
use super::abilities::Abilities;
use super::cluster::Cluster;
use super::convert::{Converter, choose_encoding};
use super::documents::{self, Document, Documents, Folder};
use super::loading::Loading;
use super::outbox::Outbox;
use super::poll::Poller;
use super::publish::Publisher;
use super::settings::Settings;
use crate::cache;
use crate::disk::{self, Root};
use crate::lines::{LineCache, Unit};

pub struct Session {
    pub workspace: Workspace,
    pub documents: Documents,
    pub outbox: Outbox,
    pub abilities: Abilities,
    pub publisher: Publisher,
    pub jobs: mpsc::Sender<Option<Job>>,
    pub cluster: Cluster,
    pub poller: Option<Poller>,
    client: ClientCapabilities,
    unit: Unit,
    command_line: Options,
    settings: serde_json::Value,
    /// From the command line and the client.
    pub chosen: Options,
    /// With those of `kubestage.toml` added.
    pub options: Options,
    /// What `workspace` was loaded with. It is loaded again when that no longer fits.
    pub loaded: Option<(Vec<Root>, Options)>,
    pub loading: Option<Loading>,
    is_outdated: bool,
    /// A file that was edited since the last update. Any other change sets `is_outdated`.
    typed_in: Option<FileId>,
    /// How long the last update took.
    pub update_time: Duration,
    pub load_time: Option<Duration>,
    /// The protocol allows no diagnostics before the client's `initialized`.
    pub has_started: bool,
    has_reported_error: bool,
}

impl Session {
    pub fn new(outbox: Outbox, jobs: mpsc::Sender<Option<Job>>, options: Options) -> Session {
        Session {
            workspace: disk::load(&[], &options),
            documents: Documents::default(),
            outbox,
            abilities: Abilities::default(),
            publisher: Publisher::default(),
            jobs,
            cluster: Cluster::default(),
            poller: None,
            client: ClientCapabilities::default(),
            unit: Unit::Utf16,
            command_line: options.clone(),
            settings: serde_json::Value::Null,
            chosen: options.clone(),
            options,
            loaded: None,
            loading: None,
            is_outdated: false,
            typed_in: None,
            update_time: Duration::ZERO,
            load_time: None,
            has_started: false,
            has_reported_error: false,
        }
    }

    pub fn initialize(&mut self, params: InitializeParams) {
        self.abilities = Abilities::new(&params);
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
            Ok(options) => (self.chosen, self.is_outdated) = (options, true),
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
        // The copy of a cluster's CRD would otherwise count as installed by the workspace.
        let is_cached =
            |path: &PathBuf| cache::folder().is_some_and(|it| path.starts_with(disk::resolve_existing_part(&it)));
        let Some(path) = documents::resolve(&item.uri).filter(|path| !is_cached(path)) else { return };
        self.documents
            .open
            .insert(path.clone(), Document { uri: item.uri, version: item.version, text: item.text.as_str().into() });
        self.edited(&path, item.text);
        self.is_outdated = true;
        self.poller.iter().for_each(Poller::nudge);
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

    pub fn save(&mut self, uri: Uri) {
        self.refresh([uri]);
        self.poller.iter().for_each(Poller::nudge);
    }

    pub fn close(&mut self, uri: Uri) {
        let Some(path) = self.documents.path(&uri) else { return };
        self.documents.open.remove(&path);
        self.workspace.drop_unsaved(&path);
        self.publisher.touch(path.as_path().into());
        self.refresh_paths(vec![path]);
    }

    /// Takes note of files and folders that were created, changed or deleted on disk.
    pub fn refresh(&mut self, uris: impl IntoIterator<Item = Uri>) {
        // A changed symbolic link is the link itself, so only the folder above is resolved.
        let resolve = |path: PathBuf| Some(disk::resolve_existing_part(path.parent()?).join(path.file_name()?));
        let paths = uris.into_iter().filter_map(|uri| resolve(documents::written_path(&uri)?));
        let matters = |path: &PathBuf| !path.iter().any(|part| part == ".git") || disk::decides_what_is_loaded(path);
        self.refresh_paths(paths.filter(matters).collect());
    }

    pub fn refresh_paths(&mut self, paths: Vec<PathBuf>) {
        self.is_outdated |= !paths.is_empty();
        if paths.iter().any(|path| disk::decides_what_is_loaded(path)) {
            self.loaded = None;
        } else if let Some((roots, _)) = &self.loaded {
            disk::refresh(&mut self.workspace, &disk::with_crd_paths(roots, &self.options), paths);
        }
    }

    /// Brings the analysis up to date.
    pub fn update(&mut self) {
        if self.is_outdated {
            self.begin_loading();
        }
        while self.loading.is_some() {
            self.go_on_loading();
        }
        if self.is_outdated || self.typed_in.is_some() {
            let started = Instant::now();
            self.advance(Reach::Whole);
            self.update_time = started.elapsed();
        }
    }

    pub fn must_load(&self) -> bool {
        self.has_started && self.is_outdated && self.loaded.is_none()
    }

    pub fn advance(&mut self, reach: Reach) {
        if reach == Reach::Whole {
            (self.is_outdated, self.typed_in) = (false, None);
        }
        self.cluster.lend_to(&mut self.workspace, &self.options);
        for file in self.workspace.update_up_to(reach) {
            self.publisher.touch(self.workspace.files().path(file));
        }
    }

    pub fn outdate(&mut self) {
        self.is_outdated = true;
    }

    pub fn follow_cluster(&mut self) {
        if self.has_started {
            self.cluster.follow(&self.workspace, &self.options, &self.jobs, &self.outbox);
        }
    }

    pub fn is_typing(&self) -> bool {
        !self.is_outdated && self.typed_in.is_some()
    }

    /// Whether the analysis lacks edits of this file, and nothing else.
    pub fn is_only_typed_in(&self, file: FileId) -> bool {
        !self.is_outdated && self.typed_in == Some(file)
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

    pub fn place(&self, params: &TextDocumentPositionParams) -> Option<Span> {
        self.span(&params.text_document.uri, Range::new(params.position, params.position))
    }

    pub fn file(&self, uri: &Uri) -> Option<FileId> {
        Some(self.workspace.files().id(&self.documents.path(uri)?))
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
        let file = self.workspace.set_unsaved(path, text);
        self.publisher.edit(path.into());
        self.is_outdated |= self.typed_in.replace(file).is_some_and(|other| other != file);
    }
}
