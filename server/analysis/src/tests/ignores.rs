use kubestage_syntax::edit;

use super::{CHART, Fixture, KEDA};

const IGNORE: &str = "kubestage: ignore[schema]";
const MAP: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n  lables: {}\ndatta: {}\n";

fn findings(fixture: &str) -> Vec<String> {
    Fixture::new(fixture).findings()
}

/// The file after the action on its first finding, which has to be gone then.
fn ignored(fixture: &str) -> Option<String> {
    let Fixture { mut workspace, file, .. } = Fixture::new(fixture);
    let (source, before) = (workspace.files().get_or_empty(file), workspace.diagnostics(|_| true).len());
    let text = edit::apply(&source.text, &workspace.ignore(workspace.diagnostics(|it| it == file)[0].finding)?.edits);
    workspace.set_unsaved(&source.path, text.clone());
    workspace.update();
    assert_eq!(workspace.diagnostics(|_| true).len(), before - 1, "{text}");
    Some(text)
}

#[test]
fn a_comment_reaches_its_line_or_what_it_stands_above() {
    let cases = [
        (MAP.replace("lables: {}", &format!("lables: {{}} # {IGNORE}")), &[6][..]),
        (MAP.replace("  lables", &format!("  # {IGNORE} on purpose\n  # More.\n  lables")), &[8]),
        (MAP.replace("metadata", "#kubestage: ignore[scope , schema]\nmetadata"), &[7]),
        (MAP.replace("datta", &format!("# {IGNORE}\n\ndatta")), &[5, 8]),
        (MAP.replace("datta", "# kubestage: ignore[scope]\ndatta"), &[5, 7]),
        (MAP.replace("datta: {}", &format!("datta: \" # {IGNORE}\"")), &[5, 6]),
        (format!("# {IGNORE}\n\n{MAP}---\n{MAP}"), &[14, 15]),
        (format!("{MAP}# {IGNORE}\n---\n{MAP}").replace('\n', "\r\n"), &[5, 6]),
    ];
    for (text, lines) in cases {
        let expected: Vec<String> = lines.iter().map(|line| format!("/a.yaml:{line} schema")).collect();
        assert_eq!(findings(&format!("//- /a.yaml\n{text}")), expected, "{text}");
    }
    let block = |name| format!("resource \"kubectl_manifest\" \"{name}\" {{\n  yaml_body = <<EOF\n{MAP}EOF\n}}\n");
    assert_eq!(
        findings(&format!("//- /a.tf\n// {IGNORE}\n{}{}", block("a"), block("b"))),
        ["/a.tf:18 schema", "/a.tf:19 schema"]
    );
    assert_eq!(findings(&format!("{CHART}//- /chart/templates/a.yaml\n{{{{/* {IGNORE} */}}}}\n{MAP}")), [""; 0]);
}

#[test]
fn a_wrong_comment_is_an_error() {
    let fixture =
        Fixture::new(&format!("//- /a.tf\n# kubestage: ignore[missing-dependancy]\n# kubestage: ignore\n{KEDA}"));
    assert_eq!(fixture.findings(), ["/a.tf:1 syntax", "/a.tf:2 syntax"]);
    assert!(fixture.workspace.diagnostics(|_| true)[0].finding.message.ends_with("`missing-dependency`."));
}

#[test]
fn the_action_changes_nothing_that_is_deployed() {
    assert!(ignored(&format!("//- /a.yaml\n‸{MAP}")).unwrap().contains(&format!("  # {IGNORE}\n  lables")));
    let listed =
        ignored(&format!("//- /a.yaml\n‸{}", MAP.replace("  lables", "  # kubestage: ignore[scope]\n  lables")));
    assert!(listed.unwrap().contains("ignore[scope, schema]\n  lables"));
    let one_fault = MAP.replace("datta", "data");
    let heredoc = ignored(&format!(
        "//- /a.tf\n‸resource \"kubectl_manifest\" \"a\" {{\n  yaml_body = <<EOF\n{one_fault}EOF\n}}\n"
    ));
    assert!(heredoc.unwrap().contains(&format!("  # {IGNORE}\n  yaml_body")));
    let trimmed = one_fault.replace("  lables", "  {{ if true -}}\n  lables") + "{{ end }}";
    let template = ignored(&format!("{CHART}//- /chart/templates/a.yaml\n‸{trimmed}"));
    assert!(template.unwrap().contains(&format!("  {{{{- /* {IGNORE} */ -}}}}\n  lables")));
    let json = r#"{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "datta": {}}"#;
    assert_eq!(ignored(&format!("//- /a.json\n‸{json}")), None);
}
