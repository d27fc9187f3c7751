// The recipes to choose from, in any view.

import { html, option } from "../dom.js";

export const FIRST = "stack_heavy"; // what a new tab opens

export function recipeOptions({ own, shipped }, label = (source) => source) {
  const group = (name, sources) =>
    sources.length > 0 && html("optgroup", { label: name }, sources.map((source) => option(source, label(source))));
  return [group("Your recipes", own), group("Shipped recipes", shipped)];
}
