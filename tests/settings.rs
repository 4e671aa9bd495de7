//! `kubestage.toml`, the same on the command line and in the editor.

use kubestage_model::Code;
use serde_json::{Value, json};

use crate::support::client::Client;
use crate::support::{Project, repository};

const OLD: &str = "apiVersion: policy/v1beta1\nkind: PodDisruptionBudget\nmetadata: {name: a}\n";
const PLANNED: &str = r#"//- /main.tf
variable "wanted" {
  default = 1
}
resource "helm_release" "platform" {
  repository = "https://charts.example.com"
  chart      = "platform"
}
resource "kubernetes_manifest" "widget" {
  count    = var.wanted
  manifest = { apiVersion = "acme.test/v1", kind = "Widget", metadata = { name = "a", namespace = "default" } }
}
//- /none.tfvars
wanted = 0
"#;
const CHART: &str = "[[charts]]\nname = \"platform\"\ninstalls = [\"acme.test/Widget\"]\n";

fn with_settings(fixture: &str, settings: &str) -> Project {
    Project::new(&format!("{fixture}//- /kubestage.toml\n{settings}"))
}

#[test]
fn excludes_versions_and_severities_apply() {
    let files = format!("//- /a.yaml\n{OLD}//- /vendor/deep/b.yaml\n{OLD}");
    let faults = |settings: &str| with_settings(&files, &format!("exclude = [\"vendor/\"]\n{settings}")).faults();
    assert_eq!(faults(""), ["a.yaml:1 error removed-api"]);
    assert_eq!(faults("kubernetes-version = \"1.24\""), ["a.yaml:1 warning deprecated-api"]);
    assert_eq!(faults("[rules]\nremoved-api = \"warning\""), ["a.yaml:1 warning removed-api"]);
    assert_eq!(faults("[rules]\nremoved-api = \"off\""), [""; 0]);
}

#[test]
fn a_private_chart_a_var_file_and_preinstalled_kinds_change_the_verdict() {
    let faults = |settings: &str| with_settings(PLANNED, settings).faults();
    assert_eq!(faults(""), [""; 0]);
    assert_eq!(faults(CHART), ["main.tf:8 error crd-needed-at-plan"]);
    assert_eq!(faults(&format!("{CHART}[terraform]\nvar-files = [\"none.tfvars\"]")), [""; 0]);
    assert_eq!(with_settings(PLANNED, &format!("{CHART}[preinstalled]\ngroups = [\"*.test\"]")).findings(), [""; 0]);
}

#[test]
fn crds_are_read_from_an_ignored_folder() {
    let crd = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: widgets.acme.test}
spec: {group: acme.test, scope: Cluster, names: {kind: Widget, plural: widgets}, versions: [{name: v2, served: true, storage: true}]}\n";
    let files = format!(
        "//- /.gitignore\nbuild\n//- /build/crd.yaml\n{crd}//- /w.yaml\napiVersion: acme.test/v1\nkind: Widget\nmetadata: {{name: a}}\n"
    );
    assert_eq!(with_settings(&files, "").faults(), [""; 0]);
    assert_eq!(
        with_settings(&files, "crds = [\"build\"]\nexclude = [\"build\"]").faults(),
        ["w.yaml:1 error version-not-served"]
    );
}

#[test]
fn a_mistake_stops_the_check_and_names_what_was_meant() {
    for (settings, expected) in [
        ("\nexclud = []", "line 2: `exclud` is not known. Did you mean `exclude`?"),
        ("[rules]\nremove-api = \"off\"", "Did you mean `removed-api`?"),
        ("[rules]\nscope = \"warn\"", "Did you mean `warning`?"),
        ("[preinstalled]\nplatform = \"gk\"", "Did you mean `gke`?"),
        ("[preinstalled]\nkinds = [\"Issuer\"]", "nor a kind like"),
        ("crds = [\"..\"]", "is not in the workspace"),
        ("kubeconfig = \"x\"", "`kubeconfig` is not known"),
        ("version = 2\nnew = 1", "format version 2"),
    ] {
        let output = with_settings("", settings).kubestage(&["check", "--no-cluster"]);
        let error = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(2) && error.contains(expected), "{error}");
    }
}

#[test]
fn the_editor_follows_the_file() {
    let project = with_settings(&format!("//- /a.yaml\n{OLD}"), "kubernetes-version = \"1.24\"");
    let mut client = Client::start(&project);
    client.expect(&["a.yaml:1 deprecated-api"]);
    let rewrite = |client: &mut Client, settings: &str| {
        project.write("kubestage.toml", settings);
        let changes = [json!({"uri": client.uri("kubestage.toml"), "type": 2})];
        client.notify("workspace/didChangeWatchedFiles", json!({"changes": changes}));
    };
    rewrite(&mut client, "exclude = [\"*.yaml\"]");
    client.expect(&[]);
    rewrite(&mut client, "exclud = 1");
    client.wait_until(|client| client.received.iter().any(|it| it.to_string().contains("Did you mean `exclude`")));
}

/// Users keep these files, so this one must go on loading as it stands.
#[test]
fn the_documented_file_of_version_1_loads() {
    let page = std::fs::read_to_string(repository().join("docs/settings.md")).unwrap();
    let documented = page.split("```toml\n").nth(1).unwrap().split("```").next().unwrap();
    assert!(documented.contains("version = 1"));
    assert_eq!(with_settings("//- /vendor/crds/none.yaml\n", documented).faults(), [""; 0]);
}

#[test]
fn the_json_schema_lists_every_code_and_platform() {
    let schema: Value =
        serde_json::from_slice(&std::fs::read(repository().join("kubestage.schema.json")).unwrap()).unwrap();
    let codes: Value = Code::ALL.iter().map(|code| code.name()).collect();
    let platforms: Value = kubestage_kinds::catalog::platforms().iter().map(|it| it.name.as_str()).collect();
    assert_eq!(schema["properties"]["rules"]["propertyNames"]["enum"], codes);
    assert_eq!(schema["properties"]["preinstalled"]["properties"]["platform"]["enum"], platforms);
}
