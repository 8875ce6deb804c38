// What the report of one run and the dashboard both draw with.
"use strict";

const MARKS = { slower: "▼", faster: "▲", inconclusive: "?" };
const CHART_OPTIONS = { displayModeBar: false, responsive: true };
const FULL_COLOUR_PCT = 15;

// Children that are strings become text, never markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child !== null && child !== ""));
  return made;
}

// Plotly reads tags in its labels.
function asLabel(text) {
  return String(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

function changeText(pct) {
  if (pct === null) return "–";
  const ratio = Math.max(1 + pct / 100, 1e-4);
  if (ratio >= 2 || ratio <= 0.5) return `${Math.max(ratio, 1 / ratio).toFixed(1)}×`;
  return `${pct < 0 ? "−" : "+"}${Math.abs(pct).toFixed(1)}`;
}

function cellName(cell, without = []) {
  const params = Object.entries(cell.params).filter(([key]) => !without.includes(key));
  return [cell.op, ...params.map(([key, value]) => `${key}=${value}`)].join(" ");
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

// Types down and widths across where there are such; otherwise whatever varies.
function axesOf(family) {
  const keys = Object.keys(family[0].params);
  const varying = keys.filter((key) => family.some((cell) => cell.params[key] !== family[0].params[key]));
  const column = keys.includes("n") ? "n" : varying.findLast((key) => !key.startsWith("type"));
  const row = keys.find((key) => key.startsWith("type")) ?? varying.find((key) => key !== column);
  return { row, column };
}

// Gives each cell its row and column, and groups those that agree on everything else.
function tablesOf(cells) {
  const families = groupBy(cells, (cell) => JSON.stringify([cell.suite, cell.op, Object.keys(cell.params)]));
  const placed = [...families.values()].flatMap((family) => {
    const { row, column } = axesOf(family);
    const label = (cell, key) => (key.startsWith("type") ? cell.params[key] : `${key}=${cell.params[key]}`);
    return family.map((cell) => ({
      ...cell,
      row: row ? label(cell, row) : cell.op,
      column: column ? label(cell, column) : " ",
      table: (cell.suite ? `${cell.suite}: ` : "") + cellName(cell, [row, column]),
    }));
  });
  return groupBy(placed, (cell) => cell.table);
}

function themed(layout) {
  const axis = { gridcolor: colour("line"), zerolinecolor: colour("faint"), automargin: true };
  return {
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    font: { color: colour("text"), family: "system-ui, sans-serif", size: 12 },
    margin: { l: 10, r: 10, t: 10, b: 10 },
    ...layout,
    xaxis: { ...axis, ...layout.xaxis },
    yaxis: { ...axis, ...layout.yaxis },
  };
}

// Each square carries its figure and a mark, so that colour adds nothing that the text lacks.
async function drawHeatMap(chart, cells, onChoice) {
  const rows = [...groupBy(cells, (cell) => cell.row).keys()];
  const columns = [...groupBy(cells, (cell) => cell.column).keys()];
  columns.sort((one, other) => one.localeCompare(other, "en", { numeric: true }));
  const grid = rows.map(() => columns.map(() => null));
  for (const cell of cells) grid[rows.indexOf(cell.row)][columns.indexOf(cell.column)] = cell;
  const each = (value, missing) => grid.map((row) => row.map((cell) => (cell ? value(cell) : missing)));
  const trace = {
    type: "heatmap",
    x: columns.map(asLabel),
    y: rows.map(asLabel),
    z: each((cell) => cell.pct ?? 0, null),
    text: each((cell) => `${MARKS[cell.verdict] ?? ""}${changeText(cell.pct)}`, ""),
    hovertext: each((cell) => asLabel(`${cellName(cell)}: ${cell.verdict}`), ""),
    texttemplate: "%{text}",
    textfont: { color: colour("text"), size: 12 },
    hoverinfo: "text",
    hoverongaps: false,
    colorscale: [[0, colour("slower-fill")], [0.5, colour("page")], [1, colour("faster-fill")]],
    zmin: -FULL_COLOUR_PCT,
    zmax: FULL_COLOUR_PCT,
    showscale: false,
    xgap: 2,
    ygap: 2,
  };
  const axis = { type: "category", fixedrange: true, showgrid: false, ticks: "", dtick: 1 };
  chart.style.height = `${36 + 24 * rows.length}px`;
  chart.style.minWidth = `${70 + 46 * columns.length}px`;
  const layout = themed({ xaxis: { ...axis, side: "top" }, yaxis: { ...axis, autorange: "reversed" } });
  await Plotly.newPlot(chart, [trace], layout, CHART_OPTIONS);
  chart.on("plotly_click", ({ points: [{ pointIndex: [row, column] }] }) => {
    if (onChoice && grid[row][column]) onChoice(grid[row][column]);
  });
}

// A page of many charts opens as fast as one of few.
function whenVisible(chart, draw) {
  const observer = new IntersectionObserver((entries) => {
    if (entries.some((entry) => entry.isIntersecting)) {
      observer.disconnect();
      draw();
    }
  }, { rootMargin: "600px" });
  observer.observe(chart);
}
