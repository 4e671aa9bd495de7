// Draws the server's Mermaid flowchart as plain HTML: boxes in columns, each to the right of what it waits for.

interface Box {
  label: string;
  parent?: Box;
  /** Only a subgraph has any. */
  children: Box[];
  after: Box[];
}

const NODE = String.raw`([\w.]+)\s*(?:[[({]+(?:"([^"]*)"|([^\])}]*))[\])}]+)?`;
const ARROW = String.raw`\s*(?:-->|==>|-\.->)\s*(?:\|[^|]*\|\s*)?`;
const SUBGRAPH = new RegExp(`^subgraph\\s+${NODE}`);
const STATEMENT = new RegExp(`^${NODE}(?:${ARROW}${NODE})?$`);

export function draw(mermaid: string): string {
  const { children } = parse(mermaid);
  return children.length > 0 ? drawColumns(children) : "<p>Nothing in this workspace is applied to a cluster.</p>";
}

/** Reads nodes, subgraphs and edges, one to a line, and passes over everything else. */
function parse(mermaid: string): Box {
  const top: Box = { label: "", children: [], after: [] };
  const boxes = new Map<string, Box>();
  let parent = top;
  const declare = ([id = "", quoted, bare]: (string | undefined)[]): Box => {
    const box = boxes.get(id) ?? { label: id, parent, children: [], after: [] };
    if (!boxes.has(id)) {
      boxes.set(id, box);
      parent.children.push(box);
    }
    box.label = quoted ?? bare ?? box.label;
    return box;
  };
  for (const line of mermaid.split("\n").map((line) => line.trim())) {
    const [subgraph, statement] = [SUBGRAPH.exec(line), STATEMENT.exec(line)];
    if (line === "end") {
      parent = parent.parent ?? top;
    } else if (subgraph) {
      parent = declare(subgraph.slice(1));
    } else if (statement) {
      const first = declare(statement.slice(1));
      if (statement[4]) {
        declare(statement.slice(4)).after.push(first);
      }
    }
  }
  return top;
}

function drawColumns(siblings: Box[]): string {
  const ranks = new Map<Box, number>();
  const rank = (box: Box): number => {
    if (!ranks.has(box)) {
      ranks.set(box, 0); // Ends a cycle.
      const earlier = waitsFor(box).flatMap((other) => enclosing(other, box.parent) ?? []);
      ranks.set(box, Math.max(0, ...earlier.filter((other) => other !== box).map((other) => rank(other) + 1)));
    }
    return ranks.get(box) ?? 0;
  };
  const columns: string[] = [];
  for (const box of siblings) {
    columns[rank(box)] = (columns[rank(box)] ?? "") + drawBox(box);
  }
  const drawn = columns.flatMap((column) => `<div class="column">${column}</div>`);
  return `<div class="columns">${drawn.join('<div class="arrow">→</div>')}</div>`;
}

function waitsFor(box: Box): Box[] {
  return [...box.after, ...box.children.flatMap(waitsFor)];
}

/** The child of `parent` that is or holds `box`. */
function enclosing(box: Box | undefined, parent: Box | undefined): Box | undefined {
  return !box || box.parent === parent ? box : enclosing(box.parent, parent);
}

function drawBox({ label, children, after }: Box): string {
  const waits = after.map((other) => `<small>after ${html(other.label)}</small>`).join("");
  return children.length > 0
    ? `<section><h2>${html(label)}</h2>${waits}${drawColumns(children)}</section>`
    : `<div class="unit">${html(label)}${waits}</div>`;
}

/** Mermaid writes `#quot;` and `#35;` for HTML's entities. No markup but a line break gets through. */
function html(label: string): string {
  const entity = (found: string, name?: string) =>
    name ? `&${/^\d/.test(name) ? "#" : ""}${name};` : found.length > 1 ? "<br>" : `&#${found.charCodeAt(0)};`;
  return label.replace(/#(\w+);|<br\s*\/?>|[&<>"]/g, entity);
}
