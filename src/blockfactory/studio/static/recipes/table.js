// The regions on the table, in centimetres. The server fits each to the robot, so what is drawn here is a proposal.

import { $, clamp, color, fill, svg } from "../dom.js";
import { draft } from "./draft.js";
import { frame, ground, scaled, sight } from "./ground.js";

const LEAST = 2; // of a side
const [GRIP, CORNER, DOT] = [8, 6, 1.7]; // pixels
const ARROWS = { ArrowLeft: ["y", -1], ArrowRight: ["y", 1], ArrowUp: ["x", -1], ArrowDown: ["x", 1] };

const table = $("table");
const [under, dots, boxes] = [svg("g"), svg("g"), svg("g")];
table.append(under, dots, boxes);
let outline, limits, pixel, drag;
let regions = [];
let blocks = [];

const size = ({ x, y }) => (x[1] - x[0]) * (y[1] - y[0]);

export function showTable(latest) {
  outline = latest;
  if (drag) return;
  regions = outline.regions.map(({ name, boxes }) => ({ name, boxes: boxes.map((box) => scaled(box, 100)) }));
  drawAll();
}

export function showBlocks(latest) {
  blocks = latest;
  const shade = (name) => color(Math.max(0, regions.findIndex((region) => region.name === name)));
  const dot = ([name, x, y]) => svg("circle", { class: "dot", cx: 100 * y, cy: 100 * x, r: DOT * pixel, style: { "--color": shade(name) } });
  fill(dots, blocks.map(dot));
}

function drawAll() {
  if (!outline?.robot) return [under, dots, boxes].forEach((layer) => fill(layer));
  const seen = sight(outline.robot, [...outline.regions, ...outline.holdouts].flatMap((each) => each.boxes), table.getBoundingClientRect());
  [limits, pixel] = [scaled(outline.robot.limits, 100), seen.pixel];
  table.setAttribute("viewBox", Object.values(frame(seen.view)).join(" "));
  table.style.setProperty("--pixel", `${pixel}px`);
  fill(under, ground(outline.robot, seen));
  showBlocks(blocks);
  draw();
}

function draw() {
  const focused = document.activeElement?.closest(".box")?.ariaLabel;
  const all = regions.flatMap((region, index) => region.boxes.map((box) => ({ region, index, box })));
  all.sort((one, other) => size(other.box) - size(one.box)); // so that a small one within a large one can be reached
  fill(boxes, outline.holdouts.map(holdout), all.map(shape));
  [...boxes.children].find((each) => focused && each.ariaLabel === focused)?.focus();
}

function holdout({ name, boxes }) {
  return boxes.map((box) => scaled(box, 100)).map(({ x, y }) => [
    svg("rect", { class: "holdout", ...frame({ x, y }) }),
    svg("text", { class: "held", x: y[0] + 4 * pixel, y: x[1] - 8 * pixel }, `held out: ${name}`),
  ]);
}

function shape({ region, index, box }) {
  const { x, y } = box;
  const around = (at, pixels) => [at - (pixels * pixel) / 2, at + (pixels * pixel) / 2];
  const handle = (kind, place, cursor, ends) =>
    svg("rect", { class: kind, ...frame(place), style: { cursor }, onpointerdown: (event) => begin(event, region, box, ends) });
  const number = region.boxes.length > 1 ? ` ${region.boxes.indexOf(box) + 1}` : "";
  const described = { role: "group", tabindex: 0, "aria-label": `Region ${region.name}${number}` };
  return svg(
    "g",
    { class: "box", ...described, style: { "--color": color(index) }, onkeydown: (event) => nudge(event, region, box) },
    svg("title", {}, "Arrow keys move it, and with Shift they resize it."),
    handle("area", box, "move", { x: [0, 1], y: [0, 1] }),
    [0, 1].map((end) => [
      handle("edge", { x: around(x[end], GRIP), y }, "ns-resize", { x: [end], y: [] }),
      handle("edge", { x, y: around(y[end], GRIP) }, "ew-resize", { x: [], y: [end] }),
    ]),
    [[0, 0], [0, 1], [1, 0], [1, 1]].map(([i, j]) =>
      handle("corner", { x: around(x[i], CORNER), y: around(y[j], CORNER) }, i === j ? "nwse-resize" : "nesw-resize", { x: [i], y: [j] }),
    ),
    !outline.implicit && svg("text", { class: "name", x: y[0] + 5 * pixel, y: x[0] + 10 * pixel }, region.name),
  );
}

/** A range with some of its ends moved, within the limits. */
function moved([low, high], ends, step, [least, most]) {
  if (ends.length === 2) return [low, high].map((end) => end + clamp(step, least - low, most - high));
  if (!ends.length) return [low, high];
  return ends[0] ? [low, clamp(high + step, low + LEAST, most)] : [clamp(low + step, least, high - LEAST), high];
}

function pointOf(event) {
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(table.getScreenCTM().inverse());
  return { x: Math.round(y), y: Math.round(x) };
}

function begin(event, region, box, ends) {
  event.stopPropagation();
  if (event.button || drag || (ends && !region.name)) return; // a new one has no name until the server gives it one
  drag = { region, box, ends, before: { ...box }, from: pointOf(event) };
  table.setPointerCapture(event.pointerId);
}

function nudge(event, region, box) {
  if (!ARROWS[event.key] || !region.name) return;
  event.preventDefault();
  const [axis, step] = ARROWS[event.key];
  box[axis] = moved(box[axis], event.shiftKey ? [1] : [0, 1], step, limits[axis]);
  draw();
  store(region, `nudging ${region.name}`);
}

function store({ name, boxes }, gesture) {
  const body = { name: name || null, boxes: boxes.map((box) => scaled(box, 0.01)) };
  draft.change("recipe/region", body, { gesture, subject: name ? `region ${name}` : null });
}

function setDrawing(isOn) {
  table.classList.toggle("drawing", isOn);
  $("draw").ariaPressed = String(isOn);
}

new ResizeObserver(() => drag || drawAll()).observe(table.parentElement);

$("draw").addEventListener("click", () => setDrawing(!table.classList.contains("drawing")));

table.addEventListener("pointerdown", (event) => {
  if (!event.target.matches(".top")) return;
  const region = { name: "", boxes: [{}] };
  begin(event, region, region.boxes[0], null);
});

table.addEventListener("pointermove", (event) => {
  if (!drag) return;
  const [{ region, box, ends, before, from }, at] = [drag, pointOf(event)];
  for (const axis of ["x", "y"]) {
    box[axis] = ends
      ? moved(before[axis], ends[axis], at[axis] - from[axis], limits[axis])
      : [from[axis], at[axis]].sort((one, other) => one - other);
  }
  if (!regions.includes(region)) regions.push(region);
  draw();
});

table.addEventListener("lostpointercapture", () => {
  const { region, box, ends, before } = drag;
  drag = null;
  const isMeant = ends
    ? JSON.stringify(box) !== JSON.stringify(before)
    : box.x && ["x", "y"].every((axis) => box[axis][1] - box[axis][0] >= LEAST);
  if (isMeant) {
    store(region);
    setDrawing(false);
  } else if (!draft.isChanging) {
    const focused = ends && `Region ${region.name}`;
    showTable(outline);
    [...boxes.children].find((each) => each.ariaLabel === focused)?.focus();
  }
});
