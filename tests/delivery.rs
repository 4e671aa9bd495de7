//! The ways in which YAML reaches a cluster: scripts, kustomize, Flux, Argo CD, and chains of them.

use crate::support::Project;

pub const CRD: &str = "apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: ovens.bakery.example.org}
spec:
  group: bakery.example.org
  names: {kind: Oven, plural: ovens}
  scope: Cluster
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
";
pub const OVEN: &str = "apiVersion: bakery.example.org/v1\nkind: Oven\nmetadata: {name: deck}\n";
pub const ISSUER: &str =
    "apiVersion: cert-manager.io/v1\nkind: ClusterIssuer\nmetadata: {name: ca}\nspec: {selfSigned: {}}\n";
pub const SAME_APPLY: [&str; 1] = ["k8s/oven.yaml:2 error crd-in-same-apply"];
pub const NOTHING: [&str; 0] = [];

pub fn bakery(more: &str) -> Project {
    Project::new(&format!("//- /k8s/crd.yaml\n{CRD}//- /k8s/oven.yaml\n{OVEN}{more}"))
}

pub fn application(name: &str, source: &str, wave: i32) -> String {
    format!(
        "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata:\n  name: {name}\n  namespace: argocd\n  \
         annotations: {{argocd.argoproj.io/sync-wave: \"{wave}\"}}\nspec:\n  project: default\n  source: {{{source}}}\n  \
         destination: {{name: in-cluster, namespace: default}}\n  syncPolicy: {{automated: {{}}}}\n"
    )
}

pub fn folder(path: &str) -> String {
    format!("repoURL: \"https://git.example.org/deploy.git\", path: {path}")
}

pub fn kustomization(name: &str, more: &str) -> String {
    format!(
        "---\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {{name: {name}, namespace: flux-system}}\n\
         spec:\n  interval: 1m\n  prune: true\n  path: ./{name}\n  sourceRef: {{kind: GitRepository, name: flux-system}}\n{more}"
    )
}

#[test]
fn a_script_is_followed_through_the_shell() {
    let scripts = [
        "kubectl apply -Rf .",
        "cd \"$(dirname \"$0\")/../k8s\" && kubectl -n a apply --filename=.",
        "ROOT=$(cd \"$(dirname \"${BASH_SOURCE[0]}\")\"/.. && pwd)\r\nkubectl apply \\\r\n  -f \"$ROOT/k8s\"\r\n",
        "apply() { local dir=$1; ${KUBECTL:-kubectl} apply -f \"$dir\"; }\napply k8s || exit 1",
        "files=()\nfor f in k8s/*.yaml; do files+=(-f \"$f\"); done\nsudo kubectl apply \"${files[@]}\"",
        "{ cat k8s/crd.yaml; echo ---; envsubst < k8s/oven.yaml; } | sed 's/deck/top/g' | oc apply -f -",
        "cat <<EOF | kubectl apply -f - -f k8s/oven.yaml\n$(cat k8s/crd.yaml)\nEOF\n",
        "kubectl apply -f <(cat k8s/crd.yaml) -f k8s/oven.yaml 2>&1 > /dev/null",
        "case up in down) kubectl apply -f k8s/crd.yaml;; u*) bash -c 'kubectl apply -f k8s';; esac",
    ];
    for script in scripts {
        let project = bakery(&format!("//- /k8s/deploy.sh\n{script}"));
        assert_eq!(project.faults(), SAME_APPLY, "{script}");
    }
}

#[test]
fn a_script_that_may_work_is_not_reported() {
    let scripts = [
        "for f in k8s/*.yaml; do kubectl apply -f $f; done",
        "until kubectl apply -f k8s; do sleep 1; done",
        "kubectl apply -f k8s || kubectl apply -f k8s",
        "kubectl apply -f \"$CRDS\"\nkubectl apply -f k8s",
        "terraform apply\nkubectl apply -f k8s",
        "kubectl apply --dry-run=client -f k8s; kubectl delete -f k8s; echo kubectl apply -f k8s",
        "f() { g; g; }; g() { bash deploy.sh; f; }; f; kubectl get pods",
        "x=kubectl; x=$x$x$x$x$x$x$x$x; for i in $x $x; do . ./deploy.sh; done",
    ];
    for script in scripts {
        assert_eq!(bakery(&format!("//- /deploy.sh\n{script}")).faults(), NOTHING, "{script}");
    }
}

