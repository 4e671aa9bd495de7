//! The protocol: synchronisation, positions, folders and the quick-fix.

mod features;
mod loading;

use serde_json::json;

use crate::delivery::{CRD, OVEN};
use crate::support::client::{Client, range};
use crate::support::{KUBESTAGE, Project};

const RELEASE: &str = r#"resource "helm_release" "keda" {
  repository = "https://kedacore.github.io/charts"
  chart      = "keda"
}
"#;
const OBJECT: &str = r#"resource "kubectl_manifest" "scaler" {
  yaml_body = yamlencode({ apiVersion = "keda.sh/v1alpha1", kind = "ScaledObject", metadata = { name = "web" } })
}
"#;
const FAULT: &str = "object.tf:1 missing-dependency";

fn faulty() -> Project {
    Project::new(&format!("//- /release.tf\n{RELEASE}//- /object.tf\n{OBJECT}"))
}

#[test]
fn findings_follow_unsaved_edits_across_files() {
    let project = faulty();
    let mut client = Client::start(&project);
    client.expect(&[FAULT]);
    assert_eq!(
        client.diagnostics["object.tf"][0]["relatedInformation"].as_array().unwrap().last().unwrap()["location"]["uri"],
        client.uri("release.tf")
    );

    client.open("release.tf", RELEASE);
    client.edit("release.tf", (1, 0), (1, 0), "  count = 0\n");
    client.expect(&[]);
    client.edit("release.tf", (1, 10), (1, 11), "");
    client.expect(&[FAULT, "release.tf:2 syntax"]);
    client.notify("textDocument/didClose", json!({"textDocument": {"uri": client.uri("release.tf")}}));
    client.expect(&[FAULT]);
}

#[test]
fn the_quick_fix_inserts_the_edge_into_the_version_that_it_saw() {
    let project = faulty();
    let capabilities = json!({"workspace": {"workspaceEdit": {"documentChanges": true}}});
    let mut client = Client::with(&project, project.command(KUBESTAGE), json!({"capabilities": capabilities}));
    client.open("object.tf", OBJECT);
    let action = &client.code_actions("object.tf", 0)[0];
    let change = &action["edit"]["documentChanges"][0];
    assert_eq!((&action["isPreferred"], &change["textDocument"]["version"]), (&json!(true), &json!(0)));
    assert_eq!(change["edits"][0]["newText"], "\n\n  depends_on = [helm_release.keda]\n");
    assert_eq!(client.code_actions("object.tf", 2), json!([]));
}

#[test]
fn a_quick_fix_never_edits_a_file_as_it_no_longer_is() {
    let call = "module \"app\" {\n  source = \"./app\"\n}\n";
    let project = Project::new(&format!("//- /release.tf\n{RELEASE}//- /main.tf\n{call}//- /app/object.tf\n{OBJECT}"));
    let mut client = Client::start(&project);
    client.open("app/object.tf", OBJECT);
    client.expect(&["app/object.tf:1 missing-dependency"]);
    project.write("main.tf", format!("# one\n# two\n{call}"));
    let actions = client.code_actions("app/object.tf", 0);
    assert_eq!(actions[0]["edit"]["changes"][client.uri("main.tf")][0]["range"], range((3, 18), (4, 0)));
}

#[test]
fn columns_count_in_the_negotiated_unit() {
    let text = "{metadata: {name: \"é😀\"}, kind: Deplyoment, apiVersion: apps/v1}\r\n";
    for (encodings, chosen, column) in [(json!(["utf-16", "utf-8"]), "utf-8", 29), (json!(null), "utf-16", 26)] {
        let project = Project::new("");
        let params = json!({"capabilities": {"general": {"positionEncodings": encodings}}});
        let mut client = Client::with(&project, project.command(KUBESTAGE), params);
        assert_eq!(client.initialized["capabilities"]["positionEncoding"], chosen);
        client.open("new [é].yaml", text);
        client.expect(&["new [é].yaml:1 unknown-kind"]);
        assert_eq!(client.diagnostics["new [é].yaml"][0]["range"]["start"]["character"], column);
        client.edit("new [é].yaml", (0, column + 6), (0, column + 16), "ServiceAccount");
        client.edit("new [é].yaml", (0, column + 34), (0, 999), "v1}");
        client.edit("new [é].yaml", (9, 0), (9, 0), "# \u{2028}\n");
        client.wait_until(|client| client.diagnostics.values().flatten().all(|it| it["code"] == "schema"));
    }
}

