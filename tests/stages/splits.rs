use proptest::prelude::*;

use super::{CRD, OVEN, expand, output, project, repaired};
use crate::support::Project;

const WAIT: &str = "wait --for=condition=Established crd/ovens.bakery.example.org";
const CHART: &str = "//- /charts/ovens/Chart.yaml\napiVersion: v2\nname: ovens\nversion: 1.0.0\n//- /charts/ovens/crds/crd.yaml\n$CRD\n";
pub const TEMPLATED_CRD: &str = "//- /Chart.yaml\napiVersion: v2\nname: bakery\nversion: 1.0.0
//- /values.yaml\ncrds: true\n//- /templates/crd.yaml\n{{- if .Values.crds }}\n# Ovens.\n$CRD\n{{- end }}\n";

fn has(project: &Project, path: &str) -> bool {
    project.root.join(path).exists()
}

/// The title of each fix of the first error.
fn titles(project: &Project) -> Vec<String> {
    let report = project.report();
    let error = report["diagnostics"].as_array().unwrap().iter().find(|it| it["severity"] == "error").unwrap();
    error["fixes"].as_array().unwrap().iter().map(|it| it["title"].as_str().unwrap().into()).collect()
}

/// Nothing but the marks may change, however often it is asked for.
fn marked(fixture: &str) -> Project {
    let project = project(fixture);
    assert!(output(&project, &["fix", "--unsafe"]).contains("deploy this, then move"));
    assert!(output(&project, &["fix", "--unsafe"]).starts_with("Made 0 repairs"));
    project
}

fn assert_refused(fixture: &str) {
    let project = project(fixture);
    assert!(output(&project, &["fix", "--unsafe", "--allow-move"]).starts_with("Made 0 repairs"), "{fixture}");
    assert_ne!(project.faults(), [""; 0]);
}

#[test]
fn crds_leave_a_file_with_their_comments_and_overwrite_nothing() {
    let project =
        repaired("//- /all.yaml\n# The kind.\n$CRD\n---\n# The oven.\n$OVEN\n//- /all-crds.yaml\nmine: true\n", &[]);
    assert_eq!(project.read("all.yaml"), format!("# The oven.\n{OVEN}"));
    assert_eq!(project.read("all-crds-2.yaml"), format!("# The kind.\n{CRD}"));
    assert_eq!(project.read("all-crds.yaml"), "mine: true\n");
}

#[test]
fn every_command_that_applies_the_file_gets_the_crds_first() {
    let project = repaired(
        "//- /k8s/all.yaml\n$CRD\n---\n$OVEN
//- /Makefile\nK = kubectl\ndev:\n\t@$(K) apply --context $(DEV) \\\n\t  -f k8s/all.yaml
//- /deploy.sh\nhere=$(dirname \"$0\")\necho up && kubectl apply --server-side -f \"$here/k8s/all.yaml\"
//- /.github/workflows/ci.yaml\njobs:\n  a:\n    steps:\n      - run: kubectl apply -f k8s/all.yaml
      - run: |\n          kubectl apply -f k8s\n",
        &[],
    );
    let wait = WAIT.replace("wait", "wait --context $(DEV)");
    assert!(project.read("Makefile").contains(&format!(
        "dev:\n\t@$(K) apply --context $(DEV) -f k8s/all-crds.yaml\n\t@$(K) {wait}\n\t@$(K) apply"
    )));
    let script = format!(
        "echo up && kubectl apply --server-side -f \"$here/k8s/all-crds.yaml\" && kubectl {WAIT} && kubectl apply"
    );
    assert!(project.read("deploy.sh").contains(&script), "{}", project.read("deploy.sh"));
    let (workflow, first) = (project.read(".github/workflows/ci.yaml"), "kubectl apply -f k8s/all-crds.yaml");
    assert!(
        workflow.contains(&format!("- run: {first} && kubectl {WAIT} && kubectl apply -f k8s/all.yaml\n")),
        "{workflow}"
    );
    assert!(
        workflow
            .ends_with(&format!("|\n          {first}\n          kubectl {WAIT}\n          kubectl apply -f k8s\n")),
        "{workflow}"
    );
}

