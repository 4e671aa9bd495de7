//! Modules and charts that are switched off, or are not on disk.

use super::{fix, project};

const SCALER: &str = r#"resource "kubectl_manifest" "scaler" {
  yaml_body = yamlencode({ apiVersion = "keda.sh/v1alpha1", kind = "ScaledObject", metadata = { name = "a" } })
  EDGE
}
"#;

const KEDA: &str = r#"
  repository = "https://kedacore.github.io/charts"
  chart      = "keda"
"#;

fn scaler_after(edge: &str) -> String {
    format!("//- /main.tf\n{}", SCALER.replace("EDGE", edge))
}

#[test]
fn an_edge_to_another_chart_counts_by_what_is_known_of_that_chart() {
    let after = |repository: &str, chart: &str| {
        let other = format!("repository = \"{repository}\"\n  chart = \"{chart}\"");
        let releases = format!(
            "resource \"helm_release\" \"keda\" {{{KEDA}}}\nresource \"helm_release\" \"other\" {{\n  {other}\n}}"
        );
        project(&(scaler_after("depends_on = [helm_release.other]") + &releases)).findings()
    };
    let plain = after("https://kubernetes.github.io/ingress-nginx", "ingress-nginx");
    assert_eq!(plain, ["main.tf:1 error missing-dependency"]);
    assert_eq!(after("https://charts.acme.test", "shop"), ["main.tf:1 information missing-dependency"]);
    assert_eq!(after("https://charts.acme.test", "our-keda"), [""; 0]);
    assert_eq!(after("https://charts.acme.test", "platform-crds"), [""; 0]);
}

#[test]
fn a_registry_module_that_wraps_a_release_installs_its_chart() {
    let with = |rest: &str| {
        let source = "source = \"aws-ia/eks-blueprints-addon/aws\"\n  version = \"1.1.1\"";
        project(&format!("{}module \"keda\" {{\n  {source}{KEDA}  {rest}\n}}\n", scaler_after("")))
    };
    assert_eq!(with("create_release = false").findings(), ["main.tf:1 information crd-not-installed"]);
    let project = with("chart_version = \"2.16.0\"");
    assert_eq!(project.findings(), ["main.tf:1 error missing-dependency"]);
    fix(&project, &[]);
    assert!(project.read("main.tf").contains("[module.keda]"));
    assert_eq!(project.findings(), [""; 0]);
}

#[test]
fn a_published_module_that_is_switched_off_is_judged_by_itself() {
    let module = r#"//- /m/main.tf
variable "creates" {
  default = true
}
resource "kubernetes_namespace" "shop" {
  count = var.creates ? 1 : 0
  metadata { name = "shop" }
}
resource "kubernetes_secret" "key" {
  metadata { namespace = "shop" }
}
resource "kubernetes_manifest" "widget" {
  manifest = WIDGET
}
//- /main.tf
variable "on" {
  default = false
}
resource "helm_release" "operator" {
  RELEASE
}
"#;
    let called = |arguments: &str, files: &str| {
        project(&format!("{module}module \"m\" {{\n  source = \"./m\"\n  {arguments}\n}}\n{files}")).faults()
    };
    let (switch, readme) = ("count = var.on ? 1 : 0", "//- /m/README.md\nA shop.\n");
    // The Widget fails only beside this caller's release, so it stays information.
    assert_eq!(called(switch, readme), ["m/main.tf:8 error namespace-order"]);
    assert_eq!(called(switch, ""), [""; 0]);
    assert_eq!(called("count = 0", readme), [""; 0]);
    assert_eq!(called(&format!("{switch}\n  creates = false"), readme), [""; 0]);
}

#[test]
fn a_subchart_older_than_the_catalog_may_have_its_crds_in_time() {
    let with = |version: &str| {
        project(&format!(
            r#"//- /main.tf
resource "helm_release" "events" {{
  chart = "./events"
}}
//- /events/Chart.yaml
apiVersion: v2
name: events
version: 1.0.0
dependencies: [{{name: argo-events, version: {version}, repository: "https://argoproj.github.io/argo-helm"}}]
//- /events/templates/sensor.yaml
{{apiVersion: argoproj.io/v1alpha1, kind: Sensor, metadata: {{name: a}}}}
"#
        ))
        .faults()
    };
    assert_eq!(with("2.4.0"), ["main.tf:1 error crd-in-same-apply"]);
    assert_eq!(with("1.6.4"), [""; 0]);
}
