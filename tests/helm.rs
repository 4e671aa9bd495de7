//! Charts, by themselves and as releases of a helmfile.

use crate::support::Project;

const CRD: &str = "apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.org}
spec:
  group: example.org
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, properties: {size: {type: integer}}}}";
const WIDGET: &str = "apiVersion: example.org/v1\nkind: Widget\nmetadata:\n  name: one";

/// In the fixture, `CRD` and `WIDGET` stand for those objects, and `CHART name` for the head of a Chart.yaml.
pub fn project(fixture: &str) -> Project {
    let fixture = fixture.replace("CHART ", "apiVersion: v2\nversion: 1.0.0\nname: ");
    Project::new(&fixture.replace("CRD", CRD).replace("WIDGET", WIDGET))
}

fn messages(project: &Project) -> String {
    project.report()["diagnostics"].as_array().unwrap().iter().map(|it| it["message"].as_str().unwrap()).collect()
}

fn archive(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut builder = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    for (path, content) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        builder.append_data(&mut header, path, *content).unwrap();
    }
    builder.into_inner().unwrap().finish().unwrap()
}

#[test]
fn a_wrong_value_is_reported_in_the_values_and_a_wrong_key_in_the_template() {
    let fixture = "
//- /Chart.yaml
CHART app
//- /crds/deep/widget.yaml
CRD
//- /values.yaml
other: 1
size: large
//- /templates/widget.yaml
WIDGET
{{- if true }}
size: {{ .Values.size }}
colour: {{ .Release.Name }}
{{- end }}
";
    let expected = ["templates/widget.yaml:7 error schema", "values.yaml:2 error schema"];
    let project = project(fixture);
    assert_eq!(project.findings(), expected);
    for path in ["values.yaml", "templates/widget.yaml"] {
        project.write(path, format!("\u{FEFF}{}", project.read(path).trim_end().replace('\n', "\r\n")));
    }
    assert_eq!(project.findings(), expected);
}

