use super::{faults, project};

const INSTALLER: &str = "resource \"helm_release\" \"operator\" {\n  RELEASE\n}\n";

/// The faults of a root that holds the release, and `rest` in `main.tf` and further files.
fn with_installer(rest: &str) -> Vec<String> {
    faults(&project(&format!("//- /operator.tf\n{INSTALLER}//- /main.tf\n{rest}")))
}

#[test]
fn variables_get_their_values_in_terraforms_order() {
    let gated = "variable \"on\" {\n  type = object({ yes = optional(bool, true) })\n  default = {}\n}
resource \"kubernetes_manifest\" \"a\" {\n  count = var.on.yes ? 1 : 0\n  manifest = WIDGET\n}\n";
    let off = "//- /terraform.tfvars\non = { yes = \"false\" }\n";
    assert_eq!(with_installer(gated), ["main.tf crd-needed-at-plan"]);
    assert_eq!(with_installer(&format!("{gated}{off}")), [""; 0]);
    assert_eq!(
        with_installer(&format!("{gated}{off}//- /a.auto.tfvars.json\n{{\"on\": {{}}}}")),
        ["main.tf crd-needed-at-plan"]
    );
    assert_eq!(
        with_installer(&format!(
            "{gated}//- /x_override.tf\nresource \"kubernetes_manifest\" \"a\" {{\n  count = 0\n}}"
        )),
        [""; 0]
    );
    assert_eq!(with_installer(&format!("{gated}//- /main.tofu\n# OpenTofu reads this instead.\n")), [""; 0]);
}

#[test]
fn a_switch_that_is_off_or_unknown_gives_information() {
    for count in ["0", "var.on ? 1 : 0"] {
        let project = project(&format!(
            "//- /main.tf\nresource \"kubernetes_manifest\" \"a\" {{\n  count = {count}\n  manifest = WIDGET\n}}\nvariable \"on\" {{}}\n{INSTALLER}"
        ));
        assert_eq!(project.findings(), ["main.tf:1 information crd-needed-at-plan"]);
    }
}

#[test]
fn an_output_reaches_only_what_it_reads() {
    let root = |edge: &str| {
        let module = "//- /m/main.tf\noutput \"name\" {\n  value = \"x\"\n}\noutput \"id\" {\n  value = helm_release.operator.id\n}\n";
        let main = format!(
            "//- /main.tf\nmodule \"m\" {{\n  source = \"./m\"\n}}\nresource \"kubectl_manifest\" \"a\" {{\n  yaml_body = yamlencode(WIDGET)\n  depends_on = [{edge}]\n}}\n"
        );
        faults(&project(&format!("{module}{INSTALLER}{main}")))
    };
    assert_eq!(root("module.m.name"), ["main.tf missing-dependency"]);
    assert!(root("module.m.id").is_empty() && root("module.m").is_empty());
}

#[test]
fn modules_that_feed_each_other_are_no_cycle() {
    let main = "module \"a\" {\n  source = \"x/a/aws\"\n  input = module.b.out\n}\nmodule \"b\" {\n  source = \"x/b/aws\"\n  input = [module.a.out, kubectl_manifest.a.id]\n}
resource \"kubectl_manifest\" \"a\" {\n  yaml_body = yamlencode(WIDGET)\n  depends_on = [helm_release.operator, module.a.other]\n}\n";
    assert_eq!(with_installer(main), [""; 0]);
}

#[test]
fn a_downloaded_module_is_read_and_blamed_at_its_call() {
    let module =
        "//- /.terraform/modules/modules.json\n{\"Modules\": [{\"Key\": \"m\", \"Dir\": \".terraform/modules/m\"}]}
//- /.terraform/modules/m/main.tf\nresource \"kubernetes_manifest\" \"a\" {\n  manifest = WIDGET\n}\n";
    assert_eq!(
        with_installer(&format!("module \"m\" {{\n  source = \"acme/m/kubernetes\"\n}}\n{module}")),
        ["main.tf crd-needed-at-plan"]
    );
}

