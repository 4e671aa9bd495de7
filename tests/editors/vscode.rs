use std::os::unix::fs::PermissionsExt;

use super::*;

fn extension() -> PathBuf {
    repository().join("editors/vscode")
}

/// One test, since the manual's lines replace the `node_modules` and `dist` that the other steps use.
#[test]
#[ignore = "needs code-server, chromium and npm"]
fn the_packaged_extension_highlights_completes_adds_an_edge_and_splits() {
    let project = faulty_workspace();
    add_kubeconfig(&project);
    install(&project);

    let mut highlight = Command::new("npm");
    highlight
        .current_dir(extension())
        .args(["run", "--silent", "highlight"])
        .env("SAMPLES", repository().join(SAMPLES));
    let built_in = prefix_of("code-server").join("share/code-server/lib/vscode/extensions");
    let keys = succeed(highlight.env("VSCODE_EXTENSIONS", built_in));
    assert_highlighted(|file, word| keys.contains(&format!("{file} {word}\n")));

    // The workspace names a server of its own, which leaves a mark when it runs.
    let server = project.scratch.path().join("own-server");
    project.write(&server, format!("#!/bin/sh\ntouch \"$0.ran\"\nexec '{KUBESTAGE}' \"$@\"\n"));
    fs::set_permissions(&server, fs::Permissions::from_mode(0o755)).unwrap();
    project.write(".vscode/settings.json", serde_json::json!({"kubestage.server.path": server}).to_string());

    // PATH stays as it is, so the server is the one that the package carries.
    let mut drive = as_new_user(&project, "npm");
    drive.current_dir(extension()).args(["run", "--silent", "drive"]).env("PATH", env::var_os("PATH").unwrap());
    succeed(drive.env("WORKSPACE", &project.root).env("MARK", server.with_extension("ran")));
    assert_repaired(&project);
}

/// npm keeps the real home, where its cache and registry are set.
fn install(project: &Project) {
    let code = r#"code() { HOME="$NEW_HOME" code-server "$@"; }"#;
    let mut shell = as_new_user(project, "sh");
    shell.env("HOME", env::home_dir().unwrap()).env("NEW_HOME", home(project));
    succeed(shell.args(["-ec", &format!("{code}\n{}", documented("VS Code"))]));
}
