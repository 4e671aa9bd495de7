//! Notices changes on disk for a client that does not report them.

use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant, SystemTime};

use rustc_hash::FxHashMap;

use super::Job;
use crate::disk::{self, Root};

const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
/// A pause is this many times as long as the walk before it, so that a large workspace costs no more than a small one.
const PAUSE_PER_WALK: u32 = 200;
/// File systems stamp files with a clock that may lag.
const CLOCK_SLACK: Duration = Duration::from_millis(50);

/// Its thread ends when it is dropped.
pub struct Poller(mpsc::Sender<()>);

type Stamps = FxHashMap<PathBuf, (SystemTime, u64)>;

impl Poller {
    /// `loaded_at` is a time before the workspace was read.
    pub fn start(roots: Vec<Root>, loaded_at: SystemTime, jobs: mpsc::Sender<Option<Job>>) -> Poller {
        let (sender, nudges) = mpsc::channel();
        std::thread::spawn(move || {
            let mut known: Option<Stamps> = None;
            loop {
                let started = Instant::now();
                let stamps: Stamps = roots.iter().flat_map(disk::stamps).collect();
                let changed = differences(known.as_ref(), &stamps, loaded_at - CLOCK_SLACK);
                known = Some(stamps);
                if !changed.is_empty() {
                    let _ = jobs.send(Some(Box::new(|session| session.refresh_paths(changed))));
                }
                let pause = SHORTEST_PAUSE.max(started.elapsed() * PAUSE_PER_WALK);
                if nudges.recv_timeout(pause) == Err(RecvTimeoutError::Disconnected) {
                    return;
                }
                nudges.try_iter().for_each(drop);
            }
        });
        Poller(sender)
    }

    /// Ends the pause.
    pub fn nudge(&self) {
        let _ = self.0.send(());
    }
}

fn differences(old: Option<&Stamps>, new: &Stamps, loaded_at: SystemTime) -> Vec<PathBuf> {
    let differs = |path, stamp: &(SystemTime, u64)| match old {
        Some(old) => old.get(path) != Some(stamp),
        // Loading again would find the same file just as new.
        None => stamp.0 >= loaded_at && !disk::decides_what_is_loaded(path),
    };
    let changed = new.iter().filter(|(path, stamp)| differs(*path, stamp)).map(|(path, _)| path);
    changed.chain(old.into_iter().flat_map(Stamps::keys).filter(|path| !new.contains_key(*path))).cloned().collect()
}
