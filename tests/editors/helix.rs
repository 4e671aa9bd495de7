use std::time::{Duration, Instant};

use super::*;

const PATIENCE: Duration = Duration::from_secs(60);

/// Helix in a tmux server of its own.
struct Helix<'a>(&'a Project);

impl Helix<'_> {
    fn open<'a>(project: &'a Project, file: &str) -> Helix<'a> {
        let helix = Helix(project);
        succeed(helix.tmux().args(["new-session", "-d", "-x", "160", "-y", "50", "hx", file]));
        helix.wait_for("NOR");
        helix
    }

    fn tmux(&self) -> Command {
        let mut tmux = as_new_user(self.0, "tmux");
        tmux.args(["-u", "-f", "/dev/null", "-S"]).arg(self.0.scratch.path().join("tmux"));
        tmux
    }

    /// Each is a key's name in tmux, or else text.
    fn press(&self, keys: &[&str]) {
        succeed(self.tmux().arg("send-keys").args(keys));
    }

    #[track_caller]
    fn wait_until(&self, what: &str, condition: impl Fn(&str) -> bool) -> String {
        let start = Instant::now();
        loop {
            let screen = succeed(self.tmux().args(["capture-pane", "-p"]));
            if condition(&screen) {
                return screen;
            }
            assert!(start.elapsed() < PATIENCE, "never came true: {what}\n{screen}");
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    #[track_caller]
    fn wait_for(&self, text: &str) -> String {
        self.wait_until(text, |screen| screen.contains(text))
    }

    /// Chooses, for the finding on the first line, the action whose title has `title`.
    fn repair(&self, file: &str, code: &str, title: &str) {
        self.press(&[&format!(":open {file}"), "Enter", "gg"]);
        self.wait_for(code);
        self.press(&["Space", "a"]);
        // The menu opens right below the cursor, with its first entry chosen.
        let row = |screen: &str| screen.lines().skip(1).position(|line| line.contains(title));
        let screen = self.wait_until(title, |screen| row(screen).is_some());
        self.press(&[vec!["Down"; row(&screen).unwrap()], vec!["Enter"]].concat());
        self.wait_until("the finding goes", |screen| !screen.contains(code));
    }
}

impl Drop for Helix<'_> {
    fn drop(&mut self) {
        // It has gone already if Helix was left.
        let _ = self.tmux().arg("kill-server").output();
    }
}

#[test]
#[ignore = "needs helix and tmux"]
fn completes_a_field_adds_an_edge_and_splits() {
    let project = faulty_workspace();
    configure(&project, "helix/languages.toml", &documented("Helix"));
    let helix = Helix::open(&project, "stores.tf");
    helix.wait_for("●");
    helix.press(&["8GAou"]);
    helix.wait_for("mount");
    helix.press(&["Tab", "Enter", "team"]);
    helix.wait_for("mount: team");
    helix.press(&["Escape"]);
    helix.wait_for("NOR");
    helix.repair("stores.tf", "missing-dependency", " Add `helm_release");
    helix.repair("audit.tf", "crd-needed-at-plan", " Split ");
    helix.wait_for("Save all files");
    helix.press(&[":write-all", "Enter"]);
    helix.wait_until("all is written", |_| project.faults().is_empty());
    assert_repaired(&project);
}

#[test]
#[ignore = "needs helix"]
fn the_default_servers_are_kept() {
    let (plain, project) = (Project::new(""), Project::new(""));
    let languages = fs::read_to_string(repository().join("editors/helix/languages.toml")).unwrap();
    assert!(languages.starts_with(&documented("Helix")));
    configure(&project, "helix/languages.toml", &languages);
    for language in languages.lines().filter_map(|line| line.strip_prefix("name = ")) {
        let health = |project| succeed(as_new_user(project, "hx").args(["--health", language.trim_matches('"')]));
        let with_ours = health(&project);
        let (ours, others): (Vec<&str>, Vec<&str>) = with_ours.lines().partition(|line| line.contains(" kubestage: "));
        assert_eq!((ours.len(), others), (1, health(&plain).lines().collect()), "{language}");
    }
}

#[test]
#[ignore = "needs helix and tmux"]
fn yaml_in_strings_is_highlighted() {
    let project = Project::copy_of(SAMPLES);
    succeed(as_new_user(&project, "sh").args(["-ec", &documented("Highlighting in Helix")]));
    // Only keys are bold: the first scope is that of YAML, and the second that of heredocs.
    let theme = r#"
        "variable.other.member" = { modifiers = ["bold"] }
        "attribute" = { modifiers = ["bold"] }
        "ui.selection" = {}"#;
    configure(&project, "helix/themes/keys.toml", theme);
    configure(&project, "helix/config.toml", "theme = 'keys'\neditor.true-color = true");
    let helix = Helix::open(&project, "main.tf");
    assert_highlighted(|file, word| {
        helix.press(&[&format!(":open {file}"), "Enter"]);
        helix.wait_for(&format!("NOR   {file}"));
        let screen = succeed(helix.tmux().args(["capture-pane", "-p", "-e"]));
        screen.contains(&format!("\x1b[1m{word}"))
    });
}
