// One run: its verdict, its goal, its plan, and what a model said and did.

import { address } from "../api.js";
import { $, html, refill } from "../dom.js";

const STATES = {
  running: "Running",
  success: "Goal met",
  failure: "Failed",
  unscored: "Not scored",
  refused: "Not possible",
  needless: "Nothing to do",
  unknown: "Not understood",
  stopped: "Stopped",
  error: "Error",
};
const GOES_ON = ["running", "success", "needless"]; // to the rest of its sentence

export const badge = (state) => html("span", { class: `state ${state}` }, STATES[state]);

/** `offers` are buttons for what can be done next. */
export function showRun(run, offers, key) {
  const panel = $("run");
  const wasAtEnd = panel.scrollTop + panel.clientHeight >= panel.scrollHeight - 30;
  const isNew = refill(panel, [run, key], () => (run ? parts(run, offers) : welcome()));
  if (!isNew) return;
  if (run?.state !== "running") panel.scrollTop = 0;
  else if (!run.model) panel.querySelector("#plan .running")?.scrollIntoView({ block: "nearest" });
  else if (wasAtEnd) panel.scrollTop = panel.scrollHeight;
}

function welcome() {
  const text = "Type an instruction, or choose an example. Its goal and the arm's plan appear here.";
  return html("div", { class: "empty muted" }, text);
}

function parts(run, offers) {
  const section = (title, id, items) => items.length > 0 && [html("h3", {}, title), html("ol", { id }, items)];
  const isPlanning = run.state === "running" && !run.plan.length && !run.model;
  return [
    html("header", {}, html("h2", {}, marked(run)), badge(run.state)),
    html("small", { class: "muted" }, [run.robot, run.model].filter(Boolean).join(" · ")),
    run.understood && html("p", { id: "understood" }, html("span", { class: "muted" }, "Understood as: "), run.understood),
    run.then && html("p", { id: "then" }, html("span", { class: "muted" }, GOES_ON.includes(run.state) ? "Once that is done: " : "Left undone: "), run.then),
    html("p", { id: "verdict", role: "status" }, isPlanning ? "Planning…" : run.message),
    offers,
    section("Goal", "goal", run.goal.map((line) => html("li", {}, line))),
    section(run.model ? "Steps" : "Plan", "plan", run.plan.map(({ sentence, state }) => html("li", { class: state }, sentence))),
    section("Transcript", "transcript", run.events.map((event, index) => line(run, event, index)).slice(1)),
    run.transcript && html("small", { class: "muted" }, `Kept in ${run.transcript}`),
  ];
}

/** The instruction, with the word that was not understood marked. */
function marked({ instruction, strange }) {
  const words = instruction.split(/['’]/.test(strange ?? "") ? /([\p{L}\p{N}'’]+)/u : /([\p{L}\p{N}]+)/u);
  return words.map((word) => (strange && word.toLowerCase() === strange.toLowerCase() ? html("mark", {}, word) : word));
}

function line(run, { kind, text, picture }, event) {
  const src = address("playground/picture", { run: run.number, event });
  return html("li", { class: kind }, text, picture && html("img", { src, alt: "What the model saw" }));
}
