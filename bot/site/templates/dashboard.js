// Keeps the page in step with its address.
"use strict";

let mapsView = null;

function show() {
  document.documentElement.dataset.theme = viewed("theme");
  for (const name of ["theme", "against", "filter", "period"]) control(name).value = viewed(name);
  const architectures = new Set([...overview.runners.map((runner) => runner.arch), viewed("arch")].filter(Boolean));
  offer("arch", [["", "all"], ...architectures], viewed("arch"));
  const suite = chosenSuite();
  const suites = new Set([...rankedSuites(shownRunners()), suite].filter(Boolean));
  offer("suite", [...(viewed("filter") ? [["", "all"]] : []), ...suites], suite);
  showTiles(suite);
  const view = JSON.stringify([suite, colour("page"), innerWidth, ...["against", "arch", "filter", "table"].map(viewed)]);
  if (view !== mapsView) showSuite(suite);
  mapsView = view;
  showShape(suite);
}

// A choice of runner, night or scale is about the shape that is shown, so that goes into the address too.
function addressAfter(name, value) {
  if (name === "suite") return addressOf({ suite: value, cell: "", table: "", runner: "", night: "" });
  if (name === "filter") return addressOf({ filter: value, suite: "", cell: "", table: "", runner: "", night: "" });
  if (!byId("cell").contains(control(name))) return addressOf({ [name]: value });
  return addressOf({ cell: byId("shape").textContent, runner: control("runner").value, [name]: value });
}

for (const each of document.querySelectorAll("[data-view]")) {
  each.addEventListener("change", () => {
    location.hash = addressAfter(each.dataset.view, each.value);
  });
}
addEventListener("click", (event) => {
  const link = event.target.closest?.('a[href^="#"]');
  const target = byId(link?.closest("#tiles") ? "suite" : "cell");
  if (link) setTimeout(() => target.focus());
});
addEventListener("hashchange", show);
addEventListener("resize", () => JSON.parse(mapsView)[2] !== innerWidth && show());
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", show);
showRegressions();
showRunners();
show();
if (viewed("cell")) byId("cell").scrollIntoView();
