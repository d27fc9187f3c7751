// Shows the view that the address names.

import { isAborted } from "./api.js";
import * as twin from "./cameras/view.js";
import * as datasets from "./datasets/view.js";
import { $, capital, toast } from "./dom.js";
import * as playground from "./playground/view.js";
import * as recipes from "./recipes/view.js";

const VIEWS = { recipes, datasets, playground, twin };

function navigate() {
  const [asked, query] = location.hash.slice(1).split("?");
  const shown = Object.hasOwn(VIEWS, asked) ? asked : "recipes";
  document.title = `${capital(shown)} · blockfactory studio`;
  for (const [name, view] of Object.entries(VIEWS)) {
    $(name).hidden = name !== shown;
    document.querySelector(`#top a[href="#${name}"]`).ariaCurrent = name === shown ? "page" : null;
    if (name !== shown) view.leave?.();
  }
  VIEWS[shown].enter(new URLSearchParams(query));
}

addEventListener("unhandledrejection", (event) => (isAborted(event.reason) ? event.preventDefault() : toast(event.reason.message, true)));
addEventListener("hashchange", navigate);
// The token is a cookie by now, and stays out of bookmarks and screenshots.
history.replaceState(null, "", location.pathname + location.hash);
navigate();
