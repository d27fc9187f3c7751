// The address alone says what is open, filtered and chosen. Controls change it, and the view is drawn from it.

import { link } from "../dom.js";

let show;

export const isHere = () => location.hash.split("?")[0] === "#datasets";
export const asked = () => new URLSearchParams(location.hash.split("?")[1]);
export const whenChanged = (draw) => (show = draw);

/** Sets these values, or removes those that are null or empty. Resolves to whether the result is now on screen. */
export async function go(changes) {
  if (!isHere()) return false;
  const query = asked();
  for (const [key, value] of Object.entries(changes)) {
    if (value === null || value === "") query.delete(key);
    else query.set(key, value);
  }
  history.replaceState(null, "", link("datasets", query));
  return show();
}
