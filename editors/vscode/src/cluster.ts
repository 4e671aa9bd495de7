import * as vscode from "vscode";

/** The notification `kubestage/status`. */
export interface Status {
  state: "disabled" | "absent" | "misconfigured" | "connecting" | "connected" | "partial" | "offline";
  context?: string | null;
  contexts: string[];
  message: string;
}

const LABELS: Record<Status["state"], (context: string) => string> = {
  disabled: () => "$(circle-slash) kubestage: offline",
  absent: () => "$(circle-slash) kubestage: no cluster",
  misconfigured: () => "$(warning) kubestage: check the kubeconfig",
  connecting: (context) => `$(sync~spin) kubestage: ${context}`,
  connected: (context) => `$(cloud) kubestage: ${context}`,
  partial: (context) => `$(warning) kubestage: ${context} (partly read)`,
  offline: (context) => `$(debug-disconnect) kubestage: ${context} (unreachable)`,
};

interface Choice extends vscode.QuickPickItem {
  act(): PromiseLike<unknown>;
}

/** The status bar's item, which shows the context and switches it. */
export class ClusterItem implements vscode.Disposable {
  private readonly item = vscode.window.createStatusBarItem("cluster", vscode.StatusBarAlignment.Left);
  private status?: Status;

  constructor() {
    this.item.name = "kubestage cluster";
    this.item.command = "kubestage.chooseCluster";
  }

  show(status: Status | undefined): void {
    this.status = status;
    if (!status) {
      this.item.hide();
      return;
    }
    this.item.text = LABELS[status.state](status.context ?? "");
    this.item.tooltip = `${status.message}\nClick to switch the context or work offline.`;
    this.item.show();
  }

  async choose(): Promise<void> {
    const { state, context, contexts = [], message } = this.status ?? {};
    const isOnline = state !== "disabled";
    const use = (name: string) => () => set("context", name).then(() => set("enabled", true));
    const choices: Choice[] = [
      ...contexts.map((name) => ({
        label: `$(cloud) ${name}`,
        description: isOnline && name === context ? "in use" : undefined,
        act: use(name),
      })),
      { label: "$(home) Follow the current context", description: "as kubectl does", act: use("") },
    ];
    if (isOnline) {
      choices.push(
        { label: "$(refresh) Refresh the cluster", act: () => vscode.commands.executeCommand("kubestage.refresh") },
        { label: "$(circle-slash) Work offline", description: "read no cluster", act: () => set("enabled", false) },
      );
    } else {
      choices.unshift({ label: "$(cloud) Go online", act: () => set("enabled", true) });
    }
    const choice = await vscode.window.showQuickPick(choices, { title: "kubestage: cluster", placeHolder: message });
    await choice?.act();
  }

  dispose(): void {
    this.item.dispose();
  }
}

/** Changes the user's setting, so that the repository gains no file, unless the workspace would override it. */
async function set(key: string, value: string | boolean): Promise<void> {
  const settings = vscode.workspace.getConfiguration("kubestage.cluster");
  const isOverridden = vscode.workspace.isTrusted && settings.inspect(key)?.workspaceValue !== undefined;
  const { Workspace, Global } = vscode.ConfigurationTarget;
  await settings.update(key, value, isOverridden ? Workspace : Global);
}
