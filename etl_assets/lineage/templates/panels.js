// The search results, the details and the tooltip. Names only ever become text nodes.
const LISTED = 200;
const byId = (id) => document.getElementById(id);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const groupOf = (table) => table.place || LAYERS[table.layer][0];

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children.flat().filter(Boolean));
  return made;
}

function capped(items, show) {
  const rest = items.length - LISTED;
  return [...items.slice(0, LISTED).map(show), rest > 0 && element("small", "", `and ${rest} more`)];
}

function entry(spot) {
  const column = spot.table.columns[spot.column];
  const label = column ? [column.name, element("small", "", spot.table.title)] : spot.table.title;
  const button = element("button", "entry", label);
  button.style.setProperty("--tone", LAYERS[spot.table.layer][1]);
  button.onclick = () => choose(spot);
  return button;
}

function section(title, items, show) {
  return items.length ? [element("h3", "", `${title} (${items.length})`), ...capped(items, show)] : [];
}

const fill = (id, ...parts) => byId(id).replaceChildren(element("div", "", ...parts));

function showResults(text) {
  const words = text.toLowerCase().split(/\s+/).filter(Boolean);
  const has = (name) => words.every((word) => name.toLowerCase().includes(word));
  const named = tables.filter((table) => has(`${table.name} ${groupOf(table)}`));
  const columns = tables
    .flatMap((table) => table.columns.map((_, column) => ({ table, column })))
    .filter((spot) => has(nameOf(spot)) && !has(spot.table.name));
  const written = tables.filter((table) => !has(table.name) && table.jobs.some((job) => has(job.name)));
  // An exact name comes first, so that Enter picks it.
  const isExact = (spot) => `.${nameOf(spot)}`.toLowerCase().endsWith(`.${words.join(" ")}`);
  const ranked = (spots) => spots.sort((a, b) => isExact(b) - isExact(a));
  const parts = [
    section("Tables", ranked(named.map(whole)), entry),
    section("Columns", ranked(columns), entry),
    section("Written by such a job", written.map(whole), entry),
  ].flat();
  fill("panel", parts.length ? parts : element("p", "", "Nothing has that name."));
}

function jobCard(job, isBrief) {
  const coming = job.next.map((time) => element("small", "", time));
  return element(
    "div", "job",
    element("b", "", job.name),
    element("small", "", `${job.kind} ${job.file}`),
    (job.schedules.length ? job.schedules : ["none known"]).map((text) => element("p", "", `Schedule: ${text}`)),
    element("p", "", `Last run: ${job.last || "none on record"}`),
    job.next.length > 0 && element("details", "", element("summary", "", `Next: ${job.next[0]}`), coming.slice(1)),
    isBrief ? [] : capped(job.unresolved, (reason) => element("p", "warning", `Unresolved: ${reason}`)),
  );
}

function showDetails(path) {
  if (!path) {
    const columns = tables.reduce((sum, table) => sum + table.columns.length, 0);
    fill(
      "panel",
      element("h2", "", "The whole graph"),
      element("p", "", `${counted(tables.length, "table")}, ${counted(columns, "column")} and ${counted(data.jobs.length, "job")}.`),
      element("p", "", "Choose a table or a column to see where it comes from and what it feeds."),
      section("Unresolved", data.unresolved, (reason) => element("p", "warning", reason)),
    );
    return;
  }
  const { table } = path.start;
  const column = table.columns[path.start.column];
  const into = column ? stepsFrom(path.start, "up", true) : [];
  const rules = unique(into.filter((edge) => edge.role === "value" && edge.rule).map((edge) => edge.rule));
  const conditions = groupBy(into.filter((edge) => edge.role !== "value"), (edge) => keyOf(edge.up));
  const spots = (way) => [...path.spots.values()].filter((spot) => spot.way === way);
  fill(
    "panel",
    element("small", "", column || table.name !== table.title ? table.name : groupOf(table)),
    element("h2", "", column ? column.name : table.title),
    element("p", "", column ? [column.type, column.about].filter(Boolean).join(". ") : table.about),
    rules.map((rule) => element("code", "", rule)),
    column ? column.constants.map((rule) => element("code", "", `constant: ${rule}`)) : [],
    section("Written by", table.jobs, (job) => jobCard(job, false)),
    section("Upstream", spots("up"), entry),
    section("Downstream", spots("down"), entry),
    section("Rows chosen by", [...conditions.values()], ([edge]) => entry(edge.up)),
  );
}

function showTip({ from, to, edges: behind }, { clientX, clientY }) {
  const jobs = unique(behind.map((edge) => edge.job));
  const rules = unique(behind.map((edge) => edge.rule));
  const roles = unique(behind.map((edge) => edge.role)).join(", ");
  fill(
    "tip",
    element("p", "", element("small", "", "from "), from),
    element("p", "", element("small", "", "to "), to),
    element("small", "", roles + (behind.some((edge) => edge.manual) ? ", manual" : "")),
    rules.length === 1 && rules[0] && element("code", "", rules[0].slice(0, 300)),
    jobs.slice(0, 3).map((job) => jobCard(job, true)),
    jobs.length > 3 && element("small", "", `and ${counted(jobs.length - 3, "more job")}`),
  );
  const tip = byId("tip");
  tip.hidden = false;
  tip.style.left = `${Math.min(clientX + 14, innerWidth - tip.offsetWidth - 8)}px`;
  tip.style.top = `${Math.max(Math.min(clientY + 14, innerHeight - tip.offsetHeight - 8), 8)}px`;
}
