//! Python and TypeScript. The four long programs also run under the real SDKs, in `mocks`.

use super::{fixed, project};

pub const PYTHON_EDGES: &str = r#"
//- /requirements.txt
pulumi-kubernetes==4.34.2
//- /parts/platform.py
from dataclasses import dataclass
import pulumi
from pulumi_kubernetes.helm import v3 as helm

@dataclass
class Settings:
    chart: str
    version: str = "34.4.1"

class Platform(pulumi.ComponentResource):
    def __init__(self, name, settings, opts=None):
        super().__init__("shop:index:Platform", name, None, opts)
        self.release = self.install(f"{name}-release", settings, parent=self)
        self.install("orphan", Settings("redis"))

    def install(self, name, settings, **options):
        repository = {"repo": "https://traefik.github.io/charts"}
        return helm.Release(name, chart=settings.chart, version=settings.version, repository_opts=repository, opts=pulumi.ResourceOptions(**options))
//- /__main__.py
from pulumi import ResourceOptions as Options, Output
import pulumi_kubernetes as k
from parts.platform import Platform, Settings

def route(name, opts=None, spec=None):
    return k.apiextensions.CustomResource(name, "traefik.io/v1alpha1", "Middleware", spec or {}, opts=opts)

platform = Platform("platform", Settings(chart="traefik"))
route("by-component", Options(depends_on=platform))
route("by-parent", Options(parent=platform.release))
route("by-output", spec={"note": Output.concat("after ", platform.release.id)})
route("by-merge", Options.merge(Options(depends_on=[platform.release]), Options(protect=True)))
waits = []
waits += [it for it in (platform.release, None) if it is not None]
route("by-list", Options(depends_on=waits))
route("sibling", Options(parent=platform))
definitions = k.yaml.ConfigFile("definitions", "crd.yaml")
group = k.yaml.ConfigGroup("group", files=["widget.yaml"], opts=Options(depends_on=definitions.resources.apply(lambda it: list(it.values()))))
k.core.v1.ConfigMap("after-shells", opts=Options(depends_on=[definitions, group]))
"#;

pub const TYPESCRIPT_EDGES: &str = r#"
//- /parts/index.ts
export * from "./platform";
//- /parts/platform.ts
import { ComponentResource, ComponentResourceOptions } from "@pulumi/pulumi";
import { Release } from "@pulumi/kubernetes/helm/v3";

export class Platform extends ComponentResource {
    readonly release: Release;
    constructor(name: string, private chart: string, opts?: ComponentResourceOptions) {
        super("shop:index:Platform", name, {}, opts);
        this.release = this.install(`${name}-release`);
    }
    private install(name: string) {
        const repositoryOpts = { repo: "https://traefik.github.io/charts" };
        return new Release(name, { chart: this.chart, version: "34.4.1", repositoryOpts }, { parent: this });
    }
}
//- /index.ts
import * as pulumi from "@pulumi/pulumi";
import { apiextensions, core, yaml, Provider } from "@pulumi/kubernetes";
import { Platform } from "./parts";

const platform = new Platform("platform", "traefik");
const { release } = platform;
const base = { dependsOn: [release] };
route("by-component", { dependsOn: platform });
route("by-spread", { ...base, protect: true });
route("by-merge", pulumi.mergeOptions(base, { dependsOn: [] }));
route("by-output", {}, pulumi.interpolate`after ${release.id}`);
route("by-provider", { provider: new Provider("provider", {}, base) });
["a", "b"].forEach(it => route(`by-loop-${it}`, { dependsOn: [release].filter(Boolean) }));
route("sibling", { parent: platform });
const definitions = new yaml.ConfigFile("definitions", { file: "crd.yaml" });
new core.v1.ConfigMap("after-shell", {}, { dependsOn: definitions.ready });
new yaml.ConfigFile("widgets", { file: "widget.yaml" }, { dependsOn: definitions.resources.apply(Object.values) });

function route(name: string, opts: pulumi.CustomResourceOptions, note?: pulumi.Input<string>) {
    return new apiextensions.CustomResource(name, { apiVersion: "traefik.io/v1alpha1", kind: "Middleware", spec: { note } }, opts);
}
"#;

pub const PYTHON_REPAIRS: &str = r#"
//- /requirements.txt
pulumi-kubernetes==4.34.2
//- /app.py
import pulumi
import pulumi_kubernetes as k

class App(pulumi.ComponentResource):
    def __init__(self, name, opts=None):
        super().__init__("shop:index:App", name, None, opts)
        k.apiextensions.CustomResource("inner", "traefik.io/v1alpha1", "Middleware", opts=pulumi.ResourceOptions(parent=self))
//- /__main__.py
from pulumi_kubernetes import apiextensions, helm, yaml
from app import App

