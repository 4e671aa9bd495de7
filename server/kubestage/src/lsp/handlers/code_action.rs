//! Quick fixes, fix-all, and the comment that ignores a finding.

use std::path::PathBuf;

use kubestage_analysis::{Offer, Policy};
use kubestage_model::{Finding, Fix, Grade, Repair, Severity};
use kubestage_syntax::Span;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tower_lsp_server::ls_types::*;

use super::command::SHOW_REASON;
use crate::disk;
use crate::lsp::session::Session;

pub const FIX_ALL: CodeActionKind = CodeActionKind::new("source.fixAll.kubestage");

const FIX_ALL_TITLE: &str = "Make every safe kubestage fix in this file";

/// The `data` of an action whose edit is built once it is chosen.
#[derive(Serialize, Deserialize)]
struct Deferred {
    uri: Uri,
    /// Where the finding is. `None` for fix-all.
    range: Option<Range>,
}

pub fn code_actions(session: &mut Session, params: &CodeActionParams) -> Option<CodeActionResponse> {
    let (uri, only) = (&params.text_document.uri, params.context.only.as_deref());
    let is_asked = |kind: &CodeActionKind| {
        let covers = |it: &CodeActionKind| format!("{}.", kind.as_str()).starts_with(&format!("{}.", it.as_str()));
        only.map(|kinds| kinds.iter().any(|it| it.as_str().is_empty() || covers(it)))
    };
    let mut actions = Vec::new();
    if is_asked(&CodeActionKind::QUICKFIX) != Some(false) {
        actions = quick_fixes(session, uri, params.range);
    }
    // Some editors ask for no kind, and list whatever they get.
    let is_useful = || actions.iter().any(|it| it.is_preferred == Some(true)) && missing_edges(session, uri) > 1;
    if is_asked(&FIX_ALL).unwrap_or_else(is_useful) && missing_edges(session, uri) > 0 {
        let action = CodeAction { title: FIX_ALL_TITLE.into(), kind: Some(FIX_ALL), ..CodeAction::default() };
        let action = CodeAction { data: Some(json!(Deferred { uri: uri.clone(), range: None })), ..action };
        actions.push(if session.abilities.resolves_edits { action } else { resolve(session, action) });
    }
    Some(actions.into_iter().map(Into::into).collect())
}

/// Where there is no edit to make after all, the user is told why.
pub fn resolve(session: &mut Session, mut action: CodeAction) -> CodeAction {
    let Some(Deferred { uri, range }) = action.data.take().and_then(|data| serde_json::from_value(data).ok()) else {
        return action;
    };
    let fix = up_to_date(
        session,
        |session| match range {
            Some(range) => Vec::from_iter(chosen_fix(session, &uri, range, &action.title)),
            None => Vec::from_iter(fix_all(session, &uri)),
        },
        |fix| Some(fix),
    );
    match fix.first().map(|fix| (fix, edit_of(session, fix))) {
        Some((fix, Ok(edit))) => {
            // An editor shows only that text has gone from this file, and keeps the new files in hidden buffers.
            if fix.edits.iter().any(|edit| session.workspace.files().get(edit.span.file).is_err()) {
                session.outbox.show(MessageType::INFO, &format!("{}. Save all files before you apply.", fix.title));
            }
            action.edit = Some(edit);
        }
        Some((_, Err(reason))) => session.outbox.show(MessageType::WARNING, &reason),
        None if range.is_some() => session.outbox.show(MessageType::WARNING, "this fix no longer applies."),
        None => {}
    }
    action
}

fn quick_fixes(session: &mut Session, uri: &Uri, range: Range) -> Vec<CodeAction> {
    let offers = up_to_date(session, |session| offers_at(session, uri, range), |(offer, _)| offer.fix());
    let action = |(offer, diagnostic): (Offer, Diagnostic)| {
        let mut action = CodeAction { kind: Some(CodeActionKind::QUICKFIX), ..CodeAction::default() };
        match offer {
            Offer::Deferred { title } => {
                action.data = Some(json!(Deferred { uri: uri.clone(), range: Some(diagnostic.range) }));
                action.title = title;
            }
            Offer::Ready(fix) => {
                // Editors hide a disabled action, and its reason with it.
                let show = |reason| Command::new(fix.title.clone(), SHOW_REASON.into(), Some(vec![json!(reason)]));
                match edit_of(session, &fix) {
                    Ok(edit) => (action.edit, action.is_preferred) = (Some(edit), Some(fix.grade == Grade::Safe)),
                    Err(reason) => action.command = Some(show(reason)),
                }
                action.title = fix.title;
            }
        }
        CodeAction { diagnostics: Some(vec![diagnostic]), ..action }
    };
    offers.into_iter().map(action).collect()
}

