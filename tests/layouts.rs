//! The ways in which real repositories are laid out: what in them is applied as written, and what has one cause.

use crate::delivery::{CRD, ISSUER, NOTHING, OVEN, SAME_APPLY, application, bakery, folder, kustomization};
use crate::support::Project;

const MISSPELT: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndate: {}\n";
const INCOMPLETE: &str = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec: {containers: [{name: a}]}\n";
const LISTED: &str = "//- /k8s/kustomization.yaml\nresources: [crd.yaml, oven.yaml]\n";

fn faults(fixture: &str) -> Vec<String> {
    Project::new(fixture).faults()
}

fn first_message(project: &Project) -> String {
    project.report()["diagnostics"][0]["message"].as_str().unwrap().to_owned()
}

fn ovens(count: usize) -> String {
    (0..count).map(|number| format!("---\n{}", OVEN.replace("deck", &format!("deck-{number}")))).collect()
}

fn release(more: &str) -> String {
    format!(
        "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {{name: c, namespace: shop}}\nspec:\n  \
         interval: 1m\n  chart: {{spec: {{chart: cert-manager, sourceRef: {{kind: HelmRepository, name: j}}}}}}\n{more}"
    )
}

fn set(spec: &str) -> String {
    format!("apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {{name: all}}\nspec:\n{spec}")
}

#[test]
fn objects_that_one_edge_mends_share_a_finding() {
    let project = Project::new(&format!(
        "//- /cluster/all.yaml\n{}{}//- /crds/a.yaml\n{CRD}//- /apps/a.yaml\n{OVEN}//- /apps/b.yaml\n{}",
        kustomization("crds", ""),
        kustomization("apps", ""),
        ovens(1)
    ));
    assert_eq!(project.faults(), ["apps/a.yaml:2 warning missing-dependency"]);
    assert!(first_message(&project).ends_with("One more place has the same cause."));
    let selected = project.kubestage(&["check", "--no-cluster", "--fail-on", "warning", "apps/b.yaml"]);
    assert_eq!(selected.status.code(), Some(1));
}

#[test]
fn a_crowd_that_retries_for_one_installer_shares_a_finding_and_is_all_repaired() {
    let with_consumers = |count| {
        let consumer =
            |it| format!("//- /cluster/{it}.yaml\n{}//- /a{it}/a.yaml\n{OVEN}", kustomization(&format!("a{it}"), ""));
        let consumers: String = (0..count).map(consumer).collect();
        Project::new(&format!(
            "//- /cluster/crds.yaml\n{}//- /crds/a.yaml\n{CRD}{consumers}",
            kustomization("crds", "")
        ))
    };
    assert_eq!(with_consumers(3).faults().len(), 3);
    let project = with_consumers(5);
    assert_eq!(project.faults(), ["a0/a.yaml:2 warning missing-dependency"]);
    project.kubestage(&["fix", "--no-cluster"]);
    assert_eq!(project.faults(), NOTHING);
}

#[test]
fn a_crowd_beside_its_crd_shares_a_finding() {
    let project = Project::new(&format!("//- /all.yaml\n{CRD}{}", ovens(10)));
    assert_eq!(project.faults(), ["all.yaml:11 error crd-in-same-apply"]);
    assert_eq!(project.report()["diagnostics"][0]["related"].as_array().unwrap().len(), 10);
}

#[test]
fn a_fault_that_two_tools_meet_is_reported_once() {
    let overlay = "//- /a/kustomization.yaml\nresources: [../pods]\n//- /b/kustomization.yaml\nresources: [../pods]\n";
    let pods = format!("//- /pods/kustomization.yaml\nresources: [a.yaml]\n//- /pods/a.yaml\n{INCOMPLETE}");
    let found = faults(&format!("{overlay}{pods}//- /app.yaml\n{}", application("a", &folder("a"), 0)));
    assert_eq!(found, ["pods/a.yaml:4 error schema"]);
}

#[test]
fn a_subscription_is_not_called_a_crd() {
    let subscription =
        "apiVersion: operators.coreos.com/v1alpha1\nkind: Subscription\nmetadata: {name: a}\nspec: {name: bakery}\n";
    let message = first_message(&Project::new(&format!("//- /all.yaml\n{OVEN}---\n{subscription}")));
    assert!(message.contains("this Oven and `Subscription a`, which brings its CRD only later"), "{message}");
}

