#!/usr/bin/env python3
"""Measures a language server over stdio on a workspace made by `workspace.py`, and prints JSON. Linux only.

    lsp.py DIR --profile kubestage -- kubestage lsp
    lsp.py DIR --profile yaml-language-server -- yaml-language-server --stdio
    lsp.py DIR --init-options JSON --settings JSON -- COMMAND...

COMMAND must be the server itself, not a launcher: CPU time and memory are those of that one process.
Only right answers are timed. Exits 1 if any answer was wrong or late.
"""
import argparse
import contextlib
import itertools
import json
import math
import os
import queue
import re
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

CAPABILITIES = {
    "workspace": {"configuration": True, "workspaceFolders": True},
    "textDocument": {
        "publishDiagnostics": {"versionSupport": True},
        "completion": {"completionItem": {"snippetSupport": True, "documentationFormat": ["markdown"]}},
        "hover": {"contentFormat": ["markdown"]},
    },
}
MIN_SAMPLES = 4


class Failure(Exception):
    pass


def yaml_language_server(schemas, lines):
    """Local schemas only: both online stores are off, and each document gets the schema that a comment names."""
    annotated = []
    for index, line in enumerate(lines):
        annotated.append(line)
        if line == "---":
            version, kind = (text.split(": ")[1] for text in lines[index + 1:index + 3])
            schema = schemas / f"{kind.lower()}_{version.rsplit('/')[-1]}.json"
            if not schema.is_file():
                raise Failure(f"no schema for {kind}: install kubernetes-validate and run `workspace.py` again")
            annotated.append(f"# yaml-language-server: $schema={schema.as_uri()}")
    settings = {"yaml": {"schemaStore": {"enable": False}, "kubernetesCRDStore": {"enable": False, "url": ""}}}
    return {"lines": annotated, "settings": settings, "debounce_ms": 200}


def kubestage(_schemas, _lines):
    return {"init_options": {"cluster": {"enabled": False}}}


PROFILES = {"yaml-language-server": yaml_language_server, "kubestage": kubestage}


