//! Generated roots: repairs lose nothing, and edits give what a fresh start gives.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kubestage_analysis::{Options, Policy, Workspace};
use kubestage_model::{Grade, Severity};
use kubestage_syntax::{MemoryFileSystem, hcl};
use proptest::prelude::*;

use super::CHART;

type Texts = BTreeMap<PathBuf, String>;

fn load(texts: &Texts) -> Workspace {
    let files = texts.iter().map(|(path, text)| (path.clone(), text.clone().into_bytes())).collect();
    let mut workspace = Workspace::new(Arc::new(MemoryFileSystem { files }), &Options::default());
    texts.keys().for_each(|path| workspace.add(path));
    workspace.update();
    workspace
}

fn findings(workspace: &Workspace, least: Severity) -> Vec<String> {
    let diagnostics = workspace.diagnostics(|_| true).into_iter().filter(|it| it.finding.severity >= least);
    let describe = |it: kubestage_analysis::Diagnostic| {
        let related: Vec<_> =
            it.finding.related.iter().map(|it| (workspace.files().path(it.span.file), it.span.range())).collect();
        format!("{} {:?} {} {related:?}", it.path.display(), it.finding.span.range(), it.finding.message)
    };
    diagnostics.map(describe).collect()
}

/// Each block has a kind, a module, and an earlier block of that module to refer to in one of three ways.
fn roots() -> impl Strategy<Value = Texts> {
    prop::collection::vec((0..5usize, 0..3usize, any::<prop::sample::Index>(), 0..4usize), 1..8).prop_map(|blocks| {
        let mut texts: Texts = MemoryFileSystem::from_fixture(CHART).files.into_iter().map(|(path, it)| (path, String::from_utf8(it).unwrap())).collect();
        let mut modules = [vec![], vec![], vec![]];
        let mut sources = ["module \"a\" {\n  source = \"./a\"\n}\n".into(), "module \"b\" {\n  source = \"./b\"\n}\n".into(), "locals {\n}\n".to_owned()];
        let home = blocks[0].1;
        sources[home] += "\n# comment operator\nresource \"helm_release\" \"operator\" {\n  chart = \"${path.root}/operator\"\n}\n";
        modules[home].push("helm_release.operator".to_owned());
        for (number, (kind, module, earlier, way)) in blocks.into_iter().enumerate() {
            let earlier = (!modules[module].is_empty()).then(|| earlier.get(&modules[module]).clone());
            let (note, edge) = match (way, earlier) {
                (0, Some(earlier)) => ("\"n\"".into(), format!("\n  depends_on = [{earlier}] # comment edge{number}\n")),
                (1, Some(earlier)) if !earlier.starts_with("kubernetes_manifest") => (format!("{earlier}.id"), String::new()),
                (2, Some(earlier)) if !earlier.starts_with("kubernetes_manifest") => {
                    sources[module] += &format!("\nlocals {{\n  note{number} = {earlier}.id\n}}\n");
                    (format!("local.note{number}"), String::new())
                }
                _ => ("\"n\"".into(), String::new()),
            };
            let widget = format!(r#"{{ apiVersion = "acme.test/v1", kind = "Widget", metadata = {{ name = "w{number}", namespace = "default" }}, spec = {{ note = {note} }} }}"#);
            let (type_name, body) = match kind {
                0 | 1 => ("kubernetes_manifest", format!("manifest = {widget}")),
                2 => ("kubectl_manifest", format!("yaml_body = yamlencode({widget})")),
                3 => ("terraform_data", format!("input = {note}")),
                _ => ("kubernetes_config_map_v1", format!("data = {{ note = {note} }}\n\n  metadata {{\n    name = \"c{number}\"\n  }}")),
            };
            sources[module] += &format!("\n# comment r{number}\nresource \"{type_name}\" \"r{number}\" {{\n  {body}\n{edge}}}\n");
            modules[module].push(format!("{type_name}.r{number}"));
        }
        texts.extend(["/main.tf", "/a/main.tf", "/a/b/main.tf"].map(PathBuf::from).into_iter().zip(sources));
        texts
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, failure_persistence: None, rng_seed: prop::test_runner::RngSeed::Fixed(4), ..Default::default() })]

    #[test]
    fn repairs_clear_every_finding_and_keep_every_resource_and_comment(before in roots(), prefers_conversion: bool) {
        let mut workspace = load(&before);
        let policy = Policy { allowed: Grade::Unsafe, prefers_conversion };
        let mut after = before.clone();
        for (path, original) in workspace.fix_all(|_| true, policy).originals {
            after.insert(path.to_path_buf(), workspace.files().get(original.id).unwrap().text.clone());
        }
        let configuration = |texts: &Texts| texts.iter().filter(|(path, _)| path.extension().is_some_and(|it| it == "tf")).map(|(path, text)| format!("//- {}\n{text}", path.display())).collect::<String>();
        let (old, new) = (configuration(&before), configuration(&after));
        let mut fresh = load(&after);
        prop_assert_eq!(findings(&fresh, Severity::Warning), [""; 0], "{}", new);
        prop_assert!(fresh.fix_all(|_| true, policy).titles.is_empty());
        for comment in old.split("# comment ").skip(1).filter_map(|rest| rest.lines().next()) {
            prop_assert_eq!(new.matches(&format!("# comment {comment}\n")).count(), 1, "{} in {}", comment, new);
        }
        prop_assert_eq!(old.matches("\nresource ").count(), new.matches("\nresource ").count());
        prop_assert_eq!(hcl::align(&new), new);
    }

    #[test]
    fn any_edits_give_the_findings_of_a_fresh_start(
        mut texts in roots(),
        edits in prop::collection::vec((any::<prop::sample::Index>(), any::<prop::sample::Index>(), 0..30usize, "[a-z \n\"{}\\[=#]{0,2}|count = 0\n|---\n", any::<bool>()), 1..8),
    ) {
        let (saved, mut workspace) = (texts.clone(), load(&texts));
        for (file, start, length, inserted, is_reverted) in edits {
            let path = texts.keys().nth(file.index(texts.len())).unwrap().clone();
            let text = texts.get_mut(&path).unwrap();
            if is_reverted && length < 8 {
                text.clone_from(&saved[&path]);
                workspace.drop_unsaved(&path);
            } else {
                let start = start.index(text.len() + 1);
                text.replace_range(start..(start + length / 3).min(text.len()), &inserted);
                workspace.set_unsaved(&path, text.clone());
            }
            workspace.update();
            prop_assert_eq!(findings(&workspace, Severity::Information), findings(&load(&texts), Severity::Information));
        }
    }
}

#[test]
fn an_edit_rechecks_only_the_runs_that_it_reaches() {
    let mut texts: Texts = MemoryFileSystem::from_fixture(CHART)
        .files
        .into_iter()
        .map(|(path, it)| (path, String::from_utf8(it).unwrap()))
        .collect();
    texts.extend((0..20).map(|number| (format!("/root{number}/main.tf").into(), "locals {\n}\n".into())));
    let mut workspace = load(&texts);
    let mut checks_after = |path: &str, text: String| {
        let before = workspace.checks();
        workspace.set_unsaved(Path::new(path), text);
        workspace.update();
        workspace.checks() - before
    };
    assert_eq!(checks_after("/root3/main.tf", "locals {\n  a = 1\n}\n".into()), 1);
    let crd = "/operator/crds/widget.yaml";
    assert_eq!(checks_after(crd, texts[Path::new(crd)].replace("note", "remark")), 2);
}