helm.v3.Release("edge-proxy", chart="traefik", version="34.4.1", repository_opts={"repo": "https://traefik.github.io/charts"})
definitions = yaml.ConfigFile("definitions", "crd.yaml")
App("app")
apiextensions.CustomResource(
    "plain",
    api_version="traefik.io/v1alpha1",
    kind="Middleware"  # the last one
)
shared = None
yaml.ConfigFile("widgets", "widget.yaml", shared)
"#;

pub const TYPESCRIPT_REPAIRS: &str = r#"
//- /index.ts
import * as k8s from '@pulumi/kubernetes';

const middleware = { apiVersion: 'traefik.io/v1alpha1', kind: 'Middleware' };
const other = new k8s.core.v1.ConfigMap('other', {});
const proxy = new k8s.helm.v3.Release('proxy', { chart: 'traefik', version: '34.4.1', repositoryOpts: { repo: 'https://traefik.github.io/charts' } });
const definitions = new k8s.yaml.ConfigFile('definitions', { file: 'crd.yaml' });
const shared = { dependsOn: other };
new k8s.apiextensions.CustomResource('none', middleware);
new k8s.apiextensions.CustomResource('listed', middleware, {
  dependsOn: [
    other, // stays
  ],
});
new k8s.apiextensions.CustomResource('spread', middleware, { ...shared });
new k8s.yaml.ConfigFile('widgets', { file: 'widget.yaml' }, { dependsOn: [other] });
"#;

fn faults(fixture: &str) -> Vec<String> {
    project(fixture).faults()
}

fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in\n{text}"));
}

#[test]
fn only_a_sibling_of_the_installer_lacks_an_edge() {
    for (fixture, sibling, place) in
        [(PYTHON_EDGES, "route(\"sibling", "__main__.py:6"), (TYPESCRIPT_EDGES, "route(\"sibling", "index.ts:20")]
    {
        assert_eq!(faults(fixture), [format!("{place} warning missing-dependency")]);
        let without: String = fixture.split_inclusive('\n').filter(|line| !line.starts_with(sibling)).collect();
        assert_eq!(faults(&without), [""; 0]);
    }
}

#[test]
fn python_edges_are_added_in_the_style_of_the_file() {
    assert_has(
        &fixed(&project(PYTHON_REPAIRS), "__main__.py"),
        &[
            "import pulumi\nfrom pulumi_kubernetes",
            "edge_proxy = helm.v3.Release(",
            "App(\"app\", opts=pulumi.ResourceOptions(depends_on=[edge_proxy]))",
            "kind=\"Middleware\",  # the last one\n    opts=pulumi.ResourceOptions(depends_on=[edge_proxy])\n)",
            "pulumi.ResourceOptions.merge(shared, pulumi.ResourceOptions(depends_on=definitions.resources.apply(",
        ],
    );
}

#[test]
fn typescript_edges_are_added_in_the_style_of_the_file() {
    let project = project(
        &TYPESCRIPT_REPAIRS
            .replace(";\n", ";\r\n")
            .replace("{\n", "{\r\n")
            .replace("[\n", "[\r\n")
            .replace("stays\n", "stays\r\n"),
    );
    assert_has(
        &fixed(&project, "index.ts"),
        &[
            "import * as pulumi from '@pulumi/pulumi';\r\n",
            "('none', middleware, { dependsOn: [proxy] })",
            "other, // stays\r\n    proxy,\r\n  ],",
            "pulumi.mergeOptions({ ...shared }, { dependsOn: [proxy] })",
        ],
    );
}

const RELEASE: &str = r#"import pulumi, pulumi_kubernetes as k, outside
config = pulumi.Config()
def install(**values):
    return k.helm.v3.Release("c", chart="cert-manager", version="v1.16.2", repository_opts={"repo": "https://charts.jetstack.io"}, values=values)
def issue(*after):
    k.apiextensions.CustomResource("i", "cert-manager.io/v1", "ClusterIssuer", opts=pulumi.ResourceOptions(depends_on=list(after)))
"#;

#[test]
fn an_edge_that_cannot_be_followed_silences_the_finding() {
    let with = |lines: &str| faults(&format!("//- /__main__.py\n{RELEASE}c = install(installCRDs=True)\n{lines}"));
    assert_eq!(with("issue()"), ["__main__.py:6 warning missing-dependency"]);
    for edge in [
        "outside.everything()",
        "outside.thing",
        "*outside.things",
        "c if outside.flag else None",
        "{'a': c}[outside.key]",
    ] {
        assert_eq!(with(&format!("issue({edge})")), [""; 0], "{edge}");
    }
    assert_eq!(with("c.status.apply(lambda _: issue())"), [""; 0]);
    assert_eq!(with("after = []\nfor _ in outside.things:\n    after.append(c)\nissue(*after)"), [""; 0]);
}

