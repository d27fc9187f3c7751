// Answers are kept by their question, which has the version on disk in it. So drawing again costs nothing.

import { newest } from "../api.js";
import { say } from "../dom.js";

/** Wraps `ask(question, signal)`. The same question gets the same answer; another aborts it. A failure is not kept. */
export function kept(ask) {
  const renewed = newest();
  let last;
  return (question) => {
    const key = JSON.stringify(question);
    if (key !== last?.key) {
      const mine = (last = { key, answer: ask(question, renewed()) });
      mine.answer.catch(() => (mine.key = null));
    }
    return last.answer;
  };
}

/** A failure is asked again and again. Its message is written once, so that it can be selected and copied. */
export function sayOnce(element, text = "") {
  if (element.textContent !== text) say(element, text);
}
