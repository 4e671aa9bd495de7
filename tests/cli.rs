//! The command line's contract: exit status, paths, formats, and what it never reads or prints.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::delivery::{CRD, OVEN, kustomization};
use crate::support::{KUBESTAGE, Project, repository};

const REMOVED: &str = "apiVersion: policy/v1beta1\nkind: PodDisruptionBudget\nmetadata: {name: nightly}\n";

fn printed(project: &Project, arguments: &[&str]) -> (Option<i32>, String) {
    let output = project.kubestage(&[arguments, &["--no-cluster"]].concat());
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn a_broken_file_gets_one_finding_and_leaves_its_neighbours_alone() {
    let project = Project::new("//- /broken.yaml\napiVersion: v1\nkind: ConfigMap\nmetadata: [\n---\na: 'b\n");
    project.write("old.yaml", REMOVED);
    assert_eq!(project.faults(), ["broken.yaml:3 error syntax", "old.yaml:1 error removed-api"]);
}

#[test]
fn the_exit_status_tells_findings_from_failure() {
    let project = Project::new(&format!("//- /bad/a.yaml\n{REMOVED}//- /good/b.yaml\n"));
    for (arguments, status) in [
        (&["check"][..], 1),
        (&["check", "good"], 0),
        (&["check", "--kubernetes-version", "1.24"], 0),
        (&["check", "--kubernetes-version", "1.24", "--fail-on", "warning"], 1),
        (&["check", "missing"], 2),
        (&["explain", "removed-apy"], 2),
    ] {
        assert_eq!(printed(&project, arguments).0, Some(status), "{arguments:?}");
    }
}

#[test]
fn the_readmes_example_shows_the_fault_without_colour_and_is_repaired() {
    let project = Project::copy_of("examples/cert-manager");
    let (status, report) = printed(&project, &["check"]);
    let readme = std::fs::read_to_string(repository().join("README.md")).unwrap();
    let shown =
        readme.split("```text\n").nth(1).unwrap().split("```").next().unwrap().replace("examples/cert-manager/", "");
    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(status == Some(1) && words(&report).contains(&words(&shown)) && !report.contains('\x1b'), "{report}");
    assert_eq!(printed(&project, &["fix"]).0, Some(1));
    assert_eq!(printed(&project, &["fix", "--unsafe"]).0, Some(0));
}

#[test]
fn standard_input_is_checked() {
    let project = Project::new(&format!("//- /other.yaml\n{REMOVED}"));
    let mut command = project.command(KUBESTAGE);
    command.args(["check", "-", "--no-cluster", "--format", "json"]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(format!("\n{REMOVED}").as_bytes()).unwrap();
    let report: Value = serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap();
    let [finding] = &report["diagnostics"].as_array().unwrap()[..] else { panic!("{report}") };
    assert_eq!((&finding["path"], &finding["start"]), (&json!("<stdin>"), &json!({"line": 2, "column": 13})));
}

#[test]
#[cfg(unix)]
fn a_files_name_stays_text_in_every_format() {
    let project = Project::new("");
    project.write("a,b\n::error::<&> é.yaml", REMOVED);
    let printed = |format| printed(&project, &["check", "--format", format]).1;
    assert!(printed("github").starts_with("::error file=a%2Cb%0A%3A%3Aerror%3A%3A<&> é.yaml,line=1,endLine=1,col=13,"));
    assert_eq!(printed("github").lines().count(), 1);
    assert!(
        printed("junit").contains("::error::&lt;&amp;&gt; é.yaml\"") && printed("junit").contains("failures=\"1\"")
    );
    assert!(printed("text").lines().all(|line| !line.starts_with("::")));
    let sarif: Value = serde_json::from_str(&printed("sarif")).unwrap();
    let location = &sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
    assert_eq!(location["artifactLocation"]["uri"], "a%2Cb%0A%3A%3Aerror%3A%3A%3C%26%3E%20%C3%A9.yaml");
}

/// Takes the schema from the package that `tests/lab/install` installs.
#[test]
#[cfg(unix)]
#[ignore = "needs python and the SARIF schema"]
fn sarif_follows_its_schema_and_junit_is_xml_whatever_the_text() {
    const VALIDATE: &str = "
import json, sys, xml.etree.ElementTree as xml
from jsonschema import validate, FormatChecker
validate(json.load(open('sarif')), json.load(open(sys.argv[1])), format_checker=FormatChecker())
print(len(xml.parse('junit').findall('.//failure')))";
    let lab = std::path::PathBuf::from(std::env::var_os("KUBESTAGE_PULUMI_SDKS").unwrap());
    let faulty = Project::copy_of("examples/cert-manager");
    let key = r#""\0\e]]><a b='\"&amp;\uFFFE\x85 {0} [a](1) é😀""#;
    faulty.write(
        "a:b %#?[\u{1}\n<&>\".yaml",
        format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: a}}\n{key}: 1\n"),
    );
    faulty.write("unknown.yaml", "{apiVersion: example.com/v1, kind: Pool, metadata: {name: a}}");
    for project in [faulty, Project::new("")] {
        let errors = project.findings().iter().filter(|it| it.contains(" error ")).count();
        ["sarif", "junit"].iter().for_each(|it| project.write(it, printed(&project, &["check", "--format", it]).1));
        let schema = lab.join("node/node_modules/@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json");
        let output = project.command(lab.join("bin/python")).args(["-c", VALIDATE]).arg(schema).output().unwrap();
        assert_eq!(output.stdout, format!("{errors}\n").as_bytes(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}

#[test]
fn a_file_that_its_tool_cannot_read_does_not_pass_in_silence() {
    let json = r#"{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}"#;
    let project = Project::new(&format!(
        "//- /a.json\n// A note\n{json}\n//- /b.json\n/* A\nnote */\n{}\n//- /c.json\n{}\n\
         //- /settings.json\n// Not a manifest\n{{\"apiVersion\": \"2024-01-01\", \"kind\": \"app\"}}\n\
         //- /main.tf\nlocals {{\r  a = 1\r}}\r//- /OLD.YAML\n{REMOVED}",
        json.replace(", ", ",\n"),
        json.replacen(',', "", 1),
    ));
    let broken = ["a.json:1", "b.json:1", "c.json:1", "main.tf:1"];
    assert_eq!(project.faults(), broken.map(|place| format!("{place} error syntax")));
    assert!(printed(&project, &["check", "OLD.YAML"]).1.contains("OLD.YAML is not checked"));
}

#[test]
fn no_repair_spreads_text_that_is_not_valid() {
    let example = |change: &dyn Fn(&Project)| {
        let project = Project::copy_of("examples/cert-manager");
        change(&project);
        assert!(project.findings().iter().any(|it| it.ends_with("crd-needed-at-plan")));
        printed(&project, &["fix", "--unsafe"]).1
    };
    let unclosed = example(&|it| it.write("versions.tf", "terraform {\n"));
    assert!(
        unclosed.contains("Made 1 repair in") && unclosed.matches("Mend the syntax error").count() == 1,
        "{unclosed}"
    );
    let unread = example(&|it| it.write("versions.tf", "terraform {\n  required_version = \"\0\"\n}\n"));
    assert!(!unread.contains("Split into"), "{unread}");
    let switched_off = Project::copy_of("examples/cert-manager");
    let switch = "\"issuer\" {\n  count = var.on ? 1 : 0\n";
    let main = switched_off.read("main.tf").replace("\"issuer\" {\n", switch) + "variable \"on\" { default = false }\n";
    switched_off.add(&format!("//- /main.tf\n{main}//- /versions.tf\nterraform {{\n"));
    let report = switched_off.report();
    let latent = report["diagnostics"].as_array().unwrap().iter().find(|it| it["code"] == "crd-needed-at-plan");
    assert_eq!(latent.unwrap()["fixes"], json!([]));
    let misnamed = example(&|it| it.write("main.tf", it.read("main.tf").replace("_manifest\" \"", "_manifest\" \"~")));
    assert!(misnamed.starts_with("Made 0 repairs"), "{misnamed}");
}

#[test]
fn the_page_of_rules_is_what_explain_prints() {
    let (project, path) = (Project::new(""), repository().join("docs/rules.md"));
    let pages = kubestage_model::Code::ALL.iter().map(|code| printed(&project, &["explain", code.name()]).1);
    let expected = format!(
        "# Rules\n\n`kubestage explain CODE` prints each of these.\n\n{}",
        pages.collect::<Vec<_>>().join("\n")
    );
    if std::env::var_os("KUBESTAGE_UPDATE_DOCS").is_some() {
        std::fs::write(&path, &expected).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == expected, "run this test with KUBESTAGE_UPDATE_DOCS=1");
}

#[test]
fn completions_name_the_commands() {
    assert!(printed(&Project::new(""), &["completions", "bash"]).1.contains("--fail-on"));
}

#[test]
fn ignore_files_apply_from_the_top_of_the_repository_down() {
    let project = Project::new(
        "//- /.git/info/exclude\nmine.yaml\n//- /.gitignore\nbuild/\n*.yml\n/top.yaml\n//- /a/.gitignore\n!kept.yml\n\
         //- /a/.ignore\nquiet.yaml\n",
    );
    project.write("../.gitignore", "*\n");
    for path in ["top.yaml", "a/top.yaml", "a/mine.yaml", "a/build/b.yaml", "a/b.yml", "a/kept.yml", "a/quiet.yaml"] {
        project.write(path, REMOVED);
    }
    assert_eq!(project.faults(), ["a/kept.yml:1 error removed-api", "a/top.yaml:1 error removed-api"]);
    assert!(printed(&project, &["check", "a"]).1.contains("2 errors"));
    assert!(printed(&project, &["check", "a/build", "a/b.yml"]).1.contains("2 errors"));
}

#[test]
#[cfg(unix)]
fn the_ignore_file_of_a_home_folder_hides_no_project_in_it() {
    let project = Project::new(&format!("//- /../.gitignore\n*\n//- /a.yaml\n{REMOVED}"));
    let mut check = project.command(KUBESTAGE);
    check.env("HOME", project.root.parent().unwrap()).args(["check", "--no-cluster"]);
    assert_eq!(check.output().unwrap().status.code(), Some(1));
}

/// Five Kustomizations that lack an edge to one installer.
fn crowd() -> Project {
    let consumer = |it| format!("//- /cluster/{it}.yaml\n{}//- /{it}/a.yaml\n{OVEN}", kustomization(it, ""));
    let consumers = ["a", "b", "c", "d", "e"].map(consumer).concat();
    Project::new(&format!("//- /cluster/crds.yaml\n{}//- /crds/a.yaml\n{CRD}{consumers}", kustomization("crds", "")))
}

#[test]
fn a_shared_finding_outlives_the_silence_of_its_first_place() {
    let ignored = format!("//- /a/a.yaml\n# kubestage: ignore[missing-dependency]\n{OVEN}");
    for silence in [&ignored, "//- /kubestage.toml\nexclude = [\"/a/a.yaml\"]\n"] {
        let project = crowd();
        project.add(silence);
        assert_eq!(project.faults(), ["b/a.yaml:2 warning missing-dependency"]);
        assert!(printed(&project, &["check"]).1.contains("3 more places"));
    }
}

#[test]
fn a_path_gets_its_share_of_a_finding_and_of_the_repair() {
    let project = crowd();
    assert!(printed(&project, &["check", "--format", "github", "d"]).1.starts_with("::warning file=d/a.yaml"));
    assert!(printed(&project, &["fix", "d", "e"]).1.contains("0 warnings"));
    assert_eq!(project.faults(), ["a", "b", "c"].map(|it| format!("{it}/a.yaml:2 warning missing-dependency")));
}

/// A root that installs the CRD of the object in `web/a.yaml`, and has these blocks too.
fn root_with_crd(blocks: &str) -> Project {
    let installer = "resource \"kubectl_manifest\" \"crd\" {\n  yaml_body = file(\"crd.yaml\")\n}\n";
    Project::new(&format!("//- /crd.yaml\n{CRD}//- /web/a.yaml\n{OVEN}//- /main.tf\n{installer}{blocks}"))
}

#[test]
fn a_split_rebases_each_path_once_and_no_name_with_it() {
    let project = root_with_crd(
        r#"locals {
  app   = "web"
  file  = "./web/a.yaml"
  files = ["${path.module}/web/a.yaml"]
}
resource "kubernetes_manifest" "a" {
  manifest = merge(yamldecode(file("${local.app}/a.yaml")), { metadata = { name = local.app } })
}
resource "kubernetes_manifest" "b" {
  for_each = { a = "${path.module}/web/a.yaml" }
  manifest = yamldecode(file(each.value))
}
resource "kubernetes_manifest" "c" {
  for_each = toset(local.files)
  manifest = yamldecode(file(each.value))
}
resource "kubernetes_manifest" "d" {
  manifest = yamldecode(file(local.file))
}
"#,
    );
    assert!(printed(&project, &["fix", "--unsafe"]).1.contains("move 4 blocks"));
    assert!(project.read("stage-2/main.tf").contains("= \"web\"\n"));
    assert_eq!(project.report()["summary"]["unevaluated"], 0);
    assert_eq!(project.faults(), [""; 0]);
}

#[test]
fn a_split_keeps_the_files_that_a_loop_or_a_pattern_reads() {
    let collections = [
        r#"["web/a.yaml"]"#,
        r#"["${path.module}/web/a.yaml"]"#,
        r#"fileset(".", "web/*.yaml")"#,
        r#"fileset(".", "${path.module}/web/*.yaml")"#,
        r#"fileset(path.module, "web/*.yaml")"#,
    ];
    for collection in collections {
        let project = root_with_crd(&format!(
            r#"resource "kubernetes_manifest" "a" {{
  manifest = [for name in {collection} : yamldecode(file(name))][0]
}}
"#
        ));
        assert!(printed(&project, &["fix", "--unsafe"]).1.contains("Split into 2 stages"), "{collection}");
        // A fault in the file shows that the second stage still reads it.
        project.write("web/a.yaml", OVEN.replace("/v1", "/v9"));
        let found = project.report()["diagnostics"].to_string();
        assert!(found.contains("`terraform plan` fails") && found.contains("/v9"), "{collection}: {found}");
    }
}

