//! Notices changes on disk for a client that does not report them.

use std::path::{Path, PathBuf};
use std::sync::Arc;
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
    /// `loaded_at` is a time before the workspace was read, and `listed` are its files.
    pub fn start(
        roots: Vec<Root>,
        loaded_at: SystemTime,
        listed: Vec<Arc<Path>>,
        jobs: mpsc::Sender<Option<Job>>,
    ) -> Poller {
        let (sender, nudges) = mpsc::channel();
        std::thread::spawn(move || {
            let mut known: Option<Stamps> = None;
            loop {
                let started = Instant::now();
                let stamps: Stamps = roots.iter().flat_map(disk::stamps).collect();
                let changed = match &known {
                    Some(old) => differences(old, &stamps),
                    None => changed_while_loading(&listed, &stamps, loaded_at),
                };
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

fn differences(old: &Stamps, new: &Stamps) -> Vec<PathBuf> {
    let changed = new.iter().filter(|(path, stamp)| old.get(*path) != Some(stamp)).map(|(path, _)| path);
    changed.chain(old.keys().filter(|path| !new.contains_key(*path))).cloned().collect()
}

fn changed_while_loading(listed: &[Arc<Path>], stamps: &Stamps, loaded_at: SystemTime) -> Vec<PathBuf> {
    let is_new = |path: &Path, written: SystemTime| match disk::decides_what_is_loaded(path) {
        // It has the workspace loaded again, which must not find it just as new.
        true => (loaded_at..SystemTime::now()).contains(&written),
        false => written >= loaded_at - CLOCK_SLACK,
    };
    let changed = stamps.iter().filter(|(path, (written, _))| is_new(path, *written)).map(|(path, _)| path.clone());
    changed.chain(listed.iter().filter(|path| !stamps.contains_key(&***path)).map(|path| path.to_path_buf())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_look_finds_what_was_deleted_or_set_while_loading() {
        let (minute, now) = (Duration::from_secs(60), SystemTime::now());
        let files =
            [("/old.yaml", now - minute * 2), ("/kubestage.toml", now - minute / 2), ("/.gitignore", now + minute)];
        let stamps = Stamps::from_iter(files.map(|(path, written)| (path.into(), (written, 1))));
        let listed = ["/old.yaml", "/gone.yaml"].map(|it| Path::new(it).into());
        assert_eq!(
            changed_while_loading(&listed, &stamps, now - minute),
            ["/kubestage.toml", "/gone.yaml"].map(Path::new)
        );
    }
}
