use std::path::PathBuf;

use kubestage_model::{Fix, Grade};
use kubestage_syntax::Span;
use tower_lsp_server::ls_types::*;

use crate::disk;
use crate::lsp::session::Session;

pub fn code_actions(session: &mut Session, params: &CodeActionParams) -> Option<CodeActionResponse> {
    let is_wanted = |kind: &CodeActionKind| kind.as_str().is_empty() || *kind == CodeActionKind::QUICKFIX;
    if params.context.only.as_ref().is_some_and(|kinds| !kinds.iter().any(is_wanted)) {
        return None;
    }
    let mut fixes = fixes_at(session, session.span(&params.text_document.uri, params.range)?);
    // Not every client reports changes on disk, and an edit of an outdated text would damage the file.
    let outdated = outdated_files(session, &fixes);
    if !outdated.is_empty() {
        session.refresh_paths(outdated);
        session.update();
        fixes = fixes_at(session, session.span(&params.text_document.uri, params.range)?);
    }
    let converter = session.converter();
    let support = converter.client.text_document.as_ref().and_then(|it| it.code_action.as_ref());
    let shows_disabled = support.and_then(|support| support.disabled_support) == Some(true);
    let action = |(fix, diagnostic): (Fix, Diagnostic)| {
        let edit = (!fix.is_refusal()).then(|| converter.workspace_edit(&fix)).flatten();
        let reason = if fix.is_refusal() {
            "It cannot be done safely"
        } else {
            "This editor cannot create or delete files: run `kubestage fix --unsafe`"
        };
        (edit.is_some() || shows_disabled).then(|| {
            CodeActionOrCommand::CodeAction(CodeAction {
                disabled: edit.is_none().then(|| CodeActionDisabled { reason: reason.into() }),
                edit,
                kind: Some(CodeActionKind::QUICKFIX),
                is_preferred: Some(fix.grade == Grade::Safe),
                diagnostics: Some(vec![diagnostic]),
                title: fix.title,
                ..CodeAction::default()
            })
        })
    };
    Some(fixes.into_iter().filter_map(action).collect())
}

/// The fixes for the findings on the lines of `span`, so that the cursor's column does not matter.
fn fixes_at(session: &Session, span: Span) -> Vec<(Fix, Diagnostic)> {
    let (workspace, converter) = (&session.workspace, session.converter());
    let asked = converter.range(span);
    let mut fixes: Vec<(Fix, Diagnostic)> = Vec::new();
    for found in workspace.diagnostics(|file| file == span.file) {
        let range = converter.range(found.finding.span);
        if range.start.line <= asked.end.line && asked.start.line <= range.end.line {
            let new: Vec<Fix> =
                workspace.fixes(&found).into_iter().filter(|fix| fixes.iter().all(|(other, _)| other != fix)).collect();
            fixes.extend(new.into_iter().map(|fix| (fix, converter.diagnostic(found.finding))));
        }
    }
    fixes
}

fn outdated_files(session: &Session, fixes: &[(Fix, Diagnostic)]) -> Vec<PathBuf> {
    let edited = fixes
        .iter()
        .flat_map(|(fix, _)| &fix.edits)
        .filter_map(|edit| session.workspace.files().get(edit.span.file).ok());
    edited
        .filter(|file| !file.is_unsaved && !disk::holds(&file.path, &file.text))
        .map(|file| file.path.to_path_buf())
        .collect()
}