#[test]
fn an_installer_that_only_its_name_recalls_gives_information() {
    let program = "//- /__main__.py\nimport pulumi_kubernetes as k\nk.yaml.v2.ConfigFile('o', file='https://example.com/acme/operator.yaml')\n\
        k.apiextensions.CustomResource('r', 'acme.io/v1', 'Rocket')\n";
    assert_eq!(project(program).findings(), ["__main__.py:3 information missing-dependency"]);
}

#[test]
fn each_stack_is_checked_with_its_settings() {
    let program = format!(
        "//- /__main__.py\n{RELEASE}c = install(installCRDs=True)\nif config.get_bool('issuer'):\n    issue()\n"
    );
    let with = |stacks: &str| project(&format!("{program}{stacks}")).findings();
    assert_eq!(with(""), ["__main__.py:6 information missing-dependency"]);
    assert_eq!(with("//- /Pulumi.dev.yaml\nconfig: {}\n"), ["__main__.py:6 information missing-dependency"]);
    let stacks = "//- /Pulumi.dev.yaml\nconfig: {}\n//- /Pulumi.prod.yaml\nconfig: {'shop:issuer': 'true'}\n";
    assert_eq!(with(stacks), ["__main__.py:6 warning missing-dependency"]);
}

#[test]
fn crds_are_turned_on_where_the_values_are_written() {
    let chart = |properties: &str| {
        format!(
            "//- /index.js\nconst k = require('@pulumi/kubernetes');\nconst values = {{ crds: {{ enabled: false }} }};\n\
             const c = new k.helm.v4.Chart('c', {{ {properties} }});\n\
             new k.apiextensions.CustomResource('i', {{ apiVersion: 'KIND', metadata: {{ name: 'i' }} }}, {{ dependsOn: c }});\n"
        )
    };
    let manager = |rest| {
        chart(&format!(
            "chart: 'cert-manager', version: 'v1.16.2', repositoryOpts: {{ repo: 'https://charts.jetstack.io' }}{rest}"
        ))
    };
    let repaired = |fixture: String, kind| fixed(&project(&fixture.replace("KIND", kind)), "index.js");
    let issuer = "cert-manager.io/v1', kind: 'ClusterIssuer";
    assert_has(&repaired(manager(", values"), issuer), &["{ crds: { enabled: true } };"]);
    assert_has(&repaired(manager(""), issuer), &["}, values: { crds: { enabled: true } } }"]);
    let skipping = chart(
        "chart: 'traefik', skipCrds: true, version: '34.4.1', repositoryOpts: { repo: 'https://traefik.github.io/charts' }",
    );
    assert_has(&repaired(skipping, "traefik.io/v1alpha1', kind: 'Middleware"), &["'traefik', version"]);
}

#[test]
fn the_version_comes_from_what_is_installed_locked_or_required() {
    let python = format!(
        "//- /__main__.py\n{RELEASE}k.yaml.v2.ConfigFile('w', file='issuer.yaml', opts=pulumi.ResourceOptions(parent=install(installCRDs=True)))\n"
    );
    let node = "//- /index.ts\nimport * as k from '@pulumi/kubernetes';\n\
        const parent = new k.helm.v3.Release('c', { chart: 'cert-manager', version: 'v1.16.2', repositoryOpts: { repo: 'https://charts.jetstack.io' }, values: { installCRDs: true } });\n\
        new k.yaml.v2.ConfigFile('w', { file: 'issuer.yaml' }, { parent });\n";
    let issuer = "//- /issuer.yaml\n{apiVersion: cert-manager.io/v1, kind: ClusterIssuer, metadata: {name: i}}\n";
    let ranged = "//- /pyproject.toml\n[project]\ndependencies = [\"pulumi-kubernetes-extras==1.0\", \"pulumi-kubernetes>=4.10\"]\n";
    let caret = "//- /package.json\n{\"dependencies\": {\"@pulumi/kubernetes\": \"^4.10.0\"}}\n";
    let old = [
        (
            &*python,
            "",
            "requirements.txt\n# pulumi-kubernetes==5.0\npulumi_kubernetes >=4.10, <4.20 # why",
            "pulumi install",
        ),
        (
            &python,
            "",
            "pyproject.toml\n[tool.poetry.dependencies]\npulumi-kubernetes = { version = \"~4.18\" }",
            "pulumi install",
        ),
        (&python, ranged, "uv.lock\n[[package]]\nname = \"pulumi-kubernetes\"\nversion = \"4.18.1\"", "uv sync"),
        (
            &python,
            ranged,
            "Pipfile.lock\n{\"pulumi-kubernetes\": {\"hashes\": [],\n\"version\": \"==4.18.1\"}}",
            "pipenv",
        ),
        (
            &python,
            ranged,
            ".venv/lib/python3.12/site-packages/pulumi_kubernetes-4.18.1.dist-info/RECORD\n",
            "pulumi install",
        ),
        (
            node,
            caret,
            "package-lock.json\n{\"node_modules/@pulumi/kubernetes\": {\n \"version\": \"4.18.1\"}}",
            "npm install",
        ),
        (node, caret, "yarn.lock\n\"@pulumi/kubernetes@^4.10.0\":\n  version \"4.18.1\"", "yarn install"),
        (node, caret, "pnpm-lock.yaml\npackages:\n  '@pulumi/kubernetes@4.18.1': {}", "pnpm install"),
        (node, caret, "node_modules/@pulumi/kubernetes/package.json\n{\"version\": \"4.18.1\"}", "pulumi install"),
    ];
    for (program, required, pin, command) in old {
        assert_eq!(faults(&format!("{program}{issuer}{required}")), [""; 0]);
        let project = project(&format!("{program}{issuer}{required}//- /{pin}\n"));
        let finding = &project.report()["diagnostics"][0];
        assert_eq!(finding["code"], "crd-needed-at-plan", "{pin}");
        assert_has(finding["fixes"][0]["title"].as_str().unwrap(), &[command]);
        fixed(&project, "Pulumi.yaml");
    }
}

