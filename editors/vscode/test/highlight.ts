// Prints, for each sample that $SAMPLES holds, the words that our injections mark as YAML keys.
// The host grammars are those of the VS Code in $VSCODE_EXTENSIONS, and HashiCorp's for Terraform.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import oniguruma from "vscode-oniguruma";
import textmate from "vscode-textmate";

// Node cannot see the names that these two bundles export.
const { createOnigScanner, createOnigString, loadWASM } = oniguruma;
const { INITIAL, parseRawGrammar, Registry } = textmate;

interface Contribution {
  scopeName: string;
  path: string;
  injectTo?: string[];
}

const HOSTS = {
  "main.tf": "source.hcl.terraform",
  "program.py": "source.python",
  "program.ts": "source.ts",
  "Pulumi.yaml": "source.yaml",
};

function contributions(extension: string): Contribution[] {
  const grammars: Contribution[] = JSON.parse(readFileSync(join(extension, "package.json"), "utf8")).contributes
    .grammars;
  return grammars.map((grammar) => ({ ...grammar, path: join(extension, grammar.path) }));
}

async function main(): Promise<void> {
  const { SAMPLES, VSCODE_EXTENSIONS } = process.env;
  assert(SAMPLES && VSCODE_EXTENSIONS);
  const grammars = [
    ...contributions("."),
    ...["yaml", "python", "typescript-basics"].flatMap((name) => contributions(join(VSCODE_EXTENSIONS, name))),
    { scopeName: HOSTS["main.tf"], path: "node_modules/tm-grammars/grammars/terraform.json" },
  ];
  await loadWASM(readFileSync("node_modules/vscode-oniguruma/release/onig.wasm").buffer);
  const registry = new Registry({
    onigLib: Promise.resolve({ createOnigScanner, createOnigString }),
    getInjections: (scope) => grammars.filter((it) => it.injectTo?.includes(scope)).map((it) => it.scopeName),
    loadGrammar: async (scope) => {
      const path = grammars.find((it) => it.scopeName === scope)?.path;
      return path ? parseRawGrammar(readFileSync(path, "utf8"), path) : null;
    },
  });
  for (const [file, scope] of Object.entries(HOSTS)) {
    const grammar = await registry.loadGrammar(scope);
    assert(grammar);
    let state = INITIAL;
    for (const line of readFileSync(join(SAMPLES, file), "utf8").split("\n")) {
      const { tokens, ruleStack } = grammar.tokenizeLine(line, state);
      state = ruleStack;
      for (const { scopes, startIndex, endIndex } of tokens) {
        if (scopes.includes("meta.embedded.block.yaml.kubestage") && scopes.includes("entity.name.tag.yaml")) {
          console.log(file, line.slice(startIndex, endIndex));
        }
      }
    }
    assert(scope === "source.yaml" || state.depth === 1, `${file}: a rule is still open at the end`);
  }
}

void main();
