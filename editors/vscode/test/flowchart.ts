import assert from "node:assert/strict";
import { test } from "node:test";
import { draw } from "../src/flowchart.ts";

/** The text of the picture, with a space for each run of tags. */
function words(mermaid: string): string {
  return draw(mermaid)
    .replace(/(<[^>]*>)+/g, " ")
    .trim();
}

test("a box stands to the right of what it or its contents wait for", () => {
  const mermaid = `flowchart LR
    subgraph s2["Stage 2"]
      c["issuer"]
    end
    subgraph s1 ["Stage 1"]
      direction TB
      b(["release"])
      a[namespace]
      a --> b
    end
    b -.->|CRD| c`;
  assert.equal(words(mermaid), "Stage 1 namespace → release after namespace → Stage 2 issuer after release");
});

test("names stay text", () => {
  assert.equal(words('a["x[#quot;<i>#quot;] #35; & y<br/>z"]'), "x[&quot;&#60;i&#62;&quot;] &#35; &#38; y z");
});

test("a cycle is drawn, and so is nothing", () => {
  assert.equal(words("a --> b\nb --> a"), "b after a → a after b");
  assert.match(words("flowchart LR"), /^Nothing/);
});
