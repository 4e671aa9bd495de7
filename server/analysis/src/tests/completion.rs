use kubestage_syntax::TextEdit;
use kubestage_syntax::edit::{self, indentation};
use proptest::prelude::*;

use super::{CHART, CRD, Fixture, KEDA};

const YAML: &str = "//- /a.yaml\napiVersion: example.com/v1\nkind: Pool\nmetadata: {name: a}\n";
const HCL: &str = "//- /a.tf\nresource \"kubernetes_manifest\" \"a\" {\n  manifest = {\n    apiVersion = \"example.com/v1\"\n    kind = \"Pool\"\n";
const HEREDOC: &str = "//- /a.tf\nresource \"kubectl_manifest\" \"a\" {\n  yaml_body = <<-YAML\n    apiVersion: example.com/v1\n    kind: Pool\n";
const PULUMI: &str =
    "//- /Pulumi.yaml\nname: a\nruntime: yaml\nresources:\n  first:\n    type: kubernetes:core/v1:Namespace\n  web:\n";

fn labels(fixture: &str) -> Vec<String> {
    let Fixture { workspace, file, offset } = Fixture::new(&format!("{CRD}{fixture}"));
    let labels = |found: crate::Completions| found.items.into_iter().map(|it| it.label).collect::<Vec<_>>();
    let all = labels(workspace.complete(file, offset).unwrap_or_default());
    assert!(workspace.complete_before_update(file, offset).is_none_or(|early| labels(early) == all), "{fixture}");
    all
}

/// The file once the item is accepted, with `‸` at each stop.
fn accept(fixture: &str, label: &str) -> String {
    let fixture = Fixture::new(&format!("{CRD}{fixture}"));
    let (found, text) = (fixture.workspace.complete(fixture.file, fixture.offset).unwrap(), fixture.text());
    let item = found.items.into_iter().find(|it| it.label == label).expect(label);
    let mut new = item.template.text;
    item.template.stops.iter().rev().for_each(|stop| new.insert(*stop, '‸'));
    let new = new.replace('\n', &format!("\n{}", indentation(&text, found.replaced.start as usize)));
    edit::apply(&text, item.companion.iter().chain([&TextEdit { span: found.replaced, text: new }]))
}

#[test]
fn a_list_of_more_than_200_kinds_is_cut_and_narrows_as_one_types() {
    let crd = |it| {
        CRD.replace("crd.yaml", &format!("{it}.yaml"))
            .replace("Pool", &format!("Pool{it}x"))
            .replace("pools", &format!("p{it}"))
    };
    let crds = String::from_iter((0..250).map(crd));
    let kinds = |typed: &str| labels(&format!("{crds}//- /a.yaml\napiVersion: example.com/v1\nkind: {typed}‸\n"));
    assert_eq!(kinds("").len(), 200);
    assert_eq!(kinds("Pool249"), ["Pool249x"]);
}

#[test]
fn fields_are_the_same_in_every_language_with_required_ones_first() {
    let places = [
        format!("{YAML}spec:\n  size: 1\n  ‸"),
        format!("{YAML}spec:\n  ti‸\n  size: 1\n"),
        format!("{YAML}spec:\n  size: 1\n  ti‸\n---\nspec:\n  tier: Gold\n").replace("\n  ", "\r\n  "),
        format!("{YAML}spec: {{size: 1, ‸}}\n"),
        format!("{YAML}spec:\n  size: 1\n  t‸x: 2\n"),
        "//- /a.json\n{\"apiVersion\": \"example.com/v1\", \"kind\": \"Pool\", \"spec\": {\"size\": 1, \"‸\"}}".into(),
        format!("{HCL}    spec = {{\n      ti‸\n      size = 1\n    }}\n  }}\n}}\n"),
        format!("{HCL}    spec = merge(var.base, {{ size = max(1, 2), ‸ }})\n"),
        format!(
            "{HEREDOC}    spec:\n      size: ${{var.size}}\n%{{ if var.a }}\n      ti‸\n%{{ endif }}\n  YAML\n}}\n"
        ),
        "//- /off.tpl\napiVersion: {{ include \"version\" . }}\nkind: Pool\nspec:\n  size: 1\n  ‸\n".into(),
        "//- /pool.tftpl\napiVersion: example.com/v1\nkind: Pool\nspec:\n  size: ${size}\n  ‸\n".into(),
        format!(
            "{CHART}//- /chart/templates/a.yaml\napiVersion: example.com/v1\nkind: Pool\nspec:\n{{{{- if .Values.a }}}}\n  size: {{{{ .Values.a }}}}\n{{{{- end }}}}\n  ti‸\n"
        ),
        format!(
            "{PULUMI}    type: kubernetes:apiextensions.k8s.io:CustomResource\n    properties:\n      apiVersion: example.com/v1\n      kind: Pool\n      spec:\n        size: 1\n        ti‸\n"
        ),
        format!(
            "{PULUMI}    type: kubernetes:yaml/v2:ConfigGroup\n    properties:\n      yaml: |\n        apiVersion: example.com/v1\n        kind: Pool\n        spec:\n          size: 1\n          ‸\n"
        ),
    ];
    for place in places {
        assert_eq!(labels(&place), ["tier", "zones", "paused", "modes"], "{place}");
    }
}

