// What is on view, and how clicks change it.
// Beyond these, a drawing cannot be read and takes seconds to lay out. Search reaches the rest.
const [FIRST_DRAWN, GROUPS_DRAWN, GROUP_ROWS] = [60, 40, 40];
const READABLE_ZOOM = 0.55;
const view = { path: null, limit: FIRST_DRAWN, open: new Set() };

function linesOf(shown, endsOf) {
  const lines = groupBy(shown, (edge) => endsOf(edge).map((end) => end.id).join(" "));
  return [...lines.values()].flatMap((behind) => {
    const [from, to] = endsOf(behind[0]);
    const classes = [
      view.path?.edges.get(behind[0]),
      behind.every((edge) => edge.role !== "value") && "condition",
      behind.some((edge) => edge.manual) && "manual",
    ].filter(Boolean);
    const about = { from: from.name, to: to.name, edges: behind };
    return from.id && to.id && from.id !== to.id ? [{ from: from.id, to: to.id, classes, about }] : [];
  });
}

// A box for each layer, database or schema, with its tables as rows.
function drawOverview() {
  const groups = [...groupBy(tables, groupOf)].slice(0, GROUPS_DRAWN);
  const ids = new Map(groups.map(([name], at) => [name, `group${at}`]));
  const boxes = groups.map(([group, members]) => {
    const [id, about] = [ids.get(group), { group }];
    const listed = members.slice(0, GROUP_ROWS).sort((a, b) => a.title.localeCompare(b.title));
    const rows = listed.map((table) => ({ id: keyOf(whole(table)), label: table.title, classes: [], about: whole(table) }));
    if (members.length > GROUP_ROWS) {
      rows.push({ id: `${id} rest`, label: `and ${members.length - GROUP_ROWS} more…`, classes: [], about });
    }
    return { id, label: `${group} (${members.length})`, layer: members[0].layer, classes: [], about, rows };
  });
  const endsOf = (edge) => [edge.up, edge.down].map(({ table }) => ({ id: ids.get(groupOf(table)), name: groupOf(table) }));
  draw(boxes, linesOf(edges, endsOf));
  const left = unique(tables.map(groupOf)).length - groups.length;
  return counted(tables.length, "table") + (left ? `; search finds the ${counted(left, "group")} not drawn` : "");
}

function classesOf(spot, path) {
  const key = keyOf(spot);
  return [key === keyOf(path.start) ? "chosen" : path.spots.get(key)?.way ?? "aside"];
}

function boxOf(table) {
  const { path, open } = view;
  const part = (spot, label) => ({ id: keyOf(spot), label, classes: classesOf(spot, path), about: spot });
  const rows = table.columns
    .map((_, column) => ({ table, column }))
    .filter((spot) => open.has(table) || path.spots.has(keyOf(spot)))
    .map((spot) => part(spot, table.columns[spot.column].name));
  const toggle = table.columns.length ? (open.has(table) ? "−" : "+") : "";
  return { ...part(whole(table), table.title), layer: table.layer, toggle, rows };
}

function drawPath() {
  const { path, open, limit } = view;
  const drawn = new Set([...path.tables].slice(0, limit));
  const endsOf = (edge) => {
    const isDetailed = path.start.column !== WHOLE || (open.has(edge.up.table) && open.has(edge.down.table));
    return [edge.up, edge.down].map((end) => {
      const isRow = isDetailed && (open.has(end.table) || path.spots.has(keyOf(end)));
      const spot = isRow ? end : whole(end.table);
      return { id: keyOf(spot), name: nameOf(spot) };
    });
  };
  const shown = [...path.edges.keys()].filter((edge) => drawn.has(edge.up.table) && drawn.has(edge.down.table));
  draw([...drawn].map(boxOf), linesOf(shown, endsOf));
  const cut = path.tables.size > limit ? `; the nearest ${limit} are drawn` : "";
  return `${counted(path.tables.size, "table")} on the path${cut}`;
}

function refresh() {
  byId("status").textContent = view.path ? drawPath() : drawOverview();
  byId("more").hidden = !(view.path?.tables.size > view.limit);
  byId("tip").hidden = true;
  showDetails(view.path);
}

// Laying out again moves everything but this node.
function refreshAround(id) {
  const before = { ...cy.$id(id).renderedPosition() };
  refresh();
  const after = cy.$id(id).renderedPosition();
  cy.panBy({ x: before.x - after.x, y: before.y - after.y });
}

function choose(spot) {
  const path = spot && pathOf({ table: spot.table, column: spot.column }, byId("filters").checked);
  Object.assign(view, { path, limit: FIRST_DRAWN, open: new Set() });
  refresh();
  frame(spot ? keyOf(spot) : "group0", READABLE_ZOOM);
}

function search() {
  const text = byId("search").value.trim();
  if (text) showResults(text);
  else showDetails(view.path);
}

cy.on("tap", "node", ({ target }) => {
  const spot = target.scratch("about");
  if (spot.group) {
    byId("search").value = spot.group;
    search();
  } else if (target.hasClass("toggle") || target.is(".head.chosen")) {
    if (!view.open.delete(spot.table)) view.open.add(spot.table);
    refreshAround(keyOf(whole(spot.table)));
  } else {
    choose(spot);
  }
});
cy.on("mouseover mouseout", "node", ({ type, target }) => {
  byId("graph").style.cursor = type === "mouseover" ? "pointer" : "";
  if (view.path) return;
  // The overview lights up a table's path before it is clicked.
  const spot = target.scratch("about");
  const path = type === "mouseover" && spot.table && pathOf(spot, true);
  cy.batch(() => {
    for (const row of cy.nodes(".row")) {
      const about = row.scratch("about");
      const [way] = path && about.table ? classesOf(about, path) : [];
      row.classes(["row", way ?? "plain"]).toggleClass("faded", way === "aside");
    }
  });
});
cy.on("mouseover", "edge", ({ target, originalEvent }) => {
  target.addClass("pointed");
  showTip(target.scratch("about"), originalEvent);
});
cy.on("mouseout", "edge", ({ target }) => {
  target.removeClass("pointed");
  byId("tip").hidden = true;
});
byId("graph").onmouseleave = () => (byId("tip").hidden = true);
byId("overview").onclick = () => choose(null);
byId("fit").onclick = () => frame(null, 0);
byId("filters").onchange = () => view.path && choose(view.path.start);
byId("more").onclick = () => {
  view.limit *= 2;
  refreshAround(keyOf(view.path.start));
};
byId("search").oninput = byId("search").onfocus = search;
byId("search").onkeydown = ({ key }) => {
  if (key !== "Enter") return;
  search();
  byId("panel").querySelector("button")?.click();
};

choose(null);
