// The view of datasets. It draws what the address names, as that is on disk now, and keeps looking for changes.

import { get, isAborted, newest, pause } from "../api.js";
import { $, link } from "../dom.js";
import { asked, isHere, whenChanged } from "./address.js";
import { sayOnce } from "./answers.js";
import { showDataset } from "./dataset.js";
import { pause as pausePlayer } from "./player.js";
import { pauseVideos, showReport } from "./report.js";
import { expireShelf, markShelf, onShelf } from "./shelf.js";

const PANELS = ["no-dataset", "dataset-opening", "dataset-error", "dataset", "report"];
const LAST_ADDRESS = "datasets-address";
const WATCH_MS = 2000;
const MOST_NAMES = 200; // more than a leaderboard takes, and few enough for a request's address

const [newVisit, newDrawing] = [newest(), newest()];
let drawing = null; // the signal of the one in progress
let subject = null; // the dataset or reports of the last one

export function enter() {
  const last = sessionStorage.getItem(LAST_ADDRESS);
  if (!namesSomething(asked()) && last) history.replaceState(null, "", last);
  expireShelf();
  show();
  watch(newVisit());
}

export function leave() {
  newVisit();
  newDrawing();
  showPanel(null);
}

async function watch(visit) {
  for (await pause(WATCH_MS); !visit.aborted; await pause(WATCH_MS)) if (!drawing && !document.hidden) await show();
}

/** Resolves to whether it drew: not if it failed, or if a newer call took over. */
async function show() {
  const signal = (drawing = newDrawing());
  try {
    showPanel(await draw(signal));
    return true;
  } catch (error) {
    if (signal.aborted || isAborted(error)) return false;
    sayOnce($("dataset-error"), error.message);
    showPanel("dataset-error");
    return false;
  } finally {
    if (drawing === signal) drawing = null;
  }
}

/** Gives the panel that it has drawn in. */
async function draw(signal) {
  const listed = onShelf();
  listed.catch(() => {}); // only a view that needs it waits for it
  if (!namesSomething(asked())) {
    const { dataset, evaluation, page } = await listed;
    signal.throwIfAborted();
    const [report] = [...evaluation, ...page];
    if (!dataset.length && !report) return "no-dataset";
    if (isHere() && !namesSomething(asked())) history.replaceState(null, "", link("datasets", dataset.length ? { name: dataset[0] } : { report }));
  }
  const query = asked();
  const [isDataset, reports] = [query.has("name"), query.getAll("report").filter(Boolean)];
  sessionStorage.setItem(LAST_ADDRESS, link("datasets", query));
  markShelf();
  const opened = JSON.stringify([query.get("name"), reports]);
  if (opened !== subject) showPanel("dataset-opening");
  subject = opened;
  const names = isDataset ? [query.get("name")] : reports.length ? reports : (await listed).evaluation;
  if (!names.length) throw new Error("There are no evaluations to rank. `blockfactory eval` writes one.");
  const name = names.slice(0, MOST_NAMES).join("\n");
  const source = { name, version: await get("datasets/version", { name }, signal) };
  await (isDataset ? showDataset : showReport)(source, query, signal);
  return isDataset ? "dataset" : "report";
}

const namesSomething = (query) => query.has("name") || query.has("report");

function showPanel(shown) {
  for (const panel of PANELS) $(panel).hidden = panel !== shown;
  if (shown !== "dataset") pausePlayer();
  if (shown !== "report") pauseVideos();
}

whenChanged(show);
