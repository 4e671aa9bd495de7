use kubestage_model::Code;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::{Reach, Summary};

const FILES: usize = 5;
const TEXTS: usize = 8;

fn text(choice: usize) -> String {
    let crd = CRD.split_once('\n').unwrap().1;
    let head = "apiVersion: example.com/v1\nkind: Pool\nmetadata: {name: a}";
    let pool = |size| format!("{head}\nspec: {{tier: Gold, zones: [], size: {size}}}\n");
    let texts: [String; TEXTS] = [
        crd.into(),
        crd.replace("minimum: 1", "minimum: 3"),
        // An escape hides this one from the guess at which files define nothing.
        crd.replace("kind: CustomResourceDefinition", r#"kind: "CustomResourceDefinitio\x6e""#),
        pool(2),
        pool(13),
        format!("{crd}---\n{}", pool(7)),
        pool(2).replace("/v1", "/v2"),
        String::new(),
    ];
    texts[choice].clone()
}

fn saved(choices: &[usize]) -> Fixture {
    let file = |(number, choice): (usize, &usize)| format!("//- /{number}.yaml\n{}", text(*choice));
    Fixture::new(&choices.iter().enumerate().map(file).collect::<String>())
}

#[test]
fn a_freed_file_is_checked_again_when_its_crd_changes() {
    let mut fixture = saved(&[0, 3]);
    assert!(fixture.findings().is_empty() && fixture.workspace.lowerings().any(|it| it.is_shed));
    assert_eq!(fixture.workspace.search_symbols("pool/a")[0].name, "Pool/a");
    fixture.workspace.set_unsaved(Path::new("/0.yaml"), text(1));
    fixture.workspace.update();
    assert_eq!(fixture.findings(), ["/1.yaml:4 schema"]);
}

#[test]
fn a_crd_counts_although_its_file_seemed_to_define_nothing() {
    assert_eq!(saved(&[4, 2]).findings(), ["/0.yaml:4 schema"]);
}

#[test]
fn saving_a_file_leaves_its_neighbours_alone() {
    let mut fixture = saved(&[0, 3, 3, 3]);
    let (path, before) = (Path::new("/2.yaml"), fixture.workspace.checks());
    fixture.workspace.refresh(path, |_| true);
    fixture.workspace.update();
    assert_eq!(fixture.workspace.checks(), before + 1);
}

#[test]
fn loading_in_steps_ends_as_loading_at_once_does() {
    let application = "{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: a}, \
        spec: {source: {repoURL: r, path: apps}, destination: {name: c}}}";
    let open = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, dta: {}}\n---\n".to_owned() + &text(4);
    let closed = (0..30).map(|number| format!("//- /apps/{number}.yaml\n{}", text(3))).collect::<String>();
    let all = format!("//- /app.yaml\n{application}\n//- /crd.yaml\n{}//- /apps/open.yaml\n{open}{closed}", text(0));
    let files = MemoryFileSystem::from_fixture(&all);
    let messages = |reaches: &[Reach]| {
        let mut workspace = Workspace::new(Arc::new(files.clone()), &Options::default());
        files.files.keys().for_each(|path| workspace.add(path));
        workspace.set_unsaved(Path::new("/apps/open.yaml"), open.clone());
        reaches.iter().for_each(|reach| drop(workspace.update_up_to(*reach)));
        let found = workspace.diagnostics(|_| true);
        Vec::from_iter(found.iter().filter(|it| it.finding.code == Code::Schema).map(|it| it.finding.message.clone()))
    };
    assert_eq!((messages(&[Reach::OpenManifests]).len(), messages(&[Reach::Whole]).len()), (1, 2));
    assert_eq!(messages(&[Reach::OpenManifests, Reach::Definitions, Reach::Whole]), messages(&[Reach::Whole]));
}

#[test]
fn a_closed_file_that_changes_before_an_early_step_is_not_forgotten() {
    let (Fixture { workspace, .. }, path) = (&mut saved(&[0, 4]), Path::new("/1.yaml"));
    workspace.set_unsaved(path, String::new());
    workspace.update_up_to(Reach::Definitions);
    workspace.drop_unsaved(path);
    workspace.update_up_to(Reach::OpenManifests);
    workspace.update();
    assert_eq!(workspace.diagnostics(|_| true).len(), 1);
}

#[test]
fn forgetting_clean_manifests_changes_no_count() {
    let unknown = text(3).replace("example.com", "example.net");
    let all = format!("//- /a.yaml\n{}//- /b.yaml\n{}---\n{}//- /c.yaml\n{unknown}", text(0), text(3), text(3));
    let files = MemoryFileSystem::from_fixture(&all);
    for only_reports in [false, true] {
        let mut workspace = Workspace::new(Arc::new(files.clone()), &Options { only_reports, ..Options::default() });
        files.files.keys().for_each(|path| workspace.add(path));
        workspace.update();
        assert_eq!(workspace.summary(|_| true), Summary { files: 3, objects: 4, unresolved: 1, unevaluated: 0 });
        assert_eq!(workspace.lowerings().any(|it| !it.forgotten.is_empty()), only_reports);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 100,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// An edit without a text closes the file unsaved.
    #[test]
    fn edits_of_manifests_give_the_findings_of_a_fresh_start(
        on_disk in prop::collection::vec(0..TEXTS, FILES),
        edits in prop::collection::vec((0..FILES, prop::option::of(0..TEXTS)), 1..8),
    ) {
        let (mut fixture, mut current) = (saved(&on_disk), on_disk.clone());
        for (file, choice) in edits {
            let path = format!("/{file}.yaml");
            match choice {
                Some(choice) => _ = fixture.workspace.set_unsaved(Path::new(&path), text(choice)),
                None => fixture.workspace.drop_unsaved(Path::new(&path)),
            }
            current[file] = choice.unwrap_or(on_disk[file]);
            fixture.workspace.update();
            prop_assert_eq!(fixture.findings(), saved(&current).findings());
        }
    }
}
