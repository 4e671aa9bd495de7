//! Code lenses and inlay hints.

use kubestage_analysis::Label;
use tower_lsp_server::ls_types::*;

use super::command::SHOW_REFERENCES;
use crate::lsp::session::Session;

pub fn code_lenses(session: &mut Session, uri: &Uri) -> Option<Vec<CodeLens>> {
    let labels = session.workspace.lenses(session.file(uri)?);
    session.publisher.lenses.insert(uri.clone(), labels.clone());
    let converter = session.converter();
    let lens = |label: Label| {
        let range = converter.range(label.span);
        let place = TextDocumentPositionParams::new(TextDocumentIdentifier::new(uri.clone()), range.start);
        let command = Command::new(label.text, SHOW_REFERENCES.into(), Some(vec![serde_json::json!(place)]));
        CodeLens { range, command: Some(command), data: None }
    };
    Some(labels.into_iter().map(lens).collect())
}

pub fn inlay_hints(session: &mut Session, params: &InlayHintParams) -> Option<Vec<InlayHint>> {
    let labels = session.workspace.stage_hints(session.file(&params.text_document.uri)?);
    session.publisher.hints.insert(params.text_document.uri.clone(), labels.clone());
    let converter = session.converter();
    let hint = |label: Label| InlayHint {
        position: converter.range(label.span).start,
        label: label.text.into(),
        padding_left: Some(true),
        kind: None,
        text_edits: None,
        tooltip: None,
        padding_right: None,
        data: None,
    };
    let hints = labels.into_iter().map(hint);
    Some(hints.filter(|hint| (params.range.start..=params.range.end).contains(&hint.position)).collect())
}
