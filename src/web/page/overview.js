// @ts-check
import { get } from "./api.js";
import { button, card, el, fill, link, note, select, small, table, tile } from "./dom.js";
import {
  ago, count, counted, duration, nameOf, roleOf, stateBadge, troubleOf,
} from "./words.js";

/** @typedef {import("./api.js").Summary} Summary */

const ROWS_AT_A_TIME = 50;

/** @param {Summary[]} all @param {number} now */
function tiles(all, now) {
  /** @param {(connection: Summary) => number} figure */
  const sum = (figure) => all.reduce((total, each) => total + figure(each), 0);
  const unwell = sum((each) => Number(each.health !== "well"));
  const tone = all.some((each) => each.health === "broken") ? "broken" : unwell ? "look" : "well";
  const oldest = all.reduce((least, each) => Math.min(least, each.oldest || now), now);
  const waiting = sum((each) => each.waiting);
  return [
    tile("Need attention", count(unwell), `of ${counted(all.length, "connection")}`, tone),
    tile("Waiting", count(waiting),
      waiting ? `the oldest for ${duration(now - oldest)}` : "nothing to send"),
    tile("Accepted", count(sum((each) => each.accepted)), "messages in all"),
    tile("Rejected", count(sum((each) => each.rejected)),
      `${counted(sum((each) => each.rejectedFiles), "file")} to correct`),
  ];
}

/** @param {Summary[]} rows @param {number} now */
const connectionTable = (rows, now) => table(rows, [
  { heading: "Connection",
    cell: (row) => [link({ view: "connection", path: row.path }, nameOf(row)), small(row.path),
      small(roleOf(row))] },
  { heading: "State", cell: (row) => [stateBadge(row), small(troubleOf(row, now))] },
  { heading: "Waiting", figure: true,
    cell: (row) => [count(row.waiting),
      small(row.oldest ? `for ${duration(now - row.oldest)}` : "")] },
  { heading: "Accepted", figure: true, cell: (row) => [count(row.accepted)] },
  { heading: "Rejected", figure: true, cell: (row) => [count(row.rejected)] },
  { heading: "Last success", figure: true, cell: (row) => [ago(row.lastSuccess, now)] },
], "No connection matches.");

/** @returns {import("./api.js").View} */
export function overview() {
  /** @type {{now: number, warning: string, connections: Summary[]}} */
  let data = { now: 0, warning: "", connections: [] };
  let limit = ROWS_AT_A_TIME;
  const warning = el("div");
  const summary = el("div", { class: "tiles" });
  const list = el("div");
  const filter = el("input", { type: "search", placeholder: "Filter", "aria-label": "Filter" });
  const which = select("Show", { All: "", "Need attention": "unwell" });

  function showMore() {
    limit += 4 * ROWS_AT_A_TIME;
    draw();
  }

  function draw() {
    const text = filter.value.trim().toLowerCase();
    const rows = data.connections.filter((each) => (!which.value || each.health !== "well") &&
      `${each.label}\n${each.path}`.toLowerCase().includes(text));
    fill(warning, note("look", data.warning));
    fill(summary, ...tiles(data.connections, data.now));
    fill(list, connectionTable(rows.slice(0, limit), data.now),
      rows.length > limit && el("p", { class: "empty row spread" },
        `The first ${count(limit)} of ${count(rows.length)}`, button("Show more", showMore)));
  }

  filter.addEventListener("input", draw);
  which.addEventListener("change", draw);
  return {
    nodes: [el("h1", {}, "Overview"), warning, summary,
      card("Connections", list, el("div", { class: "row controls" }, filter, which))],
    async refresh() {
      data = await get("overview");
      draw();
    },
  };
}
