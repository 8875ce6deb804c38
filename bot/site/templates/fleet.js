// The overview of suites and runners, and the runners' health.
"use strict";

const DAY = 86400e3;

// The worst first.
function rankedSuites(runners) {
  const tiles = runners.flatMap((runner) => runner.suites.map((suite) => ({ name: suite.name, rank: 99, ...suite[against()]?.tile })));
  return [...new Set(tiles.sort(worstFirst).map((tile) => tile.name))];
}

function tile(runner, name) {
  const suite = suiteOn(runner, name);
  const summed = suite?.[against()]?.tile;
  if (!summed) return element("td", { className: "faint" }, suite ? "not compared" : "–");
  const lines = [...summed.facts, staleness(runner, suite)].filter(Boolean).map((fact) => element("span", {}, fact));
  const href = addressOf({ suite: name, runner: runner.name, cell: "", table: "", filter: "", night: "", show: "" });
  return element("td", { className: `square ${summed.status}` }, element("a", { href }, lines));
}

function showTiles(chosen) {
  const runners = shownRunners();
  const header = element("tr", {}, element("td", {}), runners.map((runner) => element("th", { scope: "col" }, runner.name)));
  const rows = rankedSuites(runners).map((name) => (
    element("tr", {}, element("th", { scope: "row", ariaCurrent: name === chosen ? "true" : null }, name), runners.map((runner) => tile(runner, name)))
  ));
  const table = element("table", { className: "map" }, header, rows);
  byId("tiles").replaceChildren(rows.length ? table : element("p", {}, "Nothing has been measured here yet."));
}

function noticesOf(runner) {
  const last = runner.nights.at(-1);
  if (runner.suites.some((suite) => !staleness(runner, suite))) {
    return runner.nights.length === 1 ? [`${runner.name} has had one night, so there is no history yet.`] : [];
  }
  const newest = runner.nights[Math.max(...runner.suites.map((suite) => suite.night))];
  const dated = newest ? ` Its figures are of ${day(newest)}, at ${newest.commit.slice(0, 8)}.` : "";
  return [`${runner.name} measured nothing on ${day(last)}: ${runner.problems[0] ?? runner.verdict}.${dated}`];
}

function showRunners() {
  const rows = overview.runners.map((runner) => {
    const night = runner.nights.at(-1);
    const age = Math.floor((Date.now() - Date.parse(night.created)) / DAY);
    const when = `${day(night)}${age > 1 ? ` (${age} days ago)` : ""}`;
    const verdict = [runner.verdict === "same" ? "nothing new" : runner.verdict, ...runner.problems].join("; ");
    const name = runner.arch === runner.name ? runner.name : `${runner.name} (${runner.arch})`;
    return element("p", {}, element("strong", {}, name), ` ${when}, `, commitLink(night.commit), ", anchor ", commitLink(night.anchor), `: ${verdict}`);
  });
  byId("runners").append(element("h2", {}, "Runners, on their last night"), ...rows);
  const last = overview.runners.map((runner) => day(runner.nights.at(-1))).sort().at(-1);
  byId("summary").append(last ? `last night ${last}` : "no nights yet", " ", linked("", overview.repository));
  const notices = [...overview.runners.flatMap(noticesOf), ...overview.damaged.map((message) => `Left out: ${message}`)];
  byId("notices").hidden = !notices.length;
  byId("notices").append(...notices.map((notice) => element("p", {}, notice)));
}
