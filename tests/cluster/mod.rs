//! The cluster and `pull`, against servers on loopback.

mod editor;
mod faults;
mod mock;
mod pull;
mod real;
mod rules;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::client::Client;
use crate::support::{KUBESTAGE, Project};

const TOKEN: &str = "s3cr3t-t0ken";
const CRD: &str = "apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  names: {kind: Widget, plural: widgets}
  scope: Namespaced
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: SPEC}}}}]
";
const WIDGET: &str = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: one}\nspec: {size: 1}\n";

/// The CRD of Widget, whose `spec` is an object with these further keywords.
fn crd(keywords: &str) -> String {
    CRD.replace("SPEC", &format!("{{type: object, {keywords}}}"))
}

/// Every finding as `PATH SEVERITY CODE`, and what was said on standard error.
fn check(project: &Project, flags: &[&str]) -> (Vec<String>, String) {
    let output = project.kubestage(&[&["check", "--format", "json"], flags].concat());
    let said = String::from_utf8_lossy(&output.stderr).into_owned();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{said}"));
    assert!(!format!("{report}{said}").contains(TOKEN));
    let describe = |it: &Value| format!("{} {} {}", it["path"], it["severity"], it["code"]).replace('"', "");
    (report["diagnostics"].as_array().unwrap().iter().map(describe).collect(), said)
}

/// The contexts `lab`, which is current, and `other` both lead to `server`.
fn write_kubeconfig(project: &Project, server: &str, user: Value) {
    let context = |name| json!({"name": name, "context": {"cluster": "it", "user": "me"}});
    let config = json!({
        "current-context": "lab",
        "clusters": [{"name": "it", "cluster": {"server": server}}],
        "users": [{"name": "me", "user": user}],
        "contexts": [context("lab"), context("other")],
    });
    fs::write(project.scratch.path().join("kubeconfig"), config.to_string()).unwrap();
}

fn cached_files(project: &Project) -> Vec<PathBuf> {
    let walk = ignore::WalkBuilder::new(project.scratch.path().join("cache/kubestage")).standard_filters(false).build();
    walk.flatten()
        .map(|entry| entry.into_path())
        .filter(|path| path.is_file() && !path.ends_with(".gitignore"))
        .collect()
}

fn holds_token(path: &Path) -> bool {
    format!("{}{}", path.display(), String::from_utf8_lossy(&fs::read(path).unwrap())).contains(TOKEN)
}

fn editor(project: &Project) -> Client {
    Client::with(project, project.command(KUBESTAGE), json!({"initializationOptions": {}}))
}

fn sent<'a>(client: &'a Client, method: &str) -> Vec<&'a Value> {
    client.received.iter().filter(|it| it["method"] == method).map(|it| &it["params"]).collect()
}

fn wait_for_state(client: &mut Client, state: &str) {
    println!("waiting for {state}");
    client.wait_until(|client| sent(client, "kubestage/status").last().is_some_and(|it| it["state"] == state));
}
