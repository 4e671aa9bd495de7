use super::*;

fn root(body: &str, locals: &str) -> String {
    format!(
        "//- /main.tf\nlocals {{\na0 = \"x\"\n{locals}}}\n\
         resource \"kubectl_manifest\" \"a\" {{\nyaml_body = {body}\n}}\n"
    )
}

#[test]
fn large_and_deep_files() {
    assert_stopped(&format!("//- /main.tf\n{}", "# padding\n".repeat(900_000)), "larger than 8 MiB");
    for deep in [nested("[", "", "]"), nested("!", "true", ""), nested("", "1", "+1"), nested("f(", "", ")")] {
        assert_stopped(&root(&deep, ""), "nested more than 200 deep");
    }
    assert_stopped(&root(&nested("(", "", ""), ""), "does not parse");
    assert_stopped(&format!("//- /main.tf\n{}", nested("a {\n", "", "}\n")), "nested more than 200 deep");
    assert_stopped(
        &format!("//- /main.tf.json\n{{\"locals\": {}}}", nested("[", "", "]")),
        "nested more than 200 deep",
    );
    assert_stopped(&root("local.a5000", &numbered(5000, "a¶ = local.a§\n")), UNKNOWN);
}

#[test]
fn doubling() {
    for form in ["[A, A]", "\"${A}${A}\"", "join(A, [A, A, A])", "replace(\"${A}x\", \"/./\", A)"] {
        let locals = numbered(40, &format!("a¶ = {}\n", form.replace('A', "local.a§")));
        assert_stopped(&root("length(local.a40)", &locals), "not evaluated");
    }
}

#[test]
fn sequences_and_steps() {
    for body in ["range(1000000000000)", "setproduct(range(1000), range(1000))", "indent(999999999999, \"a\\nb\")"] {
        assert_stopped(&root(body, ""), UNKNOWN);
    }
    let loops = "[for a in range(999): [for b in range(999): [for c in range(999): \"${c}${local.a20}\"]]]";
    assert_stopped(&root(loops, &numbered(20, "a¶ = \"${local.a§}${local.a§}\"\n")), "too many steps");
    assert_stopped(&root("count.index\ncount = 1000000000", ""), UNKNOWN);
    let large = format!("//- /a.txt\n{HEAD}data: {{a: {}}}", "x".repeat(8 << 20));
    assert_stopped(&(root("file(\"a.txt\")\ncount = 1000", "") + &large), "too many steps");
}

#[test]
fn recursion() {
    let calls = "module \"a\" {\nsource = \"../m¶\"\n}\n";
    assert_stopped(
        &format!("//- /m0/main.tf\n{}//- /m1/main.tf\n{}", calls.replace('¶', "1"), calls.replace('¶', "1")),
        "not evaluated",
    );
    assert_stopped(&numbered(40, &format!("//- /m§/main.tf\n{calls}")), "m32/main.tf:1:1: not evaluated");
    let template = "//- /a.tpl\n${templatefile(\"a.tpl\", {})}";
    assert_stopped(&(root("templatefile(\"a.tpl\", {})", "") + template), UNKNOWN);
    let unit = "//- /terragrunt.hcl\ninputs = {a = read_terragrunt_config(\"terragrunt.hcl\").inputs.a}\n";
    assert_stopped(&format!("{}variable \"a\" {{}}\n{unit}", root("var.a", "")), UNKNOWN);
}

#[test]
fn a_chain_of_more_terragrunt_units_than_a_run_takes() {
    let chain = numbered(2100, "//- /u§/terragrunt.hcl\ndependencies { paths = [\"../u¶\"] }\n");
    assert_eq!(check(&Project::new(&chain)), "");
}

#[test]
fn a_split_has_at_most_32_stages() {
    // Each object needs the CRD before it, and the next CRD waits for the object.
    let link = r#"resource "kubectl_manifest" "c§" {
  yaml_body = yamlencode({ apiVersion = "apiextensions.k8s.io/v1", kind = "CustomResourceDefinition",
    metadata = { name = "as.g§.test" },
    spec = { group = "g§.test", scope = "Cluster", names = { kind = "A", plural = "as" },
    versions = [{ name = "v1", served = true, storage = true, schema = { openAPIV3Schema = { type = "object" } } }] } })
  depends_on = [kubernetes_manifest.o§]
}
resource "kubernetes_manifest" "o¶" {
  manifest = { apiVersion = "g§.test/v1", kind = "A", metadata = { name = "a" } }
}
"#;
    let first_fix = |links| {
        let chain = numbered(links, link).replace("[kubernetes_manifest.o0]", "[]");
        Project::new(&format!("//- /main.tf\n{chain}")).report()["diagnostics"][0]["fixes"][0]["title"].to_string()
    };
    assert!(first_fix(31).contains("Split into 32 stages"));
    assert!(first_fix(32).contains("Convert"));
}
