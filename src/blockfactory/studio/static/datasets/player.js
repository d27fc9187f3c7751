// Plays an episode. One frame number drives the cameras, the timeline and the plots, so they cannot drift apart.

import { get, isAborted, oneAtATime } from "../api.js";
import { $, capital, clamp, color, fill, html, option, slide } from "../dom.js";
import { go } from "./address.js";
import { kept, sayOnce } from "./answers.js";
import { Film } from "./film.js";
import { keyTo } from "./keys.js";
import { plot } from "./plot.js";

const PRIMITIVES = ["pick", "place", "push", "flip", "rotate"];
const TOUCHING = ["left finger", "right finger", "rest of the robot"];

let shown = null; // the episode that was opened, with its plots and the films of one kind
let wanted = 0;
let playing = null; // when it began, and at which frame

const open = kept(async ({ source, overview, index }, signal) => {
  const episode = await get("dataset/episode", { ...source, episode: index }, signal);
  return { overview, episode, all: overview.cameras.map((camera) => new Film(source, episode, camera, signal)) };
});

/** What `showEpisode` takes: the episode with its first frames, or else the error. */
export async function loadEpisode(source, overview, index, kind) {
  try {
    const opened = await open({ source, overview, index });
    if (opened !== shown?.opened) await faultOf(filmsOf(opened, kind), 0);
    return opened;
  } catch (error) {
    return error;
  }
}

/** The episode that is shown already keeps its frame, and plays on. */
export function showEpisode(opened, kind) {
  const hasFailed = opened instanceof Error;
  $("player").classList.toggle("failed", hasFailed);
  if (hasFailed) {
    pause();
    shown = null;
    $("instruction").textContent = $("episode-about").textContent = "";
    sayOnce($("episode-fault"), `${opened.message}\nChoose an episode from the list.`);
    return;
  }
  const [isNew, films] = [opened !== shown?.opened, filmsOf(opened, kind)];
  if (!isNew && films[0] === shown.films[0]) return;
  if (isNew) showTracks(opened);
  showFilms(films);
  paint(wanted, null);
  draw();
}

const kindsOf = ({ all }) => [...new Set(all.map((film) => film.camera.kind))];

function filmsOf(opened, asked) {
  const kind = [asked, "color", ...kindsOf(opened)].find((each) => kindsOf(opened).includes(each));
  return opened.all.filter((film) => film.camera.kind === kind);
}

function showTracks(opened) {
  pause();
  const { episode, overview } = opened;
  const { units, action_names: actions, state_names: states } = overview;
  const isOfJoints = ["joint", "joint_delta"].includes(units?.action_space);
  const titled = (title, unit) => (unit ? `${title}, ${unit}` : title);
  const plots = [
    plot($("action-plot"), titled("Action", isOfJoints ? units.joints : units?.action_space), actions.map(shortened), episode.actions),
    episode.forces.length
      ? plot($("sensed-plot"), "Contact force, N", TOUCHING, episode.forces)
      : plot($("sensed-plot"), titled("State", units?.joints), states.map(shortened), episode.states),
  ];
  $("action-plot").title = units ? `The state has ${units.about}.` : "As recorded: the dataset states no units.";
  [shown, wanted] = [{ opened, episode, plots, fps: overview.fps, last: episode.frames - 1 }, 0];
  fill($("footage"), kindsOf(opened).map((each) => option(each, capital(each)))).hidden = kindsOf(opened).length < 2;
  fill($("timeline"), episode.plan.map(segment)).hidden = !episode.plan.length;
  $("episode-about").textContent = [`Episode ${episode.index}`, episode.source, episode.entry, episode.region].filter(Boolean).join(" · ");
  $("frame").max = shown.last;
}

function showFilms(films) {
  const figure = (film) => html("figure", {}, film.canvas, html("figcaption", { class: "clipped" }, film.camera.name));
  const columns = films.length <= 4 ? films.length : Math.ceil(Math.sqrt(2 * films.length));
  const kind = films[0]?.camera.kind;
  const key = keyTo(kind, shown.opened.overview, shown.episode);
  shown = { ...shown, films };
  fill($("cameras"), films.length ? films.map(figure) : html("p", {}, "This dataset has no cameras."));
  $("cameras").style.setProperty("--columns", columns || 1);
  fill($("video-key"), key).hidden = !key;
  $("footage").value = kind;
}

