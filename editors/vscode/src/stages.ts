import * as vscode from "vscode";
import { draw } from "./flowchart.ts";

/** The answer to the server's command `kubestage.stages`. */
export interface Stages {
  mermaid: string;
}

const STYLE = `
  .columns { display: flex; align-items: flex-start; gap: 0.6em; width: max-content; }
  .column { display: flex; flex-direction: column; gap: 0.6em; }
  .arrow { align-self: center; font-size: 1.6em; }
  section, .unit { border: 1px solid var(--vscode-panel-border); border-radius: 6px; padding: 0.6em 0.8em; }
  .unit { background: var(--vscode-editorWidget-background); border-left: 3px solid var(--vscode-focusBorder); }
  h2 { font-size: 1.1em; margin: 0 0 0.4em; }
  small { display: block; margin: 0.2em 0; color: var(--vscode-descriptionForeground); }`;

let panel: vscode.WebviewPanel | undefined;

/** Shows the picture, and draws it again whenever a file is saved. */
export async function showStages(load: () => Promise<Stages>): Promise<void> {
  const html = page(await load());
  if (!panel) {
    panel = vscode.window.createWebviewPanel("kubestage.stages", "Stages", vscode.ViewColumn.Active);
    const { webview } = panel;
    const saves = vscode.workspace.onDidSaveTextDocument(async () => {
      webview.html = page(await load());
    });
    panel.onDidDispose(() => {
      saves.dispose();
      panel = undefined;
    });
  }
  panel.webview.html = html;
  panel.reveal();
}

function page({ mermaid }: Stages): string {
  return `<!DOCTYPE html>
    <meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
    <style>${STYLE}</style>
    <p>The order in which this workspace applies to an empty cluster, from left to right.</p>
    ${draw(mermaid)}`;
}
