// A new user's first minutes in $WORKSPACE, which tests/editors/vscode.rs prepares and then examines.

import assert from "node:assert/strict";
import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { type Editor, until, withEditor } from "./editor.ts";

async function completeField(editor: Editor): Promise<void> {
  await editor.open("stores.tf", 8);
  await editor.page.keyboard.press("End");
  await editor.page.keyboard.type("ou");
  await editor.shown(".suggest-widget .monaco-list-row.focused", "mount").waitFor();
  await editor.page.keyboard.press("Enter");
  await editor.shown(".view-line", "mount:").waitFor();
  await editor.page.keyboard.insertText("team");
}

async function repair(editor: Editor, file: string, code: string, title: RegExp): Promise<void> {
  const problem = editor.shown(".markers-panel .monaco-list-row", code);
  await problem.waitFor();
  await editor.open(file, 1);
  const action = editor.shown(".action-widget .monaco-list-row", title);
  // A request for actions is cancelled when diagnostics arrive meanwhile.
  await until(`${title} is offered`, async () => {
    await editor.page.keyboard.press("Control+.");
    return action.waitFor({ timeout: 3000 }).then(
      () => true,
      () => false,
    );
  });
  // The menu ignores the pointer until it has moved.
  await action.hover({ force: true });
  await action.click();
  await problem.waitFor({ state: "hidden" });
}

/** The finding goes with the first file that changes, and the others follow one by one. */
async function saveSplit(editor: Editor, created: string): Promise<void> {
  await until("the split is saved", async () => {
    await editor.command("File: Save All");
    const isWritten = Boolean(statSync(created, { throwIfNoEntry: false })?.size);
    return isWritten && (await editor.page.locator(".tab.dirty").count()) === 0;
  });
}

async function switchCluster(editor: Editor): Promise<void> {
  await editor.shown(".statusbar-item", "kubestage: staging (unreachable)").click();
  await editor.pick("production");
  await editor.shown(".statusbar-item", "kubestage: production (unreachable)").click();
  await editor.pick("Refresh the cluster");
  await editor.shown(".statusbar-item", "kubestage: production").click();
  await editor.pick("Work offline");
  await editor.shown(".statusbar-item", "kubestage: offline").waitFor();
}

async function showStages(editor: Editor): Promise<void> {
  await editor.command("kubestage: Show the Stages");
  const picture = editor.page.frameLocator("iframe.webview").frameLocator("#active-frame");
  await picture.locator("section", { hasText: "Stage 2" }).getByText("stage-2").first().waitFor();
}

async function trust(editor: Editor, mark: string): Promise<void> {
  assert(!existsSync(mark), "an untrusted workspace chose the server");
  await editor.shown(".statusbar-item", "Restricted Mode").click();
  await editor.shown(".workspace-trust-editor .monaco-button", /^\s*Trust\s*$/).click();
  await until("the workspace's server runs", () => existsSync(mark));
}

const { WORKSPACE, MARK } = process.env;
assert(WORKSPACE && MARK);
void withEditor(WORKSPACE, async (editor) => {
  await editor.page.locator('[id="status.problems"][aria-label*="Errors"]').click();
  await switchCluster(editor);
  await completeField(editor);
  await repair(editor, "stores.tf", "missing-dependency", /depends_on/);
  await repair(editor, "audit.tf", "crd-needed-at-plan", /^\s*Split/);
  await saveSplit(editor, join(WORKSPACE, "stage-2/audit.tf"));
  await showStages(editor);
  await trust(editor, MARK);
});
