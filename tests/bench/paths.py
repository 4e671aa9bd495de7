#!/usr/bin/env python3
"""Times the paths that compare.py does not, at the usual size and at ten times it, and prints the growth.

    paths.py KUBESTAGE [--only TEXT] [--samples N]

Each workspace is generated. Only right answers are timed: every one holds a fault that must be reported.
"""
import argparse
import functools
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from compare import table
from lsp import CAPABILITIES, Buffer, Failure, Server

EDITS = {"documentChanges": True, "resourceOperations": ["create", "delete"]}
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


def command(*arguments):
    def measure(program, root, samples):
        def once():
            started = time.perf_counter()
            done = subprocess.run([program, *arguments, "--no-cluster"], cwd=root, capture_output=True, check=False)
            if done.returncode != (0 if arguments[0] == "stages" else 1):
                raise Failure(f"exit status {done.returncode}: {done.stderr[:200]}")
            return time.perf_counter() - started

        return statistics.median(once() for _ in range(samples))

    return measure


def in_editor(path, step):
    def measure(program, root, samples):
        server = Server([program, "lsp"], root, {}, 600)
        try:
            capabilities = {**CAPABILITIES, "workspace": {"workspaceEdit": EDITS}}
            options = {"cluster": {"enabled": False}}
            start = {"processId": os.getpid(), "rootUri": root.as_uri(), "capabilities": capabilities}
            server.request("initialize", {**start, "initializationOptions": options})
            server.send(method="initialized", params={})
            buffer = Buffer(server, (root / path).as_uri(), (root / path).read_text().split("\n"), incremental=True)
            buffer.faults("the first diagnostics")
            return statistics.median(step(buffer, root, sample) for sample in range(samples * 3))
        finally:
            server.close()

    return measure


def edit(buffer, _root, sample):
    """Blanks at the end of the first line, which move every span below it."""
    sent = buffer.replace(0, buffer.lines[0].rstrip() + " " * (sample + 1))
    return buffer.faults("the diagnostics of an edit")[0] - sent


def request(method, expected, line=0, character=0):
    def step(buffer, _root, _sample):
        place = {"line": line, "character": character}
        params = {"textDocument": {"uri": buffer.uri}, "position": place, "range": {"start": place, "end": place}}
        context = {"diagnostics": [], "includeDeclaration": False}
        sent = time.perf_counter()
        arrival, answer = buffer.server.request(method, {**params, "context": context, "query": expected})
        if expected not in json.dumps(answer):
            raise Failure(f"{method} does not mention {expected}")
        return arrival - sent

    return step


def switch_branch(buffer, root, sample):
    paths = sorted(root.glob("apps/*/*.yaml"))[::5]
    for path in paths:
        path.write_text(widget(f"{path.stem}-{sample}"))
    sent = time.perf_counter()
    changes = [{"uri": path.as_uri(), "type": 2} for path in paths]
    buffer.server.send(method="workspace/didChangeWatchedFiles", params={"changes": changes})
    return buffer.ask("hover", 0, 0)[0] - sent


CHECK = command("check", "--format", "json")
PATHS = [
    ("check one file, {} files around it", users_of_a_crd, 50, command("check", "bad.yaml")),
    ("check {} roots that share a module (4 files each)", many_roots, 200, CHECK),
    ("check a root of {} resources in nested modules", nested_root, 2000, CHECK),
    ("check {} overlays", overlays, 500, CHECK),
    ("check a chart of {} templates", chart, 100, CHECK),
    ("check a Pulumi program of {} files", pulumi, 100, CHECK),
    ("fix --unsafe --diff, a root of {} files", flat_root, 50, command("fix", "--unsafe", "--diff")),
    ("stages of {} roots", many_roots, 200, command("stages")),
    ("edit in a root of {} files", flat_root, 50, in_editor("app_7.tf", edit)),
    ("edit in a root of {} resources", nested_root, 2000, in_editor("g3/m2/main.tf", edit)),
    ("edit a variable of a module that {} roots share", many_roots, 200, in_editor("shared/variables.tf", edit)),
    ("edit a CRD that {} objects use", users_of_a_crd, 5000, in_editor("crd.yaml", edit)),
    ("edit one of {} objects", users_of_a_crd, 5000, in_editor("bad.yaml", edit)),
    ("edit a CRD of {} lines", long_crd, 25000, in_editor("crd.yaml", edit)),
    ("edit a base that {} overlays share", overlays, 50, in_editor("base/all.yaml", edit)),
    ("edit a template in a chart of {}", chart, 100, in_editor("operator/templates/t7.yaml", edit)),
    ("edit in a Pulumi program of {} files", pulumi, 100, in_editor("app/m7.py", edit)),
    ("a fifth of {} files change on disk", users_of_a_crd, 10000, in_editor("bad.yaml", switch_branch)),
    ("code actions with a split, a root of {} files", flat_root, 50,
     in_editor("main.tf", request("textDocument/codeAction", "Split"))),
    ("references to a CRD from {} objects", users_of_a_crd, 5000,
     in_editor("crd.yaml", request("textDocument/references", "w7.yaml", 1, 8))),
    ("workspace symbols among {} objects", users_of_a_crd, 5000,
     in_editor("bad.yaml", request("workspace/symbol", "w4321"))),
]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kubestage", type=Path)
    parser.add_argument("--only", default="", help="run the paths whose name holds this text")
    parser.add_argument("--samples", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:

        @functools.cache
        def workspace(generate, size):
            root = Path(scratch).resolve() / f"{generate.__name__}-{size}"
            for name, text in generate(size).items():
                (root / name).parent.mkdir(parents=True, exist_ok=True)
                (root / name).write_text(text)
            return root

        rows = []
        for name, generate, size, measure in (path for path in PATHS if args.only in path[0]):
            sizes = (size, size * 10)
            usual, large = (measure(args.kubestage.resolve(), workspace(generate, it), args.samples) for it in sizes)
            rows.append([name.format(f"{size:,}"), usual * 1000, large * 1000, large / usual])
    table(["worst first", "ms", "ms at 10x", "growth"], sorted(rows, key=lambda row: -row[1]))


if __name__ == "__main__":
    main()
