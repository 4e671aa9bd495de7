//! Runs the workspaces in `cases/`, whose `README.md` describes them.

use std::fs;
use std::path::PathBuf;

use rayon::prelude::*;
use serde::Deserialize;

use crate::support::{Project, repository};

#[derive(Deserialize)]
pub struct Case {
    #[serde(skip)]
    pub folder: PathBuf,
    expect: Vec<Expected>,
    #[serde(default)]
    allow: Vec<String>,
    pub fix: Option<String>,
    /// What must exist once the repaired workspace is applied, as arguments of `kubectl get`.
    #[serde(default)]
    pub objects: Vec<String>,
}

#[derive(Deserialize)]
struct Expected {
    code: String,
    file: String,
    lines: [u64; 2],
}

pub fn all() -> Vec<Case> {
    let folders = |parent: PathBuf| fs::read_dir(parent).into_iter().flatten().map(|entry| entry.unwrap().path());
    let load = |folder: PathBuf| {
        let json = fs::read(folder.join("case.json")).ok()?;
        Some(Case { folder, ..serde_json::from_slice(&json).unwrap() })
    };
    folders(repository().join("tests/cases")).flat_map(folders).filter_map(load).collect()
}

impl Case {
    /// The errors and warnings that the case does not allow, as path, line and code.
    fn faults(&self, project: &Project) -> Vec<(String, u64, String)> {
        let report = project.report();
        let loud = report["diagnostics"].as_array().unwrap().iter().filter(|it| it["severity"] != "information");
        let text = |value: &serde_json::Value| value.as_str().unwrap().to_owned();
        let faults = loud.map(|it| (text(&it["path"]), it["start"]["line"].as_u64().unwrap(), text(&it["code"])));
        faults
            .filter(|(.., code)| !self.allow.contains(code) || self.expect.iter().any(|it| it.code == *code))
            .collect()
    }
}

/// Fails with every case for which `judge` has a complaint.
pub fn assert_none(cases: Vec<Case>, judge: impl Fn(&Case) -> Vec<String> + Sync) {
    assert!(!cases.is_empty());
    let complaints =
        |case: &Case| judge(case).iter().map(|it| format!("{}: {it}", case.folder.display())).collect::<Vec<_>>();
    let complaints: Vec<String> = cases.par_iter().flat_map(complaints).collect();
    assert!(complaints.is_empty(), "{}", complaints.join("\n"));
}

#[test]
fn each_case_has_its_findings_and_no_others() {
    assert_none(all(), |case| {
        let found = case.faults(&Project::copy_of(&case.folder));
        let matches = |expected: &Expected, (path, line, code): &(String, u64, String)| {
            (&expected.file, &expected.code) == (path, code) && (expected.lines[0]..=expected.lines[1]).contains(line)
        };
        let missed = case.expect.iter().filter(|expected| !found.iter().any(|fault| matches(expected, fault)));
        let extra = found
            .iter()
            .filter(|fault| !case.allow.contains(&fault.2) && !case.expect.iter().any(|it| matches(it, fault)));
        missed.map(|it| format!("missed {}", it.code)).chain(extra.map(|it| format!("false alarm {it:?}"))).collect()
    });
}

#[test]
fn fix_clears_each_case_that_has_a_repair_and_then_rests() {
    assert_none(all().into_iter().filter(|case| case.fix.is_some()).collect(), |case| {
        let project = Project::copy_of(&case.folder);
        let fix = || project.kubestage(&["fix", "--no-cluster", "--unsafe", "--allow-move"]).stdout;
        fix();
        let left = case.faults(&project).into_iter().filter(|(.., code)| !case.allow.contains(code));
        let is_restless = !fix().starts_with(b"Made 0 repairs in 0 files.");
        left.map(|it| format!("left {it:?}")).chain(is_restless.then(|| "a second fix changed more".into())).collect()
    });
}
