//! Compares the order that we derive with the one that the real SDKs register under Pulumi's mocks.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use kubestage_model::Order;
use rayon::prelude::*;
use serde::Deserialize;

use super::{code, lower};
use crate::cases;
use crate::support::{Project, repository};

/// Each name with the names of the resources that are surely finished before it starts.
type Pairs = BTreeSet<(String, String)>;

#[derive(Deserialize)]
struct Registered {
    urn: String,
    #[serde(rename = "type")]
    token: String,
    name: String,
    parent: String,
    after: Vec<String>,
}

fn register(project: &Project) -> Vec<Registered> {
    let sdks = PathBuf::from(std::env::var_os("KUBESTAGE_PULUMI_SDKS").expect("tests/lab/install sets it"));
    let recorders = repository().join("tests/pulumi/mocks");
    let mut command;
    if let Ok(requirements) = std::fs::read_to_string(project.root.join("requirements.txt")) {
        command = project.command(sdks.join("bin/python"));
        let sdk = if requirements.contains("kubernetes==4") { "python-4" } else { "python-3" };
        command.env("PYTHONPATH", sdks.join(sdk)).arg(recorders.join("record.py"));
    } else {
        command = project.command(sdks.join("bin/node"));
        let modules = sdks.join("node/node_modules");
        command.env("NODE_PATH", &modules).args(["--require", "tsx/cjs"]).arg(recorders.join("record.ts"));
    }
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// `names` are those of the program's own resources. An SDK's bundle stands for all of its objects.
fn registered_order(all: &[Registered], names: &[String]) -> Pairs {
    let find = |urn: &str| all.iter().find(|it| it.urn == urn);
    let is_bundle =
        |it: &Registered| ["kubernetes:yaml:", "kubernetes:helm.sh/v3:Chart"].iter().any(|of| it.token.starts_with(of));
    let parts = |name: &String| -> Vec<&Registered> {
        let own = all.iter().rfind(|it| it.name == *name && is_bundle(it));
        let Some(bundle) = own else { return all.iter().filter(|it| it.name == *name).take(1).collect() };
        let is_inside =
            |it: &&Registered| std::iter::successors(Some(*it), |it| find(&it.parent)).any(|it| it.urn == bundle.urn);
        all.iter().filter(|it| !is_bundle(it)).filter(is_inside).collect()
    };
    let follows = |later: &Registered, earlier: &Registered| {
        let (mut pending, mut seen) = (vec![later], BTreeSet::new());
        while let Some(next) = pending.pop() {
            pending.extend(
                next.after.iter().chain([&next.parent]).filter(|urn| seen.insert(*urn)).filter_map(|urn| find(urn)),
            );
        }
        seen.contains(&earlier.urn)
    };
    names.iter().for_each(|name| assert!(!parts(name).is_empty(), "the SDK registers nothing for {name}"));
    let is_ordered = |(first, second): &(String, String)| {
        parts(second).iter().all(|it| parts(first).iter().all(|of| follows(it, of)))
    };
    names
        .iter()
        .flat_map(|first| names.iter().map(move |second| (first.clone(), second.clone())))
        .filter(is_ordered)
        .collect()
}

fn disagreements(project: &Project) -> Vec<String> {
    let (run, registered) = (lower(project), register(project));
    let mut units: Vec<_> = Vec::new();
    for (id, unit) in run.units() {
        // The shell of a bundle has the bundle's name, and comes later.
        if units.iter().all(|(_, name)| *name != unit.name) {
            units.push((id, unit.name.to_string()));
        }
    }
    let order = Order::new(&run);
    let pairs = units.iter().flat_map(|first| units.iter().map(move |second| (first, second)));
    let ours: Pairs = pairs
        .filter(|(first, second)| order.precedes(first.0, second.0))
        .map(|(a, b)| (a.1.clone(), b.1.clone()))
        .collect();
    let names: Vec<String> = units.into_iter().map(|(_, name)| name).collect();
    let theirs = registered_order(&registered, &names);
    let is_own = |it: &&Registered| {
        it.token != "pulumi:pulumi:Stack" && !it.parent.contains("kubernetes:yaml:") && !it.parent.contains("v3:Chart")
    };
    let unseen =
        registered.iter().filter(is_own).filter(|it| !names.contains(&it.name)).map(|it| format!("we miss {}", it.urn));
    let differences = ours
        .symmetric_difference(&theirs)
        .map(|pair| format!("{pair:?} is ordered only for {}", if ours.contains(pair) { "us" } else { "the SDK" }));
    unseen.chain(differences).collect()
}

fn before_and_after_the_fix(project: &Project) -> Vec<String> {
    let mut found = disagreements(project);
    let faults = project.faults();
    project.kubestage(&["fix", "--no-cluster", "--unsafe"]);
    if project.faults() != faults {
        found.extend(disagreements(project).into_iter().map(|it| format!("after the fix, {it}")));
    }
    found
}

#[test]
#[ignore = "needs Pulumi's SDKs"]
fn the_cases_have_the_order_that_the_sdks_register() {
    // The first downloads a file and a chart, the second needs an SDK that runs `helm`, and the third fails on purpose.
    const UNRUNNABLE: [&str; 3] =
        ["classic-crds-first-by-configfile", "classic-crds-folder-not-rendered", "classic-status-unguarded-delete"];
    let is_code = |folder: &Path| ["__main__.py", "index.ts"].iter().any(|it| folder.join(it).exists());
    let cases = cases::all()
        .into_iter()
        .filter(|it| is_code(&it.folder) && !UNRUNNABLE.iter().any(|name| it.folder.ends_with(name)));
    cases::assert_none(cases.collect(), |case| before_and_after_the_fix(&Project::copy_of(&case.folder)));
}

#[test]
#[ignore = "needs Pulumi's SDKs"]
fn every_way_to_write_or_repair_an_edge_has_the_order_that_the_sdks_register() {
    let fixtures = [code::PYTHON_EDGES, code::TYPESCRIPT_EDGES, code::PYTHON_REPAIRS, code::TYPESCRIPT_REPAIRS];
    let old_python = code::PYTHON_EDGES.replace("kubernetes==4.34.2", "kubernetes==3.21.3");
    let fixtures = fixtures.into_par_iter().chain([old_python.as_str()]);
    let found: Vec<_> = fixtures.map(|fixture| before_and_after_the_fix(&super::project(fixture))).collect();
    assert!(found.iter().all(Vec::is_empty), "{found:#?}");
}
