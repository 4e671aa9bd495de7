use std::fs;

use serde_json::json;

use super::mock::serve;
use super::{TOKEN, WIDGET, cached_files, crd, holds_token};
use crate::support::Project;
use crate::support::client::Client;

fn pull(project: &Project) -> (Option<i32>, String) {
    let output = project.kubestage(&["pull"]);
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(!said.contains(TOKEN) && !cached_files(project).iter().any(|it| holds_token(it)), "{said}");
    (output.status.code(), said)
}

fn codes(project: &Project) -> Vec<String> {
    project.faults().iter().map(|it| it.rsplit(' ').next().unwrap().into()).collect()
}

fn with_widget(installer: &str) -> Project {
    let widget = "resource \"kubectl_manifest\" \"w\" {\n  yaml_body = file(\"w.yaml\")\n}\n";
    Project::new(&format!("//- /w.yaml\n{WIDGET}//- /main.tf\n{widget}{installer}"))
}

fn release(label: &str, repository: &str, chart: &str, version: &str) -> String {
    format!(
        "resource \"helm_release\" \"{label}\" {{\n  name = \"it\"\n  repository = \"{repository}\"\n  chart = \"{chart}\"\n  version = \"{version}\"\n}}\n"
    )
}

#[test]
fn a_pulled_url_gives_its_crds_to_the_command_line_and_to_an_open_editor() {
    let server = serve(|path, headers| match path.split('?').next() {
        _ if !headers.contains("authorization: basic") => (401, Vec::new()),
        Some("/all.yaml") => (200, crd("").into()),
        Some("/login") => (200, format!("token: {TOKEN}").into()),
        _ => (404, Vec::new()),
    });
    let download = |name: &str| {
        let (label, server) = (name.replace('.', "_"), server.replace("//", &format!("//me:{TOKEN}@")));
        format!(
            "data \"http\" \"{label}\" {{\n  url = \"{server}/{name}?key={TOKEN}\"\n}}\n\
             resource \"kubectl_manifest\" \"{label}\" {{\n  yaml_body = data.http.{label}.response_body\n}}\n"
        )
    };
    let project = with_widget(&["all.yaml", "login", "missing"].map(download).concat());
    assert_eq!(codes(&project), [""; 0]);
    let mut client = Client::start(&project);
    client.code_actions("main.tf", 0);
    let (status, said) = pull(&project);
    assert!(status == Some(1) && said.ends_with("1 in the cache, 2 failed, 0 skipped.\n"), "{said}");
    assert_eq!(codes(&project), ["missing-dependency", "schema"]);
    client.request("workspace/executeCommand", json!({"command": "kubestage.refreshCluster"}));
    client.wait_until(|it| it.diagnostics.contains_key("w.yaml"));

    let cached = cached_files(&project).remove(0);
    project.write(
        "other/main.tf",
        format!("resource \"kubectl_manifest\" \"it\" {{\n  yaml_body = file({cached:?})\n}}\n"),
    );
    fs::write(&cached, "apiVersion: v1\nkind: Pood\n").unwrap();
    assert!(!project.findings().iter().any(|it| it.contains("other/") && it.contains("unknown-kind")));
    fs::write(&cached, "{ damaged").unwrap();
    assert_eq!(codes(&project), [""; 0]);
}

#[test]
#[ignore = "needs helm"]
fn a_pulled_chart_gives_its_crds() {
    let chart = Project::new(&format!(
        "//- /op/Chart.yaml\napiVersion: v2\nname: op\nversion: 1.2.3\n//- /op/crds/crd.yaml\n{}",
        crd("")
    ));
    let script = "helm package op && mkdir bare && cp op-*.tgz bare && helm repo index .";
    assert!(chart.command("sh").args(["-c", script]).output().unwrap().status.success());
    let root = chart.root.clone();
    let server = serve(move |path, _| fs::read(root.join(&path[1..])).map_or((404, Vec::new()), |it| (200, it)));
    let archive = format!("{server}/bare/op-1.2.3.tgz");
    for (name, version, again) in
        [("op", "1.2.3", "cached already"), ("op", "~1.2", "pulled"), (&archive, "", "cached already")]
    {
        let project = with_widget(&release("op", &server, name, version));
        assert_eq!(codes(&project), [""; 0]);
        let (status, said) = pull(&project);
        assert_eq!(status, Some(0), "{said}");
        assert_eq!(codes(&project), ["missing-dependency", "schema"]);
        assert!(pull(&project).1.contains(again));
    }

    let project = with_widget(&release("op", &server, "op", "1.2.3"));
    project.write("../cache/helm/repository/op-1.2.3.tgz", fs::read(chart.root.join("op-1.2.3.tgz")).unwrap());
    assert_eq!(codes(&project), ["missing-dependency", "schema"]);

    let private = server.replace("//", &format!("//me:{TOKEN}@"));
    let releases = [
        release("a", &server, "--help", "1.2.3"),
        release("b", &server, "op", "--help"),
        release("c", &private, "none", "1.0.0"),
    ];
    let (status, said) = pull(&with_widget(&releases.concat()));
    assert!(status == Some(1) && said.ends_with("0 in the cache, 3 failed, 0 skipped.\n"), "{said}");
}