class Server:
    """A language server process, which is killed when its time is up."""

    def __init__(self, command, root, settings, limit):
        self.settings, self.limit = settings, limit
        self.inbox, self.ids = queue.SimpleQueue(), itertools.count()
        self.started = time.perf_counter()
        self.process = subprocess.Popen(command, cwd=root, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                        stderr=subprocess.DEVNULL, start_new_session=True)
        self.watchdog = threading.Timer(limit, self.kill)
        self.watchdog.start()
        threading.Thread(target=self.read, daemon=True).start()

    def kill(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)

    def close(self):
        self.watchdog.cancel()
        self.kill()
        self.process.wait()

    def read(self):
        """Queues each message with its time of arrival, then None."""
        length = 0
        try:
            for header in self.process.stdout:
                if header.lower().startswith(b"content-length:"):
                    length = int(header.split(b":")[1])
                elif not header.strip():
                    body = self.process.stdout.read(length)
                    self.inbox.put((time.perf_counter(), body))
        finally:
            self.inbox.put(None)

    def send(self, **message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def receive(self, what, timeout=None):
        """The next (arrival, message), after answering it if it is a request; raises queue.Empty on timeout."""
        entry = self.inbox.get(timeout=timeout)
        if entry is None:
            late = time.perf_counter() - self.started >= self.limit
            raise Failure(f"{f'{self.limit:g} s were up' if late else 'the server exited'} while waiting for {what}")
        message = json.loads(entry[1])
        if "id" in message and message.get("method") == "workspace/configuration":
            sections = [item.get("section") for item in message["params"]["items"]]
            self.send(id=message["id"], result=[self.settings.get(section) for section in sections])
        elif "id" in message and "method" in message:
            self.send(id=message["id"], result=None)
        return entry[0], message

    def request(self, method, params):
        number = next(self.ids)
        self.send(id=number, method=method, params=params)
        while True:
            arrival, message = self.receive(method)
            if message.get("id") == number and "method" not in message:
                return arrival, message.get("result")

    def settle(self, quiet):
        """Waits until the server has used next to no CPU for `quiet` seconds."""
        while True:
            before, until = self.cpu(), time.perf_counter() + quiet
            with contextlib.suppress(queue.Empty):
                while (left := until - time.perf_counter()) > 0:
                    self.receive("it to go idle", left)
            if self.cpu() - before < quiet / 20:
                return

    def cpu(self):
        """Seconds over all threads, from the process's CPU clock (the id that clock_getcpuclockid gives)."""
        return time.clock_gettime(~self.process.pid << 3 | 2)

    def peak_rss_mb(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return round(int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024, 1)


class Buffer:
    """An open document whose lines can be replaced."""

    def __init__(self, server, uri, lines, incremental):
        self.server, self.uri, self.lines, self.incremental = server, uri, lines, incremental
        self.version = 1
        server.send(method="textDocument/didOpen", params={
            "textDocument": {"uri": uri, "languageId": "yaml", "version": 1, "text": "\n".join(lines)}})

    def replace(self, line, text):
        """Sends the edit and returns when it was sent."""
        span = {"start": {"line": line, "character": 0}, "end": {"line": line, "character": len(self.lines[line])}}
        self.lines[line] = text
        self.version += 1
        change = {"range": span, "text": text} if self.incremental else {"text": "\n".join(self.lines)}
        sent = time.perf_counter()
        self.server.send(method="textDocument/didChange", params={
            "textDocument": {"uri": self.uri, "version": self.version}, "contentChanges": [change]})
        return sent

    def faults(self, what):
        """The next diagnostics for the current text: their arrival, and the lines with errors or warnings."""
        while True:
            arrival, message = self.server.receive(what)
            if message.get("method") == "textDocument/publishDiagnostics":
                params = message["params"]
                if params["uri"] == self.uri and params.get("version") in (None, self.version):
                    return arrival, {d["range"]["start"]["line"] for d in params["diagnostics"]
                                     if d.get("severity", 1) <= 2}

    def ask(self, method, line, character):
        return self.server.request(f"textDocument/{method}", {
            "textDocument": {"uri": self.uri}, "position": {"line": line, "character": character}})


def milliseconds(seconds):
    return round(seconds * 1000, 2)


def repeat(step, args):
    """Percentiles of `step(n)` over --samples runs, or over fewer if --phase-seconds run out."""
    until, times = time.perf_counter() + args.phase_seconds, []
    while len(times) < args.samples and (len(times) < MIN_SAMPLES or time.perf_counter() < until):
        times.append(step(len(times)))
    times.sort()
    return {"samples": len(times), **{f"p{p}_ms": milliseconds(times[math.ceil(len(times) * p / 100) - 1])
                                      for p in (50, 95)}}


def find(lines, prefix, start=0):
    return next(index for index in range(start, len(lines)) if lines[index].startswith(prefix))


def exercise(server, root, path, profile, args, result):
    """Fills `result` step by step, so that a failure keeps the figures before it."""
    lines = profile["lines"] + [""]
    replicas = find(lines, "  replicas:", lines.index("  name: probe"))
    tier = max(index for index, line in enumerate(lines) if line.startswith("  tier:"))
    lines[replicas], lines[tier] = "  replicas: many", "  tier: Tin"
    quiet = profile["debounce_ms"] / 1000 + 0.05

    _, answer = server.request("initialize", {
        "processId": os.getpid(), "rootUri": root.as_uri(), "capabilities": CAPABILITIES,
        "workspaceFolders": [{"uri": root.as_uri(), "name": root.name}],
        "initializationOptions": profile["init_options"]})
    sync = (answer or {}).get("capabilities", {}).get("textDocumentSync")
    server.send(method="initialized", params={})
    buffer = Buffer(server, path.as_uri(), lines, (sync.get("change") if isinstance(sync, dict) else sync) == 2)

    found = set()
    while not {replicas, tier} <= found:
        arrival, found = buffer.faults("the two planted faults")
        if replicas in found:
            result.setdefault("first_diagnostics_ms", milliseconds(arrival - server.started))
    result["complete_diagnostics_ms"] = milliseconds(arrival - server.started)
    server.settle(quiet)

    def edit(n):
        broken = n % 2 == 1  # Each value is new, so that no answer can be remembered.
        sent = buffer.replace(replicas, f"  replicas: {'many' if broken else ''}{n + 10}")
        while True:
            arrival, found = buffer.faults("the diagnostics of an edit")
            if tier in found and (replicas in found) == broken:
                if found - {replicas, tier}:
                    raise Failure(f"false alarm on line {min(found - {replicas, tier}) + 1}")
                return arrival - sent

    before = server.cpu()
    result["edit"] = repeat(edit, args)
    server.settle(quiet)
    result["edit"]["cpu_ms"] = milliseconds((server.cpu() - before) / result["edit"]["samples"])

    def hover(_):
        sent = time.perf_counter()
        arrival, answer = buffer.ask("hover", replicas, 5)
        if "desired pods" not in json.dumps(answer):
            raise Failure("hover on `replicas` does not give its description")
        return arrival - sent

    result["hover"] = repeat(hover, args)

    def complete(n):
        typed = "  " + "minReady"[:n % 8 + 1]
        sent = buffer.replace(replicas, typed)
        arrival, answer = buffer.ask("completion", replicas, len(typed))
        items = answer["items"] if isinstance(answer, dict) else answer or []
        if not any(item["label"].startswith("minReadySeconds") for item in items):
            raise Failure("completion does not offer `minReadySeconds`")
        server.settle(quiet)
        return arrival - sent

    result["completion"] = repeat(complete, args)
    result["peak_rss_mb"] = server.peak_rss_mb()


def measure(args, size):
    root = args.dir.resolve()
    bench = root.with_name(root.name + ".bench")
    path = root / "apps" / "open-in-editor.yaml"
    result = {"lines": size}
    try:
        lines = (bench / f"editor/{size}.yaml").read_text().splitlines()
        profile = {"lines": lines, "settings": args.settings, "init_options": args.init_options, "debounce_ms": 0}
        if args.profile:
            profile |= PROFILES[args.profile](bench / "schemas", lines)
        result["debounce_ms"] = profile["debounce_ms"]
        path.write_text("\n".join(profile["lines"]) + "\n")
        with contextlib.closing(Server(args.command, root, profile["settings"], args.limit)) as server:
            exercise(server, root, path, profile, args, result)
    except (Failure, OSError, json.JSONDecodeError) as error:
        result["error"] = str(error)
    finally:
        path.unlink(missing_ok=True)
    return result


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter,
                                     usage="lsp DIR [options] -- COMMAND...")
    parser.add_argument("dir", type=Path, metavar="DIR")
    parser.add_argument("--profile", choices=PROFILES)
    parser.add_argument("--init-options", type=json.loads, metavar="JSON")
    parser.add_argument("--settings", type=json.loads, default={}, metavar="JSON", help="settings by section")
    parser.add_argument("--lines", type=int, nargs="+", choices=(100, 5000, 50000), default=(100, 5000, 50000))
    parser.add_argument("--samples", type=int, default=40, help="for each of edit, hover and completion")
    parser.add_argument("--phase-seconds", type=float, default=20, help="stop sampling one of them after this long")
    parser.add_argument("--limit", type=float, default=150, help="seconds before the server is killed, for each file")
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    args = parser.parse_args(sys.argv[1:split])
    args.command = sys.argv[split + 1:]
    if not args.command or args.samples < 1:
        parser.error("needs the server's command after --, and at least one sample")
    if "/" in args.command[0]:
        args.command[0] = os.path.abspath(args.command[0])
    if not args.profile and any("yaml-language-server" in word for word in args.command):
        parser.error("yaml-language-server downloads schemas unless run with --profile yaml-language-server")

    files = [measure(args, size) for size in args.lines]
    print(json.dumps({"command": args.command, "profile": args.profile, "files": files}, indent=1))
    return any("error" in result for result in files)


if __name__ == "__main__":
    sys.exit(main())
