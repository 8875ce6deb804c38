// One suite's maps, each on all runners side by side. A filter looks through every suite.
"use strict";

const MOST_NARROW_COLUMNS = 4;

// A word with = is a whole parameter, so that n=8 does not match n=80.
function passesTheFilter(shape) {
  const words = viewed("filter").toLowerCase().split(/\s+/).filter(Boolean);
  return words.every((word) => `${shape.name.toLowerCase()} `.includes(word.includes("=") ? ` ${word} ` : word));
}

// Gives an empty name for all suites.
function chosenSuite() {
  const named = viewed("suite") || suiteNamedIn(viewed("table"));
  return named || (viewed("filter") ? "" : suiteNamedIn(viewed("cell")) || (rankedSuites(shownRunners())[0] ?? ""));
}

// Gives the maps of each title together, the worst first.
function groupsOf(name) {
  const groups = new Map();
  for (const runner of shownRunners()) {
    for (const suite of runner.suites.filter((each) => ["", each.name].includes(name) && each[against()])) {
      const { maps, shapes } = suite[against()];
      for (const map of maps.map((each) => filled(each, shapes, passesTheFilter)).filter((each) => each.worst)) {
        groups.set(map.title, [...(groups.get(map.title) ?? []), { ...map, runner, suite }]);
      }
    }
  }
  const summed = [...groups].map(([title, maps]) => {
    const flagged = maps.filter((map) => FINDINGS.includes(map.worst.status));
    flagged.sort((one, other) => worstFirst(one.worst, other.worst));
    const ordered = [...flagged, ...maps.filter((map) => !flagged.includes(map))];
    return { title, maps: ordered, worstMap: ordered[0], isFlagged: flagged.length > 0, isMean: title.endsWith(": geometric mean") };
  });
  return summed.sort((one, other) => (
    one.isMean - other.isMean || other.isFlagged - one.isFlagged || (one.isFlagged ? worstFirst(one.worstMap.worst, other.worstMap.worst) : 0)
  ));
}

function fillGroup(holder, group) {
  const isWide = group.maps.some((map) => map.columns.length > MOST_NARROW_COLUMNS || map.rows.some((row) => row.label.length > 20));
  holder.style.setProperty("--narrowest", isWide ? "480px" : "295px");
  for (const map of group.maps) {
    const caption = [map.runner.name, staleness(map.runner, map.suite)].filter(Boolean).join(", ");
    const card = holder.appendChild(heatMap(caption, map, (shape) => addressOfShape(map.runner.name, shape.name)));
    if (map.chart) drawCurve(card.appendChild(element("div", { className: "curve" })), map.chart);
  }
}

// A folded group is drawn when it is opened.
function showSuite(name) {
  const groups = groupsOf(name);
  const asked = groups.filter((group) => group.title === viewed("table"));
  const flagged = groups.filter((group) => group.isFlagged && !asked.includes(group));
  const open = [...asked, ...flagged].length ? [...asked, ...flagged] : groups.slice(0, viewed("filter") ? 6 : 1);
  byId("maps").replaceChildren(groups.length ? "" : element("p", {}, whyNoMaps(name)));
  for (const group of [...open, ...groups.filter((each) => !open.includes(each))]) {
    const holder = element("div", { className: "maps" });
    if (open.includes(group)) {
      byId("maps").append(element("h4", {}, group.title), holder);
      fillGroup(holder, group);
    } else {
      const ontoggle = () => holder.hasChildNodes() || fillGroup(holder, group);
      byId("maps").append(element("details", { ontoggle }, element("summary", {}, group.title), holder));
    }
  }
}

function whyNoMaps(name) {
  if (viewed("filter")) return `No shape${name && ` of ${name}`} matches the filter.`;
  const suites = shownRunners().map((runner) => suiteOn(runner, name)).filter(Boolean);
  if (!suites.length) return name ? `No runner that is shown has the suite ${name}.` : "";
  return suites.some((suite) => suite[against()]) ? `${name} is only checked, and nothing fails.` : "There is no such comparison yet.";
}
