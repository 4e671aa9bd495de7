use serde_json::{Value, json};

use super::{expand, output, project};
use crate::support::Project;
use crate::support::client::Client;

const CHART: &str = "//- /operator/Chart.yaml\nname: operator\nversion: 1.0.0\n//- /operator/crds/crd.yaml\n$CRD\n";
const MANIFEST: &str = r#"resource "kubernetes_manifest" "oven" {
  manifest = { apiVersion = "bakery.example.org/v1", kind = "Oven", metadata = { name = "deck", namespace = "default" } }
}
"#;

/// Each step as `STAGE FOLDER: COMMAND`, with what it waits for.
fn steps(project: &Project, paths: &[&str]) -> Vec<String> {
    let plan: Value =
        serde_json::from_str(&output(project, &[&["stages", "--format", "json"], paths].concat())).unwrap();
    let describe = |step: &Value| {
        let command = step["commands"].as_array().unwrap().last().unwrap().as_array().unwrap().iter();
        let words = command.chain(step["awaits"].as_array().unwrap().iter().map(|it| &it["crd"]));
        let words: Vec<&str> = words.map(|it| it.as_str().unwrap()).collect();
        format!("{} {}: {}", step["stage"], step["folder"].as_str().unwrap(), words.join(" "))
    };
    plan["steps"].as_array().unwrap().iter().map(describe).collect()
}

#[test]
fn runs_follow_those_that_provide_their_kinds_and_namespaces() {
    let project = project(&format!(
        "{CHART}//- /a.yaml\napiVersion: bakery.example.org/v1\nkind: Oven\nmetadata: {{name: a, namespace: shop}}
//- /z/kustomization.yaml\nresources: [namespace.yaml]\n//- /z/namespace.yaml\napiVersion: v1\nkind: Namespace\nmetadata: {{name: shop}}
//- /library/Chart.yaml\nname: library\nversion: 1.0.0\ntype: library\n//- /examples/oven.yaml\n$OVEN\n"
    ));
    let chart = "1 operator: helm upgrade --install --dependency-update operator . ovens.bakery.example.org";
    assert_eq!(steps(&project, &[]), [chart, "1 z: kubectl apply -k .", "2 .: kubectl apply -f a.yaml"]);
    assert_eq!(steps(&project, &["examples"]), [chart, "2 examples: kubectl apply -f oven.yaml"]);
}

#[test]
fn what_another_run_applies_is_left_out() {
    let project = project(
        "//- /Makefile\ncrds:\n\tbash scripts/crds.sh\ndeploy: crds\n\tkubectl apply -f oven.yaml\ntest-e2e:\n\tkubectl apply -f oven.yaml
//- /scripts/crds.sh\nkubectl apply -f crd.yaml\n//- /crd.yaml\n$CRD\n//- /oven.yaml\n$OVEN\n",
    );
    assert_eq!(steps(&project, &[]), ["1 .: make deploy"]);
    assert_eq!(steps(&project, &["scripts"]), ["1 .: bash ./scripts/crds.sh"]);
}

#[test]
fn of_two_overlays_for_the_same_objects_one_is_taken() {
    let project = project(
        "//- /base/kustomization.yaml\nresources: [oven.yaml]\n//- /base/oven.yaml\n$OVEN
//- /dev/kustomization.yaml\nresources: [../base]\n//- /prod/kustomization.yaml\nresources: [../base]\n",
    );
    assert!(output(&project, &["stages"]).ends_with("Left out prod: dev applies some of the same objects.\n"));
    assert_eq!(steps(&project, &["prod"]), ["1 prod: kubectl apply -k ."]);
}

#[test]
fn a_file_with_a_crd_and_its_object_is_applied_twice() {
    let apply = ".: kubectl apply -f all.yaml";
    let expected = [format!("1 {apply} ovens.bakery.example.org"), format!("2 {apply}")];
    assert_eq!(steps(&project("//- /all.yaml\n$CRD\n---\n$OVEN\n"), &[]), expected);
}

