#!/usr/bin/env python3
"""Runs kubestage and its peers in turn on a workspace made by `workspace.py`, and prints figures and ratios.

    compare.py batch  DIR [--kubestage PATH] [--kubeconform PATH] [--yq PATH] [--runs N]
    compare.py editor DIR [--kubestage PATH] [--yaml-language-server PATH] [options of lsp]

A program that is not given, or not found, is skipped. Exits 1 if a program missed a planted fault, raised a
false alarm or failed; such a program gets no ratio.
"""
import argparse
import functools
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import NamedTuple

BATCH_LIMIT_S = 120
KUBECONFORM_WORKERS = sorted({1, 2, 4, 8, 16, os.cpu_count()})
EDITOR_FIGURES = (
    "first_diagnostics_ms", "complete_diagnostics_ms", "edit.p50_ms", "edit.p95_ms", "edit.cpu_ms",
    "completion.p50_ms", "completion.p95_ms", "hover.p50_ms", "hover.p95_ms", "peak_rss_mb",
)


class Failure(Exception):
    pass


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_rss_mb: float


def locate(args, *names):
    """The programs that can be run, by name."""
    found = {}
    for name in names:
        given = vars(args)[name.replace("-", "_")]
        if given and shutil.which(given):
            found[name] = os.path.abspath(shutil.which(given))
        else:
            print(f"skipped {name}: " + (f"{given} is not a program" if given else f"no --{name} given"))
    return found


def table(header, rows):
    cells = [[f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row] for row in [header, *rows]]
    widths = [max(map(len, column)) for column in zip(*cells)]
    print()
    for first, *rest in cells:
        print(first.ljust(widths[0]), *(cell.rjust(width) for cell, width in zip(rest, widths[1:])), sep="   ")


def run(command, root, judge):
    """The cost of one run, whose exit code and output `judge` must accept."""
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=root, stdin=subprocess.DEVNULL, stdout=output, stderr=errors)
        watchdog = threading.Timer(BATCH_LIMIT_S, process.kill)
        watchdog.start()
        try:
            _, status, usage = os.wait4(process.pid, 0)
        finally:
            watchdog.cancel()
        wall = time.perf_counter() - started
        process.returncode = code = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if code not in (0, 1):
            raise Failure(f"exit code {code} after {wall:.0f} s {errors.read(200).decode(errors='replace').strip()}")
        try:
            judge(code, output.read())
        except (ValueError, KeyError, TypeError) as error:
            raise Failure(f"unexpected output: {error!r}") from None
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def require_exactly(faults, findings, matches):
    missed = [fault for fault in faults if not any(matches(fault, finding) for finding in findings)]
    false = [finding for finding in findings if not any(matches(fault, finding) for fault in faults)]
    if missed or false:
        raise Failure(f"missed {len(missed)} of {len(faults)} planted faults, raised {len(false)} false alarms; "
                      f"the first: {json.dumps((missed or false)[0])[:300]}")


def judge_kubestage(faults, _code, output):
    findings = [d for d in json.loads(output)["diagnostics"] if d["severity"] in ("error", "warning")]
    require_exactly(faults, findings, lambda fault, d: (
        d["path"] == fault["file"] and fault["lines"][0] <= d["start"]["line"] <= fault["lines"][1]))


def judge_kubeconform(faults, _code, output):
    require_exactly([fault for fault in faults if fault["tool"] == "yaml"], json.loads(output)["resources"],
                    lambda fault, r: (r["filename"], r["kind"], r["status"])
                    == (fault["file"], fault["kind"], "statusInvalid"))


def judge_yq(code, _output):
    if code:
        raise Failure("could not parse the manifests")


def kubeconform_job(program, root, bench, faults):
    """kubeconform on local schemas only (naming a location turns its download off), with its fastest -n."""
    schemas = f"{bench}/schemas/{{{{.ResourceKind}}}}_{{{{.ResourceAPIVersion}}}}.json"
    judge = functools.partial(judge_kubeconform, faults)
    commands = {n: [program, "-strict", "-schema-location", schemas, "-output", "json", "-n", str(n),
                    "crds", "namespaces", "apps"] for n in KUBECONFORM_WORKERS}
    best = min(commands, key=lambda n: min(run(commands[n], root, judge).wall_s for _ in range(2)))
    print(f"kubeconform is fastest with -n {best}")
    return commands[best], judge


