use super::mock::{Mock, State};
use super::{WIDGET, check, crd};
use crate::support::Project;

const ANY_FIELD: &str = "x-kubernetes-preserve-unknown-fields: true";

#[test]
fn a_kind_that_the_cluster_lacks_weighs_by_how_the_context_was_chosen() {
    let project = Project::new(&format!("//- /w.yaml\n{WIDGET}"));
    let mock = Mock::start(&project, State::default());
    assert_eq!(check(&project, &[]).0, ["w.yaml warning crd-not-installed"]);
    assert_eq!(check(&project, &["--context", "other"]).0, ["w.yaml error crd-not-installed"]);
    for (provider, severity) in [
        ("config_context = \"lab\"", "error"),
        (&format!("host = \"{}\"", mock.url), "error"),
        ("config_context = \"production\"", "information"),
        ("host = data.aws_eks_cluster.it.endpoint", "information"),
    ] {
        let resource = "resource \"kubectl_manifest\" \"w\" {\n  yaml_body = file(\"w.yaml\")\n}\n";
        project.write(
            "main.tf",
            format!("data \"aws_eks_cluster\" \"it\" {{}}\nprovider \"kubectl\" {{\n  {provider}\n}}\n{resource}"),
        );
        let findings = check(&project, &[]).0;
        assert!(
            matches!(&findings[..], [it] if it.ends_with(&format!("{severity} crd-not-installed"))),
            "{provider}: {findings:?}"
        );
    }
    mock.state().requests.clear();
    assert_eq!(check(&project, &["--no-cluster"]).1, "");
    assert_eq!(mock.state().requests.len(), 0);
}

#[test]
fn a_crd_that_the_cluster_has_lowers_a_fault_of_order_and_never_hides_it() {
    let project = Project::new(&format!("//- /w.yaml\n{}---\n{WIDGET}", crd(ANY_FIELD)));
    let mock = Mock::start(&project, State::default());
    assert_eq!(check(&project, &[]).0, ["w.yaml error crd-in-same-apply"]);
    mock.state().has_widgets = true;
    assert_eq!(check(&project, &[]).0, ["w.yaml warning crd-in-same-apply"]);
}

#[test]
fn the_cluster_gives_schemas_versions_names_and_the_release() {
    let project = Project::new(&format!("//- /good.yaml\n{WIDGET}"));
    project.write("kind.yaml", WIDGET.replace("Widget", "Widgte"));
    project.write("size.yaml", WIDGET.replace("size: 1", "size: big"));
    project.write("version.yaml", WIDGET.replace("/v1", "/v2"));
    project.write(
        "release.yaml",
        "apiVersion: flowcontrol.apiserver.k8s.io/v1beta3\nkind: FlowSchema\nmetadata: {name: a}\n",
    );
    let expected = [
        "kind.yaml error unknown-kind",
        "release.yaml warning deprecated-api",
        "size.yaml error schema",
        "version.yaml error version-not-served",
    ];
    for is_old in [false, true] {
        let mock = Mock::start(&project, State { has_widgets: true, is_old, ..State::default() });
        for _ in 0..2 {
            assert_eq!(check(&project, &["--context", "lab"]).0, expected);
        }
        let requests = mock.state().requests.clone();
        let documents: Vec<_> = requests.iter().filter(|it| it.starts_with("/openapi/v3/")).collect();
        assert_eq!(documents, ["/openapi/v3/apis/example.com/v1?hash=1"]);
        assert!(
            check(&project, &["--kubernetes-version", "1.33"]).0.contains(&"release.yaml error removed-api".into())
        );
    }
}

#[test]
fn a_crd_that_the_workspace_is_about_to_apply_outranks_the_clusters_schema() {
    let project =
        Project::new(&format!("//- /crd.yaml\n{}//- /w.yaml\n{}", crd(ANY_FIELD), WIDGET.replace("size", "newField")));
    let _mock = Mock::with_widgets(&project);
    assert_eq!(check(&project, &[]).0, [""; 0]);
}
