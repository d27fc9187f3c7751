// Shows how the draft differs from another recipe, or from itself as saved.

import { address, get, isAborted, newest, post } from "../api.js";
import { $, ask, html, say } from "../dom.js";
import { FIRST, recipeOptions } from "./choices.js";
import { draft } from "./draft.js";

const comparing = newest();

$("compare").addEventListener("click", async () => {
  const [known] = await Promise.all([get("recipes"), draft.refresh()]);
  if (document.querySelector("dialog[open]")) return;
  const label = (source) => (source === draft.source ? `${source}, as saved` : source);
  const other = html("select", { onchange: show }, recipeOptions(known, label));
  const fault = html("p", { class: "fault", role: "alert", hidden: true });
  const frame = html("iframe", { title: "Comparison", sandbox: true });
  const waiting = html("p", { class: "empty muted spring" }, "Comparing…");
  async function show() {
    [waiting.hidden, frame.hidden] = [false, true];
    say(fault, "");
    try {
      frame.src = address("recipe/comparison", await post("recipe/compare", { ...draft.asked, other: other.value }, comparing()));
    } catch (error) {
      if (isAborted(error)) return;
      say(fault, error.message);
    }
    [waiting.hidden, frame.hidden] = [true, !fault.hidden];
  }
  const hasSaved = draft.isEdited && [...known.own, ...known.shipped].includes(draft.source);
  other.value = hasSaved ? draft.source : draft.source === "balanced" ? FIRST : "balanced";
  ask(`Compare ${draft.name}`, [html("label", {}, "With", other), fault, waiting, frame]).classList.add("wide");
  show();
});
