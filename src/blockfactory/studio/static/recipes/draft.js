// The recipe that is being edited. Its text is the only truth: every control changes the text, through the server.
//
// The text goes with the stamp of the file's version that it started from. Whether it is saved, and whether it
// conflicts with the file, follow from comparing the two with the file as it was last seen.

import { get, post } from "../api.js";

const KEPT = "draft:"; // unsaved texts last as long as the tab does
const GONE = { text: null, stamp: null };

class Draft extends EventTarget {
  source = null;
  name = "";
  writable = false;
  text = "";
  stamp = "";
  file = { text: "", stamp: "" };
  /** What the last control changed besides its own value. */
  notes = [];
  #earlier = [];
  #later = [];
  #gesture = null;
  #lastRead = null; // the file's text before it went, as it does for a moment when some editors save
  #queue = Promise.resolve();
  #replaceable = null;
  #changes = 0;
  #openings = 0;

  get isEdited() {
    return this.text !== this.file.text;
  }

  get isGone() {
    return this.file.text === null;
  }

  get hasConflict() {
    return this.isEdited && !this.isGone && this.stamp !== this.file.stamp;
  }

  /** Whether a control's change is not in the text yet. */
  get isChanging() {
    return this.#changes > 0;
  }

  get canUndo() {
    return this.#earlier.length > 0;
  }

  get canRedo() {
    return this.#later.length > 0;
  }

  get asked() {
    return { source: this.source, text: this.text };
  }

  /** Brings back its unsaved text, even if its file is gone. */
  open(source) {
    return this.#inTurn(async () => {
      if (source === this.source) return this.#follow();
      const kept = unsaved(source);
      const isGone = kept && (await get("recipe/version", { source })).text === null;
      this.#take(isGone ? { source, name: kept.name, writable: true, ...GONE } : await get("recipe", { source }), kept);
    });
  }

  /** Looks at the file again. A text without changes of its own follows it. */
  refresh() {
    return this.#inTurn(() => this.source !== null && this.#follow());
  }

  /** Writes the file if it still has that `stamp`, or with a `name` a new one. */
  save({ name, stamp } = {}) {
    return this.#onThisRecipe(async () => {
      const sent = this.asked;
      const { text, stamp: now, ...place } = await post("recipe/save", { ...sent, stamp: stamp ?? this.stamp, name });
      sessionStorage.removeItem(KEPT + sent.source);
      // Undoing a saved change is an edit like any other. Going back to a rival of the old file is still a conflict.
      for (const each of [...this.#earlier, ...this.#later]) if (name || each.stamp === this.stamp) each.stamp = now;
      Object.assign(this, place, { file: { text, stamp: now }, stamp: now });
      this.#gesture = null;
      this.#changed();
    });
  }

  /** Takes the file's text. Undo brings back the page's, and with it any conflict. */
  revert() {
    return this.#onThisRecipe(() => this.isGone || this.#step(this.file));
  }

  /** Opens another recipe, and forgets this one's unsaved text, or with `isRenamed` takes it along. */
  leaveFor(source, isRenamed = false) {
    return this.#onThisRecipe(async () => {
      const opened = await get("recipe", { source });
      sessionStorage.removeItem(KEPT + this.source);
      this.#take(opened, isRenamed ? this.#version : unsaved(source));
    });
  }

  type(text) {
    this.#step({ text, stamp: this.stamp }, "typing");
  }

  /** `null` removes the key. Changes with the same `gesture` are undone together. */
  set(keys, value, gesture = null) {
    return this.change("recipe/edit", { keys, value }, { gesture, subject: keys.join() });
  }

  /** Has a control's route change the text. It replaces a change of the same `subject` that has not begun. */
  change(route, body, { gesture = null, subject = null } = {}) {
    if (subject !== null && this.#replaceable?.subject === subject) {
      this.#replaceable.body = body;
      return this.#replaceable.done;
    }
    const change = { subject, body };
    this.#count(1);
    change.done = this.#onThisRecipe(async () => {
      if (this.#replaceable === change) this.#replaceable = null;
      let before, after;
      do {
        before = this.text;
        after = await post(route, { ...this.asked, ...change.body });
      } while (before !== this.text); // something was typed meanwhile
      this.#step({ text: after.text, stamp: this.stamp }, gesture, after.notes);
    }).finally(() => this.#count(-1));
    this.#replaceable = change;
    return change.done;
  }

  undo() {
    return this.#onThisRecipe(() => this.#travel(this.#earlier, this.#later));
  }

  redo() {
    return this.#onThisRecipe(() => this.#travel(this.#later, this.#earlier));
  }

  /** Resolves once all that was asked of it so far is done. */
  settled() {
    return this.#queue;
  }

  get #version() {
    return { text: this.text, stamp: this.stamp };
  }

  /** One thing at a time and in order, so that no answer is to an earlier state. */
  #inTurn(work) {
    const done = this.#queue.then(work);
    this.#queue = done.catch(() => {});
    this.#replaceable = null;
    return done;
  }

  /** What was meant for one recipe is never done to the next. */
  #onThisRecipe(work) {
    const [openings, name] = [this.#openings, this.name];
    return this.#inTurn(() => {
      if (openings !== this.#openings) throw new Error(`Another recipe was opened first, so ${name} stays as it was.`);
      return work();
    });
  }

  async #follow() {
    const file = await get("recipe/version", { source: this.source });
    if (file.stamp === this.file.stamp) return;
    const isFollowed = file.text !== null && this.text === this.#lastRead;
    this.file = file;
    if (isFollowed) this.#step(file, null, [`${this.source} was changed by another program. This is its new text.`]);
    else this.#changed();
  }

  #take({ text, stamp, ...place }, kept) {
    Object.assign(this, place, { file: { text, stamp }, text: kept?.text ?? text, stamp: kept?.stamp ?? stamp, notes: [] });
    [this.#earlier, this.#later, this.#gesture, this.#lastRead] = [[], [], null, null];
    this.#openings += 1;
    this.dispatchEvent(new Event("open"));
    this.#changed();
  }

  #step({ text, stamp }, gesture = null, notes = []) {
    const isNew = !gesture || gesture !== this.#gesture;
    if (text !== this.text) {
      if (isNew) this.#earlier.push(this.#version);
      [this.#later, this.#gesture] = [[], gesture];
    }
    Object.assign(this, { text, stamp, notes: isNew ? notes : [...new Set([...this.notes, ...notes])] });
    this.#changed();
  }

  #travel(from, to) {
    if (!from.length) return;
    to.push(this.#version);
    Object.assign(this, from.pop(), { notes: [] });
    this.#gesture = null;
    this.#changed();
  }

  #count(step) {
    this.#changes += step;
    this.dispatchEvent(new Event("change"));
  }

  #changed() {
    this.#lastRead = this.file.text ?? this.#lastRead;
    if (!this.isEdited) this.stamp = this.file.stamp;
    this.dispatchEvent(new Event("change"));
    if (!this.isEdited) sessionStorage.removeItem(KEPT + this.source);
    else sessionStorage.setItem(KEPT + this.source, JSON.stringify({ ...this.#version, name: this.name }));
  }
}

const unsaved = (source) => JSON.parse(sessionStorage.getItem(KEPT + source));

export const draft = new Draft();

/** The sources of the recipes that have unsaved text. */
export function unsavedSources() {
  return Object.keys(sessionStorage).filter((key) => key.startsWith(KEPT)).map((key) => key.slice(KEPT.length));
}

addEventListener("beforeunload", (event) => {
  if (unsavedSources().length || draft.isChanging) event.preventDefault();
});
