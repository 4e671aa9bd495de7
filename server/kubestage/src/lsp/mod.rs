//! The language server. One thread speaks the protocol; another owns the state, and runs jobs on it in their order.

mod abilities;
mod backend;
mod cluster;
mod convert;
mod documents;
mod handlers;
mod loading;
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

/// Diagnostics go out whenever the queue runs dry, so a burst of edits is analysed once. Returns at the job `None`.
fn work(queue: &mpsc::Receiver<Option<Job>>, session: &mut Session) -> Option<!> {
    let drain = |session: &mut Session| queue.try_iter().try_for_each(|job| job.map(|job| survive(session, job)));
    loop {
        let first = queue.recv_timeout(LULL).or_else(|_| {
            survive(session, Session::follow_cluster);
            survive(session, Session::refresh_labels);
            queue.recv()
        });
        survive(session, first.ok()??);
        drain(session)?;
        if session.must_load() {
            survive(session, Session::begin_loading);
            drain(session)?;
        }
        while session.loading.is_some() {
            survive(session, Session::go_on_loading);
            drain(session)?;
        }
        let is_typing = session.is_typing();
        // A request for completion follows its keystroke closely, and would otherwise wait for the diagnostics.
        if is_typing && let Ok(job) = queue.recv_timeout(LONGEST_GRACE.min(session.update_time / 10)) {
            survive(session, job?);
        }
        survive(session, Session::publish);
        if !is_typing {
            survive(session, Session::follow_cluster);
        }
    }
}

/// A fault of ours in one job must not take the user's server down. The panic hook has logged it.
fn survive(session: &mut Session, job: impl FnOnce(&mut Session)) {
    if catch_unwind(AssertUnwindSafe(|| job(session))).is_err() {
        session.report_internal_error();
    }
}
