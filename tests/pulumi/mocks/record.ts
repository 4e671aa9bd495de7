// Runs the Pulumi program in the working folder under the SDK's mocks, and prints each resource that it registers.

import * as pulumi from "@pulumi/pulumi";
import { MockMonitor } from "@pulumi/pulumi/runtime/mocks";
import { loadAll } from "js-yaml";

interface Request {
    getType(): string;
    getName(): string;
    getParent(): string;
    getProvider(): string;
    getDependenciesList(): string[];
}

type Callback = (error: unknown, response: { getUrn(): string }) => void;

const chart = [{ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "rendered" } }];

const register = MockMonitor.prototype.registerResource;
MockMonitor.prototype.registerResource = function (request: Request, callback: Callback) {
    const recording: Callback = (error, response) => {
        const after = [...request.getDependenciesList(), request.getProvider().replace(/::[^:]*$/, "")];
        const [type, name, parent] = [request.getType(), request.getName(), request.getParent()];
        console.log(JSON.stringify({ urn: response.getUrn(), type, name, parent, after }));
        callback(error, response);
    };
    return register.call(this, request, recording);
};

void pulumi.runtime
    .setMocks({
        newResource: ({ name, inputs }) => ({ id: `${name}-id`, state: inputs }),
        call: ({ token, inputs }) => ({ result: token === "kubernetes:yaml:decode" ? loadAll(inputs.text) : chart }),
    })
    .then(() => require(`${process.cwd()}/index.ts`));
