import * as vscode from "vscode";
import { ClusterItem } from "./cluster.ts";
import { isKubernetesDocument, isKubernetesWorkspace, Server } from "./server.ts";
import { type Stages, showStages } from "./stages.ts";

let server: Server | undefined;

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  const cluster = new ClusterItem();
  const ours = new Server(context, (status) => cluster.show(status));
  server = ours;
  const { commands, workspace } = vscode;
  context.subscriptions.push(
    cluster,
    commands.registerCommand("kubestage.chooseCluster", () => ours.start().then(() => cluster.choose())),
    commands.registerCommand("kubestage.refresh", () => ours.execute("kubestage.refreshCluster")),
    commands.registerCommand("kubestage.restart", () => ours.restart()),
    commands.registerCommand("kubestage.showStages", () => showStages(() => ours.execute<Stages>("kubestage.stages"))),
    workspace.onDidOpenTextDocument((document) => isKubernetesDocument(document) && ours.start()),
    // Granting trust fires this too, if the workspace has a path of its own.
    workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("kubestage.server") && ours.restart()),
  );
  if (workspace.textDocuments.some(isKubernetesDocument) || (await isKubernetesWorkspace())) {
    await ours.start();
  }
}

export function deactivate(): Promise<void> | undefined {
  return server?.stop();
}
