use super::{NO_EDGE, as_new_user, configure, documented, succeed};
use crate::support::{Project, repository};

/// Plays one scenario of `neovim.lua` in a headless Neovim.
fn play(project: &Project, scenario: &str) {
    let mut neovim = as_new_user(project, "nvim");
    succeed(
        neovim.env("SCENARIO", scenario).args(["--headless", "-S"]).arg(repository().join("tests/editors/neovim.lua")),
    );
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
