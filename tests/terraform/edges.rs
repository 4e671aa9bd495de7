//! The repair that inserts an edge.

use super::{faults, fix, project};
use crate::support::Project;

const INSTALLER: &str = "resource \"helm_release\" \"operator\" {\n  RELEASE\n}\n";
const CONSUMER: &str = "resource \"kubectl_manifest\" \"one\" {\n  yaml_body = yamlencode(WIDGET)\n}\n";

fn call(name: &str, rest: &str) -> String {
    format!("module \"{name}\" {{\n  source = \"./{name}\"\n{rest}}}\n")
}

fn fixed(fixture: &str) -> Project {
    let project = project(fixture);
    assert_eq!(faults(&project).len(), 1);
    fix(&project, &[]);
    assert_eq!(faults(&project), [""; 0]);
    project
}

/// A module whose data source an outer `depends_on` would postpone.
pub fn module_with_documents() -> String {
    let module = "data \"kubectl_path_documents\" \"all\" {\n  pattern = \"${path.root}/widget.yaml\"\n}\n
resource \"kubectl_manifest\" \"all\" {\n  for_each  = data.kubectl_path_documents.all.manifests\n  yaml_body = each.value\n}\n";
    format!("//- /main.tf\n{INSTALLER}\n{}//- /app/main.tf\n{module}", call("app", ""))
}

/// The installer's module also holds something that waits for the consumer.
pub fn module_that_waits_for_its_consumer() -> String {
    let module = "variable \"after\" {}\n\nresource \"terraform_data\" \"last\" {\n  input = var.after\n}\n";
    format!(
        "//- /main.tf\n{CONSUMER}\n{}//- /base/main.tf\n{INSTALLER}\n{module}",
        call("base", "  after  = kubectl_manifest.one.id\n")
    )
}

#[test]
fn an_edge_between_modules_goes_on_the_call() {
    let project = fixed(&format!(
        "//- /main.tf\n{}{}//- /base/main.tf\n{INSTALLER}//- /app/main.tf\n{CONSUMER}",
        call("base", ""),
        call("app", "")
    ));
    assert!(project.read("main.tf").ends_with("  source = \"./app\"\n\n  depends_on = [module.base]\n}\n"));
}

#[test]
fn a_module_with_data_sources_or_providers_gets_a_variable_instead() {
    let with_provider = format!(
        "//- /main.tf\n{INSTALLER}{}//- /app/main.tf\nprovider \"kubectl\" {{\n  insecure = true\n}}\n{CONSUMER}",
        call("app", "")
    );
    for fixture in [module_with_documents(), with_provider] {
        let project = fixed(&fixture);
        assert!(project.read("main.tf").ends_with("\n\n  after_operator = helm_release.operator.id\n}\n"));
        assert!(
            project.read("app/main.tf").contains("depends_on = [var.after_operator]\n}\n\nvariable \"after_operator\"")
        );
    }
}

#[test]
fn an_edge_to_a_whole_module_never_closes_a_cycle() {
    assert!(
        fixed(&module_that_waits_for_its_consumer())
            .read("main.tf")
            .contains("depends_on = [module.base.operator_applied]")
    );
}

#[test]
fn json_gets_json() {
    let json =
        "{\"resource\": {\"kubectl_manifest\": {\"one\": {\n  \"yaml_body\": \"${file(\\\"widget.yaml\\\")}\"\n}}}}";
    let project = fixed(&format!("//- /main.tf\n{INSTALLER}//- /one.tf.json\n{json}"));
    assert!(project.read("one.tf.json").contains("{\n  \"depends_on\": [\"helm_release.operator\"],\n  \"yaml_body\""));
}

#[test]
fn no_edge_is_offered_where_it_would_not_work() {
    let reversed =
        format!("{}{CONSUMER}", INSTALLER.replace("RELEASE", "RELEASE\n  depends_on = [kubectl_manifest.one]"));
    let planned = format!("{INSTALLER}resource \"kubernetes_manifest\" \"one\" {{\n  manifest = WIDGET\n}}\n");
    let counted = format!(
        "{INSTALLER}data \"kubernetes_resources\" \"all\" {{\n  api_version = \"acme.test/v1\"\n  kind = \"Widget\"\n}}
resource \"terraform_data\" \"each\" {{\n  count = length(data.kubernetes_resources.all.objects)\n}}\n"
    );
    for main in [reversed, planned, counted] {
        let report = project(&format!("//- /main.tf\n{main}")).report();
        let [finding] = &report["diagnostics"].as_array().unwrap()[..] else { panic!("{report}") };
        assert!(finding["fixes"].as_array().unwrap().iter().all(|fix| fix["safe"] == false), "{finding}");
    }
}

#[test]
fn two_edges_that_would_make_a_cycle_together_are_not_both_added() {
    let release = |name: &str, other: &str| {
        let object = format!(
            "{{ apiVersion = \"v1\", kind = \"ServiceAccount\", metadata = {{ name = \"s\", namespace = \"{other}\" }} }}"
        );
        format!(
            "resource \"helm_release\" \"{name}\" {{\n  chart = \"raw\"\n  namespace = \"{name}\"\n  create_namespace = true\n  values = [yamlencode({{ resources = [{object}] }})]\n}}\n"
        )
    };
    let project = project(&format!("//- /main.tf\n{}{}", release("a", "b"), release("b", "a")));
    fix(&project, &[]);
    assert_eq!(
        (project.read("main.tf").matches("depends_on").count(), faults(&project)),
        (1, vec!["main.tf namespace-order".into()])
    );
}

#[test]
fn a_file_keeps_its_encoding_and_line_ends() {
    let text = format!("# é\n{CONSUMER}")
        .replace("yamlencode(WIDGET)", "file(\"widget.yaml\")")
        .trim_end()
        .replace('\n', "\r\n");
    let expected = text.replace("\r\n}", "\r\n\r\n  depends_on = [helm_release.operator]\r\n}");
    let utf8 = |text: &str| format!("\u{FEFF}{text}").into_bytes();
    let utf16 = |text: &str| format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for encode in [utf8, utf16] {
        let project = project(&format!("//- /main.tf\n{INSTALLER}"));
        project.write("one [é].tf", encode(&text));
        assert_eq!(project.faults(), ["one [é].tf:2 error missing-dependency"]);
        assert!(fix(&project, &["--diff"]).contains("+  depends_on"));
        fix(&project, &[]);
        assert_eq!(std::fs::read(project.root.join("one [é].tf")).unwrap(), encode(&expected));
    }
}
