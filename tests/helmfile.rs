//! helmfile's order, templates and repairs.

use crate::support::{KUBESTAGE, Project, repository};

/// Adds the charts `operator`, whose CRD follows `crds.enabled`, and `app`, which has an object of that kind.
fn project(fixture: &str) -> Project {
    crate::helm::project(&format!(
        "{fixture}
//- /operator/Chart.yaml
CHART operator
//- /operator/values.yaml
crds: {{enabled: true}}
//- /operator/templates/crd.yaml
{{{{- if .Values.crds.enabled }}}}
CRD
{{{{- end }}}}
//- /app/Chart.yaml
CHART app
//- /app/templates/widget.yaml
WIDGET"
    ))
}

/// The file after `kubestage fix`, which must leave no fault.
fn fixed(project: &Project, path: &str) -> String {
    project.kubestage(&["fix", "--no-cluster", "--unsafe"]);
    assert_eq!(project.faults(), [""; 0]);
    project.read(path)
}

#[test]
fn nested_helmfiles_run_in_order_and_the_files_of_a_folder_do_not() {
    let files = |folder: &str| {
        format!(
            "//- /{folder}/1.yaml\nreleases: [{{name: operator, chart: ../operator}}]\n\
             //- /{folder}/2.yaml\nreleases: [{{name: app, chart: ../app}}]\n"
        )
    };
    let nested =
        |list: &str| project(&format!("//- /helmfile.yaml\nhelmfiles: {list}\n{}", files("helmfiles"))).faults();
    assert_eq!(nested("[helmfiles/*.yaml]"), [""; 0]);
    assert_eq!(nested("[helmfiles/2.yaml, helmfiles/1.yaml]"), ["helmfiles/2.yaml:1 error missing-dependency"]);
    assert_eq!(nested("[helmfile.yaml, absent.yaml, helmfiles/2.yaml, helmfiles/1.yaml]"), [""; 0]);
    assert_eq!(project(&files("helmfile.d")).faults(), ["helmfile.d/2.yaml:1 error missing-dependency"]);
}

