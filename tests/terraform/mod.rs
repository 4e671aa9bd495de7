//! Terraform beyond the cases: what the graph and the evaluator must get right, the repairs, and the real tool.

mod edges;
mod findings;
mod modules;
mod properties;
mod real;
mod splits;
mod terragrunt;

use crate::support::Project;

/// A chart in `operator/` with one namespaced kind, and a file with an object of it.
const CHART: &str = "//- /operator/Chart.yaml
apiVersion: v2
name: operator
version: 1.0.0
//- /operator/crds/widget.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.acme.test}
spec:
  group: acme.test
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties: {spec: {type: object, properties: {note: {type: string}}}}
//- /widget.yaml
apiVersion: acme.test/v1
kind: Widget
metadata: {name: from-file, namespace: default}
";

/// `RELEASE` stands for the arguments of a release of the chart, and `WIDGET` for an object, each on one line or two.
fn project(fixture: &str) -> Project {
    let fixture = fixture.replace("RELEASE", "name  = \"operator\"\n  chart = \"${path.root}/operator\"").replace(
        "WIDGET",
        r#"{ apiVersion = "acme.test/v1", kind = "Widget", metadata = { name = "one", namespace = "default" } }"#,
    );
    Project::new(&format!("{CHART}{fixture}"))
}

/// The codes of the errors and warnings, each after its file.
fn faults(project: &Project) -> Vec<String> {
    let file_and_code = |it: String| format!("{} {}", it.split(':').next().unwrap(), it.rsplit(' ').next().unwrap());
    project.faults().into_iter().map(file_and_code).collect()
}

/// Runs `fix`, and returns what it printed.
fn fix(project: &Project, flags: &[&str]) -> String {
    String::from_utf8(project.kubestage(&[&["fix", "--no-cluster"], flags].concat()).stdout).unwrap()
}
