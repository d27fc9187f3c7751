// A slider for each entry or region.

import { color, counted, fill, html, percent, refill, slide, swatch } from "../dom.js";
import { draft } from "./draft.js";

let held = null; // a slider keeps its scale and its value while the pointer holds it
let gesture = 1;
let letGo = () => {};

for (const type of ["pointerup", "pointercancel"]) {
  addEventListener(type, () => {
    if (!held) return;
    held = null;
    letGo();
  });
}

export const onLettingGo = (callback) => (letGo = callback);

/** `section` is the recipe's key for them. `showMore` fills the room below each one's slider. */
export function showWeights(element, section, parts, showMore = () => {}) {
  const names = parts.map((part) => part.name);
  refill(element, names, () => names.map((name, index) => row(section, name, color(index), parts.length > 1)));
  const total = parts.reduce((sum, part) => sum + part.episodes, 0);
  const scale = scaleFor(parts.map((part) => part.weight));
  parts.forEach((part, index) => {
    const [name, slider, number, share, more] = element.children[index].children;
    name.title = part.skill && part.skill !== part.name ? `${part.name}, of the skill ${part.skill}` : part.name;
    if (!held) Object.assign(slider, scale);
    if (slider !== held) slide(slider, part.weight);
    if (slider !== held) showNumber(number, part.weight);
    share.title = `${percent(part.episodes / total)} of all: ${counted(part.episodes, "episode")}`;
    fill(share, html("b", {}, percent(part.episodes / total)), html("span", { class: "muted" }, ` ${short(part.episodes)}`));
    showMore(more, part);
  });
}

/** It leaves alone what is still being typed, such as "1." or nothing. */
export function showNumber(input, value) {
  if (!input.matches(":focus") || (input.value !== "" && Number(input.value) !== value)) input.value = value;
}

function short(count) {
  return count.toLocaleString("en", { notation: "compact" });
}

/** Weights come on any scale: counts, percentages or fractions. */
function scaleFor(weights) {
  const most = Math.max(...weights);
  const isWhole = weights.every(Number.isInteger);
  const power = 10 ** Math.floor(Math.log10(most));
  const max = Math.max([2, 5, 10].find((each) => each * power > most) * power, isWhole ? 10 : 0);
  return { max, step: isWhole ? Math.max(1, power / 10) : (power / 10).toPrecision(1) };
}

function row(section, name, shade, isRemovable) {
  function changed({ target }) {
    if (target.value === "") return;
    if (target === slider) number.value = slider.value;
    slide(slider, target.value);
    draft.set([section, name, "weight"], Number(target.value), `${section} ${name} ${gesture}`);
  }
  function onpointerdown() {
    held = slider;
    gesture += 1;
  }
  const slider = html("input", { type: "range", min: 0, "aria-label": `Weight of ${name}`, oninput: changed, onpointerdown });
  const number = html("input", { type: "number", min: 0, step: "any", "aria-label": `${name}, as a number`, oninput: changed });
  const remove = { class: "bare remove", "aria-label": `Remove ${name}`, onclick: () => draft.set([section, name], null) };
  return html(
    "div",
    { class: "weight", style: { "--color": shade } },
    html("span", { class: "name clipped" }, swatch(shade), name),
    slider,
    number,
    html("span", { class: "share" }),
    html("div", { class: "more" }),
    isRemovable && html("button", remove, "×"),
  );
}