#[test]
fn fixtures_and_vendored_files_fail_no_check_unless_they_are_applied() {
    for path in [
        "pkg/testdata/a.yaml",
        "hack/cel-tests/a.yaml",
        "examples/invalid-map.yaml",
        "test/a.yaml",
        "policy/.chainsaw-test/a.yaml",
        "vendor/x/a.yaml",
        "docs/snippets/a.yaml",
    ] {
        let project = Project::new(&format!("//- /{path}\n{MISSPELT}"));
        assert_eq!(project.findings(), [format!("{path}:4 information schema")]);
        project.write("up.sh", format!("kubectl apply -f {path}\n"));
        assert_eq!(project.faults(), [format!("{path}:4 error schema")]);
    }
}

#[test]
fn samples_are_fixtures_only_beside_a_suite() {
    let sample = format!("//- /samples/a.yaml\n{MISSPELT}");
    assert_eq!(faults(&sample), ["samples/a.yaml:4 error schema"]);
    assert_eq!(faults(&format!("{sample}//- /suite.yaml\nkind: Suite\n")), NOTHING);
}

#[test]
fn a_helmfile_that_only_lists_crds_comes_first() {
    let charts = format!(
        "//- /crds/Chart.yaml\n{{apiVersion: v2, name: a, version: 1.0.0}}\n//- /crds/crds/a.yaml\n{CRD}\
         //- /ovens/Chart.yaml\n{{apiVersion: v2, name: b, version: 1.0.0}}\n//- /ovens/templates/a.yaml\n{OVEN}"
    );
    let (crds, ovens) = ("{name: a, chart: ../crds}", "{name: b, chart: ../ovens}");
    for (folder, releases) in [("helmfile.d", ovens.to_owned()), ("helmfiles", format!("{ovens}, {crds}"))] {
        let apps = format!("{charts}//- /{folder}/apps.yaml\nreleases: [{releases}]\n");
        let with = |args| {
            faults(&format!("{apps}//- /{folder}/crds.yaml\nhelmDefaults: {{args: [{args}]}}\nreleases: [{crds}]\n"))
        };
        assert_eq!(with("--wait"), [format!("{folder}/apps.yaml:1 error missing-dependency")]);
        assert_eq!(with("--include-crds"), NOTHING);
    }
}

#[test]
fn a_name_is_not_too_long_for_the_release_that_we_suppose() {
    let service = format!(
        "apiVersion: v1\nkind: Service\nmetadata:\n  name: {{{{ .Release.Name }}}}-{}\n\
         spec: {{ports: [{{port: 1}}]}}\n",
        "x".repeat(60)
    );
    let chart = "//- /Chart.yaml\n{apiVersion: v2, name: a, version: 1.0.0}\n";
    assert_eq!(faults(&format!("{chart}//- /templates/a.yaml\n{service}")), NOTHING);
}

#[test]
fn an_environment_may_be_called_test() {
    assert_eq!(faults(&format!("//- /overlays/test/a.yaml\n{MISSPELT}")), ["overlays/test/a.yaml:4 error schema"]);
    assert_eq!(faults(&format!("//- /test/a.yaml\n{MISSPELT}//- /prod/notes\n")), ["test/a.yaml:4 error schema"]);
}

