//! Turns each message into a job. A job is queued before the first `await`, which keeps edits in their order.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock, mpsc};

use tokio::sync::oneshot;
use tower_lsp_server::jsonrpc::{Error, Result};
use tower_lsp_server::ls_types::*;
use tower_lsp_server::{Client, LanguageServer};

use super::abilities::server_capabilities;
use super::session::Session;
use super::settings::SECTION;
use super::{Job, handlers};

pub struct Backend {
    pub client: Client,
    pub was_shut_down: Arc<AtomicBool>,
    jobs: mpsc::Sender<Option<Job>>,
    capabilities: OnceLock<WorkspaceClientCapabilities>,
}

impl Backend {
    pub fn new(client: Client, jobs: mpsc::Sender<Option<Job>>) -> Backend {
        Backend { client, was_shut_down: Arc::default(), jobs, capabilities: OnceLock::new() }
    }

    fn queue(&self, job: impl FnOnce(&mut Session) + Send + 'static) {
        // The worker outlives the protocol.
        let _ = self.jobs.send(Some(Box::new(job)));
    }

    async fn ask<T: Send + 'static>(&self, handler: impl FnOnce(&mut Session) -> T + Send + 'static) -> Result<T> {
        self.ask_as_is(|session| {
            session.update();
            handler(session)
        })
        .await
    }

    /// A request that is cancelled before its turn is not worked on.
    async fn ask_as_is<T: Send + 'static>(
        &self,
        handler: impl FnOnce(&mut Session) -> T + Send + 'static,
    ) -> Result<T> {
        let (sender, answer) = oneshot::channel();
        self.queue(move |session| {
            if !sender.is_closed() {
                let _ = sender.send(handler(session));
            }
        });
        answer.await.map_err(|_| Error::internal_error())
    }

    fn can(&self, capability: impl Fn(&WorkspaceClientCapabilities) -> Option<bool>) -> bool {
        self.capabilities.get().and_then(capability) == Some(true)
    }

    /// In the background, since a client may never answer.
    fn fetch_settings(&self) {
        if !self.can(|workspace| workspace.configuration) {
            return;
        }
        let (client, jobs) = (self.client.clone(), self.jobs.clone());
        tokio::spawn(async move {
            let item = ConfigurationItem { scope_uri: None, section: Some(SECTION.into()) };
            let settings = client.configuration(vec![item]).await.ok()?.pop()?;
            jobs.send(Some(Box::new(move |session| session.configure(&settings)))).ok()
        });
    }
}

impl LanguageServer for Backend {
    async fn initialize(&self, params: InitializeParams) -> Result<InitializeResult> {
        let capabilities = server_capabilities(&params);
        self.capabilities.get_or_init(|| params.capabilities.workspace.clone().unwrap_or_default());
        self.queue(move |session| session.initialize(params));
        let server_info = ServerInfo { name: "kubestage".into(), version: Some(env!("CARGO_PKG_VERSION").into()) };
        Ok(InitializeResult { capabilities, server_info: Some(server_info), ..Default::default() })
    }

    async fn initialized(&self, _: InitializedParams) {
        self.queue(Session::start);
        self.fetch_settings();
        if self.can(|workspace| workspace.did_change_watched_files?.dynamic_registration) {
            // A template or a values file can have any name.
            let options = serde_json::json!({"watchers": [{"globPattern": "**/*"}]});
            let method = "workspace/didChangeWatchedFiles".into();
            let (client, registration) =
                (self.client.clone(), Registration { id: "files".into(), method, register_options: Some(options) });
            tokio::spawn(async move { client.register_capability(vec![registration]).await });
        }
    }

    async fn shutdown(&self) -> Result<()> {
        self.was_shut_down.store(true, Ordering::Relaxed);
        Ok(())
    }

    async fn did_open(&self, params: DidOpenTextDocumentParams) {
        self.queue(|session| session.open(params.text_document));
    }

    async fn did_change(&self, params: DidChangeTextDocumentParams) {
        self.queue(|session| session.change(params));
    }

    async fn did_save(&self, params: DidSaveTextDocumentParams) {
        self.queue(|session| session.save(params.text_document.uri));
    }

    async fn did_close(&self, params: DidCloseTextDocumentParams) {
        self.queue(|session| session.close(params.text_document.uri));
    }

    async fn did_change_watched_files(&self, params: DidChangeWatchedFilesParams) {
        self.queue(|session| session.refresh(params.changes.into_iter().map(|change| change.uri)));
    }

    async fn did_change_workspace_folders(&self, params: DidChangeWorkspaceFoldersParams) {
        self.queue(|session| session.change_folders(params.event));
    }

    async fn did_change_configuration(&self, params: DidChangeConfigurationParams) {
        self.queue(move |session| session.configure(&params.settings));
        self.fetch_settings();
    }

    async fn code_action(&self, params: CodeActionParams) -> Result<Option<CodeActionResponse>> {
        self.ask(move |session| handlers::code_actions(session, &params)).await
    }

    async fn code_action_resolve(&self, action: CodeAction) -> Result<CodeAction> {
        self.ask(move |session| handlers::resolve(session, action)).await
    }

    async fn completion(&self, params: CompletionParams) -> Result<Option<CompletionResponse>> {
        self.ask_as_is(move |session| handlers::completion(session, &params.text_document_position)).await
    }

    async fn hover(&self, params: HoverParams) -> Result<Option<Hover>> {
        self.ask(move |session| handlers::hover(session, &params.text_document_position_params)).await
    }

    async fn goto_definition(&self, params: GotoDefinitionParams) -> Result<Option<GotoDefinitionResponse>> {
        self.ask(move |session| handlers::definitions(session, &params.text_document_position_params)).await
    }

    async fn references(&self, params: ReferenceParams) -> Result<Option<Vec<Location>>> {
        self.ask(move |session| handlers::references(session, &params.text_document_position)).await
    }

    async fn document_symbol(&self, params: DocumentSymbolParams) -> Result<Option<DocumentSymbolResponse>> {
        self.ask(move |session| handlers::document_symbols(session, &params.text_document.uri)).await
    }

    async fn symbol(&self, params: WorkspaceSymbolParams) -> Result<Option<WorkspaceSymbolResponse>> {
        self.ask(move |session| handlers::workspace_symbols(session, &params.query)).await
    }

    async fn code_lens(&self, params: CodeLensParams) -> Result<Option<Vec<CodeLens>>> {
        self.ask(move |session| handlers::code_lenses(session, &params.text_document.uri)).await
    }

    async fn inlay_hint(&self, params: InlayHintParams) -> Result<Option<Vec<InlayHint>>> {
        self.ask(move |session| handlers::inlay_hints(session, &params)).await
    }

    async fn diagnostic(&self, params: DocumentDiagnosticParams) -> Result<DocumentDiagnosticReportResult> {
        self.ask_as_is(move |session| session.pull(&params.text_document.uri)).await
    }

    async fn execute_command(&self, params: ExecuteCommandParams) -> Result<Option<LSPAny>> {
        self.ask(move |session| handlers::execute(session, &params)).await?
    }
}
