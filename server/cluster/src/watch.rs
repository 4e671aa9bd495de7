//! Follows a cluster on a thread of its own, and reports each change.

use std::sync::Arc;
use std::time::Duration;
use std::{future, io};

use futures_util::stream::{self, LocalBoxStream, StreamExt};
use http_body_util::BodyExt;
use kubestage_kinds::Snapshot;
use serde_json::Value;
use tokio::select;
use tokio::sync::watch::{Receiver, Sender, channel};
use tokio::time::{Instant, sleep};

use crate::{Api, Fault, Kubeconfig, Session, State, Status, Target, Update, Wanted, kubeconfig};

const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const NAMES_ONLY: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";
const NAME_ONLY: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";

/// Discovery and OpenAPI lag behind a CRD, so they are read after this pause, and again after each double of it.
const FIRST_PAUSE: Duration = Duration::from_millis(125);
/// The longest pause between reads. A watch shows neither aggregated APIs nor a dead connection.
const WATCHED_PAUSE: Duration = Duration::from_secs(30);
const UNWATCHED_PAUSE: Duration = Duration::from_secs(5);
/// The pause after a failure doubles from the first to the last.
const RETRY_PAUSES: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(30)];
const KUBECONFIG_PAUSE: Duration = Duration::from_secs(1);
/// The least time from one watch to the next, for a server that ends each at once.
const WATCH_PAUSE: Duration = Duration::from_secs(1);
const WATCH_SECONDS: u64 = 240;

/// Dropping it ends the thread.
pub struct Watch {
    wanted: Sender<Wanted>,
    restart: Sender<()>,
}

struct Follower<F> {
    wanted: Receiver<Wanted>,
    report: F,
    last: Option<(Status, Option<Arc<Snapshot>>)>,
}

impl Watch {
    pub fn start(target: Target, wanted: Wanted, report: impl Fn(Update) + Send + 'static) -> io::Result<Watch> {
        let ((wanted, wishes), (restart, mut restarts)) = (channel(wanted), channel(()));
        let runtime = crate::runtime()?;
        std::thread::Builder::new().name("cluster".into()).spawn(move || {
            let mut follower = Follower { wanted: wishes, report, last: None };
            runtime.block_on(async {
                while restarts.has_changed().is_ok() {
                    select! {
                        biased;
                        _ = restarts.changed() => {}
                        () = kubeconfig_changes(&target) => {}
                        _ = follower.follow(&target) => {}
                    }
                }
            });
            runtime.shutdown_background();
        })?;
        Ok(Watch { wanted, restart })
    }

    pub fn want(&self, kinds: Wanted) {
        self.wanted.send_if_modified(|wanted| std::mem::replace(wanted, kinds) != *wanted);
    }

    /// Reads the kubeconfig, logs in and reads the cluster anew.
    pub fn restart(&self) {
        self.restart.send_replace(());
    }
}

impl<F: Fn(Update)> Follower<F> {
    async fn follow(&mut self, target: &Target) -> ! {
        let mut session = match Kubeconfig::load(target) {
            Ok(kubeconfig) => Session::new(kubeconfig, target),
            Err(status) => {
                self.send(Update { status, snapshot: None });
                future::pending::<!>().await
            }
        };
        // Going from a live snapshot to the saved one and back would make diagnostics flicker.
        let is_same =
            |it: &Arc<Snapshot>| it.context == session.kubeconfig.context && it.server == session.kubeconfig.server();
        let live = self.last.as_ref().filter(|(status, _)| status.state != State::Offline);
        if !live.and_then(|(_, snapshot)| snapshot.as_ref()).is_some_and(is_same) {
            self.publish(&mut session, None);
        }
        let mut pause = RETRY_PAUSES[0];
        loop {
            let mut has_worked = false;
            let Err(fault) = self.stay_connected(&mut session, &mut has_worked).await;
            if has_worked {
                // Credentials run out and connections break. It is news only if a new connection fails too.
                pause = RETRY_PAUSES[0];
            } else {
                self.publish(&mut session, Some(Err(fault.clone())));
            }
            // A plugin that waits for the user may open a browser each time.
            let mut retry = Box::pin(sleep(if matches!(fault, Fault::PluginHangs(_)) { Duration::MAX } else { pause }));
            loop {
                select! {
                    () = &mut retry => break,
                    Ok(()) = self.wanted.changed(), if !has_worked => {
                        self.publish(&mut session, Some(Err(fault.clone())));
                    }
                }
            }
            pause = (pause * 2).min(RETRY_PAUSES[1]);
        }
    }