#[test]
fn steps_of_a_script_are_in_order() {
    let script = "kubectl apply -n shop -f - <<-EOF\n\tapiVersion: v1\n\tkind: ConfigMap\n\tmetadata: {name: $NAME}\n\tEOF\n\
                  kubectl create ns shop --dry-run=client -o yaml | kubectl apply -f -\n\
                  helm repo add j https://charts.jetstack.io\n\
                  helm upgrade --install c j/cert-manager --version v1.16.1 --set crds.enabled=false\n\
                  kubectl apply -f issuer.yaml\n";
    let project = Project::new(&format!("//- /up.sh\n{script}//- /issuer.yaml\n{ISSUER}"));
    assert_eq!(project.faults(), ["up.sh:3 error namespace-order", "up.sh:8 error crds-disabled"]);
}

#[test]
fn targets_tasks_and_jobs_are_runs() {
    let files = [
        "//- /Makefile\nDIR ?= k8s\nK := kubectl\ndeploy: build\n\t@$(K) apply \\\n\t  -f $(DIR)\n",
        "//- /Taskfile.yml\nvars: {DIR: k8s}\ntasks:\n  up:\n    cmds: ['kubectl apply -f {{.DIR}}']\n",
        "//- /.github/workflows/up.yml\njobs:\n  up:\n    steps:\n      - {run: kubectl apply -f ., working-directory: k8s}\n",
        "//- /.gitlab-ci.yml\n.base: {before_script: [cd k8s]}\nup: {extends: .base, script: [kubectl apply -f .]}\n",
    ];
    for file in files {
        assert_eq!(bakery(file).faults(), SAME_APPLY, "{file}");
        let prepared = bakery(&format!("{file}//- /hack/crds.sh\nkubectl apply -f k8s/crd.yaml\n"));
        assert_eq!(prepared.faults(), NOTHING, "{file}");
    }
}

#[test]
fn a_broken_kustomization_gives_one_finding() {
    let ring = "//- /a/kustomization.yaml\nresources: [../b, ../b]\n//- /b/kustomization.yaml\nresources: [../a]\n";
    assert_eq!(Project::new(ring).findings(), ["b/kustomization.yaml:1 error syntax"]);
    let missing = "//- /kustomization.yaml\nresources:\n  - base\n";
    assert_eq!(Project::new(missing).findings(), ["kustomization.yaml:2 information syntax"]);
    let level = |n: usize| format!("//- /{n}/kustomization.yaml\nresources: [../{0}, ../{0}]\n", n + 1);
    assert_eq!(Project::new(&(0..30).map(level).collect::<String>()).faults().len(), 1);
}

#[test]
fn the_tool_that_applies_a_folder_decides() {
    let listed = "//- /k8s/kustomization.yaml\nresources: [crd.yaml, oven.yaml]\n";
    assert_eq!(bakery(listed).faults(), SAME_APPLY);
    for owner in [kustomization("k8s", ""), application("k8s", &folder("k8s"), 0)] {
        assert_eq!(bakery(&format!("{listed}//- /owner.yaml\n{owner}")).faults(), NOTHING);
    }
}

