// The robot, the scene and the speed. The server's state is the only one: each menu shows it, and asks to change it.

import { get, oneAtATime, post } from "../api.js";
import { $, html, option, refill, say } from "../dom.js";
import { recipeOptions } from "../recipes/choices.js";

let shown;
let menus = { own: [], shipped: [], starters: [], robots: {} };

export const fillMenus = oneAtATime(async () => {
  menus = Object.assign(...(await Promise.all([get("recipes"), get("playground/menus")])));
  if (shown) showScene(shown);
});

export function showScene(view) {
  const { scene, busy, speed, pictures } = view;
  if (shown && scene.number !== shown.scene.number && !(scene.robot in menus.robots)) fillMenus(); // a recipe's own
  shown = view;
  for (const [camera, src] of Object.entries(pictures)) if ($(`live-${camera}`).src !== src) $(`live-${camera}`).src = src;
  say($("laying"), scene.laying ? "Laying out the table…" : "");
  say($("scene-fault"), scene.error);

  // A recipe whose file has gone stays in the menu while its scene is on the table.
  const { starters, shipped, robots } = menus;
  const own = !scene.source || [...menus.own, ...shipped].includes(scene.source) ? menus.own : [scene.source, ...menus.own];
  const starter = (title) => html("option", { value: `:${title}`, "data-starter": title }, title);
  refill($("scene-source"), [starters, own, shipped], () => [starters.map(starter), recipeOptions({ own, shipped })]);
  refill($("scene-robot"), robots, () => Object.entries(robots).map(([name, title]) => option(name, title)));
  choose($("scene-source"), scene.source || `:${scene.starter}`);
  choose($("scene-robot"), scene.robot);
  choose($("speed"), String(speed));
  $("new-scene").disabled = $("scene-source").disabled = $("scene-robot").disabled = busy || !starters.length;
}

/** Only on a change, since setting it would disturb a menu that is open. */
function choose(menu, value) {
  if (menu.chosen !== value + menu.drawn) menu.value = value;
  menu.chosen = value + menu.drawn;
}

/** Sends a menu's choice. If that is refused, the menu goes back to the server's. */
export function sceneControls(send) {
  const layOut = (robot) => {
    const { value, dataset } = $("scene-source").selectedOptions[0];
    return send("playground/scene", { ...(dataset.starter ? { starter: dataset.starter } : { source: value }), robot });
  };
  const on = (id, type, action) =>
    $(id).addEventListener(type, ({ target }) => action(target).finally(() => (target.chosen = null)));
  on("new-scene", "click", () => layOut(shown.scene.robot));
  on("scene-robot", "change", (menu) => layOut(menu.value));
  // A recipe comes with its own robot.
  on("scene-source", "change", (menu) => layOut(menu.selectedOptions[0].dataset.starter ? shown.scene.robot : ""));
  on("speed", "change", (menu) => post("playground/speed", { speed: Number(menu.value) }));
}
