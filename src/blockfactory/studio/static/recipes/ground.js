// What lies under the regions: the table, the robot with its reach, and the named areas.
// Lengths are in centimetres, with the robot at the top: the front camera's left is on the left.

import { clamp, svg } from "../dom.js";

const AROUND_REACH = 1.08; // how much of a table is shown that is far larger than the reach
const BASE = 10; // the radius of a full-size arm's base
const MARGIN = { left: 28, right: 4, top: 4, bottom: 18 }; // pixels, for the axes' labels

const by = (factor) => (value) => Number((value * factor).toFixed(6));
export const scaled = (box, factor) => ({ x: box.x.map(by(factor)), y: box.y.map(by(factor)) });
export const frame = ({ x, y }) => ({ x: y[0], y: x[0], width: y[1] - y[0], height: x[1] - x[0] });

const cut = (box, to) => ({ x: box.x.map((end) => clamp(end, ...to.x)), y: box.y.map((end) => clamp(end, ...to.y)) });
const circle = (radius) => `M${-radius} 0a${radius} ${radius} 0 0 0 ${2 * radius} 0a${radius} ${radius} 0 0 0 ${-2 * radius} 0z`;
const middle = ([low, high]) => (low + high) / 2;

/** The part of the table that matters for this robot and these boxes, and the centimetres in a pixel. */
export function sight(robot, boxes, { width, height }) {
  const table = scaled(robot.table, 100);
  const ends = boxes.flatMap(({ x, y }) => [...x, ...y]).map((end) => 100 * Math.abs(end));
  const far = AROUND_REACH * Math.max(100 * (robot.reach?.[1] ?? Infinity), ...ends);
  const top = cut(table, { x: [-far, far], y: [-far, far] });
  const back = Math.min(top.x[0], -0.4 * BASE * robot.scale ** 2);
  const pixel = Math.max(
    (top.y[1] - top.y[0]) / Math.max(width - MARGIN.left - MARGIN.right, 1),
    (top.x[1] - back) / Math.max(height - MARGIN.top - MARGIN.bottom, 1),
  );
  const x = [back - MARGIN.top * pixel, top.x[1] + MARGIN.bottom * pixel];
  return { top, pixel, view: { x, y: [top.y[0] - MARGIN.left * pixel, top.y[1] + MARGIN.right * pixel] } };
}

export function ground(robot, { top, pixel }) {
  const { x, y } = top;
  const label = (at, text, more = {}) => svg("text", { x: at.y, y: at.x, ...more }, text);
  const step = pixel > 0.25 ? 20 : 10;
  const ticks = ([low, high]) => Array.from({ length: 21 }, (_, n) => step * (n - 10)).filter((at) => at > low + 16 * pixel && at < high - 12 * pixel);
  const base = BASE * robot.scale ** 2;
  const allowed = cut(scaled(robot.limits, 100), top);
  return [
    svg("clipPath", { id: "allowed" }, svg("rect", frame(allowed))),
    svg("rect", { class: "top", rx: 4 * pixel, ...frame(top) }),
    robot.reach && svg("path", { class: "reach", "clip-path": "url(#allowed)", d: robot.reach.map((radius) => circle(100 * radius)).join("") }),
    robot.areas.map((area) => svg("rect", { class: "named", ...frame(cut(scaled(area, 100), top)) })),
    ticks(x).map((at) => label({ x: at, y: y[0] - 15 * pixel }, `${at / 100}`)),
    ticks(y).map((at) => label({ x: x[1] + 10 * pixel, y: at }, `${at / 100}`)),
    label({ x: x[0] + 3 * pixel, y: y[0] - 15 * pixel }, "x, m"),
    label({ x: x[1] + 10 * pixel, y: y[1] - 3 * pixel }, "y"),
    svg("path", { class: "robot", d: `M${-base} ${-0.4 * base}V0a${base} ${base} 0 0 0 ${2 * base} 0V${-0.4 * base}z` }),
    label({ x: 0.25 * base, y: 0 }, "robot"),
    robot.areas.map((area) => areaName(area, robot, top, pixel)),
  ];
}

/** The outer areas run to the table's edge, so their names keep near the usual workspace, but clear of the regions'. */
function areaName(area, robot, top, pixel) {
  const usual = scaled(robot.workspace, 100);
  const around = ([low, high], share) => [low - share * (high - low), high + share * (high - low)];
  const { x, y } = cut(cut(scaled(area, 100), top), { x: around(usual.x, 0.8), y: around(usual.y, 1.1) });
  const words = area.name.split(" ");
  const line = (word, index) => svg("tspan", { x: middle(y), y: middle(x) + 10 * pixel * (index - (words.length - 1) / 2) }, word);
  return svg("text", { class: "area-name", "aria-label": area.name }, words.map(line));
}