#[test]
fn the_model_finds_the_kind_where_the_text_does_not_name_it() {
    let places = [
        "//- /a.tf\nlocals {\n  kind = \"Pool\"\n  spec = {\n    zones = [{ name = \"a\", ‸ }]\n  }\n}\nresource \"kubernetes_manifest\" \"a\" {\n  manifest = { apiVersion = \"example.com/v1\", kind = local.kind, spec = local.spec }\n}\n".into(),
        format!("{CHART}//- /chart/templates/_h.tpl\n{{{{- define \"zones\" }}}}\nzones:\n- name: a\n  we‸\n{{{{- end }}}}\n//- /chart/templates/a.yaml\napiVersion: example.com/v1\nkind: Pool\nspec:\n  {{{{- include \"zones\" . | nindent 2 }}}}\n"),
    ];
    for place in places {
        assert_eq!(labels(&place), ["weight"], "{place}");
    }
    for properties in ["      da‸\n", "      immutable: true\n      da‸\n", "      ‸\n"] {
        let place = format!("{PULUMI}    type: kubernetes:core/v1:ConfigMap\n    properties:\n{properties}");
        assert!(labels(&place).contains(&"data".into()), "{place}");
    }
}

#[test]
fn what_is_inserted_suits_its_place() {
    let json = "//- /a.json\n{\"apiVersion\": \"example.com/v1\", \"kind\": \"Pool\", \"spec\": ";
    let cases = [
        (format!("{YAML}spec:\n  ti‸"), "tier", "\n  tier: ‸"),
        (format!("{YAML}spec:\n  zo‸"), "zones", "\n  zones:\n    - ‸"),
        (format!("{YAML}spec:\n  zo‸es: []"), "zones", "\n  zones: []"),
        (format!("{YAML}spec:\n  zones:\n  ‸"), "tier", "\n  tier: ‸"),
        (format!("{YAML}spec:\n  zones:\n    ‸"), "name", "\n    - name: ‸"),
        (format!("{YAML}spec:\n  zones:\n  - na‸"), "name", "\n  - name: ‸"),
        (format!("{YAML}spec:\n  tier: ‸"), "Off", "tier: \"Off\""),
        (format!("{YAML}spec:\n  tier:‸"), "Gold", "tier: Gold"),
        (format!("{YAML}spec:\n  tier: 'G‸' # é"), "Gold", "tier: 'Gold' # é"),
        (format!("{YAML}spec:\n  paused: t‸"), "true", "paused: true"),
        (format!("{YAML}spec:\n  modes:\n    - ‸"), "Read", "    - Read"),
        (format!("{YAML}spec:\n  modes: [Read, ‸]"), "Write", "[Read, Write]"),
        (format!("{HCL}    sp‸"), "spec", "    spec = {\n      ‸\n    }"),
        (format!("{HCL}    spec = {{ ti‸"), "tier", "{ tier = \"‸\""),
        (format!("{HCL}    spec = {{ tier = ‸ }}"), "Gold", "{ tier = \"Gold\" }"),
        (format!("{HCL}    spec = {{ \"tier\" = \"‸\" }}"), "Gold", "= \"Gold\" }"),
        (format!("{HEREDOC}    sp‸\n  YAML"), "spec", "    spec:\n      ‸\n  YAML"),
        (format!("{json}{{\"si‸\"}}}}"), "size", "{\"size\": ‸}}"),
        ("//- /a.yaml\nkind: Deploy‸".into(), "Deployment", "apiVersion: apps/v1\nkind: Deployment"),
    ];
    for (place, label, end) in cases {
        let accepted = accept(&place, label);
        assert!(accepted.ends_with(end), "{accepted}");
    }
}

#[test]
fn api_version_and_kind_narrow_each_other() {
    assert_eq!(labels("//- /a.yaml\napiVersion: batch/v1\nkind: ‸"), ["CronJob", "Job"]);
    assert_eq!(
        labels("//- /a.yaml\napiVersion: auto‸\nkind: HorizontalPodAutoscaler"),
        ["autoscaling/v2", "autoscaling/v1"]
    );
    assert_eq!(labels("//- /a.yaml\napiVersion: ‸")[..2], ["example.com/v1", "v1"]);
    assert_eq!(labels(&HCL.replace("Pool", "‸")), ["Pool"]);
    assert!(labels("//- /a.yaml\nkind: ScaledO‸").contains(&"ScaledObject".into()));
}

