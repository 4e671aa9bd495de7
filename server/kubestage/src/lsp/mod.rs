//! The language server. One thread speaks the protocol; another owns the state, and runs jobs on it in their order.

mod abilities;
mod backend;
mod cluster;
mod convert;
mod documents;
mod handlers;
mod markup;
mod outbox;
mod poll;
mod publish;
mod session;
mod settings;
mod spelling;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;
use std::sync::atomic::Ordering;
use std::sync::mpsc;
use std::time::Duration;

use anyhow::Result;
use kubestage_analysis::Options;
use tower_lsp_server::{LspService, Server};

use backend::Backend;
use outbox::Outbox;
use session::Session;
use spelling::Spellings;

/// Handlers only wait for the worker, so many can be in flight, and a cancellation never queues behind them.
const REQUESTS_IN_FLIGHT: usize = 256;
const LONGEST_GRACE: Duration = Duration::from_millis(2);
/// What can wait is done once the client has been silent for this long.
const LULL: Duration = Duration::from_millis(300);

type Job = Box<dyn FnOnce(&mut Session) + Send>;

/// `options` come from the command line, and the client's settings override them.
pub fn run(options: Options) -> Result<ExitCode> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    let (jobs, queue) = mpsc::channel::<Option<Job>>();
    let spellings = Spellings::default();
    let (service, socket) = LspService::new(|client| Backend::new(client, jobs.clone()));
    let (outbox, deliver) = Outbox::new(service.inner().client.clone(), spellings.clone());
    let was_shut_down = service.inner().was_shut_down.clone();
    let server = Server::new(tokio::io::stdin(), tokio::io::stdout(), socket).concurrency_level(REQUESTS_IN_FLIGHT);
    let session = Session::new(outbox, jobs.clone(), options);
    std::thread::Builder::new().name("protocol".into()).spawn(move || {
        runtime.spawn(deliver);
        runtime.block_on(server.serve(spellings.around(service)));
        // Waiting for the runtime would wait for a read of standard input that may never return.
        runtime.shutdown_background();
        jobs.send(None)
    })?;
    work(&queue, &mut std::mem::ManuallyDrop::new(session));
    Ok(if was_shut_down.load(Ordering::Relaxed) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Diagnostics go out whenever the queue runs dry, so a burst of edits is analysed once. `None` ends the work.
fn work(queue: &mpsc::Receiver<Option<Job>>, session: &mut Session) {
    let next = |session: &mut Session| {
        queue.recv_timeout(LULL).or_else(|_| {
            survive(session, Session::refresh_labels);
            queue.recv()
        })
    };
    while let Ok(first) = next(session) {
        for job in [first].into_iter().chain(queue.try_iter()) {
            let Some(job) = job else { return };
            survive(session, job);
        }
        // The files that the user opens meanwhile need not wait for all of a large workspace.
        if session.must_load() {
            survive(session, Session::load);
            for job in queue.try_iter() {
                let Some(job) = job else { return };
                survive(session, job);
            }
            survive(session, Session::publish_early);
        }
        // A request for completion follows its keystroke closely, and would otherwise wait for the diagnostics.
        if session.is_typing() {
            match queue.recv_timeout(LONGEST_GRACE.min(session.update_time / 10)) {
                Ok(Some(job)) => survive(session, job),
                Ok(None) => return,
                Err(_) => {}
            }
        }
        survive(session, Session::publish);
        survive(session, Session::follow_cluster);
    }
}

/// A fault of ours in one job must not take the user's server down. The panic hook has logged it.
fn survive(session: &mut Session, job: impl FnOnce(&mut Session)) {
    if catch_unwind(AssertUnwindSafe(|| job(session))).is_err() {
        session.report_internal_error();
    }
}
