//! A large workspace, whose open files are answered before the rest.

use std::cell::RefCell;

use serde_json::{Value, json};

use crate::support::client::Client;
use crate::support::{KUBESTAGE, Project};

const CRD: &str = "apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: pools.example.org}
spec:
  group: example.org
  scope: Cluster
  names: {kind: Pool, plural: pools}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {size: {type: integer}}}}}
";
const FAULTY: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, immutable: 1}
---
{apiVersion: example.org/v1, kind: Pool, metadata: {name: a}, size: large}
";
/// Not valid by itself.
const PARTIAL: &str = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, spec: {replicas: 2}}\n";
const FAULTS: [&str; 4] = ["closed.yaml:1 schema", "closed.yaml:3 schema", "open.yaml:1 schema", "open.yaml:3 schema"];

fn large() -> Project {
    let project = Project::new("//- /overlay/kustomization.yaml\npatches: [{path: ../shared/two.yaml}]\n");
    for number in 0..600 {
        project.write(format!("apps/{number}.yaml"), "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}");
    }
    for (path, text) in
        [("crd.yaml", CRD), ("open.yaml", FAULTY), ("closed.yaml", FAULTY), ("shared/two.yaml", PARTIAL)]
    {
        project.write(path, text);
    }
    project
}

#[test]
fn early_diagnostics_are_a_part_of_the_last_ones() {
    let project = large();
    let mut client = Client::start(&project);
    client.open("open.yaml", FAULTY);
    client.open("shared/two.yaml", PARTIAL);
    let seen: RefCell<Vec<Value>> = RefCell::default();
    client.wait_until(|client| {
        seen.borrow_mut().extend(client.diagnostics.values().flatten().cloned());
        client.diagnostics.values().flatten().count() == FAULTS.len()
    });
    client.expect(&FAULTS);
    assert!(seen.borrow().iter().all(|early| client.diagnostics.values().flatten().any(|last| last == early)));
}

#[test]
fn the_first_pull_has_the_findings_that_need_a_crd() {
    let project = large();
    let capabilities =
        json!({"textDocument": {"diagnostic": {}}, "workspace": {"diagnostics": {"refreshSupport": true}}});
    let mut client = Client::with(&project, project.command(KUBESTAGE), json!({"capabilities": capabilities}));
    client.open("open.yaml", FAULTY);
    let pulled = client.request("textDocument/diagnostic", json!({"textDocument": {"uri": client.uri("open.yaml")}}));
    assert_eq!(pulled["items"].as_array().unwrap().len(), 2);
    client.expect(&FAULTS[..2]);
}

#[test]
fn settings_that_arrive_while_it_is_loaded_take_effect() {
    let project = large();
    project.write("old.yaml", "{apiVersion: batch/v1beta1, kind: CronJob, metadata: {name: a}}");
    let mut client = Client::start(&project);
    client.open("open.yaml", FAULTY);
    client.wait_until(|client| !client.diagnostics.is_empty());
    client
        .notify("workspace/didChangeConfiguration", json!({"settings": {"kubestage": {"kubernetesVersion": "1.24"}}}));
    client.wait_until(|client| client.diagnostics.get("old.yaml").is_some_and(|it| it[0]["code"] == "deprecated-api"));
}
