// @ts-check
// Messages as a table, with each copy under the message of which a route made it.
import { el, link, small, table } from "./dom.js";
import { count, fateBadge, moment } from "./words.js";

/** @typedef {import("./api.js").Hit} Hit */

const DEEPEST_INDENT = 4;

/** @param {Hit} hit */
export function messageLink({ path, bookmark, controlId }, otherwise = "(no control id)") {
  const text = controlId || otherwise;
  return bookmark ? link({ view: "message", path, bookmark }, text) : text;
}

/** @param {Hit} hit @param {Hit | undefined} current */
function step(hit, current) {
  const depth = Math.min(hit.depth, DEEPEST_INDENT);
  const isCurrent = hit.path === current?.path && hit.bookmark === current.bookmark;
  const name = hit.file || "(a copy)";
  return el("div", { class: depth ? `copy depth-${depth}` : "" },
    isCurrent ? el("b", { "aria-current": "step" }, hit.controlId || name) : messageLink(hit, name),
    small(hit.controlId && hit.file));
}

/** @param {Hit[]} hits @param {Hit} [current] the one that the page is about */
export const trailTable = (hits, current) => table(hits, [
  { heading: "Message", cell: (hit) => [step(hit, current)] },
  { heading: "Verdict", cell: (hit) => [fateBadge(hit), small(hit.reason)] },
  { heading: "Patient or key", cell: (hit) => [hit.patient] },
  { heading: "Connection", cell: ({ path, destination }) =>
    [link({ view: "connection", path }, destination || path), small(destination && path)] },
  { heading: "When", figure: true, cell: (hit) => [moment(hit.time)] },
  { heading: "Tries", figure: true, cell: (hit) => [count(hit.tries)] },
], "Nothing was found. Give a whole control id, patient identifier, ordering key or file name.");
