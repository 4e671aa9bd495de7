import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { promisify } from "node:util";
import * as vscode from "vscode";
import { ExecuteCommandRequest, LanguageClient } from "vscode-languageclient/node";
import type { Status } from "./cluster.ts";

/** Names, not languages: without a Terraform extension a `.tf` file is plain text. */
const MANIFESTS = "**/*.{tf,tofu,tf.json,tofu.json,tfvars,hcl,yaml,yml}";
/** What manifests can be made from or applied by. */
const SOURCES = "**/{*.json,*.tpl,*.tftpl,*.tmpl,*.gotmpl,*.sh,*.py,*.ts,*.js,Makefile,kubestage.toml}";

export function isKubernetesDocument(document: vscode.TextDocument): boolean {
  return vscode.languages.match({ scheme: "file", pattern: MANIFESTS }, document) > 0;
}

export async function isKubernetesWorkspace(): Promise<boolean> {
  const signs = "**/{*.tf,*.tofu,Chart.yaml,Pulumi.yaml,helmfile.yaml,kustomization.yaml,kubestage.toml}";
  return (await vscode.workspace.findFiles(signs, "**/node_modules/**", 1)).length > 0;
}

export class Server {
  private client?: Promise<LanguageClient | undefined>;
  private readonly log = vscode.window.createOutputChannel("kubestage", { log: true });

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly onStatus: (status: Status | undefined) => void,
  ) {
    context.subscriptions.push(this.log);
  }

  start(): Promise<LanguageClient | undefined> {
    this.client ??= this.launch();
    return this.client;
  }

  restart(): Promise<LanguageClient | undefined> {
    this.client = this.stop().then(() => this.launch());
    return this.client;
  }

  async stop(): Promise<void> {
    // A server that hangs or has crashed is the usual reason for a restart.
    await (await this.client)?.dispose().catch((error) => this.log.warn(String(error)));
    this.onStatus(undefined);
  }

  async execute<T>(command: string): Promise<T> {
    const client = await this.start();
    if (!client) {
      throw new Error("kubestage is not running. Check kubestage.server.path, and restart the server.");
    }
    return client.sendRequest(ExecuteCommandRequest.type, { command });
  }

  private async launch(): Promise<LanguageClient | undefined> {
    const command = this.program();
    // Not the workspace, where a relative PATH or KUBECONFIG would find the workspace's files.
    const options = { cwd: this.context.extensionPath };
    try {
      const { stdout } = await promisify(execFile)(command, ["--version"], options);
      this.log.info(`Starting ${stdout.trim()} (${command})`);
      const client = new LanguageClient(
        "kubestage",
        { command, args: ["lsp"], options },
        {
          documentSelector: [MANIFESTS, SOURCES].map((pattern) => ({ scheme: "file", pattern })),
          initializationOptions: () => vscode.workspace.getConfiguration("kubestage"),
          synchronize: { configurationSection: "kubestage" },
          outputChannel: this.log,
        },
      );
      client.onNotification("kubestage/status", this.onStatus);
      await client.start();
      return client;
    } catch (error) {
      void reportFailure(command, error as NodeJS.ErrnoException);
      return undefined;
    }
  }

  private program(): string {
    const carried = this.context.asAbsolutePath(`dist/kubestage${process.platform === "win32" ? ".exe" : ""}`);
    const chosen = vscode.workspace.getConfiguration("kubestage").get<string>("server.path");
    return chosen || (existsSync(carried) ? carried : "kubestage");
  }
}

async function reportFailure(command: string, error: NodeJS.ErrnoException): Promise<void> {
  const message =
    error.code === "ENOENT"
      ? `The program "${command}" is not found. Install kubestage on PATH, or set its path.`
      : `The program "${command}" does not start: ${error.message}`;
  if (await vscode.window.showErrorMessage(message, "Set the Path")) {
    await vscode.commands.executeCommand("workbench.action.openSettings", "kubestage.server.path");
  }
}
