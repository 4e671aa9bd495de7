//! The commands behind lenses and actions. The server carries them out, so they need no code in an editor.

use serde::de::DeserializeOwned;
use serde_json::Value;
use tower_lsp_server::jsonrpc::{Error, Result};
use tower_lsp_server::ls_types::*;

use super::navigation::references;
use crate::lsp::cluster;
use crate::lsp::session::Session;
use crate::stages::Plan;

pub const SHOW_REFERENCES: &str = "kubestage.showReferences";
pub const SHOW_REASON: &str = "kubestage.showReason";
const STAGES: &str = "kubestage.stages";
pub const COMMANDS: [&str; 4] = [SHOW_REFERENCES, SHOW_REASON, STAGES, cluster::REFRESH];

/// An editor shows each choice as a button.
const MOST_CHOICES: usize = 12;

pub fn execute(session: &mut Session, params: &ExecuteCommandParams) -> Result<Option<Value>> {
    match params.command.as_str() {
        SHOW_REFERENCES => show_references(session, &argument(params)?),
        SHOW_REASON => session.outbox.show(MessageType::WARNING, &argument::<String>(params)?),
        cluster::REFRESH => cluster::refresh(session),
        STAGES => return Ok(Some(stages(session))),
        unknown => return Err(Error::invalid_params(format!("there is no command `{unknown}`"))),
    }
    Ok(None)
}

fn argument<T: DeserializeOwned>(params: &ExecuteCommandParams) -> Result<T> {
    T::deserialize(params.arguments.first().unwrap_or(&Value::Null))
        .map_err(|error| Error::invalid_params(format!("the argument of `{}` is wrong: {error}", params.command)))
}

/// Paths start from the first folder of the workspace.
fn stages(session: &mut Session) -> Value {
    session.update();
    let folders = Vec::from_iter(session.documents.folders.iter().map(|folder| folder.resolved.clone()));
    let folder = folders.first().cloned().unwrap_or_default();
    let plan = Plan { schedule: session.workspace.schedule(&folders), folder: &folder };
    let mut answer = plan.json();
    answer["mermaid"] = plan.mermaid().into();
    answer
}

fn show_references(session: &Session, place: &TextDocumentPositionParams) {
    let mut locations = references(session, place).unwrap_or_default();
    let heading = match locations.len() {
        0 => return session.outbox.show(MessageType::INFO, "no object in this workspace needs it."),
        all if all > MOST_CHOICES => format!("Find References lists all {all}. The first that need it are"),
        _ => "it is needed at".into(),
    };
    locations.truncate(MOST_CHOICES);
    let title = |location: &Location| {
        let path = session.documents.path(&location.uri).unwrap_or_default();
        let within = session.documents.folders.iter().find_map(|folder| path.strip_prefix(&folder.resolved).ok());
        format!("{}:{}", within.unwrap_or(&path).display(), location.range.start.line + 1)
    };
    let titles: Vec<String> = locations.iter().map(title).collect();
    if session.abilities.shows_documents {
        session.outbox.open_one_of(&heading, titles.into_iter().zip(locations).collect());
    } else {
        session.outbox.show(MessageType::INFO, &format!("{heading} {}.", titles.join(", ")));
    }
}
