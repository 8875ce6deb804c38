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

function tracesOf(runner, cell, series) {
  const x = runner.nights.map((night) => night.created);
  const text = runner.nights.map((night) => asLabel(`${night.commit.slice(0, 8)} ${night.subject.slice(0, 60)}`));
  const line = (name, y, style) => ({
    name, x, y, text, mode: "lines+markers", marker: { size: 4 }, line: { width: 1.5, ...style },
    hovertemplate: "%{y}<br>%{text}<extra></extra>",
  });
  if (viewed("show") === "times" && cell.unit) {
    const anchor = line("anchor", series.anchor, { color: colour("faint"), dash: "dot" });
    return [[anchor, line("head", series.head, { color: colour("link") })], cell.unit.replace("us", "µs")];
  }
  const step = viewed("against") === "step";
  const [middle, ...ends] = ["", "_low", "_high"].map((end) => series[`${step ? "step" : "drift"}${end}_pct`]);
  const [low, high] = ends.map((y) => ({ x, y, mode: "lines", line: { width: 0 }, hoverinfo: "skip", connectgaps: true }));
  const band = { ...high, name: "95% interval", fill: "tonexty", fillcolor: colour("band") };
  const traces = [{ ...low, showlegend: false }, band, line("head", middle, { color: colour("link") })];
  return [traces, `% faster than the ${step ? "last commit" : "anchor"}`];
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
  const [traces, unit] = tracesOf(runner, cell, series);
  const at = (event) => runner.nights[event.night].created;
  const isEnvironment = (event) => event.mark === "◆";
  const layout = themed({
    xaxis: { type: "date" },
    yaxis: { title: { text: asLabel(unit) } },
    legend: { orientation: "h" },
    hovermode: "x",
    margin: { l: 10, r: 10, t: 24, b: 10 },
    shapes: events.map((event) => ({
      type: "line", x0: at(event), x1: at(event), yref: "paper", y0: 0, y1: 1,
      line: { width: 1, color: colour(event.mark === "▼" ? "slower" : "faint"), dash: isEnvironment(event) ? "dash" : "solid" },
    })),
    annotations: events.map((event) => ({
      x: at(event), yref: "paper", y: 1, yanchor: "bottom", showarrow: false, text: event.mark, hovertext: asLabel(event.text),
    })),
  });
  const chart = await Plotly.newPlot("series", traces, layout, CHART_OPTIONS);
  said.textContent = "Click a night for its commits.";
  chart.on("plotly_click", ({ points: [{ pointIndex }] }) => {
    said.replaceChildren(`${day(runner.nights[pointIndex])} `, ...nightText(runner, pointIndex));
  });
  document.getElementById("events").replaceChildren(...events.map((event) => (
    tableRow("td", day(runner.nights[event.night]), `${event.mark} ${event.text}`, nightText(runner, event.night))
  )));
}