#[test]
fn a_kustomization_of_crds_stands_alone_and_other_crds_get_one() {
    let overlay = "//- /prod/kustomization.yaml\nresources:\n- ../base\n- oven.yaml\n//- /prod/oven.yaml\n$OVEN\n";
    let script = "//- /up.sh\nkustomize build prod | kubectl apply -f -\n";
    let base = "//- /base/crd.yaml\n$CRD\n//- /base/kustomization.yaml\nresources:\n- crd.yaml # why\n";
    let commands =
        |folder| format!("kubectl apply -k {folder}\nkubectl {WAIT}\nkustomize build prod | kubectl apply -f -\n");
    let project = repaired(&format!("{overlay}{script}{base}"), &[]);
    assert_eq!(project.read("prod/kustomization.yaml"), "resources:\n- oven.yaml\n");
    assert_eq!(project.read("up.sh"), commands("base"));

    let namespace = "- shop.yaml\n//- /base/shop.yaml\napiVersion: v1\nkind: Namespace\nmetadata: {name: shop}\n";
    let other = "//- /dev/kustomization.yaml\nresources: [../base]\n";
    let project = repaired(&format!("{overlay}{script}{base}{namespace}{other}"), &[]);
    assert_eq!(project.read("base/kustomization.yaml"), "resources:\n# why\n- shop.yaml\n");
    assert_eq!((project.read("base/crds/crd.yaml"), has(&project, "base/crd.yaml")), (CRD.into(), false));
    assert_eq!(project.read("up.sh"), commands("base/crds"));
}

#[test]
fn nothing_is_taken_from_a_reader_that_would_delete_it() {
    let all = "//- /k8s/all.yaml\n$CRD\n---\n$OVEN\n";
    assert_refused(&format!("{all}//- /up.sh\nkubectl apply --prune --all -f k8s/all.yaml\n"));
    let listed = format!("{all}//- /k8s/kustomization.yaml\nresources: [all.yaml]\n");
    assert_refused(&format!("{listed}//- /up.sh\nkubectl apply -k k8s\n{}", flux("k8s", "prod", true)));
    let patch = "patches:\n- target: {kind: CustomResourceDefinition}\n  patch: '[{op: add, path: /spec/names/singular, value: oven}]'\n";
    assert_refused(&format!("{listed}{patch}"));
}

#[test]
fn a_chart_marks_its_crds_before_they_move() {
    let fixture = format!("{TEMPLATED_CRD}//- /templates/oven.yaml\n$OVEN\n");
    let project = marked(&fixture);
    let kept = CRD.replace("metadata:\n", "metadata:\n  annotations:\n    helm.sh/resource-policy: keep\n");
    assert_eq!(
        project.read("templates/crd.yaml"),
        format!("{{{{- if .Values.crds }}}}\n# Ovens.\n{kept}{{{{- end }}}}\n")
    );
    output(&project, &["fix", "--unsafe", "--allow-move"]);
    assert_eq!(project.read("crds/crd.yaml"), format!("# Ovens.\n{kept}"));
    assert!(!has(&project, "templates/crd.yaml") && project.faults().is_empty());
}

#[test]
fn objects_wait_for_a_crd_that_cannot_leave_the_templates() {
    let crd = CRD.replace("scope: Namespaced", "scope: {{ \"Namespaced\" }}");
    let project = repaired(
        &format!("//- /Chart.yaml\nname: a\n//- /templates/crd.yaml\n{crd}//- /templates/oven.yaml\n$OVEN\n"),
        &[],
    );
    let guard = "{{- if .Capabilities.APIVersions.Has \"bakery.example.org/v1/Oven\" }}";
    assert_eq!(project.read("templates/oven.yaml"), format!("{guard}\n{OVEN}{{{{- end }}}}\n"));
}

fn flux(path: &str, cluster: &str, prunes: bool) -> String {
    format!(
        "//- /clusters/{cluster}/infra.yaml\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization
metadata:\n  name: infra\n  namespace: flux-system\nspec:\n  interval: 1m\n  path: ./{path}\n  prune: {prunes}
  sourceRef: {{kind: GitRepository, name: flux-system}}\n"
    )
}

const RELEASE_AND_OVEN: &str = "//- /infra/kustomization.yaml\nnamespace: flux-system\nresources: [all.yaml]\n//- /infra/all.yaml
apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: ovens}
spec:\n  interval: 1m\n  chart: {spec: {chart: ./charts/ovens, sourceRef: {kind: GitRepository, name: flux-system}}}\n---\n$OVEN\n";

#[test]
fn flux_parts_the_kustomization_of_every_cluster_and_marks_first_if_one_prunes() {
    let fixture = format!("{CHART}{RELEASE_AND_OVEN}{}", flux("infra", "dev", false));
    let project = repaired(&fixture, &[]);
    assert_eq!(project.read("infra-stage-2/all.yaml"), OVEN);
    assert!(
        project
            .read("infra-stage-2/kustomization.yaml")
            .ends_with("namespace: flux-system\nresources:\n  - all.yaml\n")
    );

    let pruned = fixture + &flux("infra", "prod", true);
    let project = marked(&pruned);
    assert!(
        project.read("infra/all.yaml").contains("kustomize.toolkit.fluxcd.io/prune: disabled")
            && !has(&project, "infra-stage-2")
    );
    let project = repaired(&pruned, &["--allow-move"]);
    for cluster in ["dev", "prod"] {
        let declared = project.read(&format!("clusters/{cluster}/infra.yaml"));
        assert!(
            declared.contains("  wait: true\n---\n") && declared.ends_with("  dependsOn:\n    - name: infra\n"),
            "{declared}"
        );
    }
}

