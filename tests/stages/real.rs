//! Repairs and the script of `kubestage stages`, with the real tools and a real API server.

use super::{project, small, splits};
use crate::cases;
use crate::support::{KUBESTAGE, Project, repository};

const PRELUDE: &str = r#"
export TF_VAR_kubeconfig=$KUBECONFIG TF_IN_AUTOMATION=1
fix() { "$KUBESTAGE" fix --no-cluster --unsafe "$@" || [ $? = 1 ]; }
stages() { "$KUBESTAGE" stages --no-cluster --format sh >../stages.sh; sh ../stages.sh --yes; }
uids() { kubectl get crd,ovens -A -o jsonpath='{.items[*].metadata.uid}'; }
"#;

fn on_cluster(project: &Project, script: &str) {
    let mut command = project.command(repository().join("tests/lab/cluster"));
    let output =
        command.args(["bash", "-euc", &format!("{PRELUDE}{script}")]).env("KUBESTAGE", KUBESTAGE).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
}

/// The cases have no kind in common, so they can share a cluster.
fn applies_cases(names: &[&str], repair: &str) {
    let (project, mut script) = (project(""), String::new());
    for (number, name) in names.iter().enumerate() {
        let case = cases::all().into_iter().find(|it| it.folder.ends_with(name)).unwrap();
        let checks = String::from_iter(case.objects.iter().map(|object| format!("kubectl get {object}\n")));
        script += &format!("cp -R '{}' ../{number}\ncd ../{number}\n{repair}\nstages\n{checks}", case.folder.display());
    }
    on_cluster(&project, &script);
}

#[test]
#[ignore = "needs kubectl, helm and an API server"]
fn repaired_cases_apply_to_an_empty_cluster() {
    let names = [
        "kubectl/list-kind",
        "kubectl/directory-applied-by-makefile",
        "kustomize/overlay-adds-object",
        "helm/subchart-templates-crd",
    ];
    applies_cases(&names, "fix --allow-move");
}

#[test]
#[ignore = "needs kubectl, terraform and an API server"]
fn the_script_stages_what_is_not_repaired() {
    applies_cases(&["kubectl/crd-then-object", "terraform/modules-with-depends-on"], "");
}

/// A `count` has to be imported by number, and a null has to cross from one state to the other.
#[test]
#[ignore = "needs kubectl, terraform and an API server"]
fn the_script_hands_live_objects_to_a_new_stage() {
    let project = Project::copy_of("tests/cases/terraform/provider-from-same-run");
    let counted = project.read("main.tf").replace("  manifest = {", "  count = 1\n\n  manifest = {");
    project.write("main.tf", counted);
    let script = "unset TF_VAR_kubeconfig
        uid() { kubectl get priorityclass batch -o jsonpath='{.metadata.uid}'; }
        stages
        uid >../before
        fix
        stages
        uid | diff ../before -
        terraform -chdir=stage-2 plan -detailed-exitcode";
    on_cluster(&project, script);
}

#[test]
#[ignore = "needs helm and an API server"]
fn a_crd_outlives_its_move_in_two_steps_and_new_versions_are_accepted() {
    let project = project(splits::TEMPLATED_CRD);
    project.write("../old/old.yaml", small::OLD_VERSIONS.split_once('\n').unwrap().1);
    project.write("../oven.yaml", super::OVEN);
    let script = "helm install bakery .
        kubectl wait --for=condition=Established crd --all
        cp ../oven.yaml templates
        helm upgrade bakery .
        uids >../before
        fix
        helm upgrade bakery .
        fix --allow-move
        test -f crds/crd.yaml
        helm upgrade bakery .
        uids | diff ../before -
        cd ../old
        fix
        kubectl apply -f old.yaml";
    on_cluster(&project, script);
}
