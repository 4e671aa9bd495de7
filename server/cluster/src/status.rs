//! How the connection stands, for people.

use std::time::{Duration, SystemTime};

#[derive(Clone, Debug, PartialEq)]
pub struct Status {
    pub state: State,
    pub context: Option<String>,
    /// All that the kubeconfig has.
    pub contexts: Vec<String>,
    /// When the cluster gave the saved snapshot, if that is what serves.
    pub saved_at: Option<SystemTime>,
    /// Holds no credential, and no text from the server or a plugin.
    pub summary: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Disabled,
    /// There is no kubeconfig, or it has no current context.
    Absent,
    /// The kubeconfig cannot be read, or lacks what was asked for.
    Misconfigured,
    Connecting,
    Connected,
    /// Connected, but some groups or schemas cannot be read.
    Partial,
    Offline,
}

impl Status {
    pub fn new(state: State, summary: impl Into<String>) -> Status {
        Status { state, context: None, contexts: Vec::new(), saved_at: None, summary: summary.into() }
    }

    pub fn age(&self) -> Option<Duration> {
        Some(self.saved_at?.elapsed().unwrap_or_default())
    }

    /// The summary, with the age of the saved snapshot.
    pub fn message(&self) -> String {
        let age = self.age().map(|age| format!(" Using a snapshot that is {} old.", in_words(age)));
        format!("{}{}", self.summary, age.unwrap_or_default())
    }
}

impl State {
    pub fn name(self) -> &'static str {
        match self {
            State::Disabled => "disabled",
            State::Absent => "absent",
            State::Misconfigured => "misconfigured",
            State::Connecting => "connecting",
            State::Connected => "connected",
            State::Partial => "partial",
            State::Offline => "offline",
        }
    }
}

fn in_words(age: Duration) -> String {
    let mut counts =
        [(86_400, "day"), (3_600, "hour"), (60, "minute")].map(|(it, unit)| (age.as_secs() / it, unit)).into_iter();
    match counts.find(|(count, _)| *count > 0) {
        Some((1, unit)) => format!("1 {unit}"),
        Some((count, unit)) => format!("{count} {unit}s"),
        None => "less than a minute".into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_age_is_given_in_its_largest_unit() {
        let ages = [59, 60, 7_300, 90_000].map(|seconds| in_words(Duration::from_secs(seconds)));
        assert_eq!(ages, ["less than a minute", "1 minute", "2 hours", "1 day"]);
    }
}
