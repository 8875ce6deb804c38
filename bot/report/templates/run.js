// The heat maps of one run.
"use strict";

function drawRun() {
  const maps = document.getElementById("maps");
  maps.replaceChildren();
  for (const suite of suites) {
    const cells = suite.cells.map((cell) => ({ ...cell, params: Object.fromEntries(cell.params) }));
    for (const [name, members] of tablesOf(cells)) {
      const chart = element("div", { className: "map" });
      maps.append(element("section", { className: "card" }, element("h3", {}, `${suite.name} · ${name}`), chart));
      whenVisible(chart, () => drawHeatMap(chart, members));
    }
  }
}

drawRun();
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawRun);
