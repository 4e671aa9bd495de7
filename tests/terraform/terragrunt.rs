use super::{faults, fix, project};

const MODULES: &str = r#"//- /modules/operator/main.tf
resource "helm_release" "operator" {
  chart = "${path.module}/../../operator"
}
//- /modules/widget/main.tf
variable "kind" {}

resource "kubernetes_manifest" "one" {
  manifest = { apiVersion = "acme.test/v1", kind = var.kind, metadata = { name = "one", namespace = "default" } }
}
//- /live/common.hcl
locals {
  kind = "Widget"
}
//- /live/root.hcl
terraform {
  source = "${get_parent_terragrunt_dir()}/../modules//${basename(get_terragrunt_dir())}"
}

inputs = read_terragrunt_config(find_in_parent_folders("common.hcl")).locals
"#;

fn unit(path: &str, rest: &str) -> String {
    format!(
        "//- /live/{path}/terragrunt.hcl\ninclude \"root\" {{\n  path = find_in_parent_folders(\"root.hcl\")\n}}\n{rest}"
    )
}

#[test]
fn each_environment_is_judged_and_repaired_by_itself() {
    let ordered = "dependency \"operator\" {\n  config_path = \"../operator\"\n}\n";
    let units =
        [unit("dev/operator", ""), unit("dev/widget", ordered), unit("prod/operator", ""), unit("prod/widget", "")];
    let project = project(&format!("{MODULES}{}", units.concat()));
    assert_eq!(faults(&project), ["modules/widget/main.tf missing-dependency"]);
    fix(&project, &[]);
    assert!(
        project
            .read("live/prod/widget/terragrunt.hcl")
            .ends_with("}\n\ndependencies {\n  paths = [\"../operator\"]\n}\n")
    );
    assert_eq!(faults(&project), [""; 0]);
}

#[test]
fn a_dependency_may_lie_anywhere_and_one_that_is_unknown_silences() {
    let base = unit("base/operator", "") + &unit("apps/operator", "");
    for paths in ["[\"../../base/operator\"]", "[get_env(\"FIRST\")]"] {
        let widget = unit("apps/widget", &format!("dependencies {{\n  paths = {paths}\n}}\n"));
        assert_eq!(faults(&project(&format!("{MODULES}{base}{widget}"))), [""; 0], "{paths}");
    }
}

#[test]
fn a_loop_of_includes_or_dependencies_ends() {
    let after = |other: &str| {
        format!(
            "dependencies {{\n  paths = [\"../{other}\"]\n}}\nlocals {{\n  a = read_terragrunt_config(\"terragrunt.hcl\")\n}}\ninputs = local.a.inputs\n"
        )
    };
    let project =
        project(&format!("{MODULES}{}{}", unit("operator", &after("widget")), unit("widget", &after("operator"))));
    assert_eq!(faults(&project), ["modules/operator/main.tf dependency-cycle"]);
}

#[test]
fn the_units_of_a_catalog_are_no_run_together() {
    let units = format!("{MODULES}{}{}", unit("units/operator", ""), unit("units/widget", ""));
    assert_eq!(faults(&project(&units)), ["modules/widget/main.tf missing-dependency"]);
    assert_eq!(faults(&project(&format!("{units}//- /live/stacks/a/terragrunt.stack.hcl\n"))), [""; 0]);
}