#[test]
fn providers_passed_to_a_module_keep_their_cluster() {
    let root = |context: &str| {
        with_installer(&format!(
            "provider \"helm\" {{\n  kubernetes = {{ config_context = \"one\" }}\n}}\nprovider \"kubernetes\" {{\n  alias = \"x\"\n  config_context = \"{context}\"\n}}
module \"m\" {{\n  source = \"./m\"\n  providers = {{ kubernetes = kubernetes.x }}\n}}\n//- /m/main.tf\nresource \"kubernetes_manifest\" \"a\" {{\n  manifest = WIDGET\n}}\n"
        ))
    };
    assert_eq!(root("one"), ["m/main.tf crd-needed-at-plan"]);
    assert_eq!(root("two"), [""; 0]);
}

#[test]
fn a_cluster_of_the_same_run_is_seen_behind_a_data_source_or_a_module() {
    let manifest = "resource \"kubernetes_manifest\" \"a\" {\n  manifest = { apiVersion = \"v1\", kind = \"Namespace\", metadata = { name = \"a\" } }\n}\n";
    let with_host = |host: &str, rest: &str| {
        faults(&project(&format!("//- /main.tf\n{manifest}provider \"kubernetes\" {{\n  host = {host}\n}}\n{rest}")))
    };
    let eks = "module \"eks\" {\n  source = \"terraform-aws-modules/eks/aws\"\n}\n";
    let data = |rest: &str| format!("data \"aws_eks_cluster\" \"c\" {{\n  name = \"c\"\n  {rest}\n}}\n{eks}");
    assert_eq!(with_host("module.eks.cluster_endpoint", eks), ["main.tf cluster-needed-at-plan"]);
    assert_eq!(
        with_host("data.aws_eks_cluster.c.endpoint", &data("depends_on = [module.eks]")),
        ["main.tf cluster-needed-at-plan"]
    );
    assert_eq!(with_host("data.aws_eks_cluster.c.endpoint", &data("")), [""; 0]);
}

#[test]
fn only_some_late_values_break_a_plan() {
    let with = |metadata: &str, data: &str| {
        let manifest =
            format!("{{ apiVersion = \"v1\", kind = \"ServiceAccount\", metadata = {metadata}, secrets = {data} }}");
        with_installer(&format!("resource \"random_pet\" \"p\" {{}}\nresource \"kubernetes_manifest\" \"a\" {{\n  manifest = {manifest}\n}}\n")).len()
    };
    let known = "{ name = \"a\", namespace = \"default\" }";
    assert_eq!(with(known, "[{ name = random_pet.p.id }]"), 0);
    assert_eq!(with("yamldecode(\"name: ${helm_release.operator.name}\\nnamespace: default\")", "[]"), 0);
    assert_eq!(with("yamldecode(\"name: ${helm_release.operator.metadata.name}\\nnamespace: default\")", "[]"), 1);
    assert_eq!(with(known, "[for name in split(\",\", random_pet.p.id) : { name = name }]"), 1);
}

#[test]
fn a_namespace_from_a_variable_with_no_value_is_still_the_same_namespace() {
    let with = |used: &str| {
        faults(&project(&format!(
            "//- /main.tf\nvariable \"a\" {{}}\nvariable \"b\" {{}}\nresource \"kubernetes_namespace\" \"n\" {{\n  metadata {{\n    name = \"x-${{var.a}}\"\n  }}\n}}
resource \"kubectl_manifest\" \"m\" {{\n  yaml_body = \"apiVersion: v1\\nkind: ServiceAccount\\nmetadata:\\n  name: s\\n  namespace: x-${{var.{used}}}\"\n}}\n"
        )))
    };
    assert_eq!(with("a"), ["main.tf namespace-order"]);
    assert_eq!(with("b"), [""; 0]);
}