#[test]
fn typed_objects_are_validated_under_the_names_of_the_schema() {
    let service = |fields: &str| {
        let spec = format!(
            "{{'cluster_ip': 'None', 'selector': {{'a_b': 'c'}}, 'ports': [k.core.v1.ServicePortArgs({fields})]}}"
        );
        faults(&format!("//- /__main__.py\nimport pulumi_kubernetes as k\nk.core.v1.Service('s',\n spec={spec})\n"))
    };
    assert_eq!(service("port=80, target_port='http', app_protocol=None"), [""; 0]);
    let options = "k.core.v1.Namespace('n', pulumi.ResourceOptions(protect=True))";
    assert_eq!(faults(&format!("//- /__main__.py\nimport pulumi, pulumi_kubernetes as k\n{options}")), [""; 0]);
    assert_eq!(service("port='eighty'"), ["__main__.py:3 error schema"]);
}

#[test]
fn python_refuses_status_on_built_in_kinds_in_every_version() {
    let with = |class: &str| {
        let account = "//- /a.yaml\napiVersion: v1\nkind: Namespace\nmetadata: {name: a}\nstatus: {}\n";
        faults(&format!(
            "//- /__main__.py\nfrom pulumi_kubernetes import yaml\nyaml.{class}('a', file='a.yaml')\n{account}"
        ))
    };
    assert_eq!(with("ConfigFile"), ["a.yaml:4 error forbidden-status"]);
    assert_eq!(with("v2.ConfigFile"), [""; 0]);
}

#[test]
fn a_generated_class_is_an_object_of_its_kind() {
    let header = "// *** WARNING: this file was generated by crd2pulumi. ***";
    let fixture = format!(
        "//- /crds/index.ts\n{header}\n//- /crds/example/v1/widget.ts\n{header}\n__pulumiType = 'kubernetes:example.com/v1:Widget';\n\
         //- /index.ts\nimport * as k from '@pulumi/kubernetes';\nimport * as crds from './crds';\n\
         new k.yaml.v2.ConfigFile('crd', {{ file: 'crd.yaml' }});\nnew crds.example.v1.Widget('w', {{}});\n"
    );
    assert_eq!(faults(&fixture), ["index.ts:4 warning missing-dependency"]);
}

#[test]
fn programs_that_never_end_or_grow_without_bound_are_given_up() {
    let programs = [
        "def f(x):\n    return [f(x), f(x), f(x), f(x), f(x), f(x), f(x), f(x)]\nf(1)".to_owned(),
        "s = 'ab'\nfor _ in range(1000):\n    s = s + s".to_owned(),
        "l = [1]\nfor _ in range(1000):\n    l += l".to_owned(),
        "import pulumi_kubernetes as k\nd = {}\nd['d'] = [d, d]\nk.core.v1.ConfigMap('a', data=d, opts={'dependsOn': d})".to_owned(),
        format!("x = {}1{}", "[".repeat(5_000), "]".repeat(5_000)),
        format!("x = 1{}", " + 1".repeat(20_000)),
    ];
    for program in programs {
        let findings = faults(&format!("//- /__main__.py\n{program}\n"));
        assert!(findings.iter().all(|it| it.ends_with("schema")), "{findings:?}");
    }
}
