use std::sync::Arc;

use kubestage_kinds::{ServedGroup, ServedKind, Snapshot};
use kubestage_syntax::Span;

use super::{CRD, Fixture, KEDA};
use crate::Definition;

const POOL: &str =
    "apiVersion: example.com/v1\nkind: Pool\nmetadata: {name: a}\nspec:\n  size: 2\n  zones:\n    - name: a\n";
const SCALER: &str = r#"resource "kubernetes_manifest" "scaler" {
  manifest = { apiVersion = "keda.sh/v1alpha1", kind = "ScaledObject", metadata = { name = "web", namespace = "default" } }
}
"#;

fn hover(fixture: &str) -> String {
    let Fixture { workspace, file, offset } = Fixture::new(fixture);
    workspace.hover(file, offset).map(|it| it.text).unwrap_or_default()
}

fn definitions(fixture: &str) -> Vec<String> {
    let fixture = Fixture::new(fixture);
    let place = |it| if let Definition::At(span) = it { fixture.place(span) } else { format!("{it:?}") };
    fixture.workspace.definitions(fixture.file, fixture.offset).into_iter().map(place).collect()
}

fn references(fixture: &str) -> Vec<String> {
    let fixture = Fixture::new(fixture);
    fixture.workspace.references(fixture.file, fixture.offset).into_iter().map(|it| fixture.place(it)).collect()
}

#[test]
fn a_field_shows_its_type_description_default_and_rules() {
    let expected = "`size`: integer\n\nHow many.\n\n- Default: `3`\n- Minimum: `1`\n- Rule: `self != 13` (unlucky)";
    let in_heredoc = format!("//- /a.tf\nresource \"kubectl_manifest\" \"a\" {{\n  yaml_body = <<EOF\n{POOL}EOF\n}}\n");
    for place in [format!("//- /a.yaml\n{POOL}"), in_heredoc] {
        let place = format!("{CRD}{}", place.replace("size", "si‸ze"));
        assert_eq!((hover(&place).as_str(), definitions(&place)), (expected, vec!["/crd.yaml:22".to_owned()]));
    }
    assert!(
        hover("//- /a.yaml\napiVersion: apps/v1\nkind: Deployment\nspec:\n  ‸replicas: 1").contains("desired pods")
    );
    assert_eq!(hover(&format!("{CRD}//- /a.yaml\n{POOL}  sh‸ape: round")), "");
}

#[test]
fn a_kind_shows_and_leads_to_its_crd_and_its_installer() {
    let pool = format!("{CRD}//- /apps/a.yaml\n{}", POOL.replace("Pool", "Po‸ol"));
    assert_eq!(
        hover(&pool),
        "`Pool` in `example.com/v1`, cluster-scoped\n\nA pool of workers.\n\n- Versions: `v1`\n\
         - Schema: from the CRD in `crd.yaml`\n- Installed by `crd.yaml`, which is applied separately"
    );
    assert_eq!(definitions(&pool), ["/crd.yaml:7"]);

    let scaler = format!("//- /keda.tf\n{KEDA}//- /a.tf\n{}", SCALER.replace("ScaledObject", "Scaled‸Object"));
    let text = hover(&scaler);
    assert!(
        text.ends_with(
            "- Installed by `helm_release.keda` in `keda.tf`, in stage 1 of 2\n- This object is applied in stage 2 of 2"
        ),
        "{text}"
    );
    assert_eq!(definitions(&scaler), ["/keda.tf:1"]);
}

#[test]
fn an_installer_shows_its_kinds_and_the_objects_that_need_them() {
    let others = format!("//- /a/b.tf\n{SCALER}//- /b/main.tf\n{SCALER}//- /c/main.tf\n{KEDA}{SCALER}");
    let release = format!("//- /a/keda.tf\n{}{others}", KEDA.replace("helm_release", "helm_‸release"));
    let text = hover(&release);
    assert!(
        text.contains("in stage 1 of 2, needed by 2 objects") && text.contains("ScaledJob, ScaledObject"),
        "{text}"
    );
    assert_eq!(references(&release), ["/a/b.tf:2", "/b/main.tf:2"]);
    let Fixture { workspace, file, .. } = Fixture::new(&release);
    let texts = |labels: Vec<crate::Label>| labels.into_iter().map(|it| it.text).collect::<Vec<_>>();
    assert_eq!(texts(workspace.lenses(file)), ["Installs 6 kinds, needed by 2 objects"]);
    assert_eq!(texts(workspace.stage_hints(file)), ["stage 1 of 2 once split"]);

    for word in ["kind: Custom", "{kind: Po", "stor"] {
        let crd = CRD.replacen(word, &format!("{word}‸"), 1);
        assert_eq!(references(&format!("{crd}//- /a.yaml\n{POOL}---\n{POOL}")), ["/a.yaml:2", "/a.yaml:10"], "{word}");
    }
}

#[test]
fn a_kind_that_only_the_cluster_has_leads_to_the_copy_of_its_crd() {
    let source = Fixture::new(&CRD.replace("kind: Pool", "kind: ‸Pool"));
    let crd = source.workspace.files().get_or_empty(source.file).yaml()[0].value.clone();
    let definition = kubestage_kinds::Definition::from_crd(&crd.respanned(&|_| Span::default())).unwrap().into();
    let kinds = vec![ServedKind { definition, file: Some("/cache/pool.json".into()) }];
    let groups = [("example.com".into(), ServedGroup { is_complete: true, kinds })].into();
    let snapshot = Arc::new(Snapshot { context: "prod".into(), groups, ..Snapshot::default() });
    for (word, text, line) in
        [("Po", "from the cluster `prod`", "/crd.yaml:7"), ("- na", "string, required", "/crd.yaml:31")]
    {
        let marked = POOL.replace(word, &format!("{word}‸"));
        let Fixture { mut workspace, file, offset } = Fixture::new(&format!("//- /a.yaml\n{marked}"));
        workspace.set_cluster(Some(snapshot.clone()));
        workspace.update();
        assert!(workspace.hover(file, offset).unwrap().text.contains(text));
        let [Definition::Copy { path, route }] = &workspace.definitions(file, offset)[..] else { panic!("{word}") };
        assert_eq!((path.to_str(), source.place(route.follow(&crd).unwrap())), (Some("/cache/pool.json"), line.into()));
    }
}

#[test]
fn objects_are_symbols() {
    let fixture = Fixture::new(&format!("{CRD}//- /a.tf\n‸{SCALER}//- /a.yaml\n{POOL}"));
    let names = |symbols: Vec<crate::Symbol>| symbols.into_iter().map(|it| it.name).collect::<Vec<_>>();
    assert_eq!(names(fixture.workspace.symbols_in(fixture.file)), ["ScaledObject/web"]);
    assert_eq!(
        names(fixture.workspace.search_symbols("pool")),
        ["Pool/a", "CustomResourceDefinition/pools.example.com"]
    );
    assert_eq!(names(fixture.workspace.search_symbols("so/w")), ["ScaledObject/web"]);
}

#[test]
fn a_search_gives_the_best_500_symbols() {
    let object = |it| format!("---\n{{apiVersion: v1, kind: ConfigMap, metadata: {{name: a{it}}}}}\n");
    let workspace = Fixture::new(&format!("//- /a.yaml\n{}", String::from_iter((0..600).rev().map(object)))).workspace;
    let symbols = workspace.search_symbols("a");
    assert_eq!((symbols.len(), symbols[0].name.as_str()), (500, "ConfigMap/a9"));
}