const along = (frame) => `${(100 * Math.min(frame, shown.last)) / Math.max(1, shown.last)}%`;

function segment({ primitive, sentence, start_frame: start, end_frame: end, worked }) {
  const shade = color(PRIMITIVES.includes(primitive) ? PRIMITIVES.indexOf(primitive) : PRIMITIVES.length + 1);
  const style = { "--color": shade, left: along(start), right: `calc(100% - ${along(end)})` };
  return html("div", { class: worked === false ? "clipped failed" : "clipped", style, title: sentence }, primitive);
}

function seek(frame) {
  wanted = clamp(Math.round(frame), 0, shown.last);
  return draw();
}

/** Loads that frame of each film, and gives the error if any fails. */
async function faultOf(films, frame) {
  const outcomes = await Promise.allSettled(films.map((film) => film.load(frame)));
  return outcomes.find((each) => each.reason)?.reason;
}

const draw = oneAtATime(async () => {
  const [now, frame] = [shown, wanted];
  const fault = now && (await faultOf(now.films, frame));
  if (!now || now !== shown) return;
  if (fault) pause();
  if (!isAborted(fault)) paint(frame, fault);
});

function paint(frame, fault) {
  const { episode, films, plots, fps, last } = shown;
  for (const film of films) film.draw(frame);
  for (const showValues of plots) showValues(frame);
  const step = episode.plan.find((each) => each.start_frame <= frame && frame < each.end_frame);
  sayOnce($("episode-fault"), fault?.message);
  $("step-now").textContent = step?.sentence ?? "";
  $("instruction").textContent = episode.goals.findLast((goal) => goal.start_frame <= frame)?.instruction || "No instruction";
  $("clock").textContent = `${(frame / fps).toFixed(2)} s · frame ${frame} of ${last}`;
  $("playhead").style.left = along(frame);
  slide($("frame"), wanted);
}

export async function play() {
  if (!shown) return;
  const mine = (playing = { time: performance.now(), frame: wanted === shown.last ? 0 : wanted });
  $("play").textContent = "Pause";
  try {
    while (playing === mine) {
      const due = Math.min(mine.frame + Math.floor(((performance.now() - mine.time) * shown.fps) / 1000), shown.last);
      const mustWait = !shown.films.every((film) => film.has(due));
      if (due !== wanted) await seek(due);
      if (mustWait) Object.assign(mine, { time: performance.now(), frame: due });
      if (due === shown?.last) break;
      await new Promise(requestAnimationFrame);
    }
  } finally {
    if (playing === mine) pause();
  }
}

export function pause() {
  playing = null;
  $("play").textContent = "Play";
}

function scrub(event) {
  if (!shown || event.buttons !== 1) return;
  const { left, width } = $("tracks").getBoundingClientRect();
  $("tracks").setPointerCapture(event.pointerId);
  pause();
  seek(((event.clientX - left) / width) * shown.last);
}

$("play").addEventListener("click", () => (playing ? pause() : play()));
$("footage").addEventListener("change", ({ target }) => go({ video: target.value }));
$("frame").addEventListener("input", ({ target }) => {
  pause();
  if (shown) seek(target.valueAsNumber);
});
$("tracks").addEventListener("pointerdown", scrub);
$("tracks").addEventListener("pointermove", scrub);

/** A joint's name for a legend: joint_1 is j1, and shoulder_pan.pos is s.pan. */
function shortened(name) {
  const [, kind = "", rest] = name.match(/^(delta_|velocity_)?(.*?)(?:\.pos|_joint)?$/s);
  return { delta_: "Δ", velocity_: "v.", "": "" }[kind] + rest.replace(/^joint_?/, "j").replace(/^([a-z])[a-z]+_/, "$1.");
}
