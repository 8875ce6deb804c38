// The view is the address's fragment, so that every view can be linked to.
"use strict";

function viewed(name) {
  return new URLSearchParams(location.hash.slice(1)).get(name) ?? "";
}

function addressOf(changes) {
  const view = new URLSearchParams(location.hash.slice(1));
  for (const [name, value] of Object.entries(changes)) {
    if (value) view.set(name, value);
    else view.delete(name);
  }
  return `#${view}`;
}

function addressOfShape(runner, cell) {
  return addressOf({ runner, cell, night: "", show: "" });
}

function byId(id) {
  return document.getElementById(id);
}

function control(name) {
  return document.querySelector(`[data-view="${name}"]`);
}

// An option is a value, or a value with its label.
function offer(name, options, chosen) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  control(name).replaceChildren(...pairs.map(([value, label]) => new Option(label, value)));
  control(name).value = chosen;
}

function against() {
  return viewed("against") === "step" ? "step" : "drift";
}

function shownRunners() {
  return overview.runners.filter((runner) => ["", runner.arch].includes(viewed("arch")));
}

function suiteOn(runner, name) {
  return runner.suites.find((suite) => suite.name === name);
}

// A suite's name has no colon.
function suiteNamedIn(name) {
  return name.split(": ")[0];
}

// Without a repository on the web, the text stands alone.
function linked(path, text) {
  return overview.repository ? element("a", { href: `${overview.repository}/${path}` }, text) : text;
}

function commitLink(commit) {
  return element("code", {}, linked(`commit/${commit}`, commit.slice(0, 8)));
}

function tableRow(tag, ...cells) {
  return element("tr", {}, cells.map((cell) => element(tag, {}, cell)));
}

function day(night) {
  return night.created.slice(0, 10);
}

// Empty if the suite was measured on the runner's last night.
function staleness(runner, suite) {
  return suite.night === runner.nights.length - 1 ? "" : `as of ${day(runner.nights[suite.night])}`;
}
