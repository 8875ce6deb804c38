// The heat maps of one run.
"use strict";

for (const suite of suites) {
  const cells = suite.cells.map((cell) => ({ ...cell, params: Object.fromEntries(cell.params) }));
  for (const [name, members] of tablesOf(cells)) {
    document.getElementById("maps").append(heatMap(`${suite.name} · ${name}`, members));
  }
}