#[test]
fn a_map_of_any_type_gives_strings_beside_a_string() {
    let faults = |path: &str| {
        let variable = format!("variable \"a\" {{\n  type = map(any)\n  default = {{ port = 80, path = {path} }}\n}}");
        let manifest =
            r#"{ apiVersion = "v1", kind = "ConfigMap", metadata = { name = "a" }, data = { a = var.a.port } }"#;
        let resource = format!("resource \"kubectl_manifest\" \"a\" {{\n  yaml_body = yamlencode({manifest})\n}}");
        Project::new(&format!("//- /main.tf\n{variable}\n{resource}\n")).faults().len()
    };
    assert_eq!((faults("\"/\""), faults("1")), (0, 1));
}

#[test]
fn a_file_that_is_listed_twice_is_not_moved_twice() {
    let project = Project::copy_of("tests/cases/kustomize/component-adds-object");
    let list = "operator/kustomization.yaml";
    project.write(list, project.read(list).replace("- crd.yaml\n", "- crd.yaml\n- crd.yaml\n"));
    let (status, report) = printed(&project, &["fix", "--unsafe"]);
    assert!(status == Some(1) && report.starts_with("Made 0 repairs"), "{report}");
}

#[test]
fn no_value_is_set_in_a_list() {
    let project = Project::new(
        "//- /Pulumi.yaml\nname: a\nruntime: python\n//- /__main__.py\nimport pulumi_kubernetes as k8s\n\
         k8s.helm.v3.Release('a', chart='cert-manager', version='v1.16.2', values=[1],\n\
         repository_opts={'repo': 'https://charts.jetstack.io'})\n\
         k8s.apiextensions.CustomResource('b', api_version='cert-manager.io/v1', kind='ClusterIssuer')\n",
    );
    let report = printed(&project, &["fix", "--unsafe"]).1;
    assert!(report.starts_with("Made 0 repairs") && report.contains("crds-disabled"), "{report}");
}
