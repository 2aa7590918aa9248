// @ts-check
import { el, svg } from "./dom.js";
import { count, moment } from "./words.js";

const HEIGHT = 190, TOP = 10, BOTTOM = 160, LEFT = 56, RIGHT_MARGIN = 20;
const MINUTE = 60_000, DAY = 1440 * MINUTE;

/** The least of 2, 4, 10, 20, 40, 100 and so on that holds `most`, so that its half is whole too.
 * @param {number} most */
function roundUp(most) {
  const power = 10 ** Math.floor(Math.log10(Math.max(most, 1)));
  return power * ([2, 4].find((step) => step * power >= most) ?? 10);
}

/**
 * Draws the axes, and gives the means to place marks between them.
 * @param {string} title @param {number} width @param {number} from @param {number} to
 * @param {number} most
 */
function frame(title, width, from, to, most) {
  const top = roundUp(most), right = width - RIGHT_MARGIN;
  const x = (/** @type {number} */ time) => LEFT + (right - LEFT) * (time - from) / (to - from);
  const y = (/** @type {number} */ value) => BOTTOM - (BOTTOM - TOP) * value / top;
  const times = new Intl.DateTimeFormat(undefined, to - from > DAY
    ? { month: "short", day: "numeric" } : { timeStyle: "short" });
  const node = svg("svg",
    { class: "chart", viewBox: `0 0 ${width} ${HEIGHT}`, role: "img", "aria-label": title });
  for (const value of [0, top / 2, top])
    node.append(svg("line", { x1: LEFT, x2: right, y1: y(value), y2: y(value) }),
      svg("text", { x: LEFT - 8, y: y(value) + 4, "text-anchor": "end" }, count(value)));
  ["start", "middle", "end"].forEach((anchor, index) => {
    const time = from + (to - from) * index / 2;
    node.append(
      svg("text", { x: x(time), y: BOTTOM + 18, "text-anchor": anchor }, times.format(time)));
  });
  return { node, x, y };
}

/** @param {{time: number, accepted: number, rejected: number}[]} bars @param {number} width */
export function throughputChart(bars, width) {
  const from = bars[0].time, step = bars[1].time - from;
  const totals = bars.map((bar) => bar.accepted + bar.rejected);
  const title = `${count(totals.reduce((a, b) => a + b))} messages answered since ${moment(from)}`;
  const { node, x, y } = frame(title, width, from, from + step * bars.length, Math.max(...totals));
  for (const { time, accepted, rejected } of bars) {
    const place = { x: x(time), width: 0.75 * (x(time + step) - x(time)) };
    node.append(svg("g", {},
      svg("title", {}, `${moment(time)}: ${count(accepted)} accepted, ${count(rejected)} rejected`),
      svg("rect", { ...place, class: "accepted", y: y(accepted), height: y(0) - y(accepted) }),
      svg("rect",
        { ...place, class: "rejected", y: y(accepted + rejected), height: y(0) - y(rejected) })));
  }
  return node;
}

/** @param {{time: number, waiting: number}[]} readings one or more @param {number} width */
export function backlogChart(readings, width) {
  const first = readings[0].time, last = readings[readings.length - 1].time;
  const most = Math.max(...readings.map((reading) => reading.waiting));
  const title = `At most ${count(most)} messages waiting since ${moment(first)}`;
  const { node, x, y } = frame(title, width, Math.min(first, last - 2 * MINUTE), last, most);
  const points = readings.map(({ time, waiting }) => `${x(time)},${y(waiting)}`).join(" ");
  node.append(svg("polygon", { points: `${x(first)},${y(0)} ${points} ${x(last)},${y(0)}` }),
    svg("polyline", { points }));
  return node;
}

/** @param {Record<string, string>} series from a class to its name */
export const legend = (series, unit = "") => el("p", { class: "legend" },
  ...Object.entries(series).map(([kind, name]) => el("span", { class: kind }, name)), unit);
