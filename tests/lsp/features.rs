//! The requests of the language server, for clients with many capabilities and with none.

use serde_json::{Value, json};

use super::{OBJECT, RELEASE};
use crate::support::client::{Client, range};
use crate::support::{KUBESTAGE, Project};

const PLANNED: &str = r#"resource "kubernetes_manifest" "scaler" {
  manifest = { apiVersion = "keda.sh/v1alpha1", kind = "ScaledObject", metadata = { name = "web", namespace = "default" } }
}
"#;

fn project(object: &str) -> Project {
    Project::new(&format!("//- /release.tf\n{RELEASE}//- /object.tf\n{object}"))
}

/// With what Neovim 0.12 announces, as far as the server reads it.
fn able(project: &Project) -> Client {
    let refreshes = json!({"refreshSupport": true});
    let capabilities = json!({
        "window": {"workDoneProgress": true, "showDocument": {"support": true}},
        "workspace": {
            "diagnostics": refreshes, "codeLens": refreshes, "inlayHint": refreshes,
            "workspaceEdit": {"resourceOperations": ["rename", "create", "delete"]},
        },
        "textDocument": {
            "completion": {"completionItem": {"snippetSupport": true, "documentationFormat": ["markdown"]}},
            "hover": {"contentFormat": ["markdown", "plaintext"]},
            "documentSymbol": {"hierarchicalDocumentSymbolSupport": true},
            "codeAction": {"dataSupport": true, "resolveSupport": {"properties": ["edit", "command"]}},
            "diagnostic": {},
        },
    });
    Client::with(project, project.command(KUBESTAGE), json!({"capabilities": capabilities}))
}

/// A request about a place, or about the whole file.
fn ask(client: &mut Client, method: &str, path: &str, (line, character): (u32, u32)) -> Value {
    let params = json!({
        "textDocument": {"uri": client.uri(path)},
        "position": {"line": line, "character": character},
        "range": range((0, 0), (99, 0)),
        "context": {"includeDeclaration": true, "triggerKind": 1},
    });
    client.request(&format!("textDocument/{method}"), params)
}

fn receive(client: &mut Client, method: &str) -> Value {
    client.wait_until(|client| client.received.iter().any(|it| it["method"] == method));
    let position = client.received.iter().position(|it| it["method"] == method).unwrap();
    client.received.remove(position)["params"].take()
}

fn titled(items: &Value, key: &str, start: &str) -> Value {
    let mut all = items.as_array().unwrap().iter();
    all.find(|it| it[key].as_str().unwrap().starts_with(start)).unwrap_or_else(|| panic!("{start}: {items}")).clone()
}

#[test]
fn completion_and_hover_use_snippets_and_markdown_only_where_they_are_understood() {
    let project = Project::new("");
    let text = "apiVersion: apps/v1\r\nkind: Deployment\r\nspec:\r\n  replicas: 1\r\n  str\r\n";
    let clients =
        [(able(&project), "strategy:\n  $0", "markdown"), (Client::start(&project), "strategy:\r\n    ", "plaintext")];
    for (mut client, inserted, format) in clients {
        client.open("a.yaml", text);
        let item = titled(&ask(&mut client, "completion", "a.yaml", (4, 5))["items"], "label", "strategy");
        assert_eq!(item["textEdit"], json!({"range": range((4, 2), (4, 5)), "newText": inserted}));
        let hover = ask(&mut client, "hover", "a.yaml", (3, 4));
        assert_eq!((&hover["contents"]["kind"], &hover["range"]), (&json!(format), &range((3, 2), (3, 10))));
        assert_eq!(ask(&mut client, "hover", "closed.yaml", (0, 0)), Value::Null);
    }
}

#[test]
fn completion_sees_the_edits_just_before_it() {
    let project = Project::new("");
    let mut client = Client::start(&project);
    client.open("a.yaml", "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec:\n");
    client.open("a.tf", OBJECT);
    ask(&mut client, "hover", "a.yaml", (0, 0));
    client.edit("a.yaml", (1, 6), (1, 9), "Service");
    client.edit("a.yaml", (4, 0), (4, 0), "  cl");
    titled(&ask(&mut client, "completion", "a.yaml", (4, 4))["items"], "label", "clusterIP");
    client.edit("a.tf", (2, 0), (3, 0), &format!("  depends_on = []\n}}\n{RELEASE}"));
    titled(&ask(&mut client, "completion", "a.tf", (2, 16))["items"], "label", "helm_release.keda");
}