#[test]
fn a_download_installs_what_the_catalog_says_of_its_url() {
    let main = "//- /main.tf\ndata \"http\" \"crds\" {\n  url = \"https://github.com/cert-manager/cert-manager/releases/download/v1.18.2/cert-manager.crds.yaml\"\n}
resource \"kubectl_manifest\" \"crds\" {\n  for_each = toset(split(\"---\", data.http.crds.response_body))\n  yaml_body = each.value\n}
resource \"kubectl_manifest\" \"issuer\" {\n  yaml_body = \"apiVersion: cert-manager.io/v1\\nkind: ClusterIssuer\\nmetadata: {name: a}\"\n}\n";
    assert_eq!(project(main).faults(), ["main.tf:8 error missing-dependency"]);
}

#[test]
fn an_unknown_chart_silences_an_edge_and_is_guessed_by_name() {
    let chart = "resource \"helm_release\" \"x\" {\n  repository = \"https://charts.example.com\"\n  chart = \"acme-operator\"\n}\n";
    let user = |kind: &str, body: &str| {
        format!("{chart}resource \"{kind}\" \"a\" {{\n  {body}\n  depends_on = [helm_release.x]\n}}\n")
    };
    assert_eq!(with_installer(&user("kubectl_manifest", "yaml_body = yamlencode(WIDGET)")), [""; 0]);
    let gadget = "manifest = { apiVersion = \"gadgets.acme.io/v1\", kind = \"Gadget\", metadata = { name = \"a\" } }";
    let project = project(&format!("//- /main.tf\n{}", user("kubernetes_manifest", gadget)));
    assert_eq!(project.faults(), ["main.tf:5 warning crd-needed-at-plan"]);
}

#[test]
fn what_is_missing_counts_as_unevaluated() {
    let project = project(
        "//- /main.tf\nresource \"kubectl_manifest\" \"a\" {\n  yaml_body = file(\"gone.yaml\")\n}\nmodule \"m\" {\n  source = \"./gone\"\n}
resource \"helm_release\" \"r\" {\n  chart = \"./gone\"\n}\nmodule \"itself\" {\n  source = \"./\"\n}\n",
    );
    assert_eq!((faults(&project).len(), &project.report()["summary"]["unevaluated"]), (0, &4.into()));
}

#[test]
fn a_broken_block_or_template_is_one_finding_beside_the_others() {
    let main =
        "resource \"a_b\" \"c\" {\n  x = [\n}\n\nresource \"kubernetes_manifest\" \"a\" {\n  manifest = WIDGET\n}
resource \"kubectl_manifest\" \"b\" {\n  yaml_body = templatefile(\"t.tftpl\", {})\n}\n//- /t.tftpl\nkind: ${oops\n";
    assert_eq!(with_installer(main), ["main.tf syntax", "main.tf crd-needed-at-plan", "t.tftpl syntax"]);
}

#[test]
fn a_schema_fault_is_found_in_the_file_that_holds_it() {
    let main = "resource \"kubernetes_manifest\" \"a\" {\n  manifest = yamldecode(templatefile(\"t.tftpl\", { name = \"a\" }))\n}
//- /t.tftpl\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n  namespace: default\n%{ if true ~}\ndatta: {}\n%{ endif ~}\n";
    assert_eq!(project(&format!("//- /main.tf\n{main}")).faults(), ["t.tftpl:7 error schema"]);
}

#[test]
fn what_waits_for_a_faulty_resource_shares_its_finding() {
    let project = project(
        r#"//- /main.tf
resource "kubernetes_secret" "second" {
  metadata { namespace = "shop" }
  depends_on = [kubernetes_secret.first]
}
resource "kubernetes_secret" "first" {
  metadata { namespace = "shop" }
}
resource "kubernetes_secret" "apart" {
  metadata { namespace = "shop" }
}
resource "kubernetes_namespace" "shop" {
  metadata { name = "shop" }
}
"#,
    );
    assert_eq!(project.faults(), ["main.tf:5 error namespace-order", "main.tf:8 error namespace-order"]);
    super::fix(&project, &[]);
    assert_eq!(project.faults(), [""; 0]);
    assert_eq!(project.read("main.tf").matches("kubernetes_namespace.shop").count(), 2);
}
