// Draws boxes, each a heading with rows below it, and the lines between them.
const LAYERS = {
  api: ["API", "#475569", "#e2e8f0"],
  file: ["Files", "#57534e", "#e7e5e4"],
  ods: ["ODS", "#0e7490", "#cffafe"],
  import: ["Imports", "#4d7c0f", "#ecfccb"],
  config: ["Configuration", "#a16207", "#fef3c7"],
  record: ["Records", "#9f1239", "#ffe4e6"],
  dwd: ["DWD", "#15803d", "#dcfce7"],
  dws: ["DWS", "#6d28d9", "#ede9fe"],
  ads: ["ADS", "#be185d", "#fce7f3"],
  other: ["Other tables", "#1d4ed8", "#dbeafe"],
  report: ["Reports", "#c2410c", "#ffedd5"],
};
const FONT = "system-ui, sans-serif";
const [HEAD, ROW, PADDING, TOGGLE, LONGEST] = [38, 21, 8, 22, 44];
const [UP, DOWN] = ["#2563eb", "#ea580c"];

const lineIn = (colour) => ({ "line-color": colour, "target-arrow-color": colour });
const cy = cytoscape({
  container: document.getElementById("graph"),
  autoungrabify: true,
  autounselectify: true,
  boxSelectionEnabled: false,
  minZoom: 0.05,
  maxZoom: 2,
  style: Object.entries({
    node: {
      shape: "rectangle", width: "data(width)", height: "data(height)", label: "data(label)",
      color: "#1f2937", "font-family": FONT, "font-size": 12, "min-zoomed-font-size": 3,
      "text-valign": "center", "text-halign": "right",
      "text-wrap": "wrap", "text-justification": "left", "line-height": 1.2,
      "text-margin-x": (node) => PADDING - node.data("width"),
      "background-color": "#fff", "border-width": 1, "border-color": "#cbd5e1",
    },
    ".head": {
      shape: "round-rectangle", "corner-radius": 5, "font-weight": 600,
      "background-color": "data(fill)", "border-color": "data(tone)",
    },
    ".toggle": {
      "background-opacity": 0, "border-width": 0, "font-size": 16, color: "data(tone)",
      "text-halign": "center", "text-margin-x": 0, "z-index": 2,
    },
    edge: {
      width: 1.2, ...lineIn("#a8b5c7"), "target-arrow-shape": "triangle", "arrow-scale": 0.7,
      "source-endpoint": "50% 0", "target-endpoint": "-50% 0", "edge-distances": "endpoints",
      "curve-style": "unbundled-bezier",
      "control-point-weights": "data(weights)", "control-point-distances": "data(distances)",
    },
    "edge.condition": { "line-style": "dashed", opacity: 0.55 },
    "edge.up": { width: 1.7, ...lineIn(UP), "z-index": 1 },
    "edge.down": { width: 1.7, ...lineIn(DOWN), "z-index": 1 },
    "edge.manual": { width: 2.5, "line-style": "dotted", ...lineIn("#a21caf") },
    "edge.pointed": { width: 3.5, opacity: 1, "z-index": 2 },
    ".row.up": { "background-color": "#dbeafe" },
    ".row.down": { "background-color": "#ffedd5" },
    "node.chosen": { "background-color": "#1f2937", "border-color": "#1f2937", color: "#fff" },
    ".toggle.chosen": { "background-opacity": 0 },
    "node.faded": { "text-opacity": 0.3 },
  }).map(([selector, style]) => ({ selector, style })),
});

const ruler = document.createElement("canvas").getContext("2d");
const clipped = (text) => (text.length > LONGEST ? `…${text.slice(1 - LONGEST)}` : text);
function widthOf(text, font) {
  ruler.font = `${font} ${FONT}`;
  return Math.max(...text.split("\n").map((line) => ruler.measureText(line).width)) + 2 * PADDING;
}

// Paths are long, so a heading takes two lines, broken after the _ . / or space nearest its middle.
function folded(text) {
  const middle = text.length / 2;
  const breaks = [...text.matchAll(/[_./ ](?=.)/g)].map((found) => found.index + 1);
  const at = breaks.sort((a, b) => Math.abs(a - middle) - Math.abs(b - middle))[0];
  return text.length > 16 && at ? `${clipped(text.slice(0, at))}\n${clipped(text.slice(at))}` : clipped(text);
}

