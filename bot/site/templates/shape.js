// One shape on all runners, and over time. Its figures come in a script, since a page on disk may not fetch files.
"use strict";

const chunks = new Map();
const received = new Map();
let latestDrawing = 0;

function receiveSeries(name, series) {
  received.set(name, series);
}

// Gives null for a shape that the runner has never timed in full.
async function seriesOf(runner, name) {
  const column = runner.columns.indexOf(name);
  if (column < 0) return null;
  const chunk = runner.chunks[Math.floor(column / overview.chunkSize)];
  if (!chunks.has(chunk)) {
    chunks.set(chunk, new Promise((onload, onerror) => {
      document.head.append(element("script", { src: `series/${chunk}.js`, onload, onerror }));
    }));
  }
  await chunks.get(chunk);
  return received.get(chunk)[column % overview.chunkSize];
}

// What the address names is never replaced. What it leaves open is the worst there is.
function chosenShape(suite) {
  const maps = groupsOf(suite).flatMap((group) => group.maps);
  const own = maps.filter((map) => map.runner.name === viewed("runner"));
  const first = own.find((map) => FINDINGS.includes(map.worst.status)) ?? own[0] ?? maps[0];
  const name = viewed("cell") || first?.worst.name;
  const readings = overview.runners.map((runner) => ({ rank: 99, ...readingOf(runner, name ?? ""), runner })).sort(worstFirst);
  return { name, runnerName: viewed("runner") || (viewed("cell") ? readings[0] : first)?.runner.name };
}

function readingOf(runner, name) {
  return suiteOn(runner, suiteNamedIn(name))?.[against()]?.shapes.find((shape) => shape.name === name);
}

function showReadings(name) {
  const rows = overview.runners.map((runner) => {
    const reading = readingOf(runner, name);
    const suite = suiteOn(runner, suiteNamedIn(name));
    const link = element("a", { href: addressOf({ runner: runner.name, cell: name, night: "" }) }, runner.name);
    const words = reading ? [reading.sentence, staleness(runner, suite)].filter(Boolean).join(" · ") : "not measured in its last run";
    return element("tr", {}, element("th", { scope: "row" }, link), square(reading), element("td", {}, words));
  });
  byId("readings").replaceChildren(...rows);
}

function signed(pct) {
  return `${pct < 0 ? "−" : "+"}${Math.abs(pct).toFixed(1)}`;
}

function pointsOf(runner, series, showsTimes) {
  const [pct, low, high] = ["", "_low", "_high"].map((end) => series[`${against()}${end}_pct`]);
  const points = runner.nights.map((night, index) => {
    const interval = low[index] === null ? "" : ` (${signed(low[index])} to ${signed(high[index])})`;
    const change = pct[index] === null ? "not timed" : `${signed(pct[index])}%${interval}`;
    const measured = series.head[index] === null ? "" : `${series.head[index]} ${series.unit}`;
    const figures = showsTimes
      ? { value: series.head[index], anchor: series.anchor[index] }
      : { value: pct[index], low: low[index], high: high[index] };
    const commit = `${night.commit.slice(0, 8)} ${night.subject.slice(0, 60)}`;
    return { index, runner: runner.name, time: Date.parse(night.created), date: day(night), change, measured, commit, ...figures };
  });
  return points.slice(-Number(viewed("period")) || 0);
}

function eventsOf(runner, series) {
  const events = [...series.events];
  runner.nights.forEach((each, night) => {
    if (each.changes.length) events.push({ night, mark: "◆", text: `Environment: ${each.changes.join("; ")}`, cause: " " });
    if (night && each.anchor !== runner.nights[night - 1].anchor) {
      events.push({ night, mark: "■", text: `New anchor: ${each.anchor.slice(0, 8)}`, cause: " " });
    }
  });
  return events.sort((one, other) => other.night - one.night);
}

function commitsOf(night) {
  if (!night.previous || night.previous === night.commit) return [];
  const span = `${night.previous.slice(0, 8)}..${night.commit.slice(0, 8)}`;
  return [linked(`compare/${night.previous}...${night.commit}`, span)];
}

// Without a culprit, any of the night's commits may be the one.
function eventRow(runner, event) {
  const night = runner.nights[event.night];
  const span = commitsOf(night).length ? ["Somewhere in ", ...commitsOf(night)] : [];
  const blame = event.cause ? [event.culprit && commitLink(event.culprit), ` ${event.cause}`] : span;
  return tableRow("td", day(night), `${event.mark} ${event.text}`, blame);
}

function showNight(runner, points) {
  const point = points.find((each) => runner.nights[each.index].created === viewed("night")) ?? points.at(-1);
  const night = runner.nights[point.index];
  offer("night", points.map((each) => [runner.nights[each.index].created, `${each.date}: ${each.change}`]).reverse(), night.created);
  const facts = [point.date, point.change, point.measured].filter(Boolean).join(" · ");
  byId("night").replaceChildren(`${facts} · `, commitLink(night.commit), ` ${night.subject} `, ...commitsOf(night));
}

function sayInPlaceOfSeries(words) {
  for (const id of ["series", "night", "events"]) byId(id).replaceChildren();
  offer("night", [], "");
  byId("legend").textContent = words;
}

async function showShape(suite) {
  const drawing = ++latestDrawing;
  const { name, runnerName } = chosenShape(suite);
  byId("cell").hidden = !name;
  if (!name) return;
  byId("shape").textContent = name;
  showReadings(name);
  offer("runner", [...new Set([...overview.runners.map((each) => each.name), runnerName])], runnerName);
  const all = await Promise.all(overview.runners.map((each) => seriesOf(each, name))).catch(() => null);
  if (drawing !== latestDrawing) return;
  const runner = overview.runners.find((each) => each.name === runnerName);
  const series = all?.[overview.runners.indexOf(runner)];
  if (!all) return sayInPlaceOfSeries("This shape's figures could not be loaded. If the site was rebuilt, reload the page.");
  if (!runner) return sayInPlaceOfSeries(`There is no runner ${runnerName}.`);
  if (!series) {
    const isKnown = readingOf(runner, name);
    return sayInPlaceOfSeries(isKnown ? "It has no history: no night has timed it in full." : `${runnerName} has no shape ${name}.`);
  }
  if (runner.nights.length === 1) return sayInPlaceOfSeries("There is no history yet: it begins with the second night.");

  const showsTimes = Boolean(series.unit) && (viewed("show") ? viewed("show") === "times" : isSlowedByTheEnvironment(runnerName, name));
  control("show").value = showsTimes ? "times" : "percent";
  const points = pointsOf(runner, series, showsTimes);
  const others = showsTimes ? [] : overview.runners.flatMap((each, place) => (each !== runner && all[place] ? pointsOf(each, all[place], false) : []));
  const events = eventsOf(runner, series);
  const marks = events.map((event) => ({ time: Date.parse(runner.nights[event.night].created), mark: event.mark }));
  const title = showsTimes ? series.unit : `% faster than the ${against() === "step" ? "last commit" : "anchor"}`;
  showNight(runner, points);
  byId("events").replaceChildren(...events.map((event) => eventRow(runner, event)));
  await drawNights(byId("series"), { points, others, marks, title, showsTimes }, (point) => {
    location.hash = addressOf({ runner: runnerName, cell: name, night: runner.nights[point.index].created });
  });
  byId("legend").textContent = showsTimes ? "Solid: head. Dotted: the anchor, on the same night." : `Shaded: the 95% interval on ${runnerName}.`;
}
