//! The command line's contract: exit status, paths, formats, and what it never reads or prints.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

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

#[test]
#[cfg(unix)]
fn nothing_outside_the_workspace_is_read_or_written() {
    let manifest = |path: &str| {
        format!("resource \"kubectl_manifest\" \"{}\" {{\n  yaml_body = file(\"{path}\")\n}}\n", path.len())
    };
    let project = Project::new(&format!("//- /main.tf\n{}{}", manifest("../outside.yaml"), manifest("link.yaml")));
    let (outside, text) = (project.scratch.path().join("outside.yaml"), REMOVED.replace("nightly", "hush"));
    std::fs::write(&outside, &text).unwrap();
    for name in ["link.yaml", "link.tf", "kubestage.toml"] {
        std::os::unix::fs::symlink(&outside, project.root.join(name)).unwrap();
    }
    let (status, report) = printed(&project, &["check", "--show-unevaluated"]);
    assert!(status == Some(0) && report.matches("not evaluated").count() == 2 && !report.contains("hush"), "{report}");
    printed(&project, &["fix", "--unsafe"]);
    assert_eq!(std::fs::read_to_string(outside).unwrap(), text);
}

#[test]
fn a_secrets_value_is_never_printed() {
    let secret = |data: &str| format!("apiVersion: v1\nkind: Secret\nmetadata: {{name: a}}\n{data}\n");
    let project = Project::new("");
    project.write("type.yaml", secret("stringData: {pin: 48151623}"));
    project.write("base64.yaml", secret("data:\n  pin: 48151623!"));
    project.write("syntax.yaml", secret("stringData:\n  pin: \"48151623"));
    project.write("flow.yaml", "{apiVersion: v1, kind: secret, metadata: {name: a}, stringData: {pin: '48151623'}}");
    assert_eq!(project.faults().len(), 4);
    for format in ["text", "json", "sarif", "github", "junit"] {
        let report = printed(&project, &["check", "--format", format]).1;
        assert!(!report.contains("48151623"), "{report}");
    }
}

/// `ulimit` caps the processor time and the memory that can be written, so a runaway is killed rather than timed.
#[test]
#[cfg(target_os = "linux")]
fn input_past_a_limit_is_refused_by_itself() {
    let head = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n";
    let aliases: String = (1..30).map(|it| format!("a{it}: &a{it} [*a{0}, *a{0}, *a{0}]\n", it - 1)).collect();
    let doubling = |form: &str| {
        (1..70)
            .map(|it| format!("  a{it} = {}\n", form.replace('A', &format!("local.a{}", it - 1))))
            .collect::<String>()
    };
    let using = |locals: String, rest: &str| {
        format!("locals {{\n  a0 = \"x\"\n{locals}}}\nresource \"kubectl_manifest\" \"a\" {{\n  {rest}\n}}\n")
    };
    let project = Project::new(&format!("//- /old.yaml\n{REMOVED}"));
    for (path, text) in [
        ("large.yaml", head.to_owned() + &"# padding\n".repeat(3_500_000)),
        ("deep.yaml", format!("{head}data: {}", "[".repeat(100_000))),
        ("aliases.yaml", format!("{head}a0: &a0 x\n{aliases}")),
        ("deep/main.tf", format!("locals {{\n  a = {}{}\n}}\n", "[".repeat(20_000), "]".repeat(20_000))),
        ("lists/main.tf", using(doubling("[A, A]"), "yaml_body = yamlencode(local.a69)")),
        ("strings/main.tf", using(doubling("\"${A}${A}\""), "yaml_body = local.a69")),
        ("count/main.tf", using(String::new(), "count = 1000000000\n  yaml_body = count.index")),
        ("modules/main.tf", "module \"a\" {\n  source = \"./a\"\n}\n".into()),
        ("modules/a/main.tf", "module \"a\" {\n  source = \"./b\"\n}\n".into()),
        ("modules/a/b/main.tf", "module \"a\" {\n  source = \"../\"\n}\n".into()),
    ] {
        project.write(path, text);
    }
    let capped =
        format!("ulimit -t 120 -d 3000000; RAYON_NUM_THREADS=2 exec {KUBESTAGE:?} check --no-cluster --format json");
    let report: Value =
        serde_json::from_slice(&project.command("bash").args(["-c", &capped]).output().unwrap().stdout).unwrap();
    let paths: Vec<&Value> = report["diagnostics"].as_array().unwrap().iter().map(|it| &it["path"]).collect();
    assert_eq!(paths, ["aliases.yaml", "deep.yaml", "deep/main.tf", "large.yaml", "old.yaml"]);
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
