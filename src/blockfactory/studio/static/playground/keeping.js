// Keeps what was done: episodes as a dataset, and a goal as an entry of a recipe.

import { get, post } from "../api.js";
import { ask, counted, html, link, option, toast } from "../dom.js";
import { recipeOptions } from "../recipes/choices.js";
import { draft, unsavedSources } from "../recipes/draft.js";

/** A dataset has one robot, so with episodes of several it asks whose to save. */
export function saveEpisodes(ticked) {
  const byRobot = Map.groupBy(ticked.toReversed(), (run) => run.robot);
  const choices = [...byRobot].map(([robot, runs]) => option(robot, `${counted(runs.length, "episode")} of the ${robot}`));
  const robot = html("select", { disabled: choices.length === 1 }, choices);
  const name = html("input", { value: "my_episodes", required: true });
  const about = html("p", { class: "muted" }, "They become a LeRobot dataset, with that robot's columns, units and cameras.");
  const progress = html("progress", { id: "save-progress", max: 100, hidden: true });
  ask("Save as a dataset", [html("label", {}, "Episodes", robot), about, html("label", {}, "Name", name), progress], "Save", async (signal) => {
    const ticket = crypto.randomUUID();
    const cancel = () => cancelSave(ticket);
    signal.addEventListener("abort", cancel);
    try {
      // The request itself is left to run, since only its answer says whether the cancel came in time.
      const runs = byRobot.get(robot.value).map((run) => run.number);
      const saved = await post("playground/save", { name: name.value, runs, ticket });
      toast(saved.name ? [`Saved ${saved.name}.`, html("a", { href: link("datasets", saved) }, "Open it")] : "Cancelled. Nothing was saved.");
    } finally {
      signal.removeEventListener("abort", cancel);
    }
  });
  name.select();
}

export const cancelSave = (ticket) => post("playground/save/cancel", { ticket });

/** The dialog shows the entry before anything is added. */
export async function addToRecipe(run, signal) {
  const title = "Add this goal to a recipe";
  const asked = get("playground/entry", { run }, signal).catch((fault) => ({ fault }));
  const [{ understood, skill, text, note, fault }, known] = await Promise.all([asked, get("recipes", {}, signal)]);
  signal.throwIfAborted();
  if (fault) return ask(title, html("p", { class: "notice" }, fault.message));

  const fresh = option("", unsavedSources().includes("") ? "The new recipe that you have not saved yet" : "A new recipe");
  const target = html("select", {}, fresh, recipeOptions(known));
  if (known.own.includes(draft.source)) target.value = draft.source;
  const about = html("p", { class: "muted" }, "The entry draws scenes of its own. The recipe opens with it, unsaved.");
  const body = [html("p", {}, understood), note && html("p", { class: "notice" }, note), html("pre", {}, text), about, html("label", {}, "Recipe", target)];
  ask(title, body, note ? `Add the skill ${skill}` : "Add", async (signal) => {
    await draft.open(target.value);
    signal.throwIfAborted();
    await draft.change("playground/add", { run });
    if (signal.aborted) return draft.undo();
    location.hash = link("recipes", { source: draft.source });
  });
}
