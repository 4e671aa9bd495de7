"""Small generators of workspaces for paths.py. Each gives its files by name, and holds a fault."""
CRD = """apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.acme.test
spec:
  group: acme.test
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                size: {type: integer}
"""
CHART = {"operator/Chart.yaml": "apiVersion: v2\nname: operator\nversion: 1.0.0\n", "operator/crds/widget.yaml": CRD}
RELEASE = 'resource "helm_release" "operator" {\n  name  = "operator"\n  chart = "%s"\n}\n'
PLANNED = """resource "kubernetes_manifest" "planned" {
  manifest = { apiVersion = "acme.test/v1", kind = "Widget", metadata = { name = "p", namespace = "default" } }
}
"""


def widget(name):
    return f"apiVersion: acme.test/v1\nkind: Widget\nmetadata:\n  name: {name}\n  namespace: default\nspec:\n  size: 1\n"


def resources(number, after="helm_release.operator"):
    """Four resources, of the kinds that real roots mix."""
    body = "".join(f"    {line}\n" for line in widget(f"w{number}-${{var.name}}").splitlines())
    return f"""locals {{
  labels_{number} = merge({{ app = "app-{number}" }}, {{ team = var.name }})
}}

resource "aws_iam_role" "app_{number}" {{
  name               = "app-{number}"
  assume_role_policy = jsonencode({{ Statement = [{{ Effect = "Allow", Action = ["sts:AssumeRole"] }}] }})
}}

resource "kubernetes_service_account_v1" "app_{number}" {{
  metadata {{
    name        = "app-{number}"
    annotations = {{ role = aws_iam_role.app_{number}.arn }}
  }}
}}

resource "kubernetes_manifest" "settings_{number}" {{
  manifest = {{
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = {{ name = "settings-{number}", namespace = "default", labels = local.labels_{number} }}
    data       = {{ for key in ["a", "b", "c"] : key => upper(key) }}
  }}
}}

resource "kubectl_manifest" "widget_{number}" {{
  yaml_body = <<-YAML
{body}  YAML

  depends_on = [{after}]
}}
"""


def variable(default="team"):
    return f'variable "name" {{\n  default = "{default}"\n}}\n'


def flat_root(files):
    root = {f"app_{number}.tf": resources(number) for number in range(files - 1)}
    return {**CHART, **root, "main.tf": PLANNED + RELEASE % "./operator" + variable()}


def many_roots(roots):
    files = {**CHART, "shared/variables.tf": variable(), "shared/main.tf": resources(0, "var.name")}
    for number in range(roots):
        call = 'module "shared" {\n  source     = "../../shared"\n  depends_on = [helm_release.operator]\n}\n'
        files[f"roots/{number}/main.tf"] = PLANNED + RELEASE % "../../operator" + call
        files.update({f"roots/{number}/app_{app}.tf": resources(app) for app in range(2)})
        files[f"roots/{number}/variables.tf"] = variable()
    return files


def nested_root(count):
    files = {**CHART, "main.tf": PLANNED + RELEASE % "./operator"}
    for group in range(count // 100):
        files["main.tf"] += f'module "g{group}" {{\n  source = "./g{group}"\n  depends_on = [helm_release.operator]\n}}\n'
        files[f"g{group}/main.tf"] = "".join(f'module "m{it}" {{\n  source = "./m{it}"\n}}\n' for it in range(5))
        for it in range(5):
            files[f"g{group}/m{it}/main.tf"] = variable() + "".join(resources(app, "var.name") for app in range(5))
    return files


def users_of_a_crd(objects):
    files = {f"apps/{number // 50}/w{number}.yaml": widget(f"w{number}") for number in range(objects)}
    return {**files, "crd.yaml": CRD, "bad.yaml": widget("bad").replace("size: 1", "size: many")}


def long_crd(lines):
    field = "                f%d:\n                  type: string\n                  description: A field.\n"
    return {**users_of_a_crd(20), "crd.yaml": CRD + "".join(field % number for number in range(lines // 3))}


def overlays(count):
    base = "---\n".join(widget(f"w{number}") for number in range(10))
    files = {**users_of_a_crd(0), "base/all.yaml": base, "base/kustomization.yaml": "resources: [all.yaml]\n"}
    overlay = "namespace: n%d\nresources: [../../base]\nlabels: [{pairs: {overlay: o}}]\n"
    return {**files, **{f"overlays/{number}/kustomization.yaml": overlay % number for number in range(count)}}


def chart(templates):
    template = """{{- range .Values.names }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ printf "%s-%s" . (base $.Template.Name) | trunc 63 }}
  labels: {{- include "labels" $ | nindent 4 }}
data: {{- toYaml $.Values.data | nindent 2 }}
{{- end }}
"""
    helpers = '{{- define "labels" -}}\napp: {{ .Chart.Name }}\n{{- end }}\n'
    files = {f"operator/templates/t{number}.yaml": template for number in range(templates)}
    values = {"operator/values.yaml": "names: [a, b]\ndata: {k: v}\n", "operator/templates/_helpers.tpl": helpers}
    return {**users_of_a_crd(0), "operator/Chart.yaml": CHART["operator/Chart.yaml"], **files, **values}


def pulumi(modules):
    source = 'import pulumi_kubernetes as k8s\n\n\ndef make():\n    k8s.core.v1.ConfigMap("c%d", data={"k": "v"})\n'
    files = {f"app/m{number}.py": source % number for number in range(modules)}
    main = "".join(f"import m{number}\nm{number}.make()\n" for number in range(modules))
    return {**users_of_a_crd(0), **files, "app/__main__.py": main, "app/Pulumi.yaml": "name: app\nruntime: python\n"}


def flux_tree(files):
    """Applications of five files each, which wait for the CRDs."""
    sync = """apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: %s, namespace: flux-system}
spec:
  interval: 1h
  path: ./%s
  prune: true
  sourceRef: {kind: GitRepository, name: flux-system}
"""
    tree = {"cluster/flux-system/gotk-sync.yaml": sync % ("flux-system", "cluster"), "crds/widget.yaml": CRD}
    tree["cluster/crds.yaml"] = sync % ("crds", "crds")
    for app in range(files // 5):
        tree[f"cluster/a{app}.yaml"] = sync % (f"a{app}", f"apps/{app}") + "  dependsOn: [{name: crds}]\n"
        tree[f"apps/{app}/kustomization.yaml"] = "resources: [w0.yaml, w1.yaml, w2.yaml]\n"
        tree.update({f"apps/{app}/w{it}.yaml": widget(f"w{app}-{it}") for it in range(3)})
    return {**tree, "apps/7/w0.yaml": widget("bad").replace("size: 1", "size: many")}


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