    async fn stay_connected(&mut self, session: &mut Session, has_worked: &mut bool) -> Result<!, Fault> {
        let api = Api::connect(&session.kubeconfig).await?;
        loop {
            // The watch starts from before the read, so that no change falls between them.
            let mut events = match watch_crds(&api).await {
                Err(fault @ (Fault::Unreachable(_) | Fault::Silent(_) | Fault::Refused(401))) => return Err(fault),
                events => events.ok(),
            };
            let (started, longest) = (Instant::now(), if events.is_some() { WATCHED_PAUSE } else { UNWATCHED_PAUSE });
            // A server that has just started publishes its schemas a moment later.
            let mut pause = WATCH_PAUSE;
            while started.elapsed().as_secs() < WATCH_SECONDS {
                let wanted = self.wanted.borrow_and_update().clone();
                session.read(&api, &wanted).await?;
                *has_worked = true;
                self.send(session.update(&wanted, Some(Ok(()))));
                select! {
                    is_open = next_events(&mut events) => if is_open { pause = FIRST_PAUSE * 2 } else { break },
                    () = sleep(pause) => pause = (pause * 2).min(longest),
                    Ok(()) = self.wanted.changed() => {}
                }
            }
            tokio::time::sleep_until(started + WATCH_PAUSE).await;
        }
    }

    fn publish(&mut self, session: &mut Session, outcome: Option<Result<(), Fault>>) {
        let update = session.update(&self.wanted.borrow_and_update(), outcome);
        self.send(update);
    }

    fn send(&mut self, update: Update) {
        let is_known = self.last.as_ref().is_some_and(|(status, snapshot)| {
            *status == update.status && Snapshot::differences(snapshot.as_deref(), update.snapshot.as_deref()).is_none()
        });
        if !is_known {
            self.last = Some((update.status.clone(), update.snapshot.clone()));
            (self.report)(update);
        }
    }
}

async fn kubeconfig_changes(target: &Target) {
    let first = kubeconfig::stamp(target);
    while kubeconfig::stamp(target) == first {
        sleep(KUBECONFIG_PAUSE).await;
    }
}

/// An item for each piece of the answer. A proxy may hold back even its headers until the first event.
async fn watch_crds(api: &Api) -> Result<LocalBoxStream<'_, ()>, Fault> {
    let list: Value = api.get(&format!("{CRDS}?limit=1"), NAMES_ONLY).await?;
    let version = list["metadata"]["resourceVersion"].as_str().ok_or(Fault::Unreadable)?;
    let path = format!("{CRDS}?watch=true&resourceVersion={version}&timeoutSeconds={WATCH_SECONDS}");
    let answer = stream::once(async move { api.open(&path, NAME_ONLY).await });
    let events = answer.flat_map(|answer| match answer {
        Ok(body) => body.into_data_stream().take_while(|it| future::ready(it.is_ok())).map(drop).boxed_local(),
        Err(Fault::Refused(403..=405)) => stream::pending().boxed_local(),
        Err(_) => stream::empty().boxed_local(),
    });
    Ok(events.fuse().boxed_local())
}

/// Waits for a burst of events, and says whether the watch goes on. What they say does not matter: every event leads
/// to a read, and after an error, such as an expired version, the server ends the watch.
async fn next_events(events: &mut Option<LocalBoxStream<'_, ()>>) -> bool {
    let Some(events) = events else { return future::pending().await };
    let mut is_open = async || events.next().await.is_some();
    is_open().await && tokio::time::timeout(FIRST_PAUSE, async { while is_open().await {} }).await.is_err()
}