#[test]
fn watched_files_come_and_go_unless_they_are_ignored() {
    let project = Project::new(&format!("//- /.gitignore\nbuild/\n//- /object.tf\n{OBJECT}"));
    let capabilities = json!({"workspace": {"didChangeWatchedFiles": {"dynamicRegistration": true}}});
    let mut client = Client::with(&project, project.command(KUBESTAGE), json!({"capabilities": capabilities}));
    client.wait_until(|client| client.received.iter().any(|it| it["method"] == "client/registerCapability"));
    let changed = |client: &mut Client, paths: &[&str]| {
        let changes: Vec<_> = paths.iter().map(|path| json!({"uri": client.uri(path), "type": 2})).collect();
        client.notify("workspace/didChangeWatchedFiles", json!({"changes": changes}));
    };
    for path in ["release.tf", "build/main.tf", "new/deep/main.tf"] {
        project.write(path, if path == "release.tf" { RELEASE.into() } else { format!("{OBJECT}{RELEASE}") });
    }
    changed(&mut client, &["release.tf", "build/main.tf", "new"]);
    client.expect(&["new/deep/main.tf:1 missing-dependency", FAULT]);
    std::fs::remove_dir_all(project.root.join("new")).unwrap();
    std::fs::remove_file(project.root.join("release.tf")).unwrap();
    changed(&mut client, &["new", "release.tf"]);
    client.expect(&[]);
}

#[test]
fn an_ignored_folder_of_crds_is_followed_too() {
    let settings = "//- /.gitignore\nbuild\n//- /kubestage.toml\ncrds = [\"build\"]\n";
    let project = Project::new(&format!("{settings}//- /build/crd.yaml\n{CRD}//- /oven.yaml\n{OVEN}"));
    let mut client = Client::start(&project);
    client.request("workspace/symbol", json!({"query": ""}));
    project.write("build/crd.yaml", CRD.replace("name: v1", "name: v2"));
    client.expect(&["oven.yaml:1 version-not-served"]);
}

#[test]
fn an_open_file_shows_a_cause_that_is_first_reported_elsewhere() {
    let (project, follower) =
        (faulty(), OBJECT.replace("scaler\" {", "next\" {\n  depends_on = [kubectl_manifest.scaler]"));
    project.write("next.tf", &follower);
    let mut client = Client::start(&project);
    client.expect(&[FAULT]);
    client.open("next.tf", &follower);
    client.expect(&["next.tf:1 missing-dependency", FAULT]);
    assert_eq!(client.code_actions("next.tf", 0)[0]["isPreferred"], true);
    client.notify("textDocument/didClose", json!({"textDocument": {"uri": client.uri("next.tf")}}));
    client.expect(&[FAULT]);
}

#[test]
fn workspace_folders_come_and_go() {
    let project = Project::new(&format!("//- /a/main.tf\n{OBJECT}{RELEASE}//- /b/main.tf\n{OBJECT}{RELEASE}"));
    let folder = |name: &str| json!([{"name": name, "uri": format!("file://{}/{name}", project.root.display())}]);
    let mut client = Client::with(&project, project.command(KUBESTAGE), json!({"workspaceFolders": folder("a")}));
    client.expect(&["a/main.tf:1 missing-dependency"]);
    client.notify("workspace/didChangeWorkspaceFolders", json!({"event": {"added": folder("b"), "removed": []}}));
    client.expect(&["a/main.tf:1 missing-dependency", "b/main.tf:1 missing-dependency"]);
    client.notify("workspace/didChangeWorkspaceFolders", json!({"event": {"added": [], "removed": folder("a")}}));
    client.expect(&["b/main.tf:1 missing-dependency"]);
}

#[test]
fn a_file_opened_without_a_workspace_is_checked_with_its_neighbours() {
    let project = faulty();
    let mut client = Client::with(&project, project.command(KUBESTAGE), json!({"rootUri": null}));
    client.open("object.tf", OBJECT);
    client.expect(&[FAULT]);
}

#[test]
fn settings_apply_at_once_and_a_bad_one_is_named() {
    let project =
        Project::new("//- /a.yaml\napiVersion: policy/v1beta1\nkind: PodDisruptionBudget\nmetadata: {name: a}\n");
    let mut client = Client::start(&project);
    client.expect(&["a.yaml:1 removed-api"]);
    client
        .notify("workspace/didChangeConfiguration", json!({"settings": {"kubestage": {"kubernetesVersion": "1.24"}}}));
    client.expect(&["a.yaml:1 deprecated-api"]);
    client.notify("workspace/didChangeConfiguration", json!({"settings": {"kubernetesVersion": "new"}}));
    client.wait_until(|client| {
        client.received.iter().any(|it| it["params"]["message"].as_str().is_some_and(|it| it.contains("`new`")))
    });
}

#[test]
fn exit_ends_the_server_while_its_input_is_open() {
    for (is_orderly, status) in [(true, 0), (false, 1)] {
        let project = Project::new("");
        let mut client = Client::start(&project);
        if is_orderly {
            client.request("shutdown", json!(null));
        }
        client.notify("exit", json!(null));
        assert_eq!(client.server.wait().unwrap().code(), Some(status));
    }
}
