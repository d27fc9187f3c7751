// Picks the robot, skills, objects and clutter, and each entry's containers and regions.

import { get, post } from "../api.js";
import { $, capital, html, refill } from "../dom.js";
import { draft } from "./draft.js";
import { disable, group, item, menu } from "./menu.js";

const SHAPE_LISTS = ["objects", "clutter"];

let shown;

const pick = (keys, name, wanted) => draft.change("recipe/pick", { keys, name, wanted });

export function showPicks(outline) {
  shown = outline;
  $("robot-name").textContent = outline.robot?.title ?? "…";
  for (const key of SHAPE_LISTS) {
    const names = outline[key];
    const chip = (name) => {
      const remove = { class: "bare", "aria-label": `Remove ${name} from the ${key}`, onclick: () => pick(["domain", key], name, false) };
      return html("span", { class: "chip", title: name }, html("span", { class: "clipped" }, name), names.length > 1 && html("button", remove, "×"));
    };
    refill($(key), names, () => names.map(chip));
  }
}

/** The containers of an entry that takes any, and its regions if it is not in all of them. */
export function showEntryPicks(element, entry, outline) {
  const regions = outline.regions.map((region) => region.name);
  const lists = [
    entry.containers && ["containers", outline.containers],
    entry.regions.length < regions.length && ["regions", regions],
  ].filter(Boolean);
  const toggle = (key, name) => {
    const onclick = ({ target }) => pick(["skills", entry.name, key], name, target.ariaPressed !== "true");
    return html("button", { class: "chip", "data-key": key, "aria-label": `${name}, for ${entry.name}`, onclick }, name);
  };
  const row = ([key, names]) => html("div", { class: "chips" }, html("span", { class: "hint" }, key), names.map((name) => toggle(key, name)));
  refill(element, lists, () => lists.map(row));
  for (const each of element.querySelectorAll("button")) each.ariaPressed = entry[each.dataset.key].includes(each.textContent);
}

menu($("robot"), async (show, signal) => {
  const { robots, robot_files } = await post("recipe/choices", draft.asked, signal);
  const robot = (name, title) => item(title, "", () => draft.change("recipe/robot", { name }), name === shown.robot?.name);
  show(
    group("Shipped robots", Object.entries(robots).map(([name, title]) => robot(name, title))),
    group("Your robot files", robot_files.map((file) => robot(file, file)), "The studio's folders have no YAML file that names a URDF."),
  );
});

menu($("add-skill"), async (show, signal) => {
  const skills = Object.entries(await get("recipe/skills", {}, signal));
  const items = skills.map(([name, about]) => item(name, about, () => draft.change("recipe/skill", { name })));
  show(items);
  // Each takes trial scenes, so the answers come one by one.
  for (const [index, [name]] of skills.entries()) {
    const { objection } = await post("recipe/objection", { ...draft.asked, name }, signal);
    if (objection) disable(items[index], `${capital(objection)}.`);
  }
});

for (const key of SHAPE_LISTS) {
  menu($(`add-${key}`), async (show, signal) => {
    const { shapes, mesh_files } = await post("recipe/choices", draft.asked, signal);
    const offer = (name) => item(name, "", () => pick(["domain", key], name, true), shown[key].includes(name));
    const ofKind = (isContainer) => Object.keys(shapes).filter((name) => shapes[name] === isContainer).map(offer);
    show(
      group("Shapes", ofKind(false)),
      group("Containers", ofKind(true)),
      group("Your mesh files", mesh_files.map(offer), "The studio's folders have no STL, OBJ or GLB file."),
    );
  });
}
