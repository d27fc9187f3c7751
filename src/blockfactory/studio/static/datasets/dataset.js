// One dataset: its facts, its episodes a page at a time, and the chosen one.

import { get } from "../api.js";
import { $, clamp, counted, fill, html, percent, refill, swatch, toast } from "../dom.js";
import { asked, go } from "./address.js";
import { kept } from "./answers.js";
import { filterIn, shadeOf, showFilters } from "./filters.js";
import { loadEpisode, play, showEpisode } from "./player.js";

const overviewOf = kept((question, signal) => get("dataset", question, signal));
const listingOf = kept((question, signal) => get("dataset/episodes", question, signal));

let shown = {}; // the source, overview and listing on screen
let steps = Promise.resolve();

/** It draws only when all answers are in, so that all on screen is of one version of one dataset. */
export async function showDataset(source, query, signal) {
  const overview = await overviewOf(source);
  signal.throwIfAborted();
  const episode = query.get("episode") || String(overview.first_episode);
  const [index, page] = [wholeNumber(episode), wholeNumber(query.get("page"))];
  const filter = filterIn(query);
  const [listing, opened] = await Promise.all([
    listingOf({ ...source, ...filter, ...(index !== null && { episode: index }), ...(page && { page: page - 1 }) }),
    index === null ? new Error(`There is no episode “${episode}”.`) : loadEpisode(source, overview, index, query.get("video")),
  ]);
  signal.throwIfAborted();
  if (source.name === shown.source?.name && source.version !== shown.source.version) toast("The dataset has changed on disk. This is its new state.");
  if (overview !== shown.overview) showFacts(source.name, overview);
  showFilters(overview, filter);
  $("dataset").hidden = false; // a hidden list cannot be scrolled
  if (listing !== shown.listing) showListing(source, overview, listing, index);
  showEpisode(opened, query.get("video"));
  shown = { source, overview, listing };
}

const wholeNumber = (text) => (/^\d{1,15}$/.test(text) ? Number(text) : null);

function showFacts(name, overview) {
  const seconds = overview.frames / overview.fps;
  const [amount, unit] = seconds >= 3600 ? [seconds / 3600, "hours"] : seconds >= 60 ? [seconds / 60, "minutes"] : [seconds, "seconds"];
  const facts = {
    [overview.episodes === 1 ? "episode" : "episodes"]: overview.episodes.toLocaleString("en"),
    frames: overview.frames.toLocaleString("en"),
    [unit]: amount.toFixed(1),
    fps: overview.fps,
    ...(overview.yield !== null && { yield: percent(overview.yield) }),
  };
  $("dataset-name").textContent = name.split("/").at(-1) + (overview.split === "train" ? "" : ` (${overview.split})`);
  $("dataset-robot").textContent = $("dataset-robot").title = overview.robot || "Robot not named";
  $("dataset-about").textContent = $("dataset-about").title = overview.description;
  fill($("facts"), Object.entries(facts).map(([term, value]) => html("div", {}, html("dt", {}, term), html("dd", {}, value))));
}

function showListing(source, overview, { total, page, pages, rows, previous, next }, chosen) {
  const list = $("episode-list");
  const none = html("p", { class: "muted" }, "No episode fits.");
  if (refill(list, [source, rows], () => (total ? rows.map((each) => row(each, overview)) : none))) list.scrollTop = 0;
  for (const button of list.querySelectorAll("button")) {
    button.ariaCurrent = Number(button.dataset.episode) === chosen ? "true" : null;
    const { offsetTop: top, offsetHeight: height } = button;
    if (button.ariaCurrent) list.scrollTop = clamp(list.scrollTop, top + height - list.clientHeight, top);
  }
  $("found").textContent = counted(total, "episode");
  Object.assign($("page"), { max: pages, value: page + 1 });
  $("pages").textContent = `of ${pages.toLocaleString("en")}`;
  $("earlier").disabled = page === 0;
  $("later").disabled = page + 1 >= pages;
  $("previous-episode").disabled = previous === null;
  $("next-episode").disabled = next === null;
}

function row({ episode_index: index, tasks, length, source, entry, region }, overview) {
  const about = [String(index), source, entry, region, `${(length / overview.fps).toFixed(1)} s`].filter(Boolean).join(" · ");
  const button = html(
    "button",
    { class: "bare", "data-episode": index, title: tasks.join("\n"), onclick: () => choose(index) },
    html("span", { class: "clipped" }, tasks[0] || "No instruction"),
    html("small", { class: "clipped muted" }, entry && swatch(shadeOf(overview, entry)), about),
  );
  return html("li", {}, button);
}

async function choose(episode) {
  if (await go({ episode, page: null })) play();
}

/** Quick clicks wait for each other, since each needs the neighbours of the episode before. */
function step(side) {
  steps = steps.then(async () => {
    if ((await go({})) && shown.listing[side] !== null) await choose(shown.listing[side]);
  });
}

function turnTo(page) {
  $("page").value = clamp(Math.round(page) || 1, 1, shown.listing.pages);
  go({ page: $("page").value });
}

const turnBy = (pages) => turnTo(Math.min(wholeNumber(asked().get("page")) || shown.listing.page + 1, shown.listing.pages) + pages);

$("earlier").addEventListener("click", () => turnBy(-1));
$("later").addEventListener("click", () => turnBy(1));
$("page").addEventListener("change", ({ target }) => turnTo(target.valueAsNumber));
$("previous-episode").addEventListener("click", () => step("previous"));
$("next-episode").addEventListener("click", () => step("next"));
