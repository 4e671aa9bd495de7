//! Real editors, each set up with the lines of `docs/editors.md`.

mod neovim;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::support::{KUBESTAGE, Project, repository};

const NO_EDGE: &str = "tests/cases/terraform/kubectl-no-edge";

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

/// A command of a new user, who has kubestage on `PATH` and an empty home.
fn as_new_user(project: &Project, program: &str) -> Command {
    let path = env::var_os("PATH").unwrap();
    let folders = [Path::new(KUBESTAGE).parent().unwrap().to_owned()].into_iter().chain(env::split_paths(&path));
    let mut command = project.command(program);
    command.env("PATH", env::join_paths(folders).unwrap()).env("HOME", home(project));
    command.env_remove("XDG_CONFIG_HOME").env_remove("XDG_DATA_HOME").env_remove("XDG_STATE_HOME");
    command
}

#[track_caller]
fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let printed = String::from_utf8_lossy(&output.stdout).into_owned();
    assert!(output.status.success(), "{command:?}\n{printed}\n{}", String::from_utf8_lossy(&output.stderr));
    printed
}
