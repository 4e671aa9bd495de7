//! Reads what a cluster serves into immutable snapshots, and keeps them on disk. It only ever sends `GET`.

mod api;
mod cache;
mod discovery;
mod fault;
mod kubeconfig;
mod openapi;
mod plugin;
mod session;
mod status;
mod watch;

use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use kubestage_kinds::{GroupKind, Snapshot};

use api::Api;
pub use cache::private_folder;
use fault::Fault;
use kubeconfig::Kubeconfig;
use session::Session;
pub use status::{State, Status};
pub use watch::Watch;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Target {
    /// In the place of `KUBECONFIG` and `~/.kube/config`.
    pub kubeconfig: Option<PathBuf>,
    /// In the place of the current context.
    pub context: Option<String>,
    /// Where snapshots are kept.
    pub cache: Option<PathBuf>,
}

/// The kinds whose schemas are needed.
pub type Wanted = BTreeSet<GroupKind>;

pub struct Update {
    pub status: Status,
    pub snapshot: Option<Arc<Snapshot>>,
}

/// Asks the cluster once. Past `deadline`, the saved snapshot answers.
pub fn read(target: &Target, wanted: &Wanted, deadline: Duration) -> io::Result<Update> {
    let mut session = match Kubeconfig::load(target) {
        Ok(kubeconfig) => Session::new(kubeconfig, target),
        Err(status) => return Ok(Update { status, snapshot: None }),
    };
    let runtime = runtime()?;
    let outcome = runtime.block_on(api::within(deadline, async {
        let api = Api::connect(&session.kubeconfig).await?;
        session.read(&api, wanted).await
    }));
    // A name lookup cannot be interrupted.
    runtime.shutdown_background();
    Ok(session.update(wanted, Some(outcome)))
}

fn runtime() -> io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}
