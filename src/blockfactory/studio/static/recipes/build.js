// Starts a build, and follows it to its end.

import { get, oneAtATime, pause, post } from "../api.js";
import { $, ask, counted, html, link } from "../dom.js";
import { draft } from "./draft.js";

const POLL_MS = 400;
const RETRY_MS = 1500;

let build = { state: "none" };
let isStarting = false;
let isDismissed = false;

/** Only this asks how the build is, so that answers cannot overtake each other. */
export const followBuild = oneAtATime(async () => {
  do {
    const wasUnderWay = isUnderWay();
    try {
      const now = await get("build");
      // A studio that knows of no build is not the one that started it.
      if (now.state !== "none") build = now;
      else if (wasUnderWay) build = { ...build, state: "interrupted" };
    } catch (error) {
      if (wasUnderWay) build = { ...build, state: "unknown", message: error.message };
    }
    show();
    if (isUnderWay()) await pause(build.state === "running" ? POLL_MS : RETRY_MS);
  } while (isUnderWay());
});

const isUnderWay = () => ["running", "unknown"].includes(build.state);

/** Builds `asked`, or else the draft. Returns the dataset that is in the way, if one is, with what was asked. */
async function start(asked) {
  isStarting = true;
  show();
  try {
    asked ??= await draft.refresh().then(() => draft.asked);
    const answer = await post("build/start", asked);
    if (answer.state === "taken") return { ...answer, asked };
    [build, isDismissed] = [answer, false];
  } finally {
    isStarting = false;
    show();
    followBuild();
  }
}

$("build").addEventListener("click", async () => {
  const taken = await start();
  if (!taken) return;
  const name = html("input", { value: taken.name, required: true });
  const about = html("p", {}, `${taken.why} Keep the name to replace it; its recipe is kept.`);
  ask("Replace the dataset?", [about, html("label", {}, "Name", name)], "Build", async () => {
    // Another recipe may have been opened while this one was checked.
    const again = await start({ ...taken.asked, name: name.value, replace: taken.name });
    if (again) throw new Error(again.why);
  });
});

$("build-cancel").addEventListener("click", async ({ target }) => {
  target.disabled = true;
  await post("build/cancel").finally(() => (target.disabled = false));
});

$("build-close").addEventListener("click", () => ($("building").hidden = isDismissed = true));

function show() {
  const isRunning = build.state === "running";
  isDismissed &&= !isRunning;
  $("build-close").hidden = isRunning;
  Object.assign($("building"), { hidden: isDismissed || build.state === "none", className: `card ${build.state}` });
  $("build-text").textContent = words();
  Object.assign($("build"), { disabled: isRunning || isStarting, textContent: isStarting ? "Starting…" : "Build" });
  $("build-progress").hidden = $("build-cancel").hidden = !isRunning;
  if (build.done) Object.assign($("build-progress"), { max: build.total, value: build.done });
  else $("build-progress").removeAttribute("value");
  Object.assign($("build-open"), { hidden: build.state !== "built", href: link("datasets", { name: build.out }) });
}

function words() {
  const time = `${Math.round(build.seconds)} s`;
  switch (build.state) {
    case "running":
      return `${build.out} · ${build.stage} · ${Math.min(build.done, build.total)} of ${counted(build.total, "episode")} · ${time}`;
    case "built": {
      const made = `Built ${build.out}: ${counted(build.done, "episode")}, ${counted(build.frames, "frame")}, in ${time}.`;
      return [build.up_to_date ? `${build.out} is up to date.` : made, ...build.warnings].join("\n");
    }
    case "cancelled":
      return `The build of ${build.out} was cancelled. The next one reuses its finished episodes.`;
    case "unknown":
      return `Lost contact with the build of ${build.out}, which ends when the studio stops. ${build.message}`;
    case "interrupted":
      return `The build of ${build.out} ended when the studio stopped. The next one reuses its finished episodes.`;
    case "failed":
      return `The build of ${build.out} failed: ${build.message}`;
  }
}
