// Elements are only ever made here, from nodes and text, so that no text becomes markup.

const COLORS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#7a68c9", "#8c9a2f", "#7d8794"];
const TOAST_MS = 7000;

export const $ = (id) => document.getElementById(id);
export const color = (index) => COLORS[index % COLORS.length];
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const html = (tag, ...rest) => dressed(document.createElement(tag), ...rest);
export const svg = (tag, ...rest) => dressed(document.createElementNS("http://www.w3.org/2000/svg", tag), ...rest);
export const option = (value, text = value) => html("option", { value }, text);
export const swatch = (shade) => html("span", { class: "swatch", style: { "--color": shade } });

function dressed(element, attributes = {}, ...children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") for (const pair of Object.entries(value)) element.style.setProperty(...pair);
    else if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, ...children);
}

/** Leaves out children that are false, null or empty. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

/** Fills it only when `data` differs from last time, which keeps focus, selection and scrolling. */
export function refill(element, data, make) {
  const drawn = JSON.stringify(data);
  if (element.drawn === drawn) return false;
  element.drawn = drawn;
  fill(element, make());
  return true;
}

/** Shows the text in it, or hides it when there is none. */
export function say(element, text) {
  element.textContent = text ?? "";
  element.hidden = !text;
}

export function slide(slider, value = slider.value) {
  slider.value = value;
  slider.style.setProperty("--filled", `${(100 * slider.value) / slider.max}%`);
}

let toastTimer;
export function toast(children, isBad = false) {
  Object.assign(fill($("toast"), children), { hidden: false, className: isBad ? "bad" : "" });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("toast").hidden = true), TOAST_MS);
}

let firstPressed = null;
addEventListener("mousedown", (event) => event.detail === 1 && (firstPressed = event.target), true);

/**
 * Within it, a double click or a held Enter acts once: not twice on a button, nor on what has moved under the pointer.
 * A button with `data-repeats` acts each time.
 */
export function ignoreDoubleClicks(element) {
  function ignore(event) {
    const button = event.target.closest("button");
    const isAgain = event.type === "keydown" ? event.repeat && event.key === "Enter" : event.detail > 1;
    const isMoved = event.type !== "keydown" && event.target !== firstPressed;
    if (!isAgain || !(button ? !button.matches("[data-repeats]") || isMoved : isMoved)) return;
    event.preventDefault();
    event.stopPropagation();
  }
  for (const type of ["mousedown", "click", "keydown"]) element.addEventListener(type, ignore, true);
}

/** A modal form. If `accept` throws, it stays open with the reason. Closing it, as Back does too, aborts the signal that `accept` gets. */
export function ask(title, body, verb, accept) {
  const fault = html("p", { class: "fault", role: "alert", hidden: true });
  const yes = verb && html("button", { class: "primary" }, verb);
  const no = html("button", { type: "button", onclick: () => dialog.close() }, verb ? "Cancel" : "Close");
  const open = new AbortController();
  async function onsubmit(event) {
    event.preventDefault();
    Object.assign(yes, { disabled: true, textContent: "Working…" });
    try {
      await accept(open.signal);
      dialog.close();
    } catch (error) {
      say(fault, error.message);
    }
    Object.assign(yes, { disabled: false, textContent: verb });
  }
  const form = html("form", { onsubmit }, html("h2", {}, title), body, fault, html("footer", {}, yes, no));
  function onclose() {
    open.abort();
    dialog.remove();
  }
  const dialog = html("dialog", { "aria-label": title, onclose }, form);
  ignoreDoubleClicks(dialog);
  addEventListener("hashchange", () => dialog.close(), { signal: open.signal });
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** The address of a view, with what it should show. */
export function link(view, values = {}) {
  const query = String(new URLSearchParams(values));
  return `#${view}${query && "?"}${query}`;
}
