// The heat maps of one run. Those with findings come first, and the rest are folded.
"use strict";

const maps = suites
  .flatMap((suite) => suite.maps.map((map) => ({ ...filled(map, suite.shapes), runner: suite.runner })))
  .filter((map) => map.worst)
  .sort((one, other) => worstFirst(one.worst, other.worst));
const drawn = (some) => element("div", { className: "maps" }, some.map((map) => heatMap(`${map.runner} · ${map.title}`, map)));
const loud = maps.filter((map) => FINDINGS.includes(map.worst.status));
const quiet = maps.filter((map) => !loud.includes(map));
const fold = element("details", { open: !loud.length }, element("summary", {}, `Maps with nothing flagged: ${quiet.length}`), drawn(quiet));
document.getElementById("maps").append(drawn(loud), quiet.length ? fold : "");
