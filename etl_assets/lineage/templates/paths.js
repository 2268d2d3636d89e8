// The graph's data, and the paths through it. A spot is a table and a column, or WHOLE.
const WHOLE = -1;
const data = JSON.parse(document.getElementById("data").textContent);
const tables = data.tables.map((table, id) => ({
  ...table,
  id,
  jobs: table.jobs.map((job) => data.jobs[job]),
  columns: table.columns.map(([name, type, about, constants]) => ({ name, type, about, constants })),
  up: [],
  down: [],
}));
const edges = data.edges.map(([from, fromColumn, to, toColumn, job, role, rule, manual]) => ({
  up: { table: tables[from], column: fromColumn },
  down: { table: tables[to], column: toColumn },
  job: data.jobs[job],
  rule: data.rules[rule],
  role,
  manual,
}));
for (const edge of edges) {
  edge.down.table.up.push(edge);
  edge.up.table.down.push(edge);
}

const whole = (table) => ({ table, column: WHOLE });
const keyOf = ({ table, column }) => `${table.id}:${column}`;
const nameOf = ({ table, column }) =>
  column === WHOLE ? table.name : `${table.name}.${table.columns[column].name}`;

function stepsFrom({ table, column }, way, withFilters) {
  if (column === WHOLE) return table[way];
  return table[way].filter((edge) => {
    const near = edge[way === "up" ? "down" : "up"].column;
    const concernsAll = near === WHOLE && (way === "up" || edge.down.column === WHOLE);
    return (near === column || concernsAll) && (withFilters || edge.role === "value");
  });
}

// Everything upstream and downstream of a spot, nearest first.
function pathOf(start, withFilters) {
  const path = { start, spots: new Map([[keyOf(start), start]]), edges: new Map() };
  const seen = new Set();
  const queue = [[start, "up"], [start, "down"]];
  for (const [spot, way] of queue) {
    for (const edge of stepsFrom(spot, way, withFilters)) {
      const far = { table: edge[way].table, column: spot.column === WHOLE ? WHOLE : edge[way].column };
      const key = keyOf(far);
      if (!path.edges.has(edge)) path.edges.set(edge, way);
      if (!path.spots.has(key)) path.spots.set(key, { ...far, way });
      if (!seen.has(way + key)) queue.push([far, way]);
      seen.add(way + key);
    }
  }
  path.tables = new Set([...path.spots.values()].map((spot) => spot.table));
  return path;
}

function groupBy(items, key) {
  const groups = new Map();
  for (const item of items) {
    const name = key(item);
    if (!groups.has(name)) groups.set(name, []);
    groups.get(name).push(item);
  }
  return groups;
}

const unique = (items) => [...new Set(items)];