#[test]
fn templates_and_fragments_are_silent() {
    let head = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n";
    let fixtures = [
        format!("//- /a.yaml\n{head}  name: #@ data.values.name\n"),
        format!("//- /a.yaml\n{head}  name: a\n  <ANNOTATIONS>\n  labels: {{}}\n"),
        "//- /Chart.yaml\n{apiVersion: v2, name: a, version: 1.0.0}\n//- /values.yaml\na: b\n<MORE>\nc: d\n".into(),
        format!("//- /a.yaml\n{head}  name: {{user}}-a\n"),
        format!("//- /a.yaml\n{head}  name: _\n"),
        "//- /docs/a.yaml\napiVersion: v1\nkind: Secret\nmetadata: {name: a}\ndata: {a: a token!}\n".into(),
        format!("//- /patches/apps/a.yaml\n{INCOMPLETE}"),
        format!("//- /01-assert.yaml\n{INCOMPLETE}"),
        format!("//- /base/a/kustomization.yaml\nresources: [a.yaml]\n//- /base/a/a.yaml\n{INCOMPLETE}"),
        format!("//- /a.yaml\n{head}  annotations: {{config.kubernetes.io/local-config: \"true\"}}\nspec: {{}}\n"),
        "//- /a.yaml\napiVersion: v1\nkind: Secret\nmetadata: {name: a}\ndata: {a: xxxxx, b: your-password}\n".into(),
        "//- /a.yaml\napiVersion: apps/v1\nkind: DaemonSet\nmetadata: {name: a}\n\
         spec: {template: {spec: {nodeSelector: {a: b}}}}\n"
            .into(),
    ];
    for fixture in fixtures {
        assert_eq!(faults(&fixture), NOTHING, "{fixture}");
    }
    assert_eq!(faults(&format!("//- /a.yaml\n{INCOMPLETE}# format: {{name}}\n")), ["a.yaml:4 error schema"]);
}

#[test]
fn fields_below_a_syntax_error_are_not_judged() {
    let spec = "spec:\n  containers:\n  -   name: a\n    image: b\n  image: b\n";
    let found = faults(&format!("//- /a.yaml\napiVersion: v1\nkind: Pod\nmetadata: {{name: a}}\n{spec}"));
    assert_eq!(found, ["a.yaml:7 error syntax"]);
}

#[test]
fn the_input_of_an_olm_bundle_is_not_applied() {
    let version = "apiVersion: operators.coreos.com/v1alpha1\nkind: ClusterServiceVersion\nmetadata: {name: a}\n";
    let listed = LISTED.replace("oven.yaml", "oven.yaml, csv.yaml");
    assert_eq!(bakery(&format!("{listed}//- /k8s/csv.yaml\n{version}")).faults(), NOTHING);
}

#[test]
fn kustomize_takes_annotations_twice_and_labels_once() {
    let with = |key: &str| {
        let object = format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n  {key}: {{}}\n  {key}: {{}}\n");
        faults(&format!("//- /kustomization.yaml\nresources: [a.yaml]\n//- /a.yaml\n{object}")).len()
    };
    assert_eq!((with("annotations"), with("labels")), (0, 1));
}

#[test]
fn a_folder_among_those_of_a_controller_may_hold_its_own_crds() {
    let beside = |path: &str| {
        bakery(&format!("{LISTED}//- /app.yaml\n{}", application("a", "path: x", 0)).replace(
            "source: {path: x}",
            &format!("source:\n    repoURL: https://git.example.org/deploy.git\n    path: {path}"),
        ))
    };
    assert_eq!(beside("k8s/other").faults(), NOTHING);
    assert_eq!(beside("apps/other").faults(), SAME_APPLY);
}

#[test]
fn a_flux_kustomization_that_is_switched_off_may_get_a_namespace() {
    let pod = format!("//- /off/a.yaml\n{}", MISSPELT.replace("date", "data"));
    let off = format!("//- /apps/off.yaml\n{}{pod}", kustomization("off", ""));
    assert_eq!(faults(&off), ["off/a.yaml:2 error scope"]);
    assert_eq!(faults(&format!("{off}//- /apps/kustomization.yaml\nresources: []\n")), NOTHING);
}

#[test]
fn a_release_does_not_create_the_namespace_that_it_lies_in() {
    let apps = format!("//- /cluster/a.yaml\n{}", kustomization("apps", ""));
    assert_eq!(
        faults(&format!("{apps}//- /apps/a.yaml\n{}", release("  install: {createNamespace: true}\n"))),
        NOTHING
    );
}

#[test]
fn what_follows_from_a_suspended_kustomization_starts_by_hand() {
    let fixture = format!(
        "//- /cluster/a.yaml\n{}{}//- /crds/a.yaml\n{CRD}//- /extra/a.yaml\n{}//- /apps/a.yaml\n{OVEN}",
        kustomization("crds", ""),
        kustomization("extra", "  suspend: true\n"),
        kustomization("apps", "")
    );
    assert_eq!(faults(&fixture), NOTHING);
    assert_eq!(
        faults(&fixture.replace("suspend: true", "suspend: false")),
        ["apps/a.yaml:2 warning missing-dependency"]
    );
}

