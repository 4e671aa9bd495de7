//! What the client can do, and what the server offers it.

use serde_json::Value;
use tower_lsp_server::ls_types::*;

use super::convert::choose_encoding;
use super::handlers::{COMMANDS, FIX_ALL};

#[derive(Clone, Copy, Default)]
pub struct Abilities {
    pub snippets: bool,
    pub markdown_in_completions: bool,
    pub markdown_in_hovers: bool,
    pub nested_symbols: bool,
    pub resolves_edits: bool,
    pub pulls_diagnostics: bool,
    pub refreshes_diagnostics: bool,
    pub refreshes_lenses: bool,
    pub refreshes_hints: bool,
    pub progress: bool,
    pub shows_documents: bool,
    pub watches_files: bool,
}

impl Abilities {
    pub fn new(params: &InitializeParams) -> Abilities {
        let all = serde_json::json!(params.capabilities);
        let at = |path: &str| all.pointer(path).unwrap_or(&Value::Null);
        let can = |path: &str| *at(path) == true;
        let lists = |path: &str, item: &str| at(path).as_array().is_some_and(|items| items.iter().any(|it| it == item));
        // Helix takes watchers, and tells them only of what it writes itself.
        let is_helix = params.client_info.as_ref().is_some_and(|client| client.name == "helix");
        Abilities {
            snippets: can("/textDocument/completion/completionItem/snippetSupport"),
            markdown_in_completions: lists("/textDocument/completion/completionItem/documentationFormat", "markdown"),
            markdown_in_hovers: lists("/textDocument/hover/contentFormat", "markdown"),
            nested_symbols: can("/textDocument/documentSymbol/hierarchicalDocumentSymbolSupport"),
            resolves_edits: can("/textDocument/codeAction/dataSupport")
                && lists("/textDocument/codeAction/resolveSupport/properties", "edit"),
            pulls_diagnostics: at("/textDocument/diagnostic").is_object(),
            refreshes_diagnostics: can("/workspace/diagnostics/refreshSupport"),
            refreshes_lenses: can("/workspace/codeLens/refreshSupport"),
            refreshes_hints: can("/workspace/inlayHint/refreshSupport"),
            progress: can("/window/workDoneProgress"),
            shows_documents: can("/window/showDocument/support"),
            watches_files: can("/workspace/didChangeWatchedFiles/dynamicRegistration") && !is_helix,
        }
    }
}

pub fn server_capabilities(params: &InitializeParams) -> ServerCapabilities {
    let sync = TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(TextDocumentSyncKind::INCREMENTAL),
        save: Some(true.into()),
        ..Default::default()
    };
    let folders =
        WorkspaceFoldersServerCapabilities { supported: Some(true), change_notifications: Some(OneOf::Left(true)) };
    let actions = CodeActionOptions {
        code_action_kinds: Some(vec![CodeActionKind::QUICKFIX, FIX_ALL]),
        resolve_provider: Some(true),
        ..Default::default()
    };
    let triggers = ["\"", "[", "/", "."].map(String::from).into();
    let diagnostics = Abilities::new(params).pulls_diagnostics.then(|| DiagnosticOptions {
        identifier: Some("kubestage".into()),
        inter_file_dependencies: true,
        ..Default::default()
    });
    let commands = ExecuteCommandOptions { commands: COMMANDS.map(String::from).into(), ..Default::default() };
    ServerCapabilities {
        position_encoding: Some(choose_encoding(&params.capabilities)),
        text_document_sync: Some(sync.into()),
        completion_provider: Some(CompletionOptions { trigger_characters: Some(triggers), ..Default::default() }),
        hover_provider: Some(true.into()),
        definition_provider: Some(OneOf::Left(true)),
        references_provider: Some(OneOf::Left(true)),
        document_symbol_provider: Some(OneOf::Left(true)),
        workspace_symbol_provider: Some(OneOf::Left(true)),
        code_action_provider: Some(actions.into()),
        code_lens_provider: Some(CodeLensOptions { resolve_provider: None }),
        inlay_hint_provider: Some(OneOf::Left(true)),
        diagnostic_provider: diagnostics.map(DiagnosticServerCapabilities::Options),
        execute_command_provider: Some(commands),
        workspace: Some(WorkspaceServerCapabilities { workspace_folders: Some(folders), file_operations: None }),
        ..Default::default()
    }
}