#[test]
fn a_skeleton_has_what_its_kind_requires() {
    let pool =
        "apiVersion: example.com/v1\nkind: Pool\nmetadata:\n  name: ‸\nspec:\n  tier: ‸\n  zones:\n    - name: ‸";
    assert_eq!(accept("//- /a.yaml\n‸", "Pool"), pool);
    assert_eq!(accept("//- /a.yaml\napiVersion: example.com/v1\nkind: Pool\n‸", "Pool"), pool);
    let in_hcl = accept("//- /a.tf\nresource \"kubernetes_manifest\" \"a\" {\n  manifest = {\n    Po‸", "Pool");
    assert!(in_hcl.ends_with("\n      zones = [{\n        name = \"‸\"\n      }]\n    }"), "{in_hcl}");
    let deployment = accept("//- /a.yaml\nDep‸", "Deployment");
    assert!(
        deployment.contains("  template:\n    spec:\n      containers:\n        - image: ‸\n          name: ‸"),
        "{deployment}"
    );
}

#[test]
fn edges_go_to_installers_first_and_close_no_cycle() {
    let others = "resource \"random_id\" \"id\" {}\nresource \"null_resource\" \"later\" { depends_on = [kubectl_manifest.a] }\n";
    let object =
        "resource \"kubectl_manifest\" \"a\" {\n  yaml_body = \"{apiVersion: keda.sh/v1alpha1, kind: ScaledObject}\"\n";
    for list in ["[‸]", "[helm_release.‸]", "[\n    he‸\n  ]"] {
        let place = format!("//- /a.tf\n{others}{KEDA}{object}  depends_on = {list}\n}}\n");
        assert_eq!(labels(&place), ["helm_release.keda", "random_id.id"], "{list}");
    }
    assert_eq!(
        labels(&format!("//- /a.tf\n{others}{KEDA}{object}  depends_on = [random_id.id, ‸]\n}}\n")),
        ["helm_release.keda"]
    );
    let first = Fixture::new(&format!("//- /a.tf\n{object}  depends_on = [‸]\n}}\n{KEDA}"));
    assert_eq!(first.workspace.complete(first.file, first.offset).unwrap().items[0].label, "helm_release.keda");
    let pulumi =
        format!("{PULUMI}    type: kubernetes:core/v1:ConfigMap\n    options:\n      dependsOn:\n        - ‸\n");
    assert!(accept(&pulumi, "${first}").ends_with("- ${first}\n"));
}

#[test]
fn nothing_is_offered_where_no_object_is() {
    let places = [
        "//- /Chart.yaml\napiVersion: v2\nname: a\n‸".into(),
        "//- /ci.yaml\njobs:\n  build:\n    ‸".into(),
        "//- /a.tf\nresource \"aws_instance\" \"a\" {\n  ‸\n}".into(),
        "//- /a.tf\nresource \"aws_instance\" \"a\" {\n  user_data = <<EOF\n‸\nEOF\n}".into(),
        "//- /a.py\nx = \"\"\"\napiVersion: v1\nkind: Pod\n‸\n\"\"\"".into(),
        format!("{YAML}spec:\n  # ti‸"),
        format!("{YAML}spec:\n  tier: {{{{ .Va‸ }}}}"),
        format!("{HCL}    spec = {{ tier = lower(‸) }}"),
        "//- /a.yaml\napiVersion: v1\nkind: ConfigMap\ndata:\n  script: |\n    ‸\n".into(),
        "//- /a.yaml\napiVersion: keda.sh/v1alpha1\nkind: ScaledObject\nspec:\n  scaleTargetRef:\n    apiVersion: apps/v1\n    kind: Deployment\n    ‸".into(),
    ];
    for place in places {
        assert_eq!(labels(&place), [""; 0], "{place}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: proptest::test_runner::RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_place_in_any_text_gets_an_answer(
        parts in prop::collection::vec(prop::sample::select(&[
            "\n", "\r\n", "\r", "  ", " ", "\t", "- ", "-", ":", ": ", " = ", ",", "{", "}", "[", "]", "(", ")", "\"", "'", "\\", "é", "😀",
            "#", "//", "/*", "{{", "}}", "${", "|", "&a", "---", "<<E\n", "<<-", "E\n", "spec", "kind: Pod\n", "apiVersion: v1\n",
            "# kubestage: ignore[schema]", "kubestage: ignore[",
        ][..]), 0..24),
        name in prop::sample::select(&["a.yaml", "a.tf", "a.json"][..]),
    ) {
        let text = parts.concat();
        let Fixture { workspace, file, .. } = Fixture::new(&format!("//- /{name}\n‸{}", text.replace("//- ", "")));
        let source = workspace.files().get_or_empty(file);
        for offset in 0..=source.text.len() {
            if let Some(cursor) = crate::cursor::Cursor::at(&source, offset) {
                prop_assert!(source.text.get(cursor.word.range.start..cursor.word.end).is_some());
            }
            workspace.hover(file, offset as u32);
            workspace.references(file, offset as u32);
        }
        workspace.complete(file, source.text.len() as u32);
        prop_assert!(workspace.diagnostics(|_| true).iter().all(|it| !it.finding.message.contains("internal error")));
    }
}