def yq_job(program, root, _bench, _faults):
    """One yq process that parses the manifests kubeconform reads, and prints nothing."""
    if "mikefarah" not in subprocess.run([program, "--version"], capture_output=True, text=True, timeout=10,
                                         check=False).stdout:
        raise Failure("this is not the yq written in Go (conda-forge's go-yq)")
    files = sorted(str(path.relative_to(root)) for path in root.rglob("*.yaml") if path.name != "Pulumi.yaml")
    return [program, "eval", "select(false)", *files], judge_yq


def kubestage_job(program, _root, _bench, faults):
    return [program, "check", ".", "--no-cluster", "--format", "json"], functools.partial(judge_kubestage, faults)


def batch(args, root, bench):
    faults = json.loads((bench / "faults.json").read_text())
    makers = {"kubestage": kubestage_job, "kubeconform": kubeconform_job, "yq": yq_job}
    programs = locate(args, *makers)
    jobs, costs = {}, {name: [] for name in programs}
    for _ in range(args.runs + 1):  # The programs take turns, so that noise falls on all of them alike.
        for name in list(costs):
            try:
                if name not in jobs:
                    jobs[name] = makers[name](programs[name], root, bench, faults)
                command, judge = jobs[name]
                costs[name].append(run(command, root, judge))
            except (Failure, OSError) as error:
                print(f"FAILED {name}: {error}")
                del costs[name]

    medians = {name: Cost(*map(statistics.median, zip(*runs[1:]))) for name, runs in costs.items()}
    found = {"kubestage": len(faults), "kubeconform": sum(fault["tool"] == "yaml" for fault in faults)}
    rows = [[name, *(f"{figure:.3f}" for figure in cost[:2]), round(cost.peak_rss_mb),
             f"{found[name]}/{len(faults)}" if name in found else "parses only"] for name, cost in medians.items()]
    for slow, fast in (("kubeconform", "kubestage"), ("yq", "kubestage"), ("yq", "kubeconform")):
        if slow in medians and fast in medians:
            rows.append([f"{slow} / {fast}", *(a / b for a, b in zip(medians[slow], medians[fast])), ""])
    if rows:
        table([f"median of {args.runs}", *Cost._fields, "faults found"], rows)
    return len(costs) < len(programs)


def editor(args, root, lsp_options):
    arguments = {"kubestage": "lsp", "yaml-language-server": "--stdio"}
    results, failed = {}, False
    for name, program in locate(args, *arguments).items():
        done = subprocess.run([sys.executable, Path(__file__).with_name("lsp.py"), root, "--profile", name, *lsp_options,
                               "--", program, arguments[name]], check=False, stdout=subprocess.PIPE)
        failed |= done.returncode != 0
        for result in json.loads(done.stdout)["files"] if done.stdout else ():
            if "error" in result:
                print(f"FAILED {name} on {result['lines']} lines: {result['error']}")
            else:
                results.setdefault(result["lines"], {})[name] = result

    for lines, servers in results.items():
        rows = []
        for figure in EDITOR_FIGURES:
            values = [functools.reduce(dict.get, figure.split("."), result) for result in servers.values()]
            rows.append([figure, *values, *([values[1] / max(values[0], 0.01)] if len(values) == 2 else [])])
        table([f"{lines} lines", *servers, *(["peer / kubestage"] if len(servers) == 2 else [])], rows)
    if any("yaml-language-server" in servers for servers in results.values()):
        print("\nyaml-language-server waits a fixed 200 ms before it validates. That wait is in the diagnostics "
              "and edit times, and not in edit.cpu_ms.")
    return failed


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter,
                                     allow_abbrev=False)
    parser.add_argument("mode", choices=("batch", "editor"))
    parser.add_argument("dir", type=Path, metavar="DIR")
    parser.add_argument("--kubestage", default="kubestage", metavar="PATH")
    for peer in ("kubeconform", "yq", "yaml-language-server"):
        parser.add_argument(f"--{peer}", metavar="PATH")
    parser.add_argument("--runs", type=int, default=5, help="timed batch runs, after one that warms the caches")
    args, rest = parser.parse_known_args()
    root = args.dir.resolve()
    bench = root.with_name(root.name + ".bench")
    if not (bench / "faults.json").is_file():
        parser.error(f"{root} was not made by `workspace.py`")
    if args.mode == "editor":
        return editor(args, root, rest)
    if rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    if args.runs < 1:
        parser.error("--runs must be at least 1")
    return batch(args, root, bench)


if __name__ == "__main__":
    sys.exit(main())
