// @ts-check
import { get } from "./api.js";
import { card, el, empty, fill, link, note, small } from "./dom.js";
import { trailTable } from "./trail.js";
import { count, fateBadge, moment } from "./words.js";

/** @typedef {{segment: string, occurrence: number, field: number, isError: boolean}} Blame */

const MOST_SEGMENTS = 2000;
const MOST_FIELDS = 200;

/** @param {string} place @param {string} value @param {Blame[]} blames */
function field(place, value, blames) {
  if (blames.length === 0)
    return Boolean(value) && el("span", { class: "field" }, small(place), value);
  const isError = blames.some((blame) => blame.isError);
  return el("mark", { class: `field ${isError ? "broken" : "look"}` },
    small(`${place} ${isError ? "error" : "warning"}`), value || "(empty)");
}

/** @param {string[]} values from the segment's name on @param {Blame[]} blames of this segment */
function segment(values, blames) {
  const [name] = values;
  // A field that is missing from the end of its segment is marked all the same.
  const numbers = new Set([...values.slice(0, MOST_FIELDS).keys(), ...blames.map((b) => b.field)]);
  const fields = [...numbers].sort((a, b) => a - b).map((number) => {
    const own = blames.filter((blame) => blame.field === number);
    return number === 0 ? own.length > 0 && field(name, "(the whole segment)", own)
      : field(`${name}-${number}`, values[number] ?? "", own);
  });
  return el("div", { class: "segment" }, el("b", {}, name), el("div", {}, ...fields,
    values.length > MOST_FIELDS && small(`and ${count(values.length - MOST_FIELDS)} more`)));
}

/** @param {string} text @param {Blame[]} blames */
function segments(text, blames) {
  if (!text.startsWith("MSH")) return el("div", { class: "log document" }, el("div", {}, text));
  const separator = text[3];
  const lines = text.split("\r").filter(Boolean);
  /** @type {Map<string, number>} */
  const seen = new Map();
  const nodes = lines.slice(0, MOST_SEGMENTS).map((line) => {
    const values = line.split(separator), [name] = values;
    // MSH-1 is the separator itself.
    if (name === "MSH") values.splice(1, 0, separator);
    const occurrence = (seen.get(name) ?? 0) + 1;
    seen.set(name, occurrence);
    return segment(values, blames.filter((b) => b.segment === name && b.occurrence === occurrence));
  });
  return el("div", {}, ...nodes,
    lines.length > MOST_SEGMENTS && empty(`and ${count(lines.length - MOST_SEGMENTS)} more`));
}

/** @param {string} path @param {string} bookmark @returns {import("./api.js").View} */
export function messageView(path, bookmark) {
  const top = el("div"), reason = el("div"), trail = el("div");
  const pair = el("div", { class: "pair" });

  async function refresh() {
    if (pair.hasChildNodes()) return;
    const data = await get("message", { path, bookmark });
    /** @type {import("./api.js").Hit} */
    const hit = data.hit;
    const tries = hit.tries === 1 ? "1 try" : `${count(hit.tries)} tries`;
    fill(top,
      el("div", { class: "row" }, el("h1", {}, `Message ${hit.controlId || hit.file}`), fateBadge(hit)),
      el("p", { class: "faint" }, link({ view: "connection", path }, data.label || path),
        ` · ${hit.file} · ${moment(hit.time)} · ${tries}`));
    fill(reason, note(hit.fate === "rejected" ? "broken" : hit.keptBack ? "" : "look", hit.reason));
    fill(trail, data.trail.length > 1 && card("Trail",
      el("div", {}, note("broken", data.trouble), trailTable(data.trail, hit))));
    fill(pair,
      card(data.isOriginal ? "Message, as it was dropped" : "Message, as it was sent",
        data.message ? segments(data.message, data.blames) : empty(data.noMessage)),
      card("Reply", data.reply ? segments(data.reply, []) : empty(data.noReply)));
  }

  return { nodes: [top, reason, trail, pair], refresh };
}