#[test]
fn the_components_of_a_flux_instance_are_no_folders() {
    let instance = "apiVersion: fluxcd.controlplane.io/v1\nkind: FluxInstance\nmetadata: {name: flux}\nspec:\n  \
                    components: [source-controller]\n  sync: {kind: GitRepository, path: cluster}\n";
    let (crds, apps) = (kustomization("crds", ""), kustomization("apps", ""));
    let files = format!("//- /cluster/a.yaml\n{crds}{apps}//- /crds/a.yaml\n{CRD}//- /apps/a.yaml\n{OVEN}");
    assert_eq!(faults(&format!("//- /flux.yaml\n{instance}{files}")), ["apps/a.yaml:2 warning missing-dependency"]);
}

#[test]
fn the_network_plugin_is_there_before_flux() {
    let pool = "apiVersion: cilium.io/v2\nkind: CiliumLoadBalancerIPPool\nmetadata: {name: a}\n";
    let (apps, release) = (kustomization("apps", ""), release("").replace("cert-manager", "cilium"));
    assert_eq!(faults(&format!("//- /cluster/a.yaml\n{apps}//- /apps/a.yaml\n{pool}---\n{release}")), NOTHING);
}

#[test]
fn the_operator_that_starts_flux_is_there_before_flux() {
    let instance = "apiVersion: fluxcd.controlplane.io/v1\nkind: FluxInstance\nmetadata: {name: flux, namespace: a}\n";
    let (apps, release) = (kustomization("apps", ""), release("").replace("cert-manager", "flux-operator"));
    assert_eq!(faults(&format!("//- /cluster/a.yaml\n{apps}//- /apps/a.yaml\n{instance}---\n{release}")), NOTHING);
}

#[test]
fn talos_and_a_bootstrap_script_install_crds_before_flux_starts() {
    let (apps, release) = (kustomization("apps", ""), release("  values: {crds: {enabled: true}}\n"));
    let fixture = format!("//- /cluster/a.yaml\n{apps}//- /apps/a.yaml\n{ISSUER}---\n{release}");
    assert_eq!(faults(&fixture), ["apps/a.yaml:2 error crd-needed-at-plan"]);
    let known = "https://github.com/cert-manager/cert-manager/releases/download/v1.16.1/cert-manager.yaml";
    for url in [known, "https://files.example.org/cert-manager/crds.yaml"] {
        let config = format!("//- /talos/a.yaml.j2\ncluster:\n  extraManifests:\n    # CRDs\n    - {url}\n  b: c\n");
        assert_eq!(faults(&format!("{fixture}{config}")), NOTHING, "{url}");
    }
    let script = "//- /bootstrap/crds.sh\nfor chart in $CHARTS; do helm show crds $chart | apply; done\n";
    assert_eq!(faults(&format!("{fixture}{script}")), NOTHING);
}

#[test]
fn crds_that_a_chart_leaves_out_may_come_from_another_repository() {
    let fixture = format!(
        "//- /up.sh\nhelm install c cert-manager --repo https://charts.jetstack.io --version v1.16.1\n\
         kubectl apply -f issuer.yaml\n//- /issuer.yaml\n{ISSUER}"
    );
    assert_eq!(faults(&fixture), ["up.sh:1 error crds-disabled"]);
    let crds = application("crds", "repoURL: \"https://git.example.org/manager.git\", path: deploy/crds", 0);
    assert_eq!(faults(&format!("{fixture}//- /crds.yaml\n{crds}")), NOTHING);
}

#[test]
fn an_old_copy_of_a_crd_elsewhere_does_not_decide_the_version() {
    let old = CRD.replace("bakery.example.org", "cert-manager.io").replace("Oven", "ClusterIssuer");
    let old = old.replace("ovens", "clusterissuers").replace("name: v1,", "name: v1alpha2,");
    assert_eq!(faults(&format!("//- /old/crd.yaml\n{old}//- /issuer.yaml\n{ISSUER}")), NOTHING);
}

