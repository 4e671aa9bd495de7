//! `kubestage stages`, and the repairs that part a workspace into stages.

mod order;
mod real;
mod small;
mod splits;

use crate::support::Project;

const CRD: &str = "apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: ovens.bakery.example.org
spec:
  group: bakery.example.org
  scope: Namespaced
  names: {kind: Oven, plural: ovens}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
";
const OVEN: &str = "apiVersion: bakery.example.org/v1\nkind: Oven\nmetadata:\n  name: deck\n  namespace: default\n";

/// `$CRD` and `$OVEN` stand for the lines of those manifests.
fn expand(text: &str) -> String {
    text.replace("$CRD\n", CRD).replace("$OVEN\n", OVEN)
}

fn project(fixture: &str) -> Project {
    Project::new(&expand(fixture))
}

fn output(project: &Project, arguments: &[&str]) -> String {
    let output = project.kubestage(&[arguments, &["--no-cluster"]].concat());
    assert_ne!(output.status.code(), Some(2), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Makes the repairs that `flags` allow, which must leave no error or warning.
fn repaired(fixture: &str, flags: &[&str]) -> Project {
    let project = project(fixture);
    assert_ne!(project.faults(), [""; 0]);
    let printed = output(&project, &[&["fix", "--unsafe"], flags].concat());
    assert_eq!(project.faults(), [""; 0], "{printed}");
    project
}
