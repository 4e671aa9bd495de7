//! Real editors, each set up with the lines of `docs/editors.md`.

mod helix;
mod neovim;
#[cfg(unix)]
mod vscode;

use std::ffi::OsStr;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::support::{KUBESTAGE, Project, repository};

const NO_EDGE: &str = "tests/cases/terraform/kubectl-no-edge";
const SAMPLES: &str = "tests/editors/samples";

/// Each editor completes `mount` on line 8 of `stores.tf`, adds the edge there, and splits off `audit.tf`.
fn faulty_workspace() -> Project {
    let project = Project::copy_of(NO_EDGE);
    project.write("stores.tf", project.read("stores.tf").replace("mount: kv/team", "m"));
    let audit = r#"resource "kubernetes_manifest" "audit_store" {
  manifest = {
    apiVersion = "secrets.strongbox.example/v1"
    kind       = "Store"
    metadata   = { name = "audit" }
    spec       = { mount = "kv/audit" }
  }

  depends_on = [helm_release.vault_sync]
}
"#;
    project.write("audit.tf", audit);
    project
}

#[track_caller]
fn assert_repaired(project: &Project) {
    let stores = project.read("stores.tf");
    assert!(stores.contains("\n      mount: team\n") && stores.contains("[helm_release.vault_sync]"), "{stores}");
    let paths = ignore::Walk::new(&project.root).map(|entry| entry.unwrap().into_path());
    let mut created = paths.filter(|path| path.parent() != Some(&project.root) && path.is_file());
    assert!(created.any(|path| fs::read_to_string(path).unwrap().contains(r#""audit_store" {"#)));
    assert_eq!(project.faults(), [""; 0]);
}

/// `is_key` tells whether a word of a sample is highlighted as a key. Those that should be have `Key` in their names.
#[track_caller]
fn assert_highlighted(mut is_key: impl FnMut(&str, &str) -> bool) {
    let samples = Project::copy_of(SAMPLES);
    for file in ["main.tf", "program.py", "program.ts", "Pulumi.yaml"] {
        let text = samples.read(file);
        let keys: Vec<&str> = text.split([' ', '\n', ':']).filter(|word| word.contains("Key")).collect();
        let missed: Vec<&&str> = keys.iter().filter(|key| !is_key(file, key)).collect();
        assert!(!keys.is_empty() && missed.is_empty(), "{file}: {missed:?}");
        assert!(text.contains("proseWord") && !is_key(file, "proseWord"), "{file}");
    }
}

/// The first code block under a heading of the manual, with this repository for the one that it names.
fn documented(heading: &str) -> String {
    let manual = fs::read_to_string(repository().join("docs/editors.md")).unwrap();
    let (_, section) = manual.split_once(&format!("# {heading}\n")).unwrap();
    let (_language, lines) = section.split("```").nth(1).unwrap().split_once('\n').unwrap();
    lines.replace("/path/to/kubestage", repository().to_str().unwrap())
}

fn home(project: &Project) -> PathBuf {
    project.scratch.path().join("home")
}

fn configure(project: &Project, path: &str, content: &str) {
    project.write(home(project).join(".config").join(path), content);
}

/// Gives the project two contexts whose server is a port of ours on loopback that nothing listens on.
fn add_kubeconfig(project: &Project) {
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let kubeconfig = format!(
        "apiVersion: v1
kind: Config
current-context: staging
clusters: [{{name: gone, cluster: {{server: 'http://{closed}'}}}}]
users: [{{name: nobody, user: {{}}}}]
contexts:
  - {{name: staging, context: {{cluster: gone, user: nobody}}}}
  - {{name: production, context: {{cluster: gone, user: nobody}}}}
"
    );
    project.write(project.scratch.path().join("kubeconfig"), kubeconfig);
}

/// A command of a new user, who has kubestage on `PATH` and an empty home.
fn as_new_user(project: &Project, program: impl AsRef<OsStr>) -> Command {
    let path = env::var_os("PATH").unwrap();
    let folders = [Path::new(KUBESTAGE).parent().unwrap().to_owned()].into_iter().chain(env::split_paths(&path));
    let mut command = project.command(program);
    command.env("PATH", env::join_paths(folders).unwrap()).env("HOME", home(project));
    command.env_remove("XDG_CONFIG_HOME").env_remove("XDG_DATA_HOME").env_remove("XDG_STATE_HOME");
    command
}

/// The folder that a program on `PATH` is installed in, above its `bin`.
fn prefix_of(program: &str) -> PathBuf {
    let found = env::split_paths(&env::var_os("PATH").unwrap()).find(|folder| folder.join(program).exists());
    found.unwrap_or_else(|| panic!("{program} is not on PATH")).parent().unwrap().to_owned()
}

#[track_caller]
fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let printed = String::from_utf8_lossy(&output.stdout).into_owned();
    assert!(output.status.success(), "{command:?}\n{printed}\n{}", String::from_utf8_lossy(&output.stderr));
    printed
}