#[test]
fn an_application_set_is_rendered_with_go_templates_a_selector_and_a_patch() {
    let set = set(r#"  goTemplate: true
  generators:
    - git:
        repoURL: https://git.example.org/deploy.git
        files: [{path: apps/*/app.yaml}]
        values: {name: "{{ .path.basename | lower }}"}
      selector: {matchLabels: {enabled: "true"}}
  template: {metadata: {name: "{{ .values.name }}"}, spec: {}}
  templatePatch: |
    spec:
      source:
        repoURL: https://git.example.org/deploy.git
        path: {{ .path.path }}/{{ dig "folder" "k8s" . }}
"#);
    let sender = |enabled: &str| {
        let files = format!("//- /apps/a/app.yaml\nenabled: \"{enabled}\"\n//- /apps/a/k8s/a.yaml\n{INCOMPLETE}");
        let report = Project::new(&format!("//- /set.yaml\n{set}{files}")).report();
        report["diagnostics"][0]["message"].as_str().unwrap().split(" fails").next().unwrap().to_owned()
    };
    assert_eq!([sender("true"), sender("false")], ["Argo CD's sync", "`kubectl apply`"]);
}

#[test]
fn an_example_of_an_application_set_takes_no_folders() {
    let set = set(&format!(
        "  generators: [{{git: {{repoURL: \"https://git.example.org/deploy.git\", \
         directories: [{{path: \"*\"}}]}}}}]\n  \
         template: {{metadata: {{name: a}}, spec: {{source: {{{}}}}}}}\n",
        folder("\"{{path}}\"")
    ));
    let patch = format!("//- /patches/a.yaml\n{INCOMPLETE}");
    assert_eq!(faults(&format!("//- /docs/set.yaml\n{set}{patch}")), NOTHING);
    assert_eq!(faults(&format!("//- /set.yaml\n{set}{patch}")), ["patches/a.yaml:4 error schema"]);
}

#[test]
fn the_options_of_kubectl_decide_what_the_server_accepts() {
    let repeated = INCOMPLETE.replace("{name: a}]", "{name: a, image: a, env: [{name: A}, {name: A}]}]");
    let with = |options: &str, object: &str| {
        faults(&format!("//- /up.sh\nkubectl apply {options} -f a.yaml\n//- /a.yaml\n{object}"))
    };
    assert_eq!(with("", &repeated), NOTHING);
    assert_eq!(with("--server-side", &repeated), ["a.yaml:4 error schema"]);
    assert_eq!(with("--validate=false", MISSPELT), ["a.yaml:4 warning schema"]);
    assert_eq!(with("--validate=false --server-side", MISSPELT), ["a.yaml:4 error schema"]);
}

#[test]
fn what_a_test_takes_in_is_judged_as_if_there_were_no_test() {
    let chart = "{apiVersion: v2, name: a, version: 1.0.0";
    let files = format!(
        "//- /web/kustomization.yaml\nresources: [a.yaml]\n//- /web/a.yaml\n{INCOMPLETE}//- /loose.yaml\n{INCOMPLETE}\
         //- /chart/Chart.yaml\n{chart}}}\n//- /chart/templates/a.yaml\n{INCOMPLETE}"
    );
    let tests = [
        "//- /tests/kustomization.yaml\nresources: [../web]\n".to_owned(),
        "//- /test/e2e/kustomization.yaml\nresources: [../../loose.yaml]\n".into(),
        format!("//- /tests/Chart.yaml\n{chart}, dependencies: [{{name: a, repository: \"file://../chart\"}}]}}\n"),
        "//- /tests/helmfile.yaml\nreleases: [{name: a, chart: ../chart}]\n".into(),
        format!("//- /tests/a.yaml\n{}", application("a", &folder("web"), 0)),
    ];
    let expected = faults(&files);
    assert_eq!(expected.len(), 3);
    for test in tests {
        assert_eq!(faults(&format!("{files}{test}")), expected, "{test}");
    }
}

#[test]
fn a_fixture_that_names_the_real_cluster_does_not_take_its_place() {
    let (crds, apps) = (kustomization("crds", ""), kustomization("apps", ""));
    let files = format!("//- /cluster/a.yaml\n{crds}{apps}//- /crds/a.yaml\n{CRD}//- /apps/a.yaml\n{OVEN}");
    for path in ["tests/a.yaml", "policies/flux/tests/a.yaml"] {
        let found = faults(&format!("{files}//- /{path}\n{}", kustomization("cluster", "")));
        assert_eq!(found, ["apps/a.yaml:2 warning missing-dependency"], "{path}");
    }
}

#[test]
fn a_folder_that_only_sounds_like_tests_is_deployed() {
    for (path, more) in [
        ("overlays/e2e/a.yaml", ""),
        ("clusters/golden/a.yaml", ""),
        ("apps/contests/a.yaml", ""),
        ("k8s/test/a.yaml", "//- /k8s/prod-eu/notes\n"),
        ("k8s/test/a.yaml", "//- /k8s/test/flux-system/gotk-sync.yaml\n"),
    ] {
        assert_eq!(faults(&format!("//- /{path}\n{MISSPELT}{more}")), [format!("{path}:4 error schema")]);
    }
}

#[test]
fn the_input_of_a_function_is_not_applied() {
    let function = "apiVersion: a.example.org/v1\nkind: Check\n\
                    metadata: {annotations: {config.kubernetes.io/function: \"container: {image: a}\"}}\n";
    for (path, more) in [("a.yaml", function), ("functions/examples/check/a.yaml", "")] {
        let project = Project::new(&format!("//- /{path}\n{MISSPELT}---\n{more}"));
        assert_eq!(project.findings(), [format!("{path}:4 information schema")]);
    }
}

/// The CRD of Oven, with `spec` as the schema of that field.
fn crd_with(spec: &str) -> String {
    CRD.replace("{type: object}", &format!("{{type: object, required: [spec], properties: {{spec: {spec}}}}}"))
}

#[test]
fn a_crd_that_only_a_test_has_decides_nothing() {
    let (crd, oven) = (crd_with("{type: object}"), format!("{OVEN}spec: {{heat: 1}}\n"));
    for (oven, fault) in
        [(oven.clone(), "4 error schema"), (oven.replace("/v1", "/v1beta1"), "1 error version-not-served")]
    {
        let with = |folder| faults(&format!("//- /{folder}/crd.yaml\n{crd}//- /oven.yaml\n{oven}"));
        assert_eq!(with("crds"), [format!("oven.yaml:{fault}")]);
        assert_eq!(with("test/external"), NOTHING);
    }
}

#[test]
fn a_distant_copy_of_a_crd_does_not_rule_out_a_later_version() {
    let with = |folder, version| {
        faults(&format!("//- /{folder}/crd.yaml\n{CRD}//- /shop/apps/a.yaml\n{}", OVEN.replace("/v1", version)))
    };
    let refused = ["shop/apps/a.yaml:1 error version-not-served"];
    assert_eq!(with("archive/crds", "/v2"), NOTHING);
    assert_eq!(with("shop/crds", "/v2"), refused);
    assert_eq!(with("archive/crds", "/v1beta1"), refused);
}

#[test]
fn a_sample_that_was_never_filled_in_fails_no_check_unless_it_is_applied() {
    let (crd, sample) = (crd_with("{type: object}"), OVEN.replace("deck", "oven-sample"));
    let with = |spec| Project::new(&format!("//- /crd.yaml\n{crd}//- /samples/a.yaml\n{sample}spec: {spec}\n"));
    assert_eq!(with("").findings(), ["samples/a.yaml:2 information schema"]);
    assert_eq!(with("{heat: 1}").faults(), ["samples/a.yaml:4 error schema"]);
    let project = with("{foo: bar}");
    assert_eq!(project.findings(), ["samples/a.yaml:4 information schema"]);
    project.write("up.sh", "kubectl apply -f samples\n");
    assert_eq!(project.faults(), ["samples/a.yaml:4 error schema"]);
}

#[test]
fn what_one_map_lacks_is_one_finding_and_gaps_everywhere_make_a_fragment() {
    let part =
        "{type: object, required: [i, j, k], properties: {i: {type: string}, j: {type: string}, k: {type: string}}}";
    let crd = crd_with(&format!("{{type: object, properties: {{a: {part}, b: {part}, c: {part}}}}}"));
    let with = |spec| Project::new(&format!("//- /crd.yaml\n{crd}//- /oven.yaml\n{OVEN}spec: {spec}\n"));
    assert_eq!(with("{a: {}}").faults(), ["oven.yaml:4 error schema"]);
    assert!(first_message(&with("{a: {}}")).ends_with("`spec.a.i` is required. So are `j` and `k`."));
    let fragment = with("{a: {}, b: {}, c: {}}");
    assert_eq!(fragment.faults(), NOTHING);
    fragment.write("up.sh", "kubectl apply -f oven.yaml\n");
    assert_eq!(fragment.faults().len(), 3);
}

#[test]
fn an_object_of_flux_that_is_switched_off_may_get_its_fields_from_a_patch() {
    let crd = crd_with("{type: object}").replace("bakery.example.org", "image.toolkit.fluxcd.io");
    let object = OVEN.replace("bakery.example.org", "image.toolkit.fluxcd.io");
    let with = |path: &str| {
        let apps = kustomization("apps", "").replace("./apps", path);
        faults(&format!("//- /crd.yaml\n{crd}//- /cluster/a.yaml\n{apps}//- /apps/off/a.yaml\n{object}"))
    };
    assert_eq!(with("./apps/on"), NOTHING);
    assert_eq!(with("./other/on"), ["apps/off/a.yaml:2 error schema"]);
}

#[test]
fn a_target_for_a_used_cluster_needs_no_order_and_valid_objects() {
    let with = |target| bakery(&format!("//- /Makefile\n{target}:\n\tkubectl apply -f k8s\n"));
    assert_eq!(with("deploy").faults(), SAME_APPLY);
    assert_eq!(with("install-or-update").faults(), SAME_APPLY);
    let project = with("redeploy");
    assert_eq!(project.findings(), ["k8s/oven.yaml:2 information crd-in-same-apply"]);
    project.write("k8s/a.yaml", MISSPELT);
    assert_eq!(project.faults(), ["k8s/a.yaml:4 error schema"]);
}

#[test]
fn a_dry_run_whose_answer_is_tested_applies_nothing() {
    let with = |script| faults(&format!("//- /tests/a.yaml\n{MISSPELT}//- /check.sh\n{script}\n"));
    assert_eq!(with("if kubectl apply --dry-run=server -f tests/a.yaml; then exit 1; fi"), NOTHING);
    assert_eq!(with("kubectl apply --dry-run=server -f tests/a.yaml"), ["tests/a.yaml:4 error schema"]);
}

#[test]
fn the_top_of_an_artifact_is_not_that_of_the_repository() {
    let with = |kind| {
        faults(&format!(
            "//- /flux.yaml\napiVersion: fluxcd.controlplane.io/v1\nkind: FluxInstance\n\
             metadata: {{name: flux, namespace: a}}\nspec: {{sync: {{kind: {kind}, path: ./}}}}\n//- /local/a.yaml\n{}",
            MISSPELT.replace("date", "data")
        ))
    };
    assert_eq!(with("GitRepository"), ["local/a.yaml:2 error scope"]);
    assert_eq!(with("OCIRepository"), NOTHING);
}

#[test]
fn where_the_tool_is_not_known_an_object_may_lie_beside_what_brings_its_crd() {
    let crds = format!("//- /crds/a.yaml\n{CRD}");
    assert_eq!(faults(&format!("//- /cluster/a.yaml\n{OVEN}{}{crds}", kustomization("crds", ""))), NOTHING);
    let release = release("  values: {crds: {enabled: true}}\n");
    let off =
        format!("//- /apps/off/kustomization.yaml\nresources: [a.yaml]\n//- /apps/off/a.yaml\n{ISSUER}---\n{release}");
    assert_eq!(faults(&off), ["apps/off/a.yaml:2 error crd-in-same-apply"]);
    let on = kustomization("on", "").replace("./on", "./apps/on");
    assert_eq!(faults(&format!("{off}//- /cluster/a.yaml\n{on}")), NOTHING);
}

#[test]
fn an_edge_to_the_sync_of_a_flux_instance_hides_no_missing_one() {
    let instance = "apiVersion: fluxcd.controlplane.io/v1\nkind: FluxInstance\n\
                    metadata: {name: flux, namespace: flux-system}\n\
                    spec: {sync: {kind: GitRepository, path: cluster}}\n";
    let (crds, apps) = (kustomization("crds", ""), kustomization("apps", "  dependsOn: [{name: flux-system}]\n"));
    let files = format!("//- /cluster/a.yaml\n{crds}{apps}//- /crds/a.yaml\n{CRD}//- /apps/a.yaml\n{OVEN}");
    assert_eq!(faults(&format!("//- /flux.yaml\n{instance}{files}")), ["apps/a.yaml:2 warning missing-dependency"]);
}

#[test]
fn the_number_of_the_process_is_unknown() {
    let with = |name| {
        let object = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: $NAME\n";
        faults(&format!("//- /up.sh\nNAME={name}\nkubectl apply -f - <<EOF\n{object}EOF\n"))
    };
    assert_eq!(with("\"a-$$\""), NOTHING);
    assert_eq!(with("a-$$"), NOTHING);
    assert_eq!(with("\"a-\"").len(), 1);
}

#[test]
fn a_placeholder_among_terraform_variables_is_no_syntax_error() {
    let with = |line| faults(&format!("//- /main.tf\nvariable \"a\" {{}}\n//- /terraform.tfvars\n{line}\n"));
    assert_eq!(with("a = <TOKEN>"), NOTHING);
    assert_eq!(with("a = [<SUBNET ID>]"), NOTHING);
    assert_eq!(with("a = = \"<TOKEN>\""), ["terraform.tfvars:1 error syntax"]);
}

#[test]
fn a_heredoc_takes_the_arguments_of_its_function() {
    let with = |end: &str, name: &str| {
        let object = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a-$1\n";
        faults(&format!("//- /up.sh\nmap() {{\ncat <<{end}\n{object}EOF\n}}\nmap {name} | kubectl apply -f -\n")).len()
    };
    assert_eq!([with("EOF", "b"), with("EOF", "b!"), with("'EOF'", "b")], [0, 1, 1]);
}

#[test]
fn a_cut_down_copy_of_a_known_crd_does_not_refuse_the_real_fields() {
    let crd = crd_with("{type: object}").replace("bakery.example.org", "cert-manager.io");
    let crd = crd.replace("Oven", "ClusterIssuer").replace("ovens", "clusterissuers");
    let with = |fields| {
        faults(&format!("//- /hack/crd.yaml\n{crd}//- /a.yaml\n{}", ISSUER.replace("selfSigned: {}", fields))).len()
    };
    assert_eq!([with("acme: {}"), with("acme: {}, vault: {}, venafi: {}")], [1, 0]);
}

#[test]
fn the_folder_that_an_artifact_is_made_of_is_left_to_the_controller() {
    let release = release("  values: {crds: {enabled: true}}\n");
    let with = |path| {
        faults(&format!(
            "//- /infra/kustomization.yaml\nresources: [a.yaml]\n//- /infra/a.yaml\n{ISSUER}---\n{release}\
             //- /infra/configs/dns/notes\n//- /cluster/a.yaml\n{}",
            kustomization("dns", "").replace("./dns", path)
        ))
    };
    assert_eq!(with("./configs/dns"), NOTHING);
    assert_eq!(with("./configs/mail"), ["infra/a.yaml:2 error crd-in-same-apply"]);
}

#[test]
fn a_second_way_to_start_the_same_tree_installs_nothing_for_the_first() {
    let (crds, apps) = (kustomization("crds", ""), kustomization("apps", ""));
    let files = format!("//- /cluster/a.yaml\n{crds}{apps}//- /crds/a.yaml\n{CRD}//- /apps/a.yaml\n{OVEN}");
    let script = "kubectl create namespace flux-system\nkubectl apply -f cluster\n";
    let once = format!("{files}//- /up.sh\n{script}");
    assert_eq!(faults(&once), ["apps/a.yaml:2 warning missing-dependency"]);
    assert_eq!(faults(&format!("{once}//- /start.sh\n{script}")), faults(&once));
}
