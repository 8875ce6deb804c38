// The page: open regressions, a heat map for each runner, and the runners' health.
"use strict";

const MOST_LINKS = 6;
const DAY = 86400e3;

for (const runner of overview.runners) {
  runner.cells = runner.cells.map(([suite, op, params, unit, threshold, drift, step], index) => {
    const cell = { index, suite, op: op || "geometric mean", params: Object.fromEntries(params), unit, threshold, drift, step };
    return { ...cell, name: `${suite}: ${cellName(cell)}` };
  });
}

function showCell(runner, cell) {
  location.hash = addressOf({ runner, cell });
  document.getElementById("cell").scrollIntoView({ block: "nearest" });
}

function regressionEntry(regression) {
  const cells = regression.cells.slice(0, MOST_LINKS).map(([runner, cell]) => {
    const onclick = (event) => {
      event.preventDefault();
      showCell(runner, cell);
    };
    return element("a", { href: `#${new URLSearchParams({ runner, cell })}`, onclick }, cell);
  });
  const facts = [
    [`${regression.status}${regression.accepted ? `: ${regression.accepted}` : ""}, found on ${regression.found}`],
    regression.issue && [" · ", linked(`issues/${regression.issue}`, `issue ${regression.issue}`)],
    regression.pull && [" · ", linked(`pull/${regression.pull}`, `pull request ${regression.pull}`)],
  ];
  return element(
    "article",
    { className: regression.status },
    element("h3", {}, `${regression.status === "open" ? "▼ " : ""}${regression.title}`),
    element("p", {}, regression.culprit && commitLink(regression.culprit), ` ${regression.cause} `,
      element("span", { className: "faint" }, ...facts.filter(Boolean).flat())),
    element("p", {}, ...cells),
  );
}

function showRegressions() {
  const open = overview.regressions.filter((each) => each.status === "open");
  const past = overview.regressions.filter((each) => each.status !== "open");
  const fold = element("details", {}, element("summary", {}, `Recovered or accepted: ${past.length}`), ...past.map(regressionEntry));
  const heading = element("h2", {}, `Open regressions: ${open.length || "none"}`);
  document.getElementById("regressions").append(heading, ...open.map(regressionEntry), past.length ? fold : "");
}

function showRunners() {
  const rows = overview.runners.map((runner) => {
    const night = runner.nights.at(-1);
    const age = Math.floor((Date.now() - Date.parse(night.created)) / DAY);
    const when = `${day(night)}${age > 1 ? ` (${age} days ago)` : ""}`;
    const verdict = [runner.verdict === "same" ? "nothing new" : runner.verdict, ...runner.problems].join("; ");
    return tableRow("td", runner.name, runner.arch, when, commitLink(night.commit), commitLink(night.anchor), verdict);
  });
  const header = tableRow("th", "runner", "architecture", "last night", "commit", "anchor", "outcome");
  document.getElementById("runners").append(element("h2", {}, "Runners"), element("table", {}, header, ...rows));
  const last = overview.runners.map((runner) => day(runner.nights.at(-1))).sort().at(-1);
  document.getElementById("summary").append(last ? `last night ${last}` : "no nights yet", " ", linked("", overview.repository));
  const damaged = document.getElementById("damaged");
  damaged.hidden = !overview.damaged.length;
  damaged.append(element("h2", {}, "Files left out"), ...overview.damaged.map((message) => element("p", {}, message)));
}

// A word with = is a whole parameter, so that n=8 does not match n=80.
function filtered(cells) {
  const words = viewed("filter").toLowerCase().split(/\s+/).filter(Boolean);
  return cells.filter((cell) => words.every((word) => `${cell.name.toLowerCase()} `.includes(word.includes("=") ? ` ${word} ` : word)));
}

function judged(cell) {
  const pct = viewed("against") === "step" ? cell.step : cell.drift;
  const moved = pct < 0 ? "slower" : "faster";
  return { ...cell, pct, verdict: pct === null ? "not measured" : Math.abs(pct) > cell.threshold ? moved : "within the threshold" };
}

function worst(cells) {
  return cells.reduce((lowest, cell) => ((cell.pct ?? Infinity) < (lowest.pct ?? Infinity) ? cell : lowest), cells[0]);
}

function showMaps(runners) {
  const shown = runners.map((runner) => {
    const current = filtered(runner.cells).filter((cell) => cell.unit && (cell.drift ?? cell.step) !== null);
    return { runner, tables: tablesOf(current.map(judged)) };
  });
  const all = shown.flatMap(({ tables }) => [...tables.values()].flat());
  const names = [...new Set(all.map((cell) => cell.table))];
  const table = names.includes(viewed("table")) ? viewed("table") : worst(all)?.table;
  offer("table", names, table);
  const maps = document.getElementById("maps");
  maps.replaceChildren(all.length ? "" : element("p", {}, "No cell matches."));
  for (const { runner, tables } of shown.filter((each) => each.tables.has(table))) {
    const title = runner.arch === runner.name ? runner.arch : `${runner.arch} · ${runner.name}`;
    maps.append(heatMap(title, tables.get(table), (cell) => showCell(runner.name, cell.name)));
  }
}

function showSeries(runners) {
  const cells = runners.flatMap((runner) => filtered(runner.cells).map((cell) => ({ ...judged(cell), runner })));
  const ofRunner = cells.filter((cell) => cell.runner.name === viewed("runner"));
  const pool = ofRunner.length ? ofRunner : cells;
  const cell = pool.find((each) => each.name === viewed("cell")) ?? worst(pool);
  document.getElementById("cell").hidden = !cell;
  if (!cell) return;
  offer("runner", runners.map((runner) => runner.name), cell.runner.name);
  offer("cell", cells.filter((each) => each.runner === cell.runner).map((each) => each.name), cell.name);
  drawSeries(cell.runner, cell);
}

let mapsView = null;

function show() {
  document.documentElement.dataset.theme = viewed("theme");
  for (const name of ["theme", "against", "filter", "show"]) control(name).value = viewed(name);
  offer("arch", [...new Set(overview.runners.map((runner) => runner.arch))], viewed("arch"), "all");
  const runners = overview.runners.filter((runner) => ["", runner.arch].includes(viewed("arch")));
  const view = JSON.stringify(["against", "arch", "filter", "table"].map(viewed));
  if (view !== mapsView) showMaps(runners);
  mapsView = view;
  showSeries(runners);
}

for (const each of document.querySelectorAll("[data-view]")) {
  each.addEventListener("change", () => {
    const runner = each.dataset.view === "cell" ? { runner: control("runner").value } : {};
    location.hash = addressOf({ ...runner, [each.dataset.view]: each.value });
  });
}
addEventListener("hashchange", show);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", show);
showRegressions();
showRunners();
show();
