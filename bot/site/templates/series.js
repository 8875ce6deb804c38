// One cell over time. Its figures come in a script, since a page on disk may not fetch files.
"use strict";

const chunks = new Map();
const received = new Map();
let latestDrawing = 0;

function receiveSeries(name, series) {
  received.set(name, series);
}

async function seriesOf(runner, cell) {
  const name = runner.chunks[Math.floor(cell.index / overview.chunkSize)];
  if (!chunks.has(name)) {
    chunks.set(name, new Promise((onload, onerror) => {
      document.head.append(element("script", { src: `series/${name}.js`, onload, onerror }));
    }));
  }
  await chunks.get(name);
  return received.get(name)[cell.index % overview.chunkSize];
}

function eventsOf(runner, series) {
  const events = series.changes.map(([night, pct]) => (
    { night, mark: pct < 0 ? "▼" : "▲", text: `Change point: ${changeText(pct).replace(/\d$/, "$&%")}` }
  ));
  runner.nights.forEach((each, night) => {
    if (each.changes.length) events.push({ night, mark: "◆", text: `Environment: ${each.changes.join("; ")}` });
    if (night && each.anchor !== runner.nights[night - 1].anchor) {
      events.push({ night, mark: "■", text: `New anchor: ${each.anchor.slice(0, 8)}` });
    }
  });
  return events.sort((one, other) => other.night - one.night);
}

function linesOf(cell, series) {
  if (viewed("show") === "times" && cell.unit) {
    const lines = { head: series.head, anchor: series.anchor };
    return { lines, unit: cell.unit === "us" ? "µs" : "t/s", legend: "Solid: head. Dotted: the anchor, on the same night." };
  }
  const step = viewed("against") === "step";
  const [head, low, high] = ["", "_low", "_high"].map((end) => series[`${step ? "step" : "drift"}${end}_pct`]);
  return { lines: { head, low, high }, unit: `% faster than the ${step ? "last commit" : "anchor"}`, legend: "Shaded: the 95% interval." };
}

function nightText(runner, index) {
  const night = runner.nights[index];
  const since = night.previous && night.previous !== night.commit
    ? [" · ", linked(`compare/${night.previous}...${night.commit}`, `since ${night.previous.slice(0, 8)}`)]
    : [];
  return [commitLink(night.commit), ` ${night.subject}`, ...since];
}

async function drawSeries(runner, cell) {
  const drawing = ++latestDrawing;
  const said = document.getElementById("night");
  const series = await seriesOf(runner, cell).catch(() => null);
  if (drawing !== latestDrawing) return;
  if (!series) {
    said.textContent = "This cell's figures could not be loaded. If the site was rebuilt, reload the page.";
    return;
  }
  const events = eventsOf(runner, series);
  const times = runner.nights.map((night) => Date.parse(night.created));
  const labels = runner.nights.map((night) => `${night.commit.slice(0, 8)} ${night.subject.slice(0, 60)}`);
  const { legend, ...shown } = linesOf(cell, series);
  const marks = events.map((event) => ({ time: times[event.night], mark: event.mark }));
  await plot({ times, labels, events: marks, ...shown }, (night) => {
    said.replaceChildren(`${day(runner.nights[night])} `, ...nightText(runner, night));
  });
  document.getElementById("legend").textContent = legend;
  said.textContent = "Click a night for its commits, or drag to zoom.";
  document.getElementById("events").replaceChildren(...events.map((event) => (
    tableRow("td", day(runner.nights[event.night]), `${event.mark} ${event.text}`, nightText(runner, event.night))
  )));
}
