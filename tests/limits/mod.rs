//! Input past each limit of `docs/limits.md`, through the program and under a cap on memory and processor time.
//! The caps are far above what a debug build needs, so they catch a runaway and time nothing.
#![cfg(target_os = "linux")]

mod programs;
mod templates;
mod terraform;
mod yaml;

use crate::support::{KUBESTAGE, Project};

const CAPS: &str = "ulimit -t 60 -d 1500000 -c 0";
const HEAD: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n";
const NEIGHBOUR: &str = "apiVersion: policy/v1beta1\nkind: PodDisruptionBudget\nmetadata: {name: nightly}\n";
/// Levels of nesting, of which a recursive walk would need more stack than a thread has by default.
const DEEP: usize = 20_000;
/// The reason that is given for a value that ends up unknown.
const UNKNOWN: &str = "could not be worked out";

/// The workspace of `fixture` gets a finding or an unevaluated manifest that mentions `expected`.
#[track_caller]
fn assert_stopped(fixture: &str, expected: &str) {
    let said = check(&Project::new(fixture));
    assert!(said.contains(expected), "{said:.2000}");
}

/// The messages and the unevaluated manifests, once a fault beside them has been found too.
#[track_caller]
fn check(project: &Project) -> String {
    project.write("neighbour/old.yaml", NEIGHBOUR);
    let command = format!("{CAPS}; exec {KUBESTAGE:?} check --no-cluster --format github --show-unevaluated");
    let output = project.command("bash").env("RAYON_NUM_THREADS", "1").args(["-c", &command]).output().unwrap();
    let said = String::from_utf8([output.stderr, output.stdout].concat()).unwrap();
    let (neighbour, rest): (Vec<&str>, Vec<&str>) = said.lines().partition(|it| it.contains("file=neighbour/old.yaml"));
    let is_whole = output.status.code() == Some(1) && neighbour.len() == 1 && !said.contains("internal error");
    assert!(is_whole, "{}: {said:.2000}", output.status);
    rest.join("\n")
}

/// `form` once for each number below `count`, with that number for `§` and the next for `¶`.
fn numbered(count: usize, form: &str) -> String {
    (0..count).map(|it| form.replace('§', &it.to_string()).replace('¶', &(it + 1).to_string())).collect()
}

fn nested(opening: &str, core: &str, closing: &str) -> String {
    [opening.repeat(DEEP), core.into(), closing.repeat(DEEP)].concat()
}
