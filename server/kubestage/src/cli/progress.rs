//! A line on the terminal while a long run works.

use std::io::IsTerminal;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

const INTERVAL: Duration = Duration::from_millis(500);

/// Runs `work`. If it takes a while, says so on standard error, and takes the line back at the end.
pub fn showing<T>(activity: &str, work: impl FnOnce() -> T) -> T {
    if !std::io::stderr().is_terminal() {
        return work();
    }
    let (done, ticks) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let (started, mut width) = (Instant::now(), 0);
            while ticks.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                let line = format!("{activity}… {} s", started.elapsed().as_secs());
                width = line.len();
                eprint!("\r{line}");
            }
            if width > 0 {
                eprint!("\r{}\r", " ".repeat(width));
            }
        });
        let _done = done;
        work()
    })
}
