"""Runs the Pulumi program in the working folder under the SDK's mocks, and prints each resource that it registers."""

import json
import runpy
import sys
from typing import Any

import pulumi
import yaml
from pulumi.runtime.mocks import MockMonitor

CHART = [{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "rendered"}}]


class Mocks(pulumi.runtime.Mocks):
    def new_resource(self, args: pulumi.runtime.MockResourceArgs) -> tuple[str, dict[str, Any]]:
        return f"{args.name}-id", {"result": "made-up", **args.inputs}

    def call(self, args: pulumi.runtime.MockCallArgs) -> Any:
        if args.token != "kubernetes:yaml:decode":
            return {"result": CHART}
        return {"result": [document for document in yaml.safe_load_all(args.args["text"]) if document]}


class Recorder(MockMonitor):
    def RegisterResource(self, request: Any) -> Any:
        response = super().RegisterResource(request)
        after = [*request.dependencies, request.provider.rpartition("::")[0]]
        record = {"urn": response.urn, "type": request.type, "name": request.name, "parent": request.parent}
        sys.stdout.write(json.dumps({**record, "after": after}) + "\n")
        return response


@pulumi.runtime.test
def run() -> None:
    sys.path.insert(0, ".")
    runpy.run_path("__main__.py", run_name="__main__")


pulumi.runtime.set_mocks(Mocks(), preview=False, monitor=Recorder(Mocks()))
run()
