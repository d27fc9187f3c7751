// The view of recipes: choosing one, and keeping the controls and samples in step with its text.

import { get, newest, oneAtATime, pause, post } from "../api.js";
import { $, ask, fill, html, ignoreDoubleClicks, link, option, refill, say, toast } from "../dom.js";
import { followBuild } from "./build.js";
import { FIRST, recipeOptions } from "./choices.js";
import "./comparing.js";
import { draft, unsavedSources } from "./draft.js";
import { showFault } from "./editor.js";
import { showEntryPicks, showPicks } from "./picking.js";
import "./saving.js";
import { showBlocks, showTable } from "./table.js";
import { onLettingGo, showNumber, showWeights } from "./weights.js";

const QUIET_MS = 300; // after the last change, before scenes are drawn
const WATCH_MS = 1500;
const NO_OUTLINE = { episodes: "", entries: [], regions: [], holdouts: [], objects: [], clutter: [] };

const listing = newest();
let known = { own: [], shipped: [] };
let outline = NO_OUTLINE;
let checked = null; // what the verdict and the samples are about, as `subject` gives it
let listed = null; // the source that was open when `known` was asked for
let page = 0;
let chosen = null; // the source that is being opened

const subject = () => JSON.stringify([draft.asked, page]);

export async function enter(query) {
  followBuild();
  try {
    await choose(query.get("source") ?? draft.source ?? FIRST);
  } catch (error) {
    toast(error.message, true);
    if (draft.source === null) await choose(FIRST);
  }
  lookAgain();
  watch();
}

async function choose(source) {
  chosen = source;
  showChoice();
  try {
    await draft.settled(); // so that a Save that waits for a slow change comes first
    await draft.open(source);
  } finally {
    if (chosen === source) chosen = null;
    showChoice();
    showAddress();
  }
}

/** Other programs may have changed the folders, or the files that the recipe names. */
async function lookAgain() {
  checked = null;
  refreshOutline();
  await list();
}

async function list() {
  listed = draft.source;
  known = await get("recipes", {}, listing());
  showChoice();
}

const watch = oneAtATime(async () => {
  while (!$("recipes").hidden) {
    await pause(WATCH_MS);
    // A studio that has stopped is reported when the user next asks something of it.
    if (!document.hidden && draft.writable) await draft.refresh().catch(() => {});
  }
});

function showChoice() {
  // Until the chosen recipe is open, the controls are still those of the last one.
  const controls = $("recipes").querySelectorAll(".toolbar > :not(select), #recipe-file, .workbench");
  for (const each of controls) each.inert = chosen !== null && chosen !== draft.source;
  if (draft.source === null) return;
  const unsaved = unsavedSources().filter((source) => source !== draft.source);
  const own = [...new Set([...known.own, ...unsaved, draft.source])].filter((source) => source && !known.shipped.includes(source));
  const label = (source) => (source || "A new recipe") + (unsaved.includes(source) ? " (unsaved changes)" : "");
  const options = () => [recipeOptions({ ...known, own: own.sort() }, label), option("", label(""))];
  refill($("recipe-source"), [known.shipped, own.sort(), unsaved], options);
  $("recipe-source").value = chosen ?? draft.source;
}

/** Only for a change of recipe: Back changes the address a moment before it tells the page, and would be undone. */
function showAddress() {
  if ($("recipes").hidden || chosen !== null || draft.source === null) return;
  history.replaceState(null, "", link("recipes", { source: draft.source }));
}

function showOutline() {
  showNumber($("episodes"), outline.episodes);
  showWeights($("entry-weights"), "skills", outline.entries, (element, entry) => showEntryPicks(element, entry, outline));
  showWeights($("region-weights"), "regions", outline.implicit ? [] : outline.regions);
  $("one-region").hidden = !outline.implicit;
  showPicks(outline);
  showTable(outline);
}

function showCheck(error) {
  checked = subject();
  showFault(error);
  document.querySelector(".workbench").classList.toggle("faulty", Boolean(error));
  showProgress();
}

function showProgress() {
  const isChecked = checked === subject();
  const verdict = $("recipe-error").hidden ? "Valid" : "";
  say($("recipe-check"), draft.isChanging ? "Working…" : isChecked ? verdict : "Checking…");
  $("samples").classList.toggle("stale", !isChecked);
  $("recipes").classList.toggle("changing", draft.isChanging);
}

/** An answer is dropped if the text has changed since, or is about to. */
async function about(route, more, show) {
  const asked = subject();
  const isCurrent = () => asked === subject() && !draft.isChanging;
  if (!isCurrent()) return;
  try {
    const answer = await post(route, { ...draft.asked, ...more });
    if (isCurrent()) show(answer);
  } catch (error) {
    if (!isCurrent()) return;
    showTable(outline); // which takes back a region that was only proposed
    showCheck(error);
  }
}

const refreshOutline = oneAtATime(() =>
  about("recipe/outline", {}, (answer) => {
    outline = answer;
    showOutline();
    refreshSamples();
  }),
);

const refreshSamples = oneAtATime(async () => {
  for (let text; text !== draft.text; await pause(QUIET_MS)) text = draft.text;
  if (checked === subject()) return;
  await about("recipe/samples", { page }, ({ scenes, blocks }) => {
    showCheck(null);
    showBlocks(blocks);
    fill($("samples"), scenes.map(sample));
  });
});

function sample({ picture, instruction, entry, region }) {
  const place = outline.implicit ? "" : ` · ${region}`;
  const caption = html("figcaption", {}, html("div", { class: "clipped" }, html("b", {}, entry), place), html("p", {}, instruction));
  const image = () => html("img", { src: picture, alt: "A scene" });
  const onclick = () => ask(entry + place, [image(), html("p", {}, instruction)]).classList.add("scene");
  return html("figure", { title: instruction }, html("button", { class: "bare", "aria-label": "Enlarge the scene", onclick }, image()), caption);
}

function showNotes() {
  if (refill($("recipe-notes"), draft.notes, () => draft.notes.map((note) => html("li", {}, note)))) {
    $("noting").hidden = !draft.notes.length;
  }
}

draft.addEventListener("open", () => {
  // Another recipe's controls would write its values into this one, should this one have a fault.
  [page, outline, checked] = [0, NO_OUTLINE, null];
  showOutline();
  showBlocks([]);
  fill($("samples"));
  if (!$("recipes").hidden) document.querySelector("dialog[open]")?.close(); // it asked about the last recipe
});
draft.addEventListener("change", () => {
  if (listed !== draft.source) {
    list();
    showAddress();
  }
  showChoice();
  showNotes();
  showProgress();
  refreshOutline();
});
onLettingGo(refreshOutline);
ignoreDoubleClicks($("recipes"));

addEventListener("focus", () => $("recipes").hidden || draft.source === null || lookAgain());
$("recipe-source").addEventListener("focus", list);
$("recipe-source").addEventListener("change", ({ target }) => choose(target.value));
$("episodes").addEventListener("input", ({ target }) => target.value && draft.set(["episodes"], Number(target.value), "episodes"));
$("notes-close").addEventListener("click", () => ($("noting").hidden = true));
$("more-samples").addEventListener("click", () => {
  page += 1;
  showProgress();
  refreshOutline();
});
