// What the colours of depth and of segmentation stand for.

import { html, swatch } from "../dom.js";

/** Null for a kind of video that needs no key. */
export function keyTo(kind, overview, episode) {
  if (kind === "depth") return depthScale(overview.depth_scale);
  if (kind !== "segmentation") return null;
  return episode.segmentation_key.map(({ name, colors }) => html("span", {}, colors.map(swatch), name));
}

function depthScale({ colors, ticks }) {
  const tick = ({ metres, along }) => html("span", { style: { left: `${100 * along}%` } }, `${metres} m`);
  return html("div", { class: "scale", style: { "--colors": colors.join() } }, ticks.map(tick));
}
