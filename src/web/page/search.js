// @ts-check
import { post, sentenceOf } from "./api.js";
import { card, el, empty, fill, link, note, small, table } from "./dom.js";
import { count, counted, fateBadge, moment } from "./words.js";

/** @typedef {import("./api.js").Hit} Hit */

// Kept here, not in the address: a patient's identifier must stay out of the browser's history.
let lastQuery = { text: "", since: "", until: "" };

export function forgetSearch() {
  lastQuery = { text: "", since: "", until: "" };
}

/** @param {Hit} hit */
export function messageLink({ path, bookmark, controlId }) {
  const text = controlId || "(no control id)";
  return bookmark ? link({ view: "message", path, bookmark }, text) : text;
}

/** @param {Hit[]} hits */
const hitTable = (hits) => table(hits, [
  { heading: "Message", cell: (hit) => [messageLink(hit), small(hit.file)] },
  { heading: "Verdict", cell: (hit) => [fateBadge(hit), small(hit.reason)] },
  { heading: "Patient", cell: (hit) => [hit.patient] },
  { heading: "Where to", cell: ({ path, destination }) =>
    [link({ view: "connection", path }, destination || path), small(destination && path)] },
  { heading: "When", figure: true, cell: (hit) => [moment(hit.time)] },
  { heading: "Tries", figure: true, cell: (hit) => [count(hit.tries)] },
], "Nothing was found. Give a whole control id, patient identifier or file name.");

/** @param {string} path one connection, or "" for all @returns {import("./api.js").View} */
export function searchView(path) {
  if (path) forgetSearch();
  const text = el("input", { type: "search", autocomplete: "off", value: lastQuery.text });
  const since = el("input", { type: "date", value: lastQuery.since });
  const until = el("input", { type: "date", value: lastQuery.until });
  const results = el("div", { "aria-live": "polite" });
  const form = el("form", { class: "card row", role: "search" },
    el("label", { class: "grow" }, "Control id, patient identifier or file name", text),
    el("label", {}, "From", since), el("label", {}, "To", until),
    el("button", { class: "primary" }, "Search"));

  async function search() {
    const query = (lastQuery = { text: text.value, since: since.value, until: until.value });
    fill(results, el("p", { class: "faint" }, "Searching…"));
    const { hits, more, trouble } = await post("search", { path, ...query })
      .catch((error) => ({ trouble: sentenceOf(error) }));
    if (query !== lastQuery) return;
    fill(results, note("broken", trouble),
      hits && card(counted(hits.length, "message"), el("div", {}, hitTable(hits),
        more && empty("There are more. Narrow the dates to see them."))));
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    search();
  });
  if (path || lastQuery.text) search();
  return { nodes: [el("div", {}, el("h1", {}, "Search"), small(path)), form, results] };
}
