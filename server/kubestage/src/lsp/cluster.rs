//! Keeps the workspace in step with the cluster and with `kubestage pull`, and tells the client how the cluster stands.

use std::sync::{Arc, mpsc};
use std::time::SystemTime;

use kubestage_analysis::{Options, Workspace};
use kubestage_cluster::{State, Status, Target, Update, Watch};
use kubestage_kinds::Snapshot;
use serde_json::{Value, json};
use tower_lsp_server::ls_types::MessageType;
use tower_lsp_server::ls_types::notification::Notification;

use super::Job;
use super::outbox::Outbox;
use super::session::Session;
use crate::{cache, cluster};

pub const REFRESH: &str = "kubestage.refreshCluster";

enum StatusNotification {}

impl Notification for StatusNotification {
    type Params = Value;
    const METHOD: &'static str = "kubestage/status";
}

#[derive(Default)]
pub struct Cluster {
    /// `None` until the first diagnostics are out, and `Some(None)` while the cluster is switched off.
    target: Option<Option<Target>>,
    watch: Option<Watch>,
    /// Counts watches, since one that was dropped may still have an update on its way.
    generation: u64,
    snapshot: Option<Arc<Snapshot>>,
    /// The trouble that the user has been told of.
    shown: Option<(State, Option<String>)>,
    /// A restart reports nothing if nothing changed.
    status: Option<Status>,
    pulled_at: Option<SystemTime>,
}

impl Cluster {
    /// Comes before each update of the workspace.
    pub fn lend_to(&mut self, workspace: &mut Workspace, options: &Options) {
        if self.target.as_ref().is_some_and(|target| *target != cluster::target(options)) {
            (self.target, self.watch, self.snapshot) = (None, None, None);
            self.generation += 1;
        }
        workspace.set_cluster(self.snapshot.clone());
        let pulled_at = cache::downloads().and_then(|folder| folder.metadata().ok()?.modified().ok());
        if std::mem::replace(&mut self.pulled_at, pulled_at) != pulled_at {
            workspace.refresh_caches();
        }
    }

    /// Comes after diagnostics are published, so that it never delays them.
    pub fn follow(
        &mut self,
        workspace: &Workspace,
        options: &Options,
        jobs: &mpsc::Sender<Option<Job>>,
        outbox: &Outbox,
    ) {
        if let Some(watch) = &self.watch {
            watch.want(workspace.custom_kinds());
        }
        if self.target.is_some() {
            return;
        }
        let Some(target) = self.target.insert(cluster::target(options)).clone() else {
            return self.announce(Status::new(State::Disabled, "Reading from a cluster is switched off."), outbox);
        };
        let (jobs, generation) = (jobs.clone(), self.generation);
        let report = move |update| {
            // The worker is gone only when the server ends.
            let _ = jobs.send(Some(Box::new(move |session: &mut Session| receive(session, generation, update))));
        };
        match Watch::start(target, workspace.custom_kinds(), report) {
            Ok(watch) => self.watch = Some(watch),
            Err(error) => {
                self.announce(Status::new(State::Offline, format!("Cannot read a cluster: {error}.")), outbox)
            }
        }
    }

    fn announce(&mut self, status: Status, outbox: &Outbox) {
        let (state, message) = (status.state, status.message());
        outbox.notify::<StatusNotification>(json!({
            "state": state.name(),
            "context": status.context,
            "contexts": status.contexts,
            "age": status.age().map(|age| age.as_secs()),
            "message": message,
        }));
        let trouble = Some((state, status.context.clone()));
        match state {
            State::Misconfigured | State::Offline | State::Partial if self.shown != trouble => {
                outbox.show(MessageType::WARNING, &message);
                self.shown = trouble;
            }
            State::Connected => self.shown = None,
            _ => {}
        }
        self.status = Some(status);
    }
}

pub fn refresh(session: &mut Session) {
    session.cluster.watch.iter().for_each(Watch::restart);
    if let Some(status) = session.cluster.status.take() {
        session.cluster.announce(status, &session.outbox);
    }
    session.outdate();
}

fn receive(session: &mut Session, generation: u64, Update { status, snapshot }: Update) {
    if generation == session.cluster.generation {
        session.cluster.snapshot = snapshot;
        if session.cluster.status.as_ref() != Some(&status) {
            session.cluster.announce(status, &session.outbox);
        }
        session.outdate();
    }
}
