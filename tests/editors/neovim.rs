use super::*;

/// Plays one scenario of `neovim.lua` in a headless Neovim, and returns what it prints.
fn play(project: &Project, scenario: &str) -> String {
    let mut neovim = as_new_user(project, "nvim");
    neovim.env("SCENARIO", scenario).env("PARSERS", prefix_of("hx").join("libexec/helix/runtime/grammars"));
    succeed(neovim.args(["--headless", "-S"]).arg(repository().join("tests/editors/neovim.lua")))
}

#[test]
#[ignore = "needs nvim, terraform and an API server"]
fn terraform_applies_what_the_quick_fix_repaired() {
    let (broken, repaired) = (Project::copy_of(NO_EDGE), Project::copy_of(NO_EDGE));
    configure(&repaired, "nvim/init.lua", &documented("Neovim"));
    play(&repaired, "add_edge");

    // A plain apply may win the race. With a target, only the edge brings the release in.
    let script = r#"
        apply() {
          terraform -chdir="$1" init && terraform -chdir="$1" apply -auto-approve -target=kubectl_manifest.team_store
        }
        apply "$1" 2>&1
        apply "$2" && kubectl get stores.secrets.strongbox.example --output name"#;
    let mut cluster = repaired.command(repository().join("tests/lab/cluster"));
    let printed = succeed(cluster.args(["sh", "-c", script, "sh"]).args([&broken.root, &repaired.root]));
    assert!(printed.contains("isn't valid for cluster"), "{printed}");
    assert!(printed.ends_with("store.secrets.strongbox.example/team\n"), "{printed}");
}

#[test]
#[ignore = "needs nvim"]
fn completes_a_field_adds_an_edge_and_splits() {
    let project = faulty_workspace();
    add_kubeconfig(&project);
    configure(&project, "nvim/init.lua", &documented("Neovim"));
    play(&project, "repair_all");
    assert_repaired(&project);
}

#[test]
#[ignore = "needs nvim and git"]
fn the_plugin_manager_installs_a_healthy_plugin_that_takes_settings() {
    let project = Project::copy_of(NO_EDGE);
    add_kubeconfig(&project);
    // The manager clones, and so would miss what is not committed here.
    let clone = project.scratch.path().join("kubestage");
    let script = r#"mkdir -p "$1/editors" && cp -r editors/neovim "$1/editors" && cp -r grammars "$1" && cd "$1" &&
        git init && git add . && git -c user.name=test -c user.email=test@example.com commit --no-gpg-sign -m test"#;
    succeed(Command::new("sh").current_dir(repository()).args(["-c", script, "sh"]).arg(&clone));
    let lines = documented("With a plugin manager").replace(repository().to_str().unwrap(), clone.to_str().unwrap());
    configure(&project, "nvim/init.lua", &(lines + &documented("Settings in Neovim")));
    let report = play(&project, "check_health");
    assert!(report.contains(concat!("kubestage ", env!("CARGO_PKG_VERSION"))), "{report}");
    assert!(report.contains("Running in") && !report.contains("ERROR") && !report.contains("WARNING"), "{report}");
}

#[test]
#[ignore = "needs nvim, and the parsers of helix"]
fn yaml_in_strings_is_highlighted() {
    let project = Project::copy_of(SAMPLES);
    configure(&project, "nvim/init.lua", &documented("Neovim"));
    let keys = play(&project, "list_keys");
    assert_highlighted(|file, word| keys.contains(&format!("{file} {word}\n")));
}
