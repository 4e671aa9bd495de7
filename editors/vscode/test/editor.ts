// A real VS Code: code-server on loopback, in headless Chromium.

import { execFileSync, spawn } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium, type Locator, type Page } from "playwright-core";

const PATIENCE_MS = 90_000;

const SETTINGS = {
  "security.workspace.trust.startupPrompt": "never",
  "workbench.startupEditor": "none",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "chat.disableAIFeatures": true,
  "files.autoSave": "off",
  "remote.autoForwardPorts": false,
};

export class Editor {
  readonly page: Page;

  constructor(page: Page) {
    this.page = page;
  }

  shown(selector: string, text: string | RegExp): Locator {
    return this.page.locator(selector, { hasText: text }).filter({ visible: true }).first();
  }

  /** Picks from a list that is open. */
  async pick(entry: string): Promise<void> {
    await this.shown(".quick-input-list .monaco-list-row", entry).click();
  }

  async command(title: string): Promise<void> {
    await this.type(`>${title}`);
    await this.pick(title);
  }

  async open(file: string, line: number): Promise<void> {
    await this.type(`${file}:${line}`);
    await this.pick(file);
    await this.shown(".tab.active", file).waitFor();
    await this.shown(".statusbar-item", `Ln ${line},`).waitFor();
  }

  private async type(text: string): Promise<void> {
    await this.page.keyboard.press("F1");
    await this.page.locator(".quick-input-box input").fill(text);
  }
}

export async function until(what: string, condition: () => boolean | Promise<boolean>): Promise<void> {
  const deadline = Date.now() + PATIENCE_MS;
  while (!(await condition())) {
    if (Date.now() > deadline) {
      throw new Error(`never came true: ${what}`);
    }
    await sleep(100);
  }
}

/** Opens a folder that is not trusted, with the extensions of the user whose home is $HOME. */
export async function withEditor(folder: string, act: (editor: Editor) => Promise<void>): Promise<void> {
  const user = join(homedir(), ".local/share/code-server/User");
  mkdirSync(user, { recursive: true });
  writeFileSync(join(user, "settings.json"), JSON.stringify(SETTINGS));
  const flags = ["--auth=none", "--bind-addr=127.0.0.1:0", "--disable-telemetry", "--disable-update-check"];
  const server = spawn("code-server", [...flags, "--disable-proxy"], {
    env: { ...process.env, EXTENSIONS_GALLERY: "{}" },
    stdio: ["ignore", "pipe", "ignore"],
    detached: true,
  });
  try {
    let address: string | undefined;
    createInterface(server.stdout).on("line", (line) => {
      address ??= /listening on (http:\S+)/.exec(line)?.[1];
    });
    await until("code-server listens", () => address !== undefined);
    await browse(`${address}?folder=${encodeURIComponent(folder)}`, act);
  } finally {
    // Its group holds the extension host and the language server too.
    server.pid && process.kill(-server.pid, "SIGKILL");
  }
}

async function browse(url: string, act: (editor: Editor) => Promise<void>): Promise<void> {
  const browser = await chromium.launch({
    executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--no-first-run",
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-sync",
    ],
  });
  const page = await browser.newPage({ viewport: { width: 1100, height: 640 } });
  page.setDefaultTimeout(PATIENCE_MS);
  try {
    await page.goto(url);
    await act(new Editor(page));
  } catch (error) {
    console.error(await page.locator("body").innerText());
    throw error;
  } finally {
    await browser.close();
  }
}
