//! Splits and conversions. `real` applies the fixtures here with Terraform.

use super::{faults, fix, project};

const INSTALLER: &str = "resource \"helm_release\" \"operator\" {\n  RELEASE\n}\n";
const CONSUMER: &str = "resource \"kubernetes_manifest\" \"one\" {\n  manifest = WIDGET\n}\n";

/// The operator and its objects share a counted module, with a secret, a relative path and a release that follows.
pub const PARTED_MODULE: &str = r#"//- /main.tf
variable "teams" {
  default = ["red", "blue"]
}

module "platform" {
  source = "./platform"
  count  = 1

  teams = var.teams
  size  = 8 # only the password uses this
}

resource "helm_release" "last" {
  name       = "last"
  chart      = "./plain"
  depends_on = [module.platform]
}

output "names" {
  value = module.platform[0].names
}
//- /plain/Chart.yaml
apiVersion: v2
name: plain
version: 1.0.0
//- /platform/note.txt
hello
//- /platform/main.tf
variable "teams" {}

variable "size" {}

resource "helm_release" "operator" {
  RELEASE
}

resource "random_password" "token" {
  length = var.size
}

locals {
  # What every widget says.
  note = "${trimspace(file("${path.module}/note.txt"))} ${random_password.token.result}"
}

# One for each team.
resource "kubernetes_manifest" "team" {
  for_each = toset(var.teams)

  manifest = {
    apiVersion = "acme.test/v1"
    kind       = "Widget"
    metadata   = { name = each.key, namespace = helm_release.operator.namespace }
    spec       = { note = local.note }
  }
}

output "names" {
  value = keys(kubernetes_manifest.team)
}
"#;

/// A cluster, then a CRD that is itself a planned manifest, then its objects.
pub const THREE_STAGES: &str = r#"//- /main.tf
variable "kubeconfig" {}

resource "terraform_data" "cluster" {
  input = var.kubeconfig
}

provider "kubernetes" {
  config_path = terraform_data.cluster.output
}

resource "kubernetes_manifest" "crd" {
  manifest = yamldecode(file("operator/crds/widget.yaml"))
}

resource "kubernetes_manifest" "widget" {
  count = 2

  manifest = {
    apiVersion = "acme.test/v1"
    kind       = "Widget"
    metadata   = { name = "w${count.index}", namespace = "default" }
    spec       = { note = kubernetes_manifest.crd.object.metadata.name }
  }
}
"#;

pub const ONE_FOR_EACH: &str = r#"//- /main.tf
locals {
  objects = [for name in ["operator/crds/widget.yaml", "widget.yaml"] : yamldecode(file("${path.module}/${name}"))]
}

resource "kubernetes_manifest" "all" {
  for_each = { for object in local.objects : object.kind => object }
  manifest = each.value
}
"#;

pub fn conversion() -> String {
    let reader = "output \"name\" {\n  value = kubernetes_manifest.one.manifest.metadata.name\n}\n";
    format!("//- /main.tf\nprovider \"kubernetes\" {{}}\n\n{INSTALLER}\n{CONSUMER}\n{reader}")
}

