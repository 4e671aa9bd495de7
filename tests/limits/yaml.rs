//! Manifests, their schemas, and the tools that are written in YAML.

use super::*;

#[test]
fn large_and_deep_files() {
    assert_stopped(&format!("//- /a.yaml\n{HEAD}{}", "# padding\n".repeat(3_500_000)), "larger than 32 MiB");
    for deep in [nested("[", "", "]"), nested("{a: ", "", ""), format!("\n{}", nested("- ", "a", ""))] {
        assert_stopped(&format!("//- /a.yaml\n{HEAD}data: {deep}"), "nested more than 200 deep");
    }
    let json = r#"{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": "#;
    assert_stopped(&format!("//- /a.json\n{json}{}}}", nested("[", "", "]")), "nested more than 200 deep");
    let ignores = "a: b # kubestage: ignore[schema]\n".repeat(1001);
    assert_stopped(&format!("//- /a.yaml\n{HEAD}data:\n {}", ignores.replace('\n', "\n ")), "1000 such comments");
}

#[test]
fn aliases() {
    let tripled =
        |levels, text: &str| format!("{HEAD}a0: &a0 {text}\n{}", numbered(levels, "a¶: &a¶ [*a§, *a§, *a§]\n"));
    let merged = format!("{HEAD}a: &a {{{}}}\nb:\n{}", numbered(5000, "k§: v, "), "- {<<: *a}\n".repeat(5000));
    let in_many_documents = format!("{}---\n", tripled(12, "x")).repeat(500);
    for bomb in [tripled(30, "x"), tripled(11, &"x".repeat(1 << 20)), merged, in_many_documents] {
        assert_stopped(&format!("//- /a.yaml\n{bomb}"), "its aliases expand too far");
    }
}

#[test]
fn many_findings() {
    let findings = |fixture: String| check(&Project::new(&fixture)).lines().count();
    assert_eq!(findings(format!("//- /a.yaml\n{HEAD}{}", numbered(5000, "k§: v\n"))), 100);
    let item = format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: a§}}, dta: {}}}, ", "é".repeat(100));
    assert_eq!(
        findings(format!("//- /a.yaml\n{{apiVersion: v1, kind: List, items: [{}]}}", numbered(3000, &item))),
        3000
    );
}

/// What is too costly to judge passes, and a plain fault of the same object is still found.
#[track_caller]
fn assert_skipped(schema: &str, value: &str) {
    let said = check(&Project::new(&format!(
        "//- /crd.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {{name: pools.example.com}}
spec:
  group: example.com
  scope: Cluster
  names: {{kind: Pool, plural: pools}}
  versions:
  - {{name: v1, served: true, storage: true, schema: {{openAPIV3Schema: {{type: object, properties: {{
      spec: {schema}, size: {{type: integer}}}}}}}}}}
//- /pool.yaml
{{apiVersion: example.com/v1, kind: Pool, metadata: {{name: a}}, spec: {value}, size: large}}"
    )));
    assert!(said.lines().count() == 1 && said.contains("`size` must be an integer"), "{said:.2000}");
}

#[test]
fn rules() {
    let shared = format!("[[1]]{}", ".map(a, [a, a])".repeat(60));
    for rule in [
        format!("{}true{}", "(".repeat(4000), ")".repeat(4000)),
        format!("{}true", "!".repeat(8000)),
        format!("1{} > 0", "+1".repeat(4000)),
        format!("self{} == 1", "[0]".repeat(2500)),
        format!("{}false", "false || ".repeat(1000)),
        format!("{shared} != {shared}"),
        format!("['a']{} == []", ".map(a, a + a)".repeat(60)),
        "self.all(a, self != self)".into(),
    ] {
        let list = "type: array, items: {type: string}, x-kubernetes-list-type: set";
        assert_skipped(
            &format!("{{{list}, x-kubernetes-validations: [{{rule: {rule:?}}}]}}"),
            &format!("[{}]", numbered(8000, "a§,")),
        );
    }
}