// A box is { id, label, layer, toggle, classes, about, rows: [{ id, label, classes, about }] }.
// A line is { from, to, classes, about }, between the ids of boxes or rows.
function draw(boxes, lines) {
  const layout = new dagre.graphlib.Graph().setGraph({ rankdir: "LR", nodesep: 14, edgesep: 10, ranksep: 46 });
  const boxOf = new Map();
  for (const box of boxes) {
    const widths = box.rows.map((row) => widthOf(clipped(row.label), "12px"));
    const width = Math.max(widthOf(folded(box.label), "600 12px") + TOGGLE - PADDING / 2, ...widths);
    layout.setNode(box.id, { width, height: HEAD + ROW * box.rows.length });
    for (const part of [box, ...box.rows]) boxOf.set(part.id, box.id);
  }
  for (const line of lines) {
    const [from, to] = [boxOf.get(line.from), boxOf.get(line.to)];
    if (from !== to) layout.setEdge(from, to, { weight: line.classes.includes("condition") ? 1 : 4 });
  }
  dagre.layout(layout);

  const nodes = new Map(boxes.flatMap((box) => partsOf(box, layout.node(box.id))).map((n) => [n.data.id, n]));
  const curves = lines.map(({ from, to, classes, about }) => {
    const route = layout.edge(boxOf.get(from), boxOf.get(to))?.points.slice(1, -1) ?? [];
    const data = { source: from, target: to, ...curve(nodes.get(from), nodes.get(to), route) };
    return { data, scratch: { about }, classes };
  });
  cy.batch(() => {
    cy.elements().remove();
    cy.add([...nodes.values(), ...curves]);
  });
}

function partsOf(box, { x, y, width, height }) {
  const [, tone, fill] = LAYERS[box.layer];
  const top = y - height / 2;
  const part = (kind, { id, label, classes, about }, size, position) => ({
    data: { id, label: (kind === "head" ? folded : clipped)(label), tone, fill, ...size },
    classes: [kind, ...classes],
    scratch: { about },
    position,
  });
  const toggle = { ...box, id: `${box.id}+`, label: box.toggle };
  const corner = { x: x + (width - TOGGLE) / 2, y: top + HEAD / 2 };
  return [
    part("head", box, { width, height: HEAD }, { x, y: top + HEAD / 2 }),
    ...(box.toggle ? [part("toggle", toggle, { width: TOGGLE, height: HEAD }, corner)] : []),
    ...box.rows.map((row, at) => part("row", row, { width, height: ROW }, { x, y: top + HEAD + ROW * (at + 0.5) })),
  ];
}

// A line leaves and arrives level, and on a long way follows dagre's route between the boxes.
function curve(from, to, route) {
  const start = { x: from.position.x + from.data.width / 2, y: from.position.y };
  const end = { x: to.position.x - to.data.width / 2, y: to.position.y };
  const [dx, dy] = [end.x - start.x, end.y - start.y];
  const isLong = route.length > 1;
  const reach = isLong || dx <= 0 ? 24 : dx * 0.4;
  const points = [{ ...start, x: start.x + reach }, ...(isLong ? route : []), { ...end, x: end.x - reach }];
  // Cytoscape wants each control point along and across the straight line.
  const length = Math.hypot(dx, dy) || 1;
  return {
    weights: points.map(({ x, y }) => ((x - start.x) * dx + (y - start.y) * dy) / length ** 2),
    distances: points.map(({ x, y }) => ((y - start.y) * dx - (x - start.x) * dy) / length),
  };
}

// Shows all of the drawing or, where that would be too small to read, the part around one node.
function frame(id, smallest) {
  cy.fit(undefined, 30);
  const zoom = Math.min(Math.max(cy.zoom(), smallest), 1.1);
  const isWhole = zoom <= cy.zoom();
  cy.zoom(zoom);
  cy.center();
  if (isWhole) return;
  const [all, at] = [cy.nodes().renderedBoundingBox(), cy.$id(id).renderedPosition()];
  const shift = (wanted, low, high, size) =>
    high - low < size - 40 ? 0 : Math.min(Math.max(size / 2 - wanted, size - 20 - high), 20 - low);
  cy.panBy({ x: shift(at.x, all.x1, all.x2, cy.width()), y: shift(at.y, all.y1, all.y2, cy.height()) });
}