#[test]
fn argo_cd_offers_the_split_after_the_annotation() {
    let application = |name: &str, path: &str| {
        format!(
            "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata:\n  name: {name}\n  namespace: argocd\nspec:
  project: default\n  destination: {{name: in-cluster, namespace: default}}\n  syncPolicy: {{automated: {{}}}}
  source:\n    repoURL: https://git.example.org/fleet\n    path: {path}\n"
        )
    };
    let (root, child) = (application("root", "apps"), application("ovens", "charts/ovens"));
    let titles = titles(&project(&format!(
        "{CHART}//- /root.yaml\n{root}//- /apps/a.yaml\n{child}//- /apps/oven.yaml\n$OVEN\n"
    )));
    let starts = ["Skip the dry run", "Mark the Oven", "Move the Oven to a new Application `root-stage-2`"];
    assert!(
        titles.len() == 3 && titles.iter().zip(starts).all(|(title, start)| title.starts_with(start)),
        "{titles:?}"
    );
}

#[test]
fn a_pulumi_project_is_parted_where_its_pin_cannot_be_raised() {
    let fixture = format!(
        "{CHART}//- /oven.yaml\n$OVEN\n//- /Pulumi.dev.yaml\nconfig:\n  shop:minor: '18.0'\n//- /Pulumi.yaml\n{}",
        "name: shop
runtime: yaml
resources:
  operator:
    type: kubernetes:helm.sh/v3:Release
    properties: {chart: ./charts/ovens}
    options: {version: \"${major}.${minor}\"}
  # The oven.
  oven:
    type: kubernetes:yaml/v2:ConfigFile
    properties:
      file: oven.yaml
    options:
      version: ${major}.${minor}
      dependsOn:
        - ${operator}
config:
  major: {type: string, default: '4'}
  minor: {type: string}
outputs:
  both: ${oven.urn} ${operator.name}
"
    );
    let project = repaired(&fixture, &["--allow-move"]);
    let second = project.read("stage-2/Pulumi.yaml");
    for part in [
        "name: ${pulumi.organization}/shop/${pulumi.stack}\n  # The oven.\n",
        "file: \"../oven.yaml\"",
        "retainOnDelete: true",
    ] {
        assert!(second.contains(part), "{second}");
    }
    assert!(
        second.ends_with("both: ${oven.urn} ${stage-1.outputs.stage2_operator_name}\n")
            && !second.contains("${operator")
    );
    assert!(project.read("Pulumi.yaml").ends_with("outputs:\n  stage2_operator_name: ${operator.name}\n"));
    assert_eq!(project.read("stage-2/Pulumi.dev.yaml"), "config:\n  shop-stage-2:minor: '18.0'\n");
    assert!(output(&project, &["stages"]).contains("Stage 2\n  stage-2/Pulumi.yaml (pulumi)"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]
    #[test]
    fn a_split_keeps_every_line_and_its_ending(
        documents in Just(vec![0, 1, 2, 3]).prop_shuffle(),
        (is_list, is_listed, is_crlf, is_ended) in any::<(bool, bool, bool, bool)>(),
    ) {
        let texts = [CRD.into(), OVEN.into(), CRD.replace("Oven", "Mill").replace("ovens", "mills"), OVEN.replace("deck", "two")];
        let commented = documents.iter().map(|it| texts[*it].replacen("\nkind", &format!(" # note {it}\nkind"), 1));
        let text = match is_list {
            true => commented.fold("apiVersion: v1\nkind: List\nitems:\n".into(), |list: String, it| list + "- " + it.replace('\n', "\n  ").trim_end() + "\n"),
            false => Vec::from_iter(commented).join("---\n"),
        };
        let text = if is_ended { &text } else { text.trim_end() }.replace('\n', if is_crlf { "\r\n" } else { "\n" });
        let project = Project::new(&expand(if is_listed { "//- /kustomization.yaml\nresources:\n- all.yaml\n" } else { "" }));
        project.write("all.yaml", &text);
        output(&project, &["fix", "--unsafe"]);
        prop_assert_eq!(project.faults(), [""; 0]);
        let after = project.read(if is_listed { "crds/all.yaml" } else { "all-crds.yaml" }) + &project.read("all.yaml");
        let lines = |text: &str| {
            let mut lines = Vec::from_iter(text.lines().map(|it| it.trim_start_matches(['-', ' ']).to_owned()).filter(|it| !it.is_empty()));
            lines.sort();
            lines
        };
        prop_assert_eq!(lines(&after), lines(&text));
        prop_assert_eq!(after.matches("\r\n").count(), if is_crlf { after.matches('\n').count() } else { 0 });
    }
}
