// The mixture's bars and the menus: two ways to set the same filters, each of which shows what the other has set.

import { $, color, counted, html, option, percent, refill } from "../dom.js";
import { asked, go } from "./address.js";

const KEYS = ["source", "entry", "skill", "region", "words"];
const BARS = { source: "Sources", entry: "Mixture", region: "Regions" };

/** An entry has one skill, and the two share a menu. So an entry takes a skill's place. */
export function filterIn(query) {
  const filter = Object.fromEntries(KEYS.map((key) => [key, (query.get(key) ?? "").slice(0, $("filter-words").maxLength)]));
  return filter.entry ? { ...filter, skill: "" } : filter;
}

export const shadeOf = (overview, entry) => color([...totals(overview, "entry").keys()].indexOf(entry));

export function showFilters(overview, filter) {
  const names = (key) => [...new Set([...totals(overview, key).keys(), filter[key]])].filter(Boolean);
  for (const key of ["source", "region"]) {
    showMenu(key, names(key), filter[key], () => names(key).map((each) => option(each)));
  }
  const entries = names("entry").filter((entry) => entry === filter.entry || !isWholeSkill(overview, entry));
  const chosen = filter.entry ? `entry=${filter.entry}` : filter.skill && `skill=${filter.skill}`;
  showMenu("skill", [...names("skill"), ...entries], chosen, () => [
    names("skill").map((each) => option(`skill=${each}`, each)),
    entries.length > 0 && html("optgroup", { label: "Entries of the mixture" }, entries.map((each) => option(`entry=${each}`, `${each} (entry)`))),
  ]);
  // The address can be ahead of `filter`, while someone types.
  const { words } = filterIn(asked());
  if ($("filter-words").value !== words) $("filter-words").value = words;
  $("filter-clear").disabled = !Object.values(filter).some(Boolean);
  showMixture(overview, filter);
}

function showMenu(key, names, value, options) {
  const menu = $(`filter-${key}`);
  refill(menu, [names, value], () => [option("", `All ${key}s`), options()]);
  menu.hidden = !names.length;
  if (menu.value !== value) menu.value = value;
}

/** Episodes by source, entry, skill or region, in the order of their names. Recorded ones have only a source. */
function totals({ cells }, key) {
  const sums = new Map();
  for (const cell of cells) sums.set(cell[key], (sums.get(cell[key]) ?? 0) + cell.episodes);
  sums.delete("");
  return new Map([...sums].sort(([one], [other]) => (one < other ? -1 : 1)));
}

/** Whether the entry has just the episodes of the skill of its name. */
const isWholeSkill = ({ cells }, name) => cells.every((cell) => (cell.entry === name) === (cell.skill === name));

function showMixture(overview, filter) {
  function part(key, value, episodes, index) {
    const share = percent(episodes / [...totals(overview, key).values()].reduce((sum, each) => sum + each));
    const style = { "--color": color(index), "flex-grow": episodes };
    const title = `${value}: ${counted(episodes, "episode")}, ${share}`;
    const onclick = () => toggle(key === "entry" && isWholeSkill(overview, value) ? "skill" : key, value);
    return html("button", { class: "bare clipped", style, title, "data-key": key, value, onclick }, `${value} ${share}`);
  }
  const bar = (key) => html("div", { class: "bar" }, [...totals(overview, key)].map((pair, index) => part(key, ...pair, index)));
  const bars = Object.entries(BARS).filter(([key]) => totals(overview, key).size);
  refill($("mixture"), overview.cells, () => bars.map(([key, title]) => [html("h3", {}, title), bar(key)]));
  const ofSkill = overview.cells.filter((cell) => cell.skill === filter.skill).map((cell) => cell.entry);
  for (const button of $("mixture").querySelectorAll("button")) {
    const { key } = button.dataset;
    button.ariaPressed = String(filter[key] === button.value || (key === "entry" && ofSkill.includes(button.value)));
  }
}

const toggle = (key, value) => filterBy(key, asked().get(key) === value ? null : value);

function filterBy(key, value) {
  const shareAMenu = ["skill", "entry"].includes(key);
  go({ ...(shareAMenu && { skill: null, entry: null }), [key]: value, page: null });
}

for (const key of ["source", "region", "words"]) {
  $(`filter-${key}`).addEventListener("input", ({ target }) => filterBy(key, target.value));
}
$("filter-skill").addEventListener("input", ({ target }) => {
  const [key, ...value] = target.value.split("=");
  filterBy(key || "skill", value.join("="));
});
$("filter-clear").addEventListener("click", () => go(Object.fromEntries([...KEYS, "page"].map((key) => [key, null]))));
