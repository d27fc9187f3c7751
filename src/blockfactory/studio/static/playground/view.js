// The playground: follows the server's table, and sends it instructions.

import { get, isAborted, newest, oneAtATime, pause, post } from "../api.js";
import { $, capital, html, ignoreDoubleClicks, refill, say, toast } from "../dom.js";
import { addToRecipe, cancelSave, saveEpisodes } from "./keeping.js";
import { badge, showRun } from "./run.js";
import { fillMenus, sceneControls, showScene } from "./scene.js";

const RETRY_MS = 2000;
const USUAL_MODELS = { anthropic: "claude-sonnet-5-6" };
const CARRIED_OUT = ["success", "unscored"]; // after any other end, the text stays to be changed

const nextLook = newest();
const nextDialog = newest();
let view, models;
let chosen = null; // a run's number; by default the last
let typed = null; // the text in the box, and the number of the run that it started
let isSending = false;
let ticking = Promise.resolve();

export async function enter() {
  watch();
  $("request").focus();
  [models] = await Promise.all([get("playground/models"), fillMenus()]);
  Object.assign($("steps"), { max: models.most_steps, value: $("steps").value || models.steps });
  showDriver();
}

export const leave = () => nextDialog();

/** The only place that sets `view`. An answer to a question that has since changed is dropped. */
const watch = oneAtATime(async () => {
  for (let after = -1; !$("playground").hidden; ) {
    const signal = nextLook();
    try {
      view = await get("playground", { after, ...(chosen && { run: chosen }) }, signal);
      show();
      await new Promise(requestAnimationFrame); // which also rests while the tab is hidden
      after = signal.aborted ? -1 : view.version;
    } catch (error) {
      after = -1;
      if (isAborted(error)) continue;
      toast(error.message, true);
      await pause(RETRY_MS);
    }
  }
});

function show() {
  const { busy, scene, runs, saving } = view;
  const listing = runs.find((each) => each.number === chosen) ?? runs.at(-1);
  const number = listing?.number;
  // Until its details come, the list's line stands in for them, so that no other run's buttons are on screen.
  const run = view.run?.number === number ? view.run : listing && { ...listing, goal: [], plan: [], events: [] };
  showScene(view);
  $("go").disabled = busy;
  $("stop").disabled = !runs.some((each) => each.state === "running");
  const sentences = [...new Set([scene.instruction, ...(scene.examples ?? [])].filter(Boolean))];
  refill($("examples"), [sentences, busy], () => sentences.map(example));
  showRun(run, run && offers(run, sentences), [busy, run?.state === "unknown" && sentences]);
  const hasSeveral = new Set(runs.map((each) => each.robot).filter(Boolean)).size > 1;
  refill($("runs"), [runs, number], () => runs.toReversed().map((each) => listed(each, each.number === number, hasSeveral)));
  $("history").hidden = !runs.length;
  $("save-episodes").disabled = Boolean(saving) || !runs.some((each) => each.ticked);
  showSaving(saving);
  clearIfDone();
}

function showSaving(saving) {
  $("saving").hidden = !saving;
  $("saving-share").textContent = saving ? `Saving ${saving.name}: ${saving.percent}%` : "";
  if ($("save-progress")) Object.assign($("save-progress"), { hidden: !saving, value: saving?.percent ?? 0 });
}

/** Empties the box once its sentence has been carried out to the end. */
function clearIfDone() {
  if (!typed || view.busy || !view.runs.some((run) => run.number === typed.run)) return;
  if (CARRIED_OUT.includes(view.runs.at(-1).state) && $("request").value === typed.text) $("request").value = "";
  typed = null;
}

function example(sentence) {
  return html("button", { class: "example clipped", title: sentence, disabled: view.busy, onclick: () => instruct(sentence) }, sentence);
}

function offers(run, sentences) {
  const button = (text, onclick, more = { disabled: view.busy }) => html("button", { onclick, ...more }, text);
  if (run.state === "unknown") {
    const nearest = button(run.nearest, () => instruct(($("request").value = run.nearest)), { id: "nearest", disabled: view.busy });
    return [
      run.nearest && [html("h3", {}, "Did you mean"), nearest],
      [html("h3", {}, "It understands sentences like these"), sentences.map(example)],
    ];
  }
  if (run.word) return button(`Lay out blocks for ${run.word}`, () => layOutFor(run.word));
  return Boolean(run.frames) && button("Add this goal to a recipe…", () => addToRecipe(run.number, nextDialog()), {});
}

function listed({ number, instruction, state, robot, frames, ticked }, isShown, withRobot) {
  const onchange = ({ target }) => tick(number, target.checked);
  return html(
    "li",
    {},
    frames ? html("input", { type: "checkbox", checked: ticked, "aria-label": `Save: ${instruction}`, onchange }) : html("span"),
    html("button", { class: "bare clipped", "aria-current": isShown && "true", onclick: () => choose(number) }, instruction),
    html("small", { class: "muted clipped", title: robot }, withRobot && robot),
    badge(state),
  );
}

function choose(number) {
  chosen = number;
  nextLook();
  nextDialog();
  if (view) show();
}

/** Ticks are sent in turn, so that the last click is the one that stays. */
function tick(run, ticked) {
  ticking = ticking
    .then(() => post("playground/tick", { run, ticked }))
    .catch((error) => {
      toast(error.message, true);
      $("runs").drawn = null; // so that the box shows the server's tick again
    });
}

/** Starts work on the table, unless some was just asked for: the buttons learn of that only with the next view. */
async function send(path, body) {
  if (isSending || view?.busy) return null;
  isSending = true;
  try {
    const answer = await post(path, body);
    nextLook();
    if (view) view.busy = true;
    return answer;
  } finally {
    isSending = false;
  }
}

async function instruct(text) {
  const provider = $("provider").value;
  const model = { provider, model: $("model").value, vision_only: $("vision-only").checked, steps: Number($("steps").value || models?.steps) };
  const started = await send("playground/instruct", { text, ...(provider && model) });
  if (!started) return;
  typed = { text, run: started.run };
  choose(null);
  // What is typed next takes its place.
  if ($("request").value === text) $("request").select();
}

function layOutFor(word) {
  $("request").value = `Spell ${word}`;
  return send("playground/scene", { word, robot: view.scene.robot });
}

function showDriver() {
  const lack = models?.lacks[$("provider").value];
  $("model-options").hidden = !$("provider").value;
  say($("lack"), lack && `${capital(lack)}.`);
}

ignoreDoubleClicks($("playground"));
sceneControls(send);
$("asking").addEventListener("submit", (event) => {
  event.preventDefault();
  if ($("request").value.trim()) return instruct($("request").value);
});
$("stop").addEventListener("click", () => post("playground/stop"));
$("provider").addEventListener("change", ({ target }) => {
  $("model").value = USUAL_MODELS[target.value] ?? "";
  showDriver();
});
$("save-episodes").addEventListener("click", async () => {
  const signal = nextDialog();
  await ticking;
  saveEpisodes((await get("playground", {}, signal)).runs.filter((run) => run.ticked));
});
$("cancel-save").addEventListener("click", () => view.saving && cancelSave(view.saving.ticket));
