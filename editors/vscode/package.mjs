// Writes a .vsix. With `--server FILE` it carries that program, and is for this platform or for `--target`.

import { cpSync, rmSync } from "node:fs";
import { parseArgs } from "node:util";
import { createVSIX } from "@vscode/vsce";
import { build } from "esbuild";

const { values } = parseArgs({
  options: {
    server: { type: "string" },
    target: { type: "string", default: `${process.platform}-${process.arch}` },
    out: { type: "string" },
  },
});

rmSync("dist", { recursive: true, force: true });
await build({
  entryPoints: ["src/extension.ts"],
  outfile: "dist/extension.cjs",
  bundle: true,
  minify: true,
  platform: "node",
  external: ["vscode"],
});
cpSync("../../grammars/textmate", "dist/grammars", { recursive: true });
for (const name of ["LICENSE-APACHE", "LICENSE-MIT"]) {
  cpSync(`../../${name}`, `dist/${name}`);
}
if (values.server) {
  cpSync(values.server, `dist/kubestage${values.target.startsWith("win32") ? ".exe" : ""}`, { dereference: true });
}
await createVSIX({
  packagePath: values.out,
  target: values.server && values.target,
  dependencies: false,
  allowMissingRepository: true,
  skipLicense: true,
});