#[test]
fn a_broken_template_or_an_action_in_crds_is_one_finding_and_silences_nothing() {
    let project = project(
        "
//- /Chart.yaml
CHART app
//- /.helmignore
old/
//- /crds/a.yaml
# Not rendered.
{{- if .Values.crds }}
CRD
{{- end }}
//- /templates/broken.yaml
kind: ConfigMap
{{ if .Values.a }}{{ .Values.b }
//- /templates/old/ignored.yaml
apiVersion: {{ end }}
//- /templates/removed.yaml
apiVersion: extensions/v1beta1
kind: Ingress
metadata: {name: a}
",
    );
    let expected = [
        "crds/a.yaml:2 error syntax",
        "templates/broken.yaml:2 error syntax",
        "templates/removed.yaml:1 error removed-api",
    ];
    assert_eq!(project.faults(), expected);
}

#[test]
fn unknown_conditions_and_failures_lower_findings_and_required_values_do_not() {
    for (template, severity, unevaluated) in [
        ("{{ if lookup \"v1\" \"Secret\" \"a\" \"b\" }}\nWIDGET\n{{ end }}", "information", 0),
        ("\nWIDGET{{ if now }}\n  labels: {a: b}{{ end }}", "error", 0),
        ("\nWIDGET\nsize: {{ required \"why\" .Values.size }}", "error", 0),
        ("{{ fail \"set something\" }}\nWIDGET", "information", 1),
    ] {
        let project = project(&format!(
            "//- /Chart.yaml\nCHART app\n//- /templates/crd.yaml\nCRD\n//- /templates/widget.yaml\n{template}"
        ));
        assert_eq!(project.findings(), [format!("templates/widget.yaml:3 {severity} crd-in-same-apply")], "{template}");
        assert_eq!(project.report()["summary"]["unevaluated"], unevaluated);
    }
}

#[test]
fn hooks_run_in_the_order_of_their_weights() {
    let hook = |weight| format!("annotations: {{helm.sh/hook: pre-install, helm.sh/hook-weight: '{weight}'}}");
    for (weight, faults) in [(-5, 0), (5, 1)] {
        let crd =
            CRD.replace("{name: widgets.example.org}", &format!("{{name: widgets.example.org, {}}}", hook(weight)));
        let fixture = format!("//- /Chart.yaml\nCHART app\n//- /templates/all.yaml\nWIDGET\n  {}\n---\n{crd}", hook(0));
        assert_eq!(project(&fixture).faults().len(), faults);
    }
}

#[test]
fn the_crd_install_hook_of_helm_2_installs_nothing() {
    let crd = CRD.replace("example.org}", "example.org, annotations: {helm.sh/hook: crd-install}}");
    let project = project(&format!("//- /Chart.yaml\nCHART app\n//- /templates/all.yaml\nWIDGET\n---\n{crd}"));
    assert_eq!(project.faults(), ["templates/all.yaml:2 error crd-in-same-apply"]);
}

#[test]
fn a_crd_that_is_left_out_names_every_switch_on_the_way_to_it() {
    let project = project(
        "
//- /app/Chart.yaml
CHART app
dependencies:
  - {name: operator, alias: op, repository: 'file://../operator', condition: op.enabled}
//- /app/values.yaml
op: {enabled: false}
//- /app/templates/widget.yaml
WIDGET
//- /operator/Chart.yaml
CHART operator
//- /operator/values.yaml
crds: {install: false, skip: true}
//- /operator/templates/widget.yaml
{{- if and .Values.crds.install (not .Values.crds.skip) }}
CRD
{{- end }}
",
    );
    assert_eq!(project.findings(), ["app/Chart.yaml:3 error crds-disabled"]);
    let advice = "Set `op.enabled` to true. Set `op.crds.install` to true. Set `op.crds.skip` to false.";
    assert!(messages(&project).ends_with(advice), "{}", messages(&project));
}

#[test]
fn archives_are_read_inside_each_other_and_a_broken_one_is_unevaluated() {
    let project = project(
        "//- /Chart.yaml\nCHART app\ndependencies: [{name: outer, version: 1.0.0}]\n//- /templates/widget.yaml\nWIDGET",
    );
    let inner = archive(&[("inner/Chart.yaml", b"name: inner"), ("inner/templates/crd.yaml", CRD.as_bytes())]);
    let outer = archive(&[("outer/Chart.yaml", b"name: outer"), ("outer/charts/inner-1.0.0.tgz", &inner)]);
    project.write("charts/outer-1.0.0.tgz", &outer);
    assert_eq!(project.findings(), ["templates/widget.yaml:2 error crd-in-same-apply"]);

    project.write("charts/outer-1.0.0.tgz", &outer[..outer.len() / 2]);
    assert!(project.faults().is_empty());
    assert_eq!(project.report()["summary"]["unevaluated"], 1);
}

#[test]
fn charts_that_link_to_each_other_are_checked() {
    let project = project(
        "
//- /a/Chart.yaml
CHART a
dependencies: [{name: b, repository: 'file://../b'}]
//- /a/templates/all.yaml
WIDGET
---
CRD
//- /b/Chart.yaml
CHART b
dependencies: [{name: a, repository: 'file://../a'}]
",
    );
    assert_eq!(project.faults(), ["a/templates/all.yaml:2 error crd-in-same-apply"]);
}

#[test]
fn the_templates_of_a_raw_chart_are_rendered() {
    let project = project(
        "
//- /helmfile.yaml
repositories: [{name: bedag, url: 'https://bedag.github.io/helm-charts'}]
releases:
  - name: objects
    chart: bedag/raw
    values:
      - group: example.org
        templates:
          - |
            {{- range list 1 2 }}
            ---
            apiVersion: {{ $.Values.group }}/v1
            kind: Widget
            metadata: {name: w{{ . }}}
            {{- end }}
  - {name: operator, chart: ./operator}
//- /operator/Chart.yaml
CHART operator
//- /operator/crds/widget.yaml
CRD
",
    );
    assert_eq!(project.findings(), ["helmfile.yaml:3 error missing-dependency"]);
}
