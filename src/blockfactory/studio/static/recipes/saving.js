// Saving and reverting, and what to do when another program has changed, renamed or removed the file.

import { get, newest, post } from "../api.js";
import { $, ask, fill, html, refill, toast } from "../dom.js";
import { FIRST } from "./choices.js";
import { draft, unsavedSources } from "./draft.js";

const searching = newest();

async function store(options) {
  await draft.save(options);
  toast(`Saved ${draft.source}.`);
}

async function save() {
  await draft.refresh();
  if (!draft.writable || draft.isGone) saveAs();
  else if (draft.hasConflict) await resolve();
  else if (draft.isEdited) await store();
}

function saveAs() {
  if (document.querySelector("dialog[open]")) return;
  const name = html("input", { value: draft.source && !draft.isGone ? `my_${draft.name}` : draft.name, required: true });
  ask("Save the recipe as", html("label", {}, "Name", name), "Save", () => store({ name: name.value }));
  name.select();
}

async function revert() {
  await draft.refresh();
  await (draft.hasConflict ? resolve() : takeTheirs());
}

async function takeTheirs() {
  await draft.revert();
  if (!draft.isGone) toast("This is the saved text. Undo brings yours back.");
}

/** "Keep mine" overwrites only the version that the user was shown. */
async function resolve() {
  const [{ text, stamp }, source] = [draft.file, draft.source];
  const lines = await post("recipe/difference", { theirs: text, mine: draft.text });
  if (source !== draft.source || document.querySelector("dialog[open]")) return;
  const kinds = { "-": "theirs", "+": "mine" };
  const line = (each) => html("div", { class: kinds[each[0]] }, each[0] === "@" ? "…" : each);
  const choice = (words, title, act) => html("button", { type: "button", title, onclick: () => (dialog.close(), act()) }, words);
  const dialog = ask(`${draft.source} has changed on disk`, [
    html("p", {}, "Lines with − are only in the file, and lines with + only on this page."),
    html("pre", { class: "difference", tabindex: -1, autofocus: true }, lines.map(line)),
  ]);
  dialog.querySelector("footer").append(
    choice("Save as…", "Keeps both", saveAs),
    choice("Take theirs", "Shows the file's text; Undo brings yours back", takeTheirs),
    choice("Keep mine", "Overwrites the file", () => store({ stamp })),
  );
}

const button = (words, onclick) => html("button", { onclick }, words);

function showRivalry() {
  const notice = $("recipe-file");
  notice.hidden = !draft.hasConflict && !draft.isGone;
  if (!refill(notice, [notice.hidden, draft.source, draft.isGone], draft.isGone ? gone : conflict)) return;
  const signal = searching();
  if (draft.isGone) offerRenamed(signal);
}

function conflict() {
  const words = `${draft.source} has changed on disk, and this page has other changes.`;
  return [html("span", {}, words), button("Choose what to keep…", resolve)];
}

function gone() {
  const words = `${draft.source} was renamed or removed, or cannot be read. Its text is still here.`;
  return [html("span", {}, words), html("span", { id: "renamed" }), button("Save as…", saveAs), button("Discard…", discard)];
}

async function offerRenamed(signal) {
  const copies = await get("recipe/copies", { stamp: draft.stamp }, signal);
  const free = copies.filter((source) => !unsavedSources().includes(source)).slice(0, 3);
  fill($("renamed"), free.map((source) => button(`Continue in ${source}`, () => draft.leaveFor(source, true))));
}

function discard() {
  ask("Discard this text?", html("p", {}, "No file has it."), "Discard", () => draft.leaveFor(FIRST));
}

function state() {
  if (draft.isGone) return "Its file is gone";
  if (draft.hasConflict) return "Changed here and on disk";
  if (draft.isEdited) return "Unsaved changes";
  if (draft.writable) return "Saved";
  return draft.source ? "Shipped with blockfactory" : "Not saved yet";
}

draft.addEventListener("change", () => {
  $("recipe-state").textContent = state();
  $("undo").disabled = !draft.canUndo;
  $("redo").disabled = !draft.canRedo;
  $("revert").disabled = !draft.isEdited || draft.isGone;
  $("save").disabled = draft.writable && !draft.isEdited && !draft.isChanging;
  showRivalry();
});

$("undo").addEventListener("click", () => draft.undo());
$("redo").addEventListener("click", () => draft.redo());
$("revert").addEventListener("click", revert);
$("save").addEventListener("click", save);
$("save-as").addEventListener("click", saveAs);
addEventListener("keydown", (event) => {
  if (event.key !== "s" || !(event.ctrlKey || event.metaKey) || $("recipes").hidden) return;
  event.preventDefault();
  if (!event.repeat && !document.querySelector("dialog[open]")) save();
});
