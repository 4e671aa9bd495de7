#!/usr/bin/env python3
"""Measures the language server against a cluster with many CRDs. It creates them, so give it a cluster of its own:

    tests/lab/cluster tests/bench/cluster.py KUBESTAGE
"""
import argparse
import contextlib
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import shapes
from compare import table
from lsp import CAPABILITIES, Buffer, Server

CRDS = 500
GROUPS = 50
CRD_LINES = 1100
STARTS = 9
BUILT_IN = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, immutable: many}\n"


def renamed(text, number):
    text = text.replace("acme.test", f"g{number % GROUPS}.test")
    return text.replace("Widget", f"Widget{number}").replace("widgets", f"widgets{number}")


def create(crds):
    text = "---\n".join(crds)
    subprocess.run(["kubectl", "create", "-f", "-"], input=text, text=True, check=True, stdout=subprocess.DEVNULL)


def faulty(number):
    return renamed(shapes.widget("w").replace("size: 1", "size: many"), number)


@contextlib.contextmanager
def opened(program, text, is_enabled):
    """A buffer in a new server with an empty cache."""
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_CACHE_HOME"] = f"{scratch}/cache"
        root = Path(scratch).resolve() / "workspace"
        shapes.write(root, {"all.yaml": text})
        with contextlib.closing(Server([program, "lsp"], root, {}, 120)) as server:
            start = {"processId": os.getpid(), "rootUri": root.as_uri(), "capabilities": CAPABILITIES}
            server.request("initialize", {**start, "initializationOptions": {"cluster": {"enabled": is_enabled}}})
            server.send(method="initialized", params={})
            yield Buffer(server, (root / "all.yaml").as_uri(), text.split("\n"), incremental=True)


def wait_for(buffer, is_done):
    """When the diagnostics arrive whose faulty lines `is_done` accepts."""
    while True:
        arrival, lines = buffer.faults("the planted faults")
        if is_done(lines):
            return arrival


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kubestage", type=os.path.abspath)
    program = parser.parse_args().kubestage
    crd = shapes.long_crd(CRD_LINES)["crd.yaml"]
    create(renamed(crd, number) for number in range(CRDS))
    # `kubectl wait` fails on a CRD that has no conditions yet.
    look = ["kubectl", "get", renamed("widgets.acme.test", CRDS - 1)]
    while subprocess.run(look, capture_output=True, check=False).returncode:
        time.sleep(1)
    text = "---\n".join([BUILT_IN, *map(faulty, range(CRDS))])

    def first_ms(is_enabled):
        with opened(program, text, is_enabled) as buffer:
            return (wait_for(buffer, bool) - buffer.server.started) * 1000

    rows = [[f"first diagnostics {name} the cluster, ms", statistics.median(first_ms(is_on) for _ in range(STARTS))]
            for name, is_on in (("with", True), ("without", False))]
    with opened(program, f"{text}---\n{faulty(CRDS)}", is_enabled=True) as buffer:
        sizes = {number for number, line in enumerate(buffer.lines) if line == "  size: many"}
        validated = wait_for(buffer, lambda lines: lines >= sizes - {max(sizes)})
        rows.append(["all objects validated, ms", (validated - buffer.server.started) * 1000])
        sent = time.perf_counter()
        create([renamed(crd, CRDS)])
        rows.append(["a new CRD, to its object's finding, ms", (wait_for(buffer, sizes.issubset) - sent) * 1000])
        rows.append(["peak memory, MB", buffer.server.peak_rss_mb()])
    table([f"{CRDS} CRDs of {len(crd) // 1000} KB", ""], rows)


if __name__ == "__main__":
    main()
