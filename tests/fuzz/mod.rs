//! Damages the workspaces of `cases/` and `charts/` at random, and holds what must be true of any input.
//!
//! A round depends on its number alone. `KUBESTAGE_FUZZ_ROUNDS=FIRST..END` chooses the rounds, and
//! `KUBESTAGE_FUZZ_FOLDER` names a folder whose subfolders are damaged instead.

mod mutation;
mod probe;

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs};

use fastrand::Rng;
use kubestage_analysis::{Options, Workspace};
use kubestage_syntax::{MemoryFileSystem, decode, limits};

use crate::support::{Project, files_in, repository};
use mutation::Mutator;

const ROUNDS: Range<u64> = 0..200;
const EDITS_PER_ROUND: usize = 4;
const ROOT: &str = "/workspace";

#[test]
fn damaged_workspaces_break_no_invariant() {
    let samples = samples();
    let mutator = Mutator::new(samples.iter().flat_map(|sample| &sample.files));
    let rounds = env::var("KUBESTAGE_FUZZ_ROUNDS").map_or(ROUNDS, |range| {
        let (first, end) = range.split_once("..").expect("FIRST..END");
        first.parse().unwrap()..end.parse().unwrap()
    });
    let failed: Vec<u64> = on_a_deep_stack(|| rounds.filter(|round| !passes(*round, &samples, &mutator)).collect());
    assert!(failed.is_empty(), "these rounds failed: {failed:?}");
}

#[test]
fn other_encodings_and_line_ends_give_the_same_findings_and_keep_through_repairs() {
    let saved = |sample: &MemoryFileSystem, save: &dyn Fn(&str) -> Vec<u8>| {
        let texts =
            sample.files.iter().filter_map(|(path, bytes)| Some((path.clone(), save(str::from_utf8(bytes).ok()?))));
        load(&MemoryFileSystem { files: sample.files.clone().into_iter().chain(texts).collect() })
    };
    let from_windows = |text: &str| {
        let text = format!("\u{feff}{}", text.trim_end().replace("\r\n", "\n").replace('\n', "\r\n"));
        text.encode_utf16().flat_map(u16::to_le_bytes).collect()
    };
    on_a_deep_stack(|| {
        for sample in samples() {
            let (clean, windows) = (load(&sample), saved(&sample, &from_windows));
            assert_eq!(probe::lines_with_findings(&windows), probe::lines_with_findings(&clean));
            probe::repairs(&windows);
        }
    });
}

fn on_a_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(1).stack_size(limits::STACK_BYTES).build().unwrap().install(work)
}

fn samples() -> Vec<MemoryFileSystem> {
    let below = |folder: PathBuf| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut folders: Vec<PathBuf> = match env::var_os("KUBESTAGE_FUZZ_FOLDER") {
        Some(folder) => below(folder.into()).collect(),
        None => crate::cases::all()
            .into_iter()
            .map(|it| it.folder)
            .chain(below(repository().join("tests/charts")))
            .collect(),
    };
    folders.sort();
    let read = |folder: &PathBuf| files_in(folder).map(|(path, bytes)| (Path::new(ROOT).join(path), bytes)).collect();
    folders.iter().map(|folder| MemoryFileSystem { files: read(folder) }).filter(|it| !it.files.is_empty()).collect()
}

fn load(system: &MemoryFileSystem) -> Workspace {
    let mut workspace = Workspace::new(Arc::new(system.clone()), &Options::default());
    system.files.keys().for_each(|path| workspace.add(path));
    workspace.update();
    workspace
}

/// Leaves the files of a round that fails in a temporary folder.
fn passes(round: u64, samples: &[MemoryFileSystem], mutator: &Mutator) -> bool {
    // A hang or an overflow of the stack shows in the output as the last round.
    eprintln!("round {round}");
    let mut random = Rng::with_seed(round);
    let mut system = random.choice(samples).unwrap().clone();
    let has_passed = catch_unwind(AssertUnwindSafe(|| edit_and_probe(&mut system, mutator, &mut random))).is_ok();
    if !has_passed {
        let project = Project::new("");
        system.files.iter().for_each(|(path, bytes)| project.write(path.strip_prefix(ROOT).unwrap(), bytes));
        eprintln!("round {round} failed on {}", project.scratch.keep().display());
    }
    has_passed
}

fn edit_and_probe(system: &mut MemoryFileSystem, mutator: &Mutator, random: &mut Rng) {
    let mut workspace = load(system);
    let mut may_remember = false;
    for _ in 0..random.usize(1..=EDITS_PER_ROUND) {
        let path = random.choice(system.files.keys()).unwrap().clone();
        let (text, place) = mutator.mutate(&path, &decode(system.files[&path].clone()), random);
        system.files.insert(path.clone(), text.clone().into());
        let file = workspace.set_unsaved(&path, decode(text.into()));
        probe::before_update(&workspace, file, place);
        workspace.update();
        probe::findings(&workspace);
        probe::repairs(&workspace);
        probe::masks(&workspace, file);
        probe::requests(&workspace, file, place, random);
        may_remember |= probe::is_broken_program(&workspace, file);
    }
    let fresh = load(system);
    probe::findings(&fresh);
    fresh.schedule(&[ROOT.into()]);
    // While a program is half typed, its last good text stands in for it.
    if !may_remember {
        assert_eq!(probe::results(&workspace), probe::results(&fresh), "after edits, and from a fresh start");
    }
}