#[test]
fn patterns_alternatives_and_defaults() {
    assert_skipped(&format!("{{type: string, pattern: '{}'}}", nested("(", "b", ")")), "a");
    assert_skipped("{type: string, pattern: '(.{0,1000}a){2}b'}", &"ax".repeat(500_000));
    let branches = numbered(11, "&a¶ {allOf: [*a§, *a§]}, ");
    let padding = "x".repeat(2000);
    let items = format!("{{type: string, description: {padding}, allOf: [&a0 {{minLength: 1}}, {branches}]}}");
    assert_skipped(&format!("{{type: array, items: {items}}}"), &format!("[{}]", "a,".repeat(50_000)));
    let level = "{type: array, default: [{}, {}, {}, {}], items: {type: object, properties: {a: ";
    let defaults = format!("{}{{type: string}}{}", level.repeat(20), "}}}".repeat(20));
    assert_skipped(&defaults, "[{}]");
}

#[test]
fn kustomizations() {
    let ring = "//- /kustomization.yaml\nresources: [a]\n//- /a/kustomization.yaml\nresources: [../b]\n\
                //- /b/kustomization.yaml\nresources: [../a]\n";
    assert_stopped(ring, "leads back");
    assert_stopped(&numbered(50, "//- /d§/kustomization.yaml\nresources: [../d¶]\n"), "more than 40 kustomizations");
    assert_stopped(&numbered(30, "//- /d§/kustomization.yaml\nresources: [../d¶, ../d¶]\n"), "more than 5000");
}

#[test]
fn flux_and_argo_cd() {
    let kustomization = "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\n\
        metadata: {name: a§, namespace: flux-system}\n\
        spec: {path: ./a, interval: 1m, prune: true, sourceRef: {kind: GitRepository, name: flux-system}}\n---\n";
    assert_stopped(&format!("//- /a/a.yaml\n{}", numbered(40, kustomization)), "Nothing here installs Kustomization");
    let list = format!("{{list: {{elements: [{}]}}}}", numbered(300, "{a: a§}, "));
    let matrix = |part: &str| format!("{{matrix: {{generators: [{part}, {part}]}}}}");
    let set = format!(
        "//- /a.yaml\napiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {{name: a}}\nspec:\n  \
         generators: [{}]\n  template: {{spec: {{source: {{repoURL: 'https://git.invalid/a', path: a}}}}}}\n",
        matrix(&matrix(&list))
    );
    assert_stopped(&set, "Nothing here installs ApplicationSet");
}

#[test]
fn helmfiles() {
    assert_stopped("//- /helmfile.yaml\nhelmfiles: [helmfile.yaml]\nbases: [helmfile.yaml]\n", "could not be loaded");
    let tree = numbered(30, "//- /h§.yaml\nhelmfiles: [h¶.yaml, h¶.yaml, h¶.yaml]\n");
    assert_stopped(&format!("//- /helmfile.yaml\nhelmfiles: [h0.yaml]\n{tree}"), "could not be loaded");
}

#[test]
fn links_to_a_device_and_to_themselves() {
    let project = Project::new("");
    for name in [".gitignore", ".ignore", ".helmignore", "kubestage.toml", "a.yaml", "a.tf"] {
        std::os::unix::fs::symlink("/dev/zero", project.root.join(name)).unwrap();
    }
    std::os::unix::fs::symlink(".", project.root.join("again")).unwrap();
    assert_eq!(check(&project), "");
}

#[test]
fn many_namespaces() {
    let pair = "{apiVersion: v1, kind: Namespace, metadata: {name: a§}}\n---\n\
                {apiVersion: v1, kind: ServiceAccount, metadata: {name: a, namespace: a§}}\n---\n";
    assert_eq!(check(&Project::new(&format!("//- /a.yaml\n{}", numbered(20_000, pair)))), "");
}

#[test]
fn standard_input_that_never_ends() {
    let command = format!("{CAPS}; exec {KUBESTAGE:?} check - --no-cluster < /dev/zero");
    let output =
        Project::new("").command("bash").env("RAYON_NUM_THREADS", "1").args(["-c", &command]).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert_eq!(String::from_utf8_lossy(&output.stderr), "kubestage: standard input is larger than 32 MiB\n");
}
