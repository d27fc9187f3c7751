// Evaluations or an experiment: the page, and beside it the episodes that failed.

import { address, fetched, get } from "../api.js";
import { $, capital, counted, fill, html } from "../dom.js";
import { go } from "./address.js";
import { kept, sayOnce } from "./answers.js";

const aboutReport = kept((question, signal) => get("report/about", question, signal));

let shown = null;

export async function showReport(source, query, signal) {
  const isSeveral = source.name.includes("\n");
  const question = { ...source, shared: isSeveral && query.has("shared") };
  // Without a problem in common the report is refused, and the way back must stay.
  const about = await aboutReport(question).catch((error) => {
    if (!question.shared) throw error;
    return { refusal: error.message, left_out: [], failures: [], failed: 0 };
  });
  signal.throwIfAborted();
  $("report-shared").checked = question.shared;
  $("report-failures").checked = query.has("failures");
  // A table of several needs the whole width.
  $("failures").hidden = !about.failed || (isSeveral && !query.has("failures"));
  if ($("failures").hidden) pauseVideos();
  if (about === shown) return;
  shown = about;
  const { refusal, left_out: leftOut, failures, failed } = about;
  $("report-options").hidden = !isSeveral;
  sayOnce($("report-notice"), refusal ?? leftOut.map((why) => `Left out: ${why}`).join("\n"));
  // A new frame adds nothing to the browser's history, as a new address in the old one would.
  const frame = { id: "report-page", class: "card", title: "Report", sandbox: true, hidden: Boolean(refusal) };
  $("report-page").replaceWith(html("iframe", { ...frame, src: !refusal && address("report", question) }));
  const title = `${failures.length < failed ? `${failures.length} of ` : ""}${counted(failed, "failure")}`;
  fill($("failures"), html("header", {}, html("h2", {}, title)), failures.map((each) => failure(each, isSeveral)));
}

export function pauseVideos() {
  for (const video of $("failures").querySelectorAll("video")) video.pause();
}

function failure(episode, namesPolicy) {
  const { name, policy, instruction, failure: cause, entry, split, stress, video, transcript } = episode;
  const lines = (transcript ?? []).map(([kind, text]) => `${kind}: ${text}`).join("\n");
  const about = [namesPolicy && policy, entry, split !== "train" && split, stress !== "none" && `under ${stress}`];
  return html(
    "article",
    {},
    video && player(episode),
    html("p", {}, instruction),
    html("p", { class: "cause" }, capital(cause)),
    html("small", { class: "muted", title: name }, about.filter(Boolean).join(" · ")),
    lines && html("details", {}, html("summary", {}, "Transcript"), html("pre", {}, lines)),
  );
}

/** One that cannot play gives way to the reason. */
function player({ name, version, video }) {
  const src = address("report/video", { name, version, video });
  async function onerror({ target }) {
    const download = html("a", { href: src, download: video.split("/").at(-1) }, "Download it");
    const why = await fetched(src).then(
      () => ["This browser cannot play the video: it has no H.264 decoder, or the file is damaged. ", download],
      (error) => error.message,
    );
    target.replaceWith(html("p", { class: "notice" }, why));
  }
  return html("video", { onerror, src, controls: true, preload: "metadata" });
}

for (const key of ["shared", "failures"]) {
  $(`report-${key}`).addEventListener("change", ({ target }) => go({ [key]: target.checked ? 1 : null }));
}
