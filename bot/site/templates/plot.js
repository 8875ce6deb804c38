// Draws lines over time with Bokeh.
"use strict";

let shownPlot = null;

function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

function themedFigure(unit) {
  const figure = Bokeh.Plotting.figure({
    x_axis_type: "datetime", y_axis_label: unit, sizing_mode: "stretch_both", tools: "xbox_zoom,reset",
    background_fill_color: null, border_fill_color: colour("card"), outline_line_color: null,
  });
  figure.toolbar.logo = null;
  figure.xaxis.formatter = new Bokeh.DatetimeTickFormatter({ days: "%d %b", months: "%b %Y" });
  figure.x_range.range_padding = 0.02;
  figure.y_range.range_padding = 0.25;
  for (const grid of figure.grids) grid.grid_line_color = colour("line");
  for (const axis of figure.axes) {
    axis.setv({
      major_label_text_color: colour("text"), axis_label_text_color: colour("text"), axis_label_text_font_style: "normal",
      axis_line_color: null, major_tick_line_color: null, minor_tick_line_color: null,
    });
  }
  return figure;
}

function markEvent(figure, { time, mark }) {
  const line_color = colour(mark === "▼" ? "slower" : "faint");
  figure.add_layout(new Bokeh.Span({ location: time, dimension: "height", line_color, line_dash: mark === "◆" ? [5, 4] : [] }));
  figure.add_layout(new Bokeh.Label({ x: time, y: 2, y_units: "screen", text: mark, text_align: "center", text_color: line_color }));
}

// `lines` has `head`, and either `anchor` or the band's `low` and `high`. A missing value is null.
async function plot({ times, labels, lines, unit, events }, onChoice) {
  const columns = Object.entries(lines).map(([name, values]) => [name, values.map((value) => value ?? NaN)]);
  const source = new Bokeh.ColumnDataSource({ data: { times, labels, ...Object.fromEntries(columns) } });
  const figure = themedFigure(unit);
  const x = { field: "times" };
  if (lines.low) {
    const known = (values) => values.filter((_, night) => lines.low[night] !== null);
    figure.varea({ x: known(times), y1: known(lines.low), y2: known(lines.high), fill_color: colour("band") });
  }
  if (lines.anchor) figure.line({ x, y: { field: "anchor" }, source, line_color: colour("faint"), line_dash: [2, 3], line_width: 1.5 });
  const head = figure.line({ x, y: { field: "head" }, source, line_color: colour("link"), line_width: 1.5 });
  figure.scatter({ x, y: { field: "head" }, source, size: 4, color: colour("link") });
  figure.add_tools(new Bokeh.HoverTool({ renderers: [head], mode: "vline", tooltips: [["head", "@head{0.00}"], ["commit", "@labels"]] }));
  for (const event of events) markEvent(figure, event);
  const nearest = (time) => times.reduce((best, each, night) => (Math.abs(each - time) < Math.abs(times[best] - time) ? night : best), 0);
  figure.js_event_callbacks = { tap: [{ execute: (tap) => onChoice(nearest(tap.x)) }] };

  // Awaited in turn, so that a quick second choice cannot leave two plots.
  shownPlot = Promise.resolve(shownPlot).then(async (earlier) => {
    earlier?.remove();
    const view = await Bokeh.Plotting.show(figure, "#series");
    await view.ready;
    return view;
  });
  await shownPlot;
}
