// The heat maps that the report of one run and the dashboard share.
"use strict";

const MARKS = { slower: "▼", faster: "▲", inconclusive: "?" };
const FULL_COLOUR_PCT = 15;

// Children that are strings become text, never markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child !== null && child !== ""));
  return made;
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

function square(cell, onChoice) {
  if (!cell) return element("td", {});
  const text = `${MARKS[cell.verdict] ?? ""}${changeText(cell.pct)}`;
  const shown = onChoice ? element("button", { onclick: () => onChoice(cell) }, text) : text;
  const made = element("td", { className: "square", title: `${cellName(cell)}: ${cell.verdict}` }, shown);
  const strength = Math.min(Math.abs(cell.pct ?? 0) / FULL_COLOUR_PCT, 1) * 100;
  made.style.background = `color-mix(in srgb, var(--${cell.pct < 0 ? "slower" : "faster"}-fill) ${strength}%, var(--page))`;
  return made;
}

// A table, which a screen reader and a keyboard can use. Colour adds nothing that its text lacks.
function heatMap(title, cells, onChoice) {
  const columns = [...groupBy(cells, (cell) => cell.column).keys()];
  columns.sort((one, other) => one.localeCompare(other, "en", { numeric: true }));
  const header = element("tr", {}, element("td", {}), ...columns.map((name) => element("th", { scope: "col" }, name)));
  const rows = [...groupBy(cells, (cell) => cell.row)].map(([name, members]) => {
    const byColumn = new Map(members.map((cell) => [cell.column, cell]));
    return element("tr", {}, element("th", { scope: "row" }, name), ...columns.map((each) => square(byColumn.get(each), onChoice)));
  });
  return element("section", { className: "card" }, element("h3", {}, title), element("table", { className: "map" }, header, ...rows));
}
