// The regressions, an entry for each cause.
"use strict";

const MOST_SHAPES = 3; // of one runner, before the fold

function shapeItem(runner, shape) {
  if (!shape.name) return element("li", {}, `${shape.label}: ${shape.size}`);
  // Nothing else of the view is kept, since a filter could hide the shape.
  const href = `#${new URLSearchParams({ runner, cell: shape.name, ...(viewed("theme") && { theme: viewed("theme") }) })}`;
  return element("li", {}, element("a", { href }, shape.label), ` ${shape.size}`);
}

function regressionPart(part, isOpen) {
  const items = part.shapes.map((shape) => shapeItem(part.runner, shape));
  const rest = items.splice(MOST_SHAPES);
  const accept = element("code", {}, `kerneldelta nightly accept ${part.id} --reason "…"`);
  return element(
    "div",
    { className: "part" },
    element("p", {}, element("strong", {}, `${part.runner}: ${part.tally}`), " ",
      element("span", { className: "faint" }, isOpen ? ["To accept: ", accept] : part.id)),
    element("ul", {}, items),
    rest.length > 0 && element("details", {}, element("summary", {}, `${rest.length} more`), element("ul", {}, rest)),
  );
}

function regressionEntry(regression) {
  const isOpen = regression.status === "open";
  const facts = [
    `${regression.status}${regression.accepted ? `: ${regression.accepted}` : ""}, found on ${regression.found}`,
    regression.issue && [" · ", linked(`issues/${regression.issue}`, `issue ${regression.issue}`)],
    regression.pull && [" · ", linked(`pull/${regression.pull}`, `pull request ${regression.pull}`)],
  ];
  return element(
    "article",
    { className: regression.status },
    element("h3", {}, regression.title),
    element("p", {}, regression.culprit && commitLink(regression.culprit), ` ${regression.cause} `,
      element("span", { className: "faint" }, facts.flat())),
    regression.causes.map((cause) => element("p", {}, `Cause: ${cause}`)),
    regression.parts.map((part) => regressionPart(part, isOpen)),
  );
}

function showRegressions() {
  const open = overview.regressions.filter((each) => each.status === "open");
  const past = overview.regressions.filter((each) => each.status !== "open");
  const fold = element("details", {}, element("summary", {}, `Recovered or accepted: ${past.length}`), past.map(regressionEntry));
  const heading = element("h2", {}, `Open regressions: ${open.length || "none"}`);
  byId("regressions").replaceChildren(heading, ...open.map(regressionEntry), past.length ? fold : "");
}

function isSlowedByTheEnvironment(runner, name) {
  return overview.regressions.flatMap((regression) => regression.parts).some((part) => (
    part.kind === "environment" && part.runner === runner && suiteNamedIn(name) === suiteNamedIn(part.shapes[0].name ?? "")
  ));
}
