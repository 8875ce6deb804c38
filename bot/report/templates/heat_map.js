// Draws the heat maps that report/maps.py lays out, for the page of one run and for the dashboard.
"use strict";

const FULL_COLOUR_PCT = 15;
const FINDINGS = ["broken", "slower", "faster"];

// Children that are strings become text, never markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter((child) => child || child === 0));
  return made;
}

function worstFirst(one, other) {
  return one.rank - other.rank || Math.abs(other.pct ?? 0) - Math.abs(one.pct ?? 0);
}

// Puts the shapes that pass into each square, and drops the rows and columns that are left empty.
function filled(map, shapes, passes = () => true) {
  const rows = map.rows
    .map(([label, squares]) => ({ label, squares: squares.map((square) => square.map((place) => shapes[place]).find(passes)) }))
    .filter((row) => row.squares.some(Boolean));
  const isUsed = (_, column) => rows.some((row) => row.squares[column]);
  const shown = rows.flatMap((row) => row.squares).filter(Boolean).sort(worstFirst);
  return {
    ...map,
    columns: map.columns.filter(isUsed),
    rows: rows.map((row) => ({ ...row, squares: row.squares.filter(isUsed) })),
    worst: shown.find((shape) => FINDINGS.includes(shape.status)) ?? shown[0],
  };
}

// Only what the judge has flagged gets a colour, which adds nothing that its text lacks.
function square(shape, addressOfShape) {
  if (!shape) return element("td", {});
  const content = addressOfShape ? element("a", { href: addressOfShape(shape) }, shape.entry) : shape.entry;
  const made = element("td", { className: `square ${shape.status}`, title: `${shape.name}\n${shape.sentence}` }, content);
  if (["slower", "faster"].includes(shape.status)) {
    const strength = 35 + 65 * Math.min(Math.abs(shape.pct ?? 0) / FULL_COLOUR_PCT, 1);
    made.style.background = `color-mix(in srgb, var(--${shape.status}-fill) ${strength}%, var(--page))`;
  }
  return made;
}

function heatMap(caption, map, addressOfShape) {
  const header = element("tr", {}, element("td", {}), map.columns.map((name) => element("th", { scope: "col" }, name)));
  const rows = map.rows.map((row) => (
    element("tr", {}, element("th", { scope: "row" }, row.label), row.squares.map((shape) => square(shape, addressOfShape)))
  ));
  const className = map.columns.some(Boolean) ? "map" : "map list";
  return element("section", { className: "card" }, element("h3", {}, caption), element("table", { className }, header, rows));
}
