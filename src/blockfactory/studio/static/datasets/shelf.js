// The list of datasets and reports in the studio's folders.

import { get } from "../api.js";
import { $, html, link, refill } from "../dom.js";
import { asked } from "./address.js";

const REST = 20; // after a search, for so many times as long as it took: large folders are searched less often

let search = null;
let due = 0;

export const expireShelf = () => (due = 0);

/** What the folders hold, by kind. It searches them again when that is due, and draws the result. */
export function onShelf() {
  const began = performance.now();
  if (began < due) return search;
  due = Infinity;
  const mine = (search = get("datasets").then((found) => {
    if (mine === search) draw(found);
    return found;
  }));
  const rest = () => mine === search && (due = began + REST * (performance.now() - began));
  mine.then(rest, rest);
  return mine;
}

export function markShelf() {
  const query = asked();
  const isOpen = ({ key, path }) => query.getAll(key).includes(path);
  for (const item of $("shelf").querySelectorAll("a")) item.ariaCurrent = isOpen(item.dataset) ? "true" : null;
  for (const tick of $("shelf").querySelectorAll("input")) tick.checked = isOpen({ key: "report", path: tick.value });
}

function draw(found) {
  const { dataset, evaluation, page } = found;
  const section = (title, items) => [html("h3", {}, title), items.length ? items : html("p", {}, "None yet")];
  const evaluations =
    evaluation.length > 1
      ? [item("report", "", "Leaderboard"), evaluation.map(tickable), html("p", { class: "hint" }, "Tick some to compare them.")]
      : evaluation.map((path) => item("report", path));
  refill($("shelf"), found, () => [
    section("Datasets", dataset.map((path) => item("name", path))),
    section("Evaluations", evaluations),
    section("Experiments", page.map((path) => item("report", path))),
  ]);
  markShelf();
}

function item(key, path, title) {
  const parts = path.replace(/\/report\.html$|\.(json|html)$/, "").split("/");
  const folder = parts.slice(0, -1).join("/");
  return html(
    "a",
    { href: link("datasets", { [key]: path }), title: path, "data-key": key, "data-path": path },
    html("b", {}, title ?? parts.at(-1)),
    folder && html("small", { class: "clipped" }, folder),
  );
}

function tickable(path) {
  const tick = html("input", { type: "checkbox", value: path, "aria-label": `Compare ${path}`, onchange: compare });
  return html("div", { class: "tickable" }, item("report", path), tick);
}

function compare() {
  const paths = [...$("shelf").querySelectorAll("input:checked")].map((tick) => tick.value);
  location.hash = link("datasets", (paths.length ? paths : [""]).map((path) => ["report", path]));
}
