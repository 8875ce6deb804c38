// Draws with Vega-Lite, in the page's colours and at the width that there is.
"use strict";

const ROOM_FOR_AXIS = 60;
const PIXELS_A_DATE = 90;
const LEAST_PCT = 2; // on the axis, so that noise does not fill the chart
const OTHER_COLOURS = ["#9a6fd0", "#2a9d8f", "#b08900", "#d45f9e", "#6c757d"];
const views = new Map();

function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

async function draw(holder, spec) {
  const words = { labelColor: colour("text"), titleColor: colour("text"), titleFontWeight: "normal" };
  const config = {
    background: null,
    view: { stroke: null },
    axis: { ...words, gridColor: colour("line"), domain: false, ticks: false, labelPadding: 4 },
    legend: words,
  };
  const { view } = await vegaEmbed(holder, spec, { config, actions: false, renderer: "svg" });
  for (const [earlier, its] of views) {
    if (earlier === holder || !earlier.isConnected) {
      its.finalize();
      views.delete(earlier);
    }
  }
  views.set(holder, view);
  return view;
}

function drawCurve(holder, spec) {
  const width = holder.clientWidth - ROOM_FOR_AXIS;
  const panels = spec.vconcat.map((panel) => ({ ...panel, width, height: panel.height * 0.7 }));
  return draw(holder, structuredClone({ ...spec, title: undefined, vconcat: panels }));
}

// Labels only nights, and only as many as fit.
function nightAxis(points, width) {
  const [first, last] = [points[0].time, points.at(-1).time].sort((one, other) => one - other);
  const step = Math.ceil(points.length / Math.max(width / PIXELS_A_DATE, 2));
  const values = points.filter((_, place) => (points.length - 1 - place) % step === 0).map((point) => point.time);
  const axis = { values, format: "%Y-%m-%d", labelOverlap: "greedy", labelSeparation: 8, labelFlush: true, grid: false };
  return { field: "time", type: "temporal", title: null, axis, scale: { type: "utc", domain: [first, last], padding: 8 } };
}

async function drawNights(holder, { points, others, marks, title, showsTimes }, onChoice) {
  const width = holder.parentElement.querySelector("h2").clientWidth;
  const x = nightAxis(points, width);
  const isShown = ({ time }) => time >= x.scale.domain[0] && time <= x.scale.domain[1];
  const y = (field) => ({ field, type: "quantitative", title, scale: { zero: !showsTimes } });
  const least = { values: showsTimes ? [] : [{ value: -LEAST_PCT }, { value: LEAST_PCT }] };
  const names = [...new Set([points[0].runner, ...others.map((point) => point.runner)])];
  const color = {
    field: "runner",
    scale: { domain: names, range: [colour("link"), ...OTHER_COLOURS] },
    legend: names.length > 1 ? { orient: "top", title: null, columns: Math.floor(width / PIXELS_A_DATE) } : null,
  };
  const events = { values: marks.filter(isShown) };
  const tooltip = [["date", "night"], ["change", "faster"], ["measured", "measured"], ["commit", "commit"]]
    .map(([field, name]) => ({ field, title: name }));
  const layers = [
    { data: least, mark: { type: "rule", opacity: 0, aria: false }, encoding: { y: y("value") } },
    { data: events, mark: { type: "rule", color: colour("faint"), strokeDash: [4, 4] }, encoding: { x } },
    { data: events, mark: { type: "text", y: -6, color: colour("text") }, encoding: { x, text: { field: "mark" } } },
    { data: { values: others.filter(isShown) }, mark: { type: "line", strokeWidth: 1 }, encoding: { x, y: y("value"), color } },
    { mark: { type: "area", color: colour("band") }, encoding: { x, y: y("low"), y2: { field: "high" } } },
    { mark: { type: "line", color: colour("faint"), strokeDash: [2, 3] }, encoding: { x, y: y("anchor") } },
    { mark: { type: "line", strokeWidth: 2, point: { size: points.length > 60 ? 6 : 30 } }, encoding: { x, y: y("value"), color } },
    // A wide, unseen line for each night, to hover over and click.
    { name: "nights", mark: { type: "rule", strokeWidth: Math.min(width / points.length, 60), opacity: 0, cursor: "pointer" }, encoding: { x, tooltip } },
  ];
  const layer = layers.filter((each) => (
    (each.data?.values ?? points).some((point) => Number.isFinite(point[each.encoding.y?.field ?? "time"]))
  ));
  const view = await draw(holder, { width, height: 300, autosize: { type: "fit", contains: "padding" }, data: { values: points }, layer });
  view.addEventListener("click", (_, item) => item?.datum?.index !== undefined && onChoice(item.datum));
}
