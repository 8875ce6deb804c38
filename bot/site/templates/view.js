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

function control(name) {
  return document.querySelector(`[data-view="${name}"]`);
}

function offer(name, values, chosen, none) {
  const options = values.map((value) => new Option(value, value));
  control(name).replaceChildren(...(none ? [new Option(none, "")] : []), ...options);
  control(name).value = chosen;
}

// Without a repository on the web, the text stands alone.
function linked(path, text) {
  return overview.repository ? element("a", { href: `${overview.repository}/${path}` }, text) : text;
}

function commitLink(commit) {
  return element("code", {}, linked(`commit/${commit}`, commit.slice(0, 8)));
}

function tableRow(tag, ...cells) {
  return element("tr", {}, ...cells.map((cell) => element(tag, {}, ...[cell].flat())));
}

function day(night) {
  return night.created.slice(0, 10);
}