#[test]
fn an_installer_and_its_objects_lead_to_each_other() {
    let project = project(PLANNED);
    let mut client = able(&project);
    client.open("release.tf", RELEASE);
    client.open("object.tf", PLANNED);
    assert_eq!(ask(&mut client, "definition", "object.tf", (1, 60))[0]["uri"], client.uri("release.tf"));
    assert_eq!(ask(&mut client, "references", "release.tf", (2, 4))[0]["uri"], client.uri("object.tf"));
    assert_eq!(ask(&mut client, "documentSymbol", "object.tf", (0, 0))[0]["name"], "ScaledObject/web");
    assert_eq!(client.request("workspace/symbol", json!({"query": "web"}))[0]["containerName"], "default");
    assert_eq!(ask(&mut client, "inlayHint", "object.tf", (0, 0))[0]["label"], "stage 2 of 2 once split");
    assert_eq!(ask(&mut client, "inlayHint", "release.tf", (0, 0))[0]["label"], "stage 1 of 2 once split");

    let command = ask(&mut client, "codeLens", "release.tf", (0, 0))[0]["command"].take();
    client.request("workspace/executeCommand", command.clone());
    assert_eq!(receive(&mut client, "window/showDocument")["uri"], client.uri("object.tf"));
    client.edit("object.tf", (0, 0), (3, 0), "");
    receive(&mut client, "workspace/codeLens/refresh");
    receive(&mut client, "workspace/inlayHint/refresh");

    let mut plain = Client::start(&project);
    plain.open("release.tf", RELEASE);
    plain.request("workspace/executeCommand", command);
    assert_eq!(receive(&mut plain, "window/showMessage")["message"], "kubestage: it is needed at object.tf:2.");
}

#[test]
fn a_split_is_built_once_it_is_chosen_and_is_one_edit() {
    let project = project(PLANNED);
    let mut client = able(&project);
    client.open("object.tf", PLANNED);
    let action = titled(&client.code_actions("object.tf", 0), "title", "Split into 2 stages");
    assert_eq!(action["edit"], Value::Null);
    let changes = client.request("codeAction/resolve", action.clone())["edit"]["documentChanges"].take();
    let is_created = |it: &Value| it["kind"] == "create" && it["uri"].as_str().unwrap().contains("/stage-2/");
    assert!(changes.as_array().unwrap().iter().any(is_created), "{changes}");
    let told = receive(&mut client, "window/showMessage");
    assert!(told["message"].as_str().unwrap().ends_with("Save all files before you apply."), "{told}");

    project.write("override.tf", "");
    client
        .notify("workspace/didChangeWatchedFiles", json!({"changes": [{"uri": client.uri("override.tf"), "type": 1}]}));
    assert_eq!(client.request("codeAction/resolve", action)["edit"], Value::Null);
    assert!(receive(&mut client, "window/showMessage")["message"].as_str().unwrap().contains("an override file"));
}

#[test]
fn a_client_that_cannot_create_files_is_told_what_to_run() {
    let project = project(PLANNED);
    let mut client = Client::start(&project);
    client.open("object.tf", PLANNED);
    let action = titled(&client.code_actions("object.tf", 0), "title", "Split into 2 stages");
    client.request("workspace/executeCommand", action["command"].clone());
    assert!(receive(&mut client, "window/showMessage")["message"].as_str().unwrap().contains("kubestage fix"));
}

#[test]
fn fix_all_makes_the_safe_fixes_and_ignores_nothing() {
    let text = format!("{OBJECT}{}{PLANNED}", OBJECT.replace("scaler", "other"));
    let project = project(&text);
    for mut client in [able(&project), Client::start(&project)] {
        client.open("object.tf", &text);
        let listed = client.code_actions("object.tf", 0);
        assert_eq!(titled(&listed, "title", "Ignore `missing-dependency`")["isPreferred"], false);
        assert_eq!(titled(&listed, "title", "Make every")["kind"], "source.fixAll.kubestage");

        let context = json!({"diagnostics": [], "only": ["source.fixAll"]});
        let params = json!({"textDocument": {"uri": client.uri("object.tf")}, "range": range((0, 0), (0, 0)), "context": context});
        let action = client.request("textDocument/codeAction", params)[0].take();
        let edit = client.request("codeAction/resolve", action)["edit"].take();
        let added = "\n  depends_on = [helm_release.keda]\n";
        let edits = [2, 5].map(|line| json!({"range": range((line, 0), (line, 0)), "newText": added}));
        assert_eq!(edit["changes"], json!({client.uri("object.tf"): edits}));
        assert_eq!(client.code_actions("object.tf", 0), listed);
    }
}

#[test]
fn open_files_are_pulled_and_the_others_pushed() {
    let project = project(OBJECT);
    let mut client = able(&project);
    client.expect(&["object.tf:1 missing-dependency"]);
    for kind in ["begin", "end"] {
        assert_eq!(receive(&mut client, "$/progress")["value"]["kind"], kind);
    }
    client.open("object.tf", OBJECT);
    client.expect(&[]);
    assert_eq!(ask(&mut client, "diagnostic", "object.tf", (0, 0))["items"][0]["code"], "missing-dependency");
    client.open("release.tf", &RELEASE.replace("  chart", "  count = 0\n  chart"));
    receive(&mut client, "workspace/diagnostic/refresh");
    for path in ["release.tf", "object.tf"] {
        client.notify("textDocument/didClose", json!({"textDocument": {"uri": client.uri(path)}}));
    }
    client.expect(&["object.tf:1 missing-dependency"]);
}

#[test]
fn changes_on_disk_are_noticed_for_a_client_that_reports_none() {
    let project = project(OBJECT);
    let mut client = Client::start(&project);
    client.expect(&["object.tf:1 missing-dependency"]);
    project.write("new/main.tf", format!("{OBJECT}{RELEASE}"));
    client.expect(&["new/main.tf:1 missing-dependency", "object.tf:1 missing-dependency"]);
    std::fs::remove_file(project.root.join("object.tf")).unwrap();
    client.expect(&["new/main.tf:1 missing-dependency"]);
}
