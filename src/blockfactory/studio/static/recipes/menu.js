// A button's menu of actions. Unlike a select, it acts only on a click or Enter, and never on an arrow key.

import { isAborted, newest } from "../api.js";
import { $, clamp, fill, html } from "../dom.js";
import { draft } from "./draft.js";

const GAP = 6; // pixels
const STEPS = { ArrowDown: 1, ArrowUp: -1 };

/** `load` is called at each opening with a function that shows items, and a signal that closing aborts. */
export function menu(button, load) {
  const list = html("div", { class: "menu", role: "menu", popover: "auto", "aria-label": button.ariaLabel, onkeydown });
  const loading = newest();
  $("recipes").append(list);
  Object.assign(button, { popoverTargetElement: list, ariaHasPopup: "menu" });

  function show(...items) {
    fill(list, items);
    const { left, top, bottom } = button.getBoundingClientRect();
    const place = (at, size, room) => `${clamp(at, GAP, room - size - GAP)}px`;
    const isBelow = bottom + list.offsetHeight < innerHeight || top < list.offsetHeight;
    list.style.left = place(left, list.offsetWidth, innerWidth);
    list.style.top = place(isBelow ? bottom + 2 : top - list.offsetHeight - 2, list.offsetHeight, innerHeight);
    (list.querySelector("[aria-current]") ?? list.querySelector("button"))?.focus();
  }

  function onkeydown(event) {
    if (event.key === "Tab") list.hidePopover();
    if (!STEPS[event.key]) return;
    event.preventDefault();
    const all = [...list.querySelectorAll("button")];
    all.at((all.indexOf(document.activeElement) + STEPS[event.key]) % all.length)?.focus();
  }

  button.addEventListener("keydown", (event) => {
    if (!STEPS[event.key]) return;
    event.preventDefault();
    list.showPopover();
  });
  list.addEventListener("toggle", async ({ newState }) => {
    const signal = loading();
    if (newState === "closed") return fill(list);
    show(html("p", { class: "muted" }, "Looking…"));
    try {
      await draft.settled();
      await load(show, signal);
    } catch (error) {
      if (!isAborted(error)) show(html("p", { class: "fault" }, error.message));
    }
  });
}

export function item(name, about, act, isCurrent = false) {
  function onclick({ currentTarget }) {
    if (currentTarget.ariaDisabled === "true") return;
    currentTarget.closest(".menu").hidePopover();
    if (!isCurrent) act();
  }
  const own = { role: "menuitem", "aria-label": name, "aria-current": isCurrent && "true", onclick };
  return html("button", own, html("b", {}, name), html("span", { class: "muted" }, about));
}

/** It stays in the menu, with the reason. */
export function disable(element, why) {
  element.ariaDisabled = "true";
  element.lastChild.textContent = why;
}

export const group = (title, items, ifNone) =>
  (items.length > 0 || ifNone) && [html("h3", {}, title), items.length ? items : html("p", { class: "hint" }, ifNone)];