#[test]
fn a_parted_module_is_mirrored_and_its_secret_stays_sensitive() {
    let project = project(PARTED_MODULE);
    fix(&project, &["--unsafe"]);
    assert_eq!(faults(&project), [""; 0]);
    let (call, mirror) = (project.read("stage-2/main.tf"), project.read("stage-2/modules/platform/main.tf"));
    assert!(
        call.contains("sensitive(data.terraform_remote_state.stage_1.outputs.token_result)[count.index]")
            && !call.contains("size")
    );
    assert!(call.contains("\"../plain\"") && mirror.contains("${path.module}/../../../platform/note.txt"));
    assert!(mirror.contains("# One for each team.") && mirror.contains("# What every widget says."));
    assert!(!project.read("platform/main.tf").contains("locals"));
    assert!(project.read("stage-2/adoption.tf").contains(r#"module.platform[0].kubernetes_manifest.team["blue"]"#));
}

#[test]
fn a_chain_takes_three_stages_at_once() {
    let project = project(THREE_STAGES);
    assert!(fix(&project, &["--unsafe"]).contains("Split into 3 stages"));
    assert_eq!(faults(&project), [""; 0]);
    assert!(project.read("stage-3/main.tf").contains("data.terraform_remote_state.stage_2.outputs.crd_name"));
    assert!(fix(&project, &["--unsafe"]).contains("Made 0 repairs"));
}

#[test]
fn each_new_root_gets_a_state_of_its_own() {
    let backend = "terraform {\n  backend \"s3\" {\n    bucket     = \"b\"\n    key        = \"net/main.tfstate\"\n    secret_key = \"hush\"\n  }\n}\n";
    let project = project(&format!("//- /backend.tf\n{backend}//- /main.tf\n{INSTALLER}{CONSUMER}"));
    fix(&project, &["--unsafe"]);
    assert!(project.read("stage-2/backend.tf").contains("\"net/main-stage-2.tfstate\""));
    let reader = project.read("stage-2/earlier_stages.tf");
    assert!(reader.contains("key    = \"net/main.tfstate\"") && !reader.contains("hush"));
}

#[test]
fn what_cannot_be_moved_safely_is_named_and_left_alone() {
    let follower = |kind: &str, body: &str| {
        format!("resource \"{kind}\" \"x\" {{\n  depends_on = [kubernetes_manifest.one]\n{body}}}\n")
    };
    for (rest, reason) in [
        (follower("aws_route53_record", ""), "`aws_route53_record.x` would have to move"),
        (
            follower("null_resource", "  provisioner \"local-exec\" {\n    command = \"mail\"\n  }\n"),
            "provisioner would run again",
        ),
        ("terraform {\n  backend \"s3\" {}\n}\n".into(), "could end up with the same state"),
        ("import {\n  to = kubernetes_manifest.one\n  id = \"x\"\n}\n".into(), "`import` block in main.tf"),
    ] {
        let project = project(&format!("//- /main.tf\n{INSTALLER}{CONSUMER}{rest}"));
        let report = String::from_utf8(project.kubestage(&["check", "--no-cluster"]).stdout).unwrap();
        assert!(report.contains("cannot be split") && report.contains(reason), "{report}");
        fix(&project, &["--unsafe"]);
        assert!(!project.root.join("stage-2").exists());
    }
}

#[test]
fn a_module_that_another_root_calls_is_not_parted() {
    let root = |name: &str| format!("//- /{name}/main.tf\nmodule \"m\" {{\n  source = \"../m\"\n}}\n");
    let module = format!("//- /m/main.tf\n{}{CONSUMER}", INSTALLER.replace("RELEASE", "chart = \"../operator\""));
    let project = project(&format!("{}{}{module}", root("dev"), root("prod")));
    let before = project.read("m/main.tf");
    assert!(fix(&project, &["--unsafe"]).contains("another root or project reads"));
    assert_eq!(project.read("m/main.tf"), before);
}

#[test]
fn a_conversion_keeps_one_root() {
    let project = project(&conversion());
    fix(&project, &["--unsafe", "--prefer", "convert"]);
    assert_eq!(faults(&project), [""; 0]);
    let main = project.read("main.tf");
    for part in [
        "depends_on = [helm_release.operator]",
        "from = kubernetes_manifest.one",
        "alekc/kubectl",
        "value = kubectl_manifest.one.name",
    ] {
        assert!(main.contains(part), "{part} is not in {main}");
    }
}

#[test]
fn small_repairs_reach_into_heredocs_and_files() {
    let heredoc = "yamldecode(<<-Y\n    apiVersion: v1\n    kind: Service\n    metadata:\n      name: ${\"a\"}\n    status:\n      loadBalancer: {}\n    spec: {ports: [{port: 80}]}\n  Y\n  )";
    let project = project(&format!(
        "//- /main.tf\nresource \"kubernetes_manifest\" \"a\" {{\n  manifest = {heredoc}\n}}\nresource \"kubernetes_manifest\" \"b\" {{\n  manifest = yamldecode(file(\"b.yaml\"))\n}}
//- /b.yaml\napiVersion: v1\nkind: Namespace\nmetadata: {{name: b, namespace: b}} # stays\n"
    ));
    fix(&project, &["--unsafe"]);
    assert!(project.read("main.tf").contains("      namespace: default\n      name: ${\"a\"}\n    spec:"));
    assert!(project.read("b.yaml").ends_with("metadata: {name: b} # stays\n"));
}

#[test]
fn crds_are_turned_on_in_the_providers_own_syntax() {
    for (constraint, setting) in [
        ("~> 2.17", "set {\n    name  = \"crds.enabled\"\n    value = \"true\"\n  }"),
        (">= 2.0", "set = [{ name = \"crds.enabled\", value = \"true\" }]"),
    ] {
        let project = project(&format!(
            "//- /main.tf\nterraform {{\n  required_providers {{\n    helm = {{ version = \"{constraint}\" }}\n  }}\n}}
resource \"helm_release\" \"c\" {{\n  repository = \"https://charts.jetstack.io\"\n  chart = \"cert-manager\"\n  version = \"v1.18.2\"\n}}
resource \"kubectl_manifest\" \"i\" {{\n  yaml_body = \"{{apiVersion: cert-manager.io/v1, kind: ClusterIssuer, metadata: {{name: a}}}}\"\n  depends_on = [helm_release.c]\n}}\n"
        ));
        fix(&project, &["--unsafe"]);
        assert!(
            project.read("main.tf").contains(setting) && faults(&project).is_empty(),
            "{}",
            project.read("main.tf")
        );
    }
}

#[test]
fn a_path_to_a_file_that_is_not_committed_is_rebased_too() {
    let project = project(&format!(
        r#"//- /main.tf
{INSTALLER}provider "kubernetes" {{
  config_path = "kubeconfig"
}}
resource "kubernetes_manifest" "one" {{
  manifest = merge(WIDGET, {{ spec = {{ note = filebase64("keys/ca.crt") }} }})
}}
"#
    ));
    fix(&project, &["--unsafe"]);
    let moved = project.read("stage-2/main.tf");
    assert!(moved.contains("filebase64(\"../keys/ca.crt\")") && moved.contains("\"../kubeconfig\""), "{moved}");
}
