//! Repaired roots, applied by Terraform and OpenTofu to a real API server.

use super::{edges, fix, project, splits};
use crate::support::{KUBESTAGE, Project, repository};

const PRELUDE: &str = r#"
export TF_VAR_kubeconfig=$KUBECONFIG TF_IN_AUTOMATION=1
roots() { echo . $(ls -d stage-* 2>/dev/null); }
each() { for root in $(roots); do (cd "$root" && $TOOL init >/dev/null && $TOOL "$@" -no-color -input=false); done; }
uids() { kubectl get crd,widgets,secrets -A -o jsonpath='{range .items[*]}{.metadata.name} {.metadata.uid}{"\n"}{end}' | grep -v '\.v[2-9] '; }
"#;

fn on_cluster(project: &Project, tool: &str, script: &str) {
    let mut command = project.command(repository().join("tests/lab/cluster"));
    let output = command
        .args(["bash", "-euc", &format!("{PRELUDE}{script}")])
        .env("TOOL", tool)
        .env("KUBESTAGE", KUBESTAGE)
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}{}",
        String::from_utf8_lossy(&output.stdout),
        String::from_utf8_lossy(&output.stderr)
    );
}

/// Applies the faulty root a target at a time, as its user once did, and repairs it. Each object must be the one that
/// it was, with nothing left to plan. Then the repaired roots must also apply to an empty cluster.
fn adopts_and_starts_afresh(fixture: &str, tool: &str, targets: &str, flags: &str) {
    let project = project(fixture);
    let script = format!(
        r#"for target in {targets}; do each apply -auto-approve -target="$target"; done
        each apply -auto-approve
        uids >../before
        "$KUBESTAGE" fix --no-cluster --unsafe {flags}
        $TOOL fmt -check -recursive -diff
        each apply -auto-approve
        uids | diff ../before -
        each plan -detailed-exitcode"#
    );
    on_cluster(&project, tool, &script);
    on_cluster(
        &project,
        tool,
        "find . -name '*.tfstate*' -delete; each apply -auto-approve; uids | wc -l | diff <(wc -l <../before) -",
    );
}

#[test]
#[ignore = "needs terraform and an API server"]
fn a_parted_module_keeps_its_objects() {
    adopts_and_starts_afresh(splits::PARTED_MODULE, "terraform", "module.platform[0].helm_release.operator", "");
}

#[test]
#[ignore = "needs tofu and an API server"]
fn three_stages_keep_their_objects_under_opentofu() {
    let providers = "terraform {\n  required_providers {\n    kubernetes = { source = \"registry.terraform.io/hashicorp/kubernetes\" }\n  }\n}\n";
    let fixture = format!("{}//- /versions.tf\n{providers}", splits::THREE_STAGES);
    adopts_and_starts_afresh(&fixture, "tofu", "terraform_data.cluster kubernetes_manifest.crd", "");
}

#[test]
#[ignore = "needs terraform and an API server"]
fn a_conversion_keeps_its_object() {
    adopts_and_starts_afresh(&splits::conversion(), "terraform", "helm_release.operator", "--prefer convert");
}

#[test]
#[ignore = "needs terraform and an API server"]
fn separating_the_crds_of_a_for_each_keeps_them() {
    let project = project(splits::ONE_FOR_EACH);
    let script = r#"cp main.tf ../main.tf && sed -i 's/, "widget.yaml"//' main.tf && each apply -auto-approve
        cp ../main.tf . && each apply -auto-approve && uids >../before
        "$KUBESTAGE" fix --no-cluster --unsafe && $TOOL fmt -check -recursive -diff
        each apply -auto-approve && uids | diff ../before - && each plan -detailed-exitcode"#;
    on_cluster(&project, "terraform", &script.replace(" && ", "\n"));
}

/// With `-target`, Terraform applies the installer only if there is an edge to it.
#[test]
#[ignore = "needs terraform and an API server"]
fn edges_through_variables_and_outputs_hold() {
    for (fixture, consumer) in [
        (edges::module_with_documents(), "module.app"),
        (edges::module_that_waits_for_its_consumer(), "kubectl_manifest.one"),
    ] {
        let project = project(&fixture);
        fix(&project, &[]);
        on_cluster(
            &project,
            "terraform",
            &format!("$TOOL fmt -check -recursive -diff; each apply -auto-approve -target={consumer}; uids"),
        );
    }
}