/// For the findings on the lines of `range`, so that the cursor's column does not matter. Ignoring comes last.
fn offers_at(session: &Session, uri: &Uri, range: Range) -> Vec<(Offer, Diagnostic)> {
    let (workspace, converter, file) = (&session.workspace, session.converter(), session.file(uri));
    let mut found = workspace.diagnostics(|it| Some(it) == file);
    found.retain(|it| {
        let own = converter.range(it.finding.span);
        own.start.line <= range.end.line && range.start.line <= own.end.line
    });
    let offers_for = |it| match session.abilities.resolves_edits {
        true => workspace.offers(it),
        false => workspace.fixes(it).into_iter().map(Offer::Ready).collect(),
    };
    let repairs = found.iter().flat_map(|it| offers_for(it).into_iter().map(|offer| (offer, it.finding)));
    let ignores = found.iter().filter_map(|it| Some((Offer::Ready(workspace.ignore(it.finding)?), it.finding)));
    let mut offers: Vec<(Offer, &Finding)> = Vec::new();
    for (offer, finding) in repairs.chain(ignores) {
        if offers.iter().all(|(other, _)| *other != offer) {
            offers.push((offer, finding));
        }
    }
    offers.into_iter().map(|(offer, finding)| (offer, converter.diagnostic(finding))).collect()
}

fn chosen_fix(session: &Session, uri: &Uri, range: Range, title: &str) -> Option<Fix> {
    let span: Span = session.span(uri, range)?;
    let found = session.workspace.diagnostics(|file| file == span.file);
    found.iter().filter(|it| it.finding.span == span).find_map(|it| session.workspace.take_offer(it, title))
}

/// Safe fixes only ever add order.
fn missing_edges(session: &Session, uri: &Uri) -> usize {
    let file = session.file(uri);
    let adds_edge = |finding: &Finding| finding.repairs.iter().any(|it| matches!(it, Repair::AddEdge { .. }));
    let found = session.workspace.diagnostics(|it| Some(it) == file);
    found.iter().filter(|it| it.finding.severity > Severity::Information && adds_edge(it.finding)).count()
}

fn fix_all(session: &mut Session, uri: &Uri) -> Option<Fix> {
    let (path, workspace) = (session.documents.path(uri)?, &mut session.workspace);
    let repaired = workspace.fix_all(|it| it == path, Policy { allowed: Grade::Safe, prefers_conversion: false });
    let mut edits = Vec::new();
    for original in repaired.originals.values() {
        let new = workspace.files().get_or_empty(original.id);
        let [old, new] = [original, &new].map(|file| file.text.split_inclusive('\n').collect::<Vec<_>>());
        let offset = |line: usize| old[..line].iter().map(|it| it.len()).sum::<usize>();
        let changes = similar::capture_diff_slices(similar::Algorithm::Myers, &old, &new);
        edits.extend(changes.iter().filter(|it| it.tag() != similar::DiffTag::Equal).map(|it| {
            let span = Span::new(original.id, offset(it.old_range().start)..offset(it.old_range().end));
            kubestage_syntax::TextEdit { span, text: new[it.new_range()].concat() }
        }));
    }
    workspace.restore(repaired.originals.into_values());
    (!edits.is_empty()).then(|| Fix { title: FIX_ALL_TITLE.into(), grade: Grade::Safe, edits })
}

fn edit_of(session: &Session, fix: &Fix) -> Result<WorkspaceEdit, String> {
    if fix.is_refusal() {
        return Err(fix.title.clone());
    }
    let reason = "this editor cannot create files. Run `kubestage fix --unsafe`.";
    session.converter().workspace_edit(fix).ok_or_else(|| reason.into())
}

/// Not every client reports changes on disk at once, and an edit of an outdated text would damage the file.
fn up_to_date<T>(
    session: &mut Session,
    find: impl Fn(&mut Session) -> Vec<T>,
    fix_of: impl Fn(&T) -> Option<&Fix>,
) -> Vec<T> {
    let found = find(session);
    let edits = found.iter().filter_map(fix_of).flat_map(|fix| &fix.edits);
    let is_outdated = |id| match session.workspace.files().get(id) {
        Ok(file) => !file.is_unsaved && !disk::holds(&file.path, &file.text),
        Err(_) => session.workspace.files().path(id).exists(),
    };
    let outdated = edits.map(|edit| edit.span.file).filter(|id| is_outdated(*id));
    let outdated: Vec<PathBuf> = outdated.map(|id| session.workspace.files().path(id).to_path_buf()).collect();
    if outdated.is_empty() {
        return found;
    }
    session.refresh_paths(outdated);
    session.update();
    find(session)
}
