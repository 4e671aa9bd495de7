use std::fs;
use std::net::TcpListener;

use serde_json::json;

use super::mock::{Mock, State};
use super::{TOKEN, WIDGET, cached_files, check, holds_token, write_kubeconfig};
use crate::support::{KUBESTAGE, Project};

fn project() -> Project {
    Project::new(&format!("//- /w.yaml\n{WIDGET}"))
}

/// The findings are those with no cluster, and one line says why.
fn assert_offline(project: &Project, cause: &str) {
    let (findings, said) = check(project, &[]);
    assert_eq!(findings, ["w.yaml information crd-not-installed"]);
    assert!(said.lines().count() == 1 && said.contains(cause), "{said}");
}

#[test]
fn with_no_kubeconfig_nothing_is_said_unless_a_context_was_asked_for() {
    let project = project();
    assert_eq!(check(&project, &[]), (vec!["w.yaml information crd-not-installed".into()], String::new()));
    for flag in ["--context", "--kubeconfig"] {
        assert_eq!(project.kubestage(&["check", flag, "missing"]).status.code(), Some(2));
    }
}

#[test]
fn a_broken_kubeconfig_is_not_quoted() {
    let project = project();
    fs::write(project.scratch.path().join("kubeconfig"), format!("users: [{{user: {{token: {TOKEN}")).unwrap();
    assert_offline(&project, "not a valid kubeconfig");
}

#[test]
fn several_kubeconfigs_are_merged_and_the_first_wins() {
    let project = project();
    let _mock = Mock::with_widgets(&project);
    let files = ["missing", "first", "kubeconfig"].map(|name| project.scratch.path().join(name));
    fs::write(&files[1], "current-context: other").unwrap();
    let output = project
        .command(KUBESTAGE)
        .env("KUBECONFIG", std::env::join_paths(files).unwrap())
        .arg("check")
        .output()
        .unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("Connected to context `other` (Kubernetes 1.30)"));
}

#[test]
fn a_connection_that_hangs_or_is_refused() {
    let (project, listener) = (project(), TcpListener::bind("127.0.0.1:0").unwrap());
    write_kubeconfig(
        &project,
        &format!("https://me:{TOKEN}@{}", listener.local_addr().unwrap()),
        json!({"token": TOKEN}),
    );
    assert_offline(&project, "did not answer within 3 seconds");
    drop(listener);
    assert_offline(&project, "refused");
}

#[test]
fn a_server_that_refuses_or_is_starting() {
    for (refusal, cause) in [(("/", 401), "(401)"), (("/", 403), "(403)"), (("/readyz", 500), "not ready")] {
        let project = project();
        let _mock = Mock::start(&project, State { refusals: vec![refusal], ..State::default() });
        assert_offline(&project, cause);
    }
}

#[test]
fn a_broken_aggregated_api_or_refused_schemas_leave_the_rest() {
    for is_old in [false, true] {
        let project = project();
        project.write("broken.yaml", WIDGET.replace("example", "broken.example"));
        let _mock = Mock::start(
            &project,
            State { has_widgets: true, is_old, refusals: vec![("/openapi", 403)], ..State::default() },
        );
        let (findings, said) = check(&project, &["--context", "lab"]);
        assert_eq!(findings, ["broken.yaml information crd-not-installed"]);
        assert!(said.ends_with("no answer for broken.example.com. It gives no schemas for example.com.\n"), "{said}");
    }
}

#[test]
fn a_saved_snapshot_serves_quietly_and_a_damaged_one_is_replaced() {
    let project = Project::new(&format!("//- /w.yaml\n{}", WIDGET.replace("size: 1", "size: big")));
    project.write("x.yaml", WIDGET.replace("example.com", "example.org"));
    let (mock, live) = (Mock::with_widgets(&project), ["w.yaml error schema", "x.yaml warning crd-not-installed"]);
    assert_eq!(check(&project, &[]).0, live);
    mock.state().refusals = vec![("/", 503)];
    let (findings, said) = check(&project, &["--context", "lab"]);
    assert_eq!(findings, ["w.yaml warning schema", "x.yaml information crd-not-installed"]);
    assert!(said.contains("Using a snapshot that is"), "{said}");

    assert_eq!(cached_files(&project).len(), 2);
    for file in cached_files(&project) {
        assert!(!holds_token(&file));
        #[cfg(unix)]
        for path in [&*file, file.parent().unwrap()] {
            assert_eq!(std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o77, 0);
        }
        fs::remove_file(&file).unwrap();
        fs::write(file, "[{\"release\": 3").unwrap();
    }
    assert!(check(&project, &[]).1.contains("snapshot is damaged"));
    mock.state().refusals.clear();
    assert_eq!(check(&project, &[]).0, live);
}

#[test]
#[cfg(unix)]
fn a_plugin_that_fails_hangs_or_reads_its_input() {
    let project = project();
    let mock = Mock::with_widgets(&project);
    let plugin = |script: String| {
        write_kubeconfig(&project, &mock.url, json!({"exec": {"command": "sh", "args": ["-c", script]}}))
    };
    plugin(format!("echo {TOKEN}; echo {TOKEN} >&2; exit 3"));
    assert_offline(&project, "`sh` failed with exit status: 3");
    plugin("echo $$ >pid; exec sleep 60".into());
    assert_offline(&project, "`sh` did not finish");
    let probe = project.command("sh").args(["-c", "kill -0 $(cat pid)"]).output().unwrap();
    assert!(!probe.status.success(), "the plugin was left running");

    plugin(format!(r#"cat >>runs; echo once >>runs; echo '{{"status": {{"token": "{TOKEN}"}}}}'"#));
    let mut client = super::editor(&project);
    super::wait_for_state(&mut client, "partial");
    client.open("w.yaml", &WIDGET.replace("size: 1", "size: big"));
    client.expect(&["w.yaml:4 schema"]);
    assert_eq!(project.read("runs"), "once\n");
}
