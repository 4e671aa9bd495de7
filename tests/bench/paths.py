#!/usr/bin/env python3
"""Measures the paths that compare.py does not.

    paths.py KUBESTAGE [--only TEXT] [--samples N]    time and peak memory, at the usual size and at ten times it
    paths.py KUBESTAGE [--only TEXT] --edits N        the server's memory after 100 edits and after N

Each workspace is generated. Only right answers are timed: every one holds a fault that must be reported.
"""
import argparse
import contextlib
import functools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import shapes
from compare import run, table
from lsp import CAPABILITIES, Buffer, Failure, Server
from shapes import chart, flat_root, flux_tree, long_crd, many_roots, nested_root, overlays, pulumi, users_of_a_crd

EDITS = {"documentChanges": True, "resourceOperations": ["create", "delete"]}
SETTLING_EDITS = 100


def mixed(root, files):
    script = Path(__file__).with_name("workspace.py")
    subprocess.run([sys.executable, script, root, f"--files={files}", "--mix=mixed"], check=True, capture_output=True)


def command(*arguments):
    def judge(code, _output):
        if code != (0 if arguments[0] == "stages" else 1):
            raise Failure(f"{arguments[0]} ended with exit status {code}")

    def measure(program, root, samples):
        costs = [run([program, *arguments, "--no-cluster"], root, judge) for _ in range(samples)]
        return statistics.median(cost.wall_s for cost in costs), max(cost.peak_rss_mb for cost in costs)

    return measure


@contextlib.contextmanager
def opened(program, root, path):
    """A buffer in a server that has loaded the whole workspace."""
    with contextlib.closing(Server([program, "lsp"], root, {}, 1200)) as server:
        capabilities = {**CAPABILITIES, "workspace": {"workspaceEdit": EDITS}}
        start = {"processId": os.getpid(), "rootUri": root.as_uri(), "capabilities": capabilities}
        server.request("initialize", {**start, "initializationOptions": {"cluster": {"enabled": False}}})
        server.send(method="initialized", params={})
        file = min(root.glob(path))
        buffer = Buffer(server, file.as_uri(), file.read_text().split("\n"), incremental=True)
        buffer.ask("hover", 0, 0)
        buffer.loaded_s = time.perf_counter() - server.started
        server.settle(0.1)
        yield buffer


def in_editor(path, step):
    def measure(program, root, samples):
        with opened(program, root, path) as buffer:
            seconds = statistics.median(step(buffer, root, sample) for sample in range(samples * 3))
            return seconds, buffer.server.peak_rss_mb()

    return measure


def load(buffer, _root, _sample):
    return buffer.loaded_s


def edit(buffer, _root, sample):
    """A comment on the first line, which is new each time and moves every span below it."""
    sent = buffer.replace(0, f"{buffer.lines[0].split(' #')[0]} #{sample}{'.' * (sample % 7)}")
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
        path.write_text(shapes.widget(f"{path.stem}-{sample}"))
    sent = time.perf_counter()
    changes = [{"uri": path.as_uri(), "type": 2} for path in paths]
    buffer.server.send(method="workspace/didChangeWatchedFiles", params={"changes": changes})
    return buffer.ask("hover", 0, 0)[0] - sent


CHECK = command("check", "--format", "json")
TYPING = [
    ("edit in a root of {} files", flat_root, 50, "app_7.tf"),
    ("edit in a root of {} resources", nested_root, 2000, "g3/m2/main.tf"),
    ("edit a variable of a module that {} roots share", many_roots, 200, "shared/variables.tf"),
    ("edit a CRD that {} objects use", users_of_a_crd, 5000, "crd.yaml"),
    ("edit one of {} objects", users_of_a_crd, 5000, "bad.yaml"),
    ("edit a CRD of {} lines", long_crd, 25000, "crd.yaml"),
    ("edit a base that {} overlays share", overlays, 500, "base/all.yaml"),
    ("edit a template in a chart of {}", chart, 100, "operator/templates/t7.yaml"),
    ("edit in a Pulumi program of {} files", pulumi, 100, "app/m7.py"),
    ("edit in a Flux tree of {} files", flux_tree, 1000, "apps/7/w0.yaml"),
    ("edit a root in a mixed workspace of {} files", mixed, 1000, "terraform/*/*/main.tf"),
]
PATHS = [
    ("check one file, {} files around it", users_of_a_crd, 50, command("check", "bad.yaml")),
    ("check a mixed workspace of {} files", mixed, 1000, CHECK),
    ("check {} roots that share a module (4 files each)", many_roots, 200, CHECK),
    ("check a root of {} resources in nested modules", nested_root, 2000, CHECK),
    ("check {} overlays", overlays, 500, CHECK),
    ("check a chart of {} templates", chart, 100, CHECK),
    ("check a Pulumi program of {} files", pulumi, 100, CHECK),
    ("check a Flux tree of {} files", flux_tree, 1000, CHECK),
    ("fix --unsafe --diff, a root of {} files", flat_root, 50, command("fix", "--unsafe", "--diff")),
    ("stages of {} roots", many_roots, 200, command("stages")),
    ("load a mixed workspace of {} files in the server", mixed, 1000, in_editor("terraform/*/*/main.tf", load)),
    *((name, generate, size, in_editor(path, edit)) for name, generate, size, path in TYPING),
    ("a fifth of {} files change on disk", users_of_a_crd, 10000, in_editor("bad.yaml", switch_branch)),
    ("code actions with a split, a root of {} files", flat_root, 50,
     in_editor("main.tf", request("textDocument/codeAction", "Split"))),
    ("references to a CRD from {} objects", users_of_a_crd, 5000,
     in_editor("crd.yaml", request("textDocument/references", "w7.yaml", 1, 8))),
    ("workspace symbols among {} objects", users_of_a_crd, 5000,
     in_editor("bad.yaml", request("workspace/symbol", "w4321"))),
]


def timings(args, workspace):
    rows = []
    for name, generate, size, measure in (path for path in PATHS if args.only in path[0]):
        usual, large = (measure(args.kubestage, workspace(generate, it), args.samples) for it in (size, size * 10))
        rows.append([name.format(f"{size:,}"), usual[0] * 1000, large[0] * 1000, large[0] / usual[0],
                     round(usual[1]), round(large[1])])
    table(["worst first", "ms", "ms at 10x", "growth", "MB", "MB at 10x"], sorted(rows, key=lambda row: -row[1]))


def memory(args, workspace):
    rows = []
    for name, generate, size, path in (it for it in TYPING if args.only in it[0]):
        rows.append([name.format(f"{size:,}")])
        with opened(args.kubestage, workspace(generate, size), path) as buffer:
            for sample in range(args.edits):
                edit(buffer, None, sample)
                if sample + 1 in (SETTLING_EDITS, args.edits):
                    rows[-1].append(buffer.server.peak_rss_mb())
    table(["peak MB", f"after {SETTLING_EDITS} edits", f"after {args.edits:,}"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kubestage", type=os.path.abspath)
    parser.add_argument("--only", default="", help="run the paths whose name holds this text")
    parser.add_argument("--samples", type=int, default=3)
    parser.add_argument("--edits", type=int, help=f"more than {SETTLING_EDITS}")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:

        @functools.cache
        def workspace(generate, size):
            root = Path(scratch).resolve() / f"{generate.__name__}-{size}"
            if generate is mixed:
                mixed(root, size)
            else:
                shapes.write(root, generate(size))
            return root

        (memory if args.edits else timings)(args, workspace)


if __name__ == "__main__":
    main()