#[test]
fn a_root_is_staged_by_targets_until_it_is_split() {
    let project = project(&format!(
        r#"{CHART}//- /main.tf
variable "token" {{
  sensitive = true
}}
provider "kubernetes" {{
  token = var.token
}}
module "platform" {{
  source = "./modules/platform"
  count  = 1
}}
{MANIFEST}//- /terraform.tfvars
token = "hunter2"
//- /modules/platform/main.tf
resource "helm_release" "operator" {{
  name  = "operator"
  chart = "./operator"
}}
//- /modules/unused/main.tf
{MANIFEST}"#
    ));
    let first = "1 .: terraform apply -target=module.platform[0].helm_release.operator ovens.bakery.example.org";
    assert_eq!(steps(&project, &[]), [first, "2 .: terraform apply"]);
    output(&project, &["fix", "--unsafe"]);
    let second = "2 stage-2: terraform apply -var-file=../terraform.tfvars";
    assert_eq!(steps(&project, &[]), ["1 .: terraform apply ovens.bakery.example.org", second]);
}

#[test]
#[cfg(unix)]
fn the_script_asks_first_and_names_stay_text() {
    use std::os::unix::fs::PermissionsExt;

    let name = "-a'$(touch owned)\"]\n`b`";
    let project = project("//- /crd.yaml\n$CRD\n//- /main.tofu\nresource \"terraform_data\" \"a\" {}\n");
    project.write(format!("{name}/oven.yaml"), expand("$OVEN\n"));
    project.write("../stages.sh", output(&project, &["stages", "--format", "sh"]));
    for program in ["kubectl", "tofu"] {
        project.write(format!("../bin/{program}"), "#!/bin/sh\necho \"${PWD##*/}: ${0##*/} $*\"\n");
        std::fs::set_permissions(project.root.join("../bin").join(program), PermissionsExt::from_mode(0o755)).unwrap();
    }
    let run = |line: &str| {
        let output = project.command("sh").args(["-c", &format!("PATH=$PWD/../bin:$PATH; {line}")]).output().unwrap();
        (output.status.code(), String::from_utf8(output.stdout).unwrap())
    };
    assert_eq!(run("sh ../stages.sh </dev/null"), (Some(1), String::new()));
    assert_eq!(
        run("printf 'y\\ns\\nn\\n' | sh ../stages.sh"),
        (Some(1), "workspace: tofu init\nworkspace: tofu apply\n".into())
    );
    let expected = format!(
        "workspace: tofu init\nworkspace: tofu apply -auto-approve\nworkspace: kubectl apply -f crd.yaml
workspace: kubectl wait --for=condition=Established --timeout=10s crd/ovens.bakery.example.org\n{name}: kubectl apply -f oven.yaml\n"
    );
    assert_eq!(run("sh ../stages.sh --yes"), (Some(0), expected));
    assert!(!project.root.join("owned").exists());

    let mermaid = output(&project, &["stages", "--format", "mermaid"]);
    assert!(mermaid.contains("step3[\"-a#39;#36;(touch owned)#34;#93; #96;b#96;/oven.yaml (kubectl)\"]"), "{mermaid}");
    assert!(mermaid.ends_with("  step2 --> step3\n"));
}

#[test]
fn the_server_answers_with_the_plan_and_its_picture() {
    let project = project("//- /crd.yaml\n$CRD\n//- /oven.yaml\n$OVEN\n");
    let mut expected: Value = serde_json::from_str(&output(&project, &["stages", "--format", "json"])).unwrap();
    expected["mermaid"] = output(&project, &["stages", "--format", "mermaid"]).into();
    let answer = Client::start(&project).request("workspace/executeCommand", json!({"command": "kubestage.stages"}));
    assert_eq!(answer, expected);
}