#[test]
fn flux_gets_a_dependency_and_waits_for_the_release() {
    let release = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: c, namespace: flux-system}\n\
                   spec: {interval: 1m, chart: {spec: {chart: chart, sourceRef: {kind: GitRepository, name: flux-system}}}}\n";
    let (infra, apps) = (kustomization("infra", ""), kustomization("apps", ""));
    let project = Project::new(&format!(
        "//- /cluster/all.yaml\n{infra}{apps}//- /infra/c.yaml\n{release}//- /apps/oven.yaml\n{OVEN}\
         //- /chart/Chart.yaml\n{{apiVersion: v2, name: c, version: 1.0.0}}\n//- /chart/crds/crd.yaml\n{CRD}"
    ));
    assert_eq!(project.faults(), ["apps/oven.yaml:2 warning missing-dependency"]);
    project.kubestage(&["fix", "--no-cluster"]);
    assert_eq!(
        project.read("cluster/all.yaml"),
        format!("{infra}  wait: true\n{apps}  dependsOn:\n    - name: infra\n")
    );
    assert_eq!(project.faults(), NOTHING);
}

#[test]
fn waves_order_applications_only_with_a_health_check() {
    let [root, crds, ovens] =
        [("apps", 0), ("crds", 0), ("ovens", 1)].map(|(it, wave)| application(it, &folder(it), wave));
    let project = Project::new(&format!(
        "//- /root.yaml\n{root}//- /apps/a.yaml\n{crds}---\n{ovens}//- /crds/a.yaml\n{CRD}//- /ovens/a.yaml\n{OVEN}"
    ));
    assert_eq!(project.faults(), ["ovens/a.yaml:2 warning missing-dependency"]);
    project.write(
        "argocd/values.yaml",
        "configs:\n  cm:\n    resource.customizations.health.argoproj.io_Application: x\n",
    );
    assert_eq!(project.faults(), NOTHING);
}

#[test]
fn an_application_set_makes_an_application_of_each_folder_and_element() {
    let generators = [
        "git: {repoURL: \"https://git.example.org/deploy.git\", revision: HEAD, directories: [{path: apps/*}]}",
        "list: {elements: [{path: apps/ovens}]}",
    ];
    for generator in generators {
        let project = Project::new(&format!(
            "//- /set.yaml\napiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {{name: all}}\nspec:\n  \
             generators: [{{{generator}}}]\n  template:\n    metadata: {{name: \"{{{{path}}}}\"}}\n    spec:\n      \
             source: {{{}}}\n      syncPolicy: {{automated: {{}}}}\n//- /apps/ovens/a.yaml\n{OVEN}---\n{CRD}",
            folder("\"{{ path }}\"")
        ));
        assert_eq!(project.faults(), NOTHING);
        project.write("set.yaml", "");
        assert_eq!(project.faults(), ["apps/ovens/a.yaml:2 error crd-in-same-apply"]);
    }
}

#[test]
fn terraform_sees_what_its_application_installs() {
    let faults = |resource: &str, body: &str| {
        let project = Project::new(&format!(
            "//- /main.tf\nresource \"{resource}\" \"oven\" {{\n{body}\n}}\n\
             resource \"kubectl_manifest\" \"app\" {{\n  yaml_body = file(\"app.yaml\")\n}}\n\
             //- /app.yaml\n{}//- /crds/a.yaml\n{CRD}//- /oven.yaml\n{OVEN}",
            application("crds", &folder("crds"), 0)
        ));
        let before = project.faults();
        project.kubestage(&["fix", "--no-cluster"]);
        (before, project.faults().len())
    };
    let unordered = faults("kubectl_manifest", "  yaml_body = file(\"oven.yaml\")");
    assert_eq!(unordered, (vec!["main.tf:1 error missing-dependency".to_owned()], 0));
    let planned = faults(
        "kubernetes_manifest",
        "  manifest = yamldecode(file(\"oven.yaml\"))\n  depends_on = [kubectl_manifest.app]",
    );
    assert_eq!(planned.0, ["main.tf:1 error crd-needed-at-plan"]);
}

#[test]
fn a_subscription_installs_the_group_of_its_name_later() {
    let subscription = "apiVersion: operators.coreos.com/v1alpha1\nkind: Subscription\nmetadata: {name: a}\nspec: {name: bakery-operator}\n";
    assert_eq!(
        Project::new(&format!("//- /all.yaml\n{OVEN}---\n{subscription}")).faults(),
        ["all.yaml:2 error crd-in-same-apply"]
    );
}
