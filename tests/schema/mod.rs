//! Validation: the recorded verdicts of an API server, where findings sit, and their fixes.

mod mutants;

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::Project;

const POOL_CRD: &str = "
//- /crd.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: pools.example.org}
spec:
  group: example.org
  scope: Cluster
  names: {kind: Pool, plural: pools}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: {type: object, properties: {labels: {type: string}, size: {type: integer}}}
";

/// The files whose own content is refused. Order is another matter, which a dry run cannot judge.
fn files_with_errors(project: &Project) -> BTreeSet<String> {
    let refusals = [" error schema", " error invalid-crd", " error syntax"];
    let errors = project.findings().into_iter().filter(|finding| refusals.iter().any(|it| finding.ends_with(it)));
    errors.map(|finding| finding.split(':').next().unwrap().to_owned()).collect()
}

#[test]
fn refuses_exactly_what_the_api_server_refused() {
    let project = Project::copy_of("tests/cases/schema-oracle");
    let verdicts: Value = serde_json::from_str(&project.read("verdicts.json")).unwrap();
    std::fs::remove_file(project.root.join("verdicts.json")).unwrap();
    let refused = verdicts.as_object().unwrap().iter().filter(|(_, verdict)| verdict["valid"] == false);
    let refused: BTreeSet<String> = refused.map(|(path, _)| path.clone()).collect();
    let found = files_with_errors(&project);
    assert_eq!(found.symmetric_difference(&refused).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn a_finding_sits_in_the_file_that_holds_the_value() {
    let project = Project::new(&format!(
        r#"{POOL_CRD}
//- /app/main.tf
resource "kubectl_manifest" "pool" {{
  yaml_body = templatefile("pool.tftpl", {{ name = "a" }})
}}
//- /app/pool.tftpl
apiVersion: example.org/v1
kind: Pool
metadata: {{name: "${{name}}"}}
spec:
  size: large
  colour: red
"#
    ));
    assert_eq!(project.faults(), ["app/pool.tftpl:5 error schema", "app/pool.tftpl:6 warning schema"]);
}

#[test]
fn misspelt_names_are_mended_in_any_language() {
    let files = |kind: &str, field: &str| {
        let yaml = format!(
            "apiVersion: example.org/v1\r\nkind: '{kind}' # é\r\nmetadata: {{name: a}}\r\nspec: {{{field}: a}}"
        );
        let body = format!(
            r#"apiVersion = "example.org/v1", kind = "{kind}", metadata = {{ name = "a" }}, spec = {{ {field} = "a" }}"#
        );
        [
            ("pool.yaml", yaml),
            ("app/main.tf", format!("resource \"kubernetes_manifest\" \"a\" {{\n  manifest = {{ {body} }}\n}}\n")),
        ]
    };
    let project = Project::new(POOL_CRD);
    files("Pooll", "lables").iter().for_each(|(path, text)| project.write(path, text));
    project.kubestage(&["fix", "--no-cluster"]);
    assert_eq!(project.faults().len(), 2, "a guess is not a safe fix");
    project.kubestage(&["fix", "--no-cluster", "--unsafe"]);
    files("Pool", "labels").iter().for_each(|(path, text)| assert_eq!(project.read(path), *text));
}

#[test]
fn a_version_is_changed_only_where_the_object_stays_valid_and_means_the_same() {
    let project = Project::new(
        "
//- /budget.yaml
{apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: a}, spec: {selector: {matchLabels: {a: b}}}}
//- /idle-budget.yaml
{apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: a}, spec: {selector: {}}}
//- /ingress.yaml
{apiVersion: extensions/v1beta1, kind: Ingress, metadata: {name: a}, spec: {backend: {serviceName: a}}}
",
    );
    project.kubestage(&["fix", "--no-cluster", "--unsafe"]);
    assert!(project.read("budget.yaml").starts_with("{apiVersion: policy/v1, "));
    assert_eq!(project.faults(), ["idle-budget.yaml:1 error removed-api", "ingress.yaml:1 error removed-api"]);
}

#[test]
fn versions_follow_the_target_release() {
    let project = Project::new(
        "
//- /old.yaml
{apiVersion: flowcontrol.apiserver.k8s.io/v1beta2, kind: FlowSchema, metadata: {name: a}}
//- /new.yaml
{apiVersion: flowcontrol.apiserver.k8s.io/v1, kind: FlowSchema, metadata: {name: a}}
",
    );
    let codes = |release| {
        let output = project.kubestage(&["check", "--no-cluster", "--format", "json", "--kubernetes-version", release]);
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        report["diagnostics"].as_array().unwrap().iter().map(|it| it["code"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(codes("1.25"), ["version-not-served"]);
    assert_eq!(codes("1.26"), ["version-not-served", "deprecated-api"]);
    assert_eq!(codes("1.29"), ["removed-api"]);
}

#[test]
fn what_one_of_several_crds_accepts_is_not_raised() {
    let project = Project::new(POOL_CRD);
    project.write("newer/crd.yaml", project.read("crd.yaml").replace("labels", "tags"));
    project.write(
        "pool.yaml",
        "apiVersion: example.org/v1\nkind: Pool\nmetadata: {name: a}\nspec:\n  labels: a\n  tags: a\n  size: a",
    );
    assert_eq!(project.faults(), ["pool.yaml:7 error schema"]);
}

#[test]
fn the_value_of_a_secret_is_never_printed() {
    let project =
        Project::new("//- /a.yaml\n{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {key: hunter2}}");
    assert_eq!(project.faults(), ["a.yaml:1 error schema"]);
    for format in ["text", "json"] {
        let output = project.kubestage(&["check", "--no-cluster", "--format", format]);
        let printed = String::from_utf8(output.stdout).unwrap();
        assert!(printed.contains("data.key") && !printed.contains("hunter2"), "{printed}");
    }
}

#[test]
fn a_fragment_that_nothing_applies_is_not_judged() {
    let project = Project::new("");
    for path in ["scale-patch.yaml", "patches/scale.yaml", "driver_pod_template.yaml", "dispatcher.yaml"] {
        project.write(path, "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a}]}}");
    }
    assert_eq!(project.faults(), ["dispatcher.yaml:1 error schema"]);
}

#[test]
fn kustomize_quotes_annotations_and_not_labels() {
    let project = Project::new(
        "
//- /kustomization.yaml
resources: [a.yaml]
//- /a.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: a
  annotations: {scrape: true, port: 80}
  labels: {shard: 1}
",
    );
    assert_eq!(project.faults(), ["a.yaml:6 error schema"]);
}

#[test]
fn argo_cd_drops_an_unknown_field_unless_it_applies_server_side() {
    let faults = |options: &str| {
        let project = Project::new("//- /web/a.yaml\n{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, extra: 1}");
        let application = format!(
            "{{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {{name: web}},
              spec: {{source: {{repoURL: 'https://git.example.org/a.git', path: web}}, syncPolicy: {{syncOptions: [{options}]}} }} }}"
        );
        project.write("application.yaml", application);
        project.faults()
    };
    assert_eq!(faults(""), ["web/a.yaml:1 warning schema"]);
    assert_eq!(faults("ServerSideApply=true"), ["web/a.yaml:1 error schema"]);
}