#[test]
fn each_environment_is_checked_with_its_values_bases_and_templates() {
    let project = project(
        "
//- /helmfile.yaml.gotmpl
bases: [base.yaml]
---
releases:
  - name: operator
    inherit: [{template: local}]
    values: [values.yaml.gotmpl]
  - name: app
    inherit: [{template: local}]
    condition: app.enabled
    needs: [{{ .Values | get \"first\" \"operator\" }}]
//- /base.yaml
environments:
  default: {values: [{crds: false, app: {enabled: false}}]}
  production: {values: [production.yaml]}
templates:
  local: {chart: './{{ .Release.Name }}'}
//- /production.yaml
crds: false
app: {enabled: true}
//- /values.yaml.gotmpl
crds:
  enabled: {{ .Values.crds }}",
    );
    assert_eq!(project.findings(), ["helmfile.yaml.gotmpl:4 error crds-disabled"]);
    project.write("production.yaml", "crds: true\napp: {enabled: true}");
    assert_eq!(project.findings(), [""; 0]);
}

#[test]
fn the_releases_of_a_base_are_added_and_a_release_overrides_its_template() {
    let project = project(
        "
//- /helmfile.yaml
bases: [base.yaml]
releases: [{name: app, chart: ./app, inherit: [{template: other}]}]
//- /base.yaml
templates: {other: {chart: ./operator}}
releases: [{name: operator, chart: ./operator}]",
    );
    assert_eq!(project.faults(), ["helmfile.yaml:2 error missing-dependency"]);
}

#[test]
fn what_the_environment_of_the_process_decides_is_no_error() {
    for line in ["installed: {{ env \"A\" }}", "needs: [{{ requiredEnv \"A\" }}]", "{{ exec \"a\" list }}"] {
        let releases =
            format!("releases:\n- {{name: operator, chart: ./operator}}\n- name: app\n  chart: ./app\n  {line}");
        assert_eq!(project(&format!("//- /helmfile.yaml.gotmpl\n{releases}")).faults(), [""; 0], "{line}");
    }
}

#[test]
fn the_command_that_a_script_runs_decides() {
    let helmfile = "//- /helmfile.yaml\nreleases:\n- name: app\n  chart: ./app\n- {name: operator, chart: ./operator}";
    let running = |script: &str| project(&format!("//- /deploy.sh\n{script}\n{helmfile}"));
    for (script, expected) in [
        ("helmfile sync", &["helmfile.yaml:2 error missing-dependency"][..]),
        ("helmfile -f helmfile.yaml apply", &["helmfile.yaml:2 error crd-needed-at-plan"]),
        ("helmfile apply --skip-diff-on-install", &["helmfile.yaml:2 error missing-dependency"]),
        ("helmfile -l name=operator apply\nhelmfile apply", &[]),
    ] {
        assert_eq!(running(script).faults(), expected, "{script}");
    }
    let repaired = "  chart: ./app\n  needs:\n    - operator\n  disableValidationOnInstall: true\n";
    assert!(fixed(&running("helmfile apply"), "helmfile.yaml").contains(repaired));
}

#[test]
fn a_cycle_is_reported_and_never_made() {
    let releases = "//- /helmfile.yaml\nreleases:\n- {name: operator, chart: ./operator, needs: [app]}\n- {name: app, chart: ./app";
    assert_eq!(
        project(&format!("{releases}, needs: [operator]}}")).faults(),
        ["helmfile.yaml:2 error dependency-cycle"]
    );
    let report = project(&format!("{releases}}}")).report();
    assert_eq!(report["diagnostics"][0]["code"], "missing-dependency");
    assert_eq!(report["diagnostics"][0]["fixes"], serde_json::json!([]));
}

#[test]
fn needs_is_extended_with_the_namespace_of_the_installer() {
    let before = "releases:
  - name: app # the user
    namespace: apps
    needs:
      - other
    chart: ./app
  - {name: other, namespace: apps, chart: ./app, installed: false}
  - {name: operator, namespace: system, chart: ./operator}
";
    let after = before.replace("- other\n", "- other\n      - system/operator\n") + "\n";
    assert_eq!(fixed(&project(&format!("//- /helmfile.yaml\n{before}")), "helmfile.yaml"), after);
}

#[test]
fn in_a_template_needs_goes_where_no_condition_holds_it() {
    let before = "releases:
  - name: app
    chart: ./app
    {{- if eq .Environment.Name \"production\" }}
    wait: true
    {{- end }}
  - name: operator
    chart: {{ print \"./\" \"operator\" }}
";
    let after = before.replace("name: app\n", "name: app\n    needs:\n      - operator\n") + "\n";
    assert_eq!(fixed(&project(&format!("//- /helmfile.yaml.gotmpl\n{before}")), "helmfile.yaml.gotmpl"), after);
}

#[test]
fn a_shared_values_file_is_overridden_and_left_as_it_is() {
    let project = project(
        "
//- /helmfile.yaml
releases:
  - {name: app, chart: ./app, needs: [operator]}
  - name: operator
    chart: ./operator
    values: [shared.yaml]
//- /shared.yaml
crds: {enabled: false}",
    );
    assert!(fixed(&project, "helmfile.yaml").ends_with("    set:\n      - name: crds.enabled\n        value: true\n"));
    assert_eq!(project.read("shared.yaml"), "crds: {enabled: false}\n");
}

#[test]
#[ignore = "needs helmfile, helm and an API server"]
fn real_helmfile_fails_before_the_repairs_and_installs_after_them() {
    let project = project(
        "
//- /helmfile.yaml
releases:
  - {name: app, namespace: apps, chart: ./app}
  - name: operator
    chart: ./operator
    values: [{crds: {enabled: false}}]",
    );
    let script = "! helmfile sync --concurrency 1 && $0 fix --no-cluster --unsafe && helmfile sync --concurrency 1 \
                  && kubectl get --namespace apps widget/one";
    let mut command = project.command(repository().join("tests/lab/cluster"));
    let output =
        command.args(["bash", "-c", script, KUBESTAGE]).env("HELMFILE_UPGRADE_NOTICE_DISABLED", "1").output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && errors.contains("no matches for kind"), "{errors}");
}
