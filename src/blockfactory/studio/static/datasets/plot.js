// Lines over an episode's frames, with their values at the playhead.

import { color, fill, html, svg, swatch } from "../dom.js";

/** Returns a function that shows the values at a frame. Without any series, the plot is hidden. */
export function plot(element, title, names, series) {
  element.hidden = !series.length;
  if (element.hidden) return () => {};
  const all = series.flat();
  const low = all.reduce((least, value) => Math.min(least, value), 0);
  const high = all.reduce((most, value) => Math.max(most, value), low + 0.01);
  const digits = high - low >= 20 ? 1 : high - low >= 0.5 ? 2 : 3;
  const height = (value) => (95 - (90 * (value - low)) / (high - low)).toFixed(1);
  const line = (values, index) =>
    svg("polyline", { stroke: color(index), points: values.map((value, frame) => `${frame},${height(value)}`).join(" ") });
  // Of one width, or the legend would wrap anew as it plays.
  const width = `${Math.max(low.toFixed(digits).length, high.toFixed(digits).length)}ch`;
  const readings = names.map(() => html("span", { class: "muted", style: { width } }));
  const key = (name, index) => html("span", {}, swatch(color(index)), name, " ", readings[index]);
  const box = { viewBox: `0 0 ${Math.max(1, series[0].length - 1)} 100`, preserveAspectRatio: "none" };
  fill(
    element,
    html("div", { class: "legend" }, html("b", {}, title), names.map(key)),
    html(
      "div",
      { class: "area" },
      svg("svg", { ...box, role: "img", "aria-label": title }, series.map(line)),
      html("span", { class: "high" }, high.toFixed(digits)),
      html("span", { class: "low" }, low.toFixed(digits)),
    ),
  );
  return (frame) => readings.forEach((reading, index) => (reading.textContent = series[index][frame].toFixed(digits).replace(/^-(?=[0.]+$)/, "")));
}
