use std::net::TcpListener;

use serde_json::json;

use super::mock::{Mock, State};
use super::{WIDGET, editor, sent, wait_for_state, write_kubeconfig};
use crate::support::Project;

#[test]
fn diagnostics_follow_the_cluster_through_an_expired_watch_and_an_outage() {
    let project = Project::new(&format!("//- /w.yaml\n{WIDGET}"));
    let mock = Mock::start(&project, State { expires_watches: true, ..State::default() });
    let mut client = editor(&project);
    client.expect(&["w.yaml:2 crd-not-installed"]);
    mock.state().has_widgets = true;
    client.expect(&[]);

    mock.state().refusals = vec![("/", 401)];
    wait_for_state(&mut client, "offline");
    assert!(sent(&client, "kubestage/status").last().unwrap()["age"].is_u64());
    *mock.state() = State::default();
    client.request("workspace/executeCommand", json!({"command": "kubestage.refreshCluster"}));
    client.expect(&["w.yaml:2 crd-not-installed"]);
    let messages = sent(&client, "window/showMessage");
    assert_eq!(messages.iter().filter(|it| it["message"].as_str().unwrap().contains("(401)")).count(), 1);
}

#[test]
fn settings_choose_the_context_and_never_the_kubeconfig() {
    let project = Project::new(&format!("//- /w.yaml\n{WIDGET}"));
    let _mock = Mock::start(&project, State::default());
    let mut client = editor(&project);
    let settings = json!({"kubeconfig": "w.yaml", "cluster": {"context": "other", "kubeconfig": "w.yaml"}});
    client.notify("workspace/didChangeConfiguration", json!({"settings": settings}));
    client.wait_until(|it| it.diagnostics.get("w.yaml").is_some_and(|found| found[0]["severity"] == 1));
    let status = *sent(&client, "kubestage/status").last().unwrap();
    assert_eq!((&status["context"], &status["contexts"]), (&json!("other"), &json!(["lab", "other"])));
    client.notify("workspace/didChangeConfiguration", json!({"settings": {"cluster": {"enabled": false}}}));
    wait_for_state(&mut client, "disabled");
    client.expect(&[]);
}

#[test]
fn diagnostics_come_while_the_connection_hangs_and_a_new_kubeconfig_is_noticed() {
    let (project, listener) = (Project::new(""), TcpListener::bind("127.0.0.1:0").unwrap());
    write_kubeconfig(&project, &format!("http://{}", listener.local_addr().unwrap()), json!({}));
    let mut client = editor(&project);
    wait_for_state(&mut client, "connecting");
    client.open("pod.yaml", "apiVersion: v1\nkind: Pood\nmetadata: {name: a}\n");
    client.expect(&["pod.yaml:2 unknown-kind"]);
    let _mock = Mock::with_widgets(&project);
    wait_for_state(&mut client, "partial");
}

#[test]
fn hover_and_definition_lead_to_the_clusters_crd() {
    let project = Project::new("");
    let _mock = Mock::with_widgets(&project);
    let mut client = editor(&project);
    client.open("w.yaml", &WIDGET.replace("size: 1", "size: big"));
    client.expect(&["w.yaml:4 schema"]);
    let place = json!({"textDocument": {"uri": client.uri("w.yaml")}, "position": {"line": 1, "character": 8}});
    let hover = client.request("textDocument/hover", place.clone()).to_string();
    assert!(hover.contains("from the cluster") && hover.contains("lab"), "{hover}");
    let definition = client.request("textDocument/definition", place).to_string();
    assert!(definition.contains("/Widget.example.com.json"), "{definition}");
}
