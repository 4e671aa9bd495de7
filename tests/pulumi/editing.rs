//! Programs while they are being typed.

use std::path::Path;
use std::sync::Arc;

use kubestage_analysis::{Options, Workspace};
use kubestage_model::Severity;
use kubestage_syntax::MemoryFileSystem;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::{MANIFESTS, code};

const YAML: &str = "//- /Pulumi.yaml
name: shop
runtime: yaml
resources:
  crd: {type: 'kubernetes:yaml/v2:ConfigFile', properties: {file: crd.yaml}}
  use: {type: 'kubernetes:yaml/v2:ConfigFile', properties: {file: widget.yaml}}
";

/// Each program, with its runtime and the file that is edited.
const PROGRAMS: [(&str, &str, &str); 5] = [
    (code::PYTHON_EDGES, "python", "/__main__.py"),
    (code::PYTHON_REPAIRS, "python", "/__main__.py"),
    (code::TYPESCRIPT_EDGES, "nodejs", "/index.ts"),
    (code::TYPESCRIPT_REPAIRS, "nodejs", "/index.ts"),
    (YAML, "yaml", "/Pulumi.yaml"),
];

fn open((fixture, runtime, path): (&str, &str, &str)) -> (Workspace, String) {
    let system = MemoryFileSystem::from_fixture(&format!(
        "//- /Pulumi.yaml\nname: shop\nruntime: {runtime}\n{fixture}{MANIFESTS}"
    ));
    let text = String::from_utf8(system.files[Path::new(path)].clone()).unwrap();
    let mut workspace = Workspace::new(Arc::new(system), &Options::default());
    workspace.add(Path::new("/Pulumi.yaml"));
    (workspace, text)
}

/// The code and the marked text of each error and warning, once `path` holds `text`. Also spells every fix.
fn faults(workspace: &mut Workspace, path: &str, text: &str) -> Vec<(&'static str, String)> {
    workspace.set_unsaved(Path::new(path), text.into());
    workspace.update();
    let mut faults = Vec::new();
    for diagnostic in workspace.diagnostics(|_| true) {
        workspace.fixes(&diagnostic);
        let (finding, file) = (diagnostic.finding, workspace.files().get(diagnostic.finding.span.file).unwrap());
        let marked = file.text[finding.span.range()].to_owned();
        if finding.severity > Severity::Information && finding.code.name() != "syntax" {
            faults.push((finding.code.name(), marked));
        }
    }
    faults
}

#[test]
fn a_half_typed_program_keeps_its_findings_in_their_places_and_a_broken_one_starts_with_none() {
    for program in PROGRAMS {
        let ((mut workspace, text), path) = (open(program), program.2);
        let good = faults(&mut workspace, path, &text);
        assert!(!good.is_empty());
        let (first, rest) = text.split_once('\n').unwrap();
        let broken = [format!("{first}\né: [(\n{rest}"), format!("{first}\né: [(\n{rest}\n'")];
        for text in &broken {
            assert_eq!(faults(&mut workspace, path, text), good, "{text}");
        }
        assert_eq!(faults(&mut open(program).0, path, &broken[0]), []);
    }
}

proptest! {
    #![proptest_config(Config { cases: 60, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_edits_that_are_undone_give_the_first_findings(
        program in prop::sample::select(&PROGRAMS[..]),
        edits in prop::collection::vec((any::<prop::sample::Index>(), 0..12usize, "[a-z(){}\\[\\]'\"`$\\\\.,:= \né]{0,3}"), 1..6),
    ) {
        let ((mut workspace, original), path) = (open(program), program.2);
        let (first, mut text) = (faults(&mut workspace, path, &original), original.clone());
        for (place, length, typed) in edits {
            let start = text.floor_char_boundary(place.index(text.len()));
            text.replace_range(start..text.floor_char_boundary(start + length), &typed);
            faults(&mut workspace, path, &text);
        }
        prop_assert_eq!(faults(&mut workspace, path, &original), first);
    }
}
