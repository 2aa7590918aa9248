// @ts-check
import { post, sentenceOf } from "./api.js";
import { card, el, empty, fill, note, small } from "./dom.js";
import { trailTable } from "./trail.js";
import { counted } from "./words.js";

/** @typedef {import("./api.js").Hit} Hit */

// Kept here, not in the address: a patient's identifier must stay out of the browser's history.
let lastQuery = { text: "", since: "", until: "" };

export function forgetSearch() {
  lastQuery = { text: "", since: "", until: "" };
}

/** @param {Hit[]} hits */
const countOf = (hits) => counted(hits.filter((hit) => hit.depth === 0).length, "message");

/** @param {string} path one connection, or "" for all @returns {import("./api.js").View} */
export function searchView(path) {
  if (path) forgetSearch();
  const text = el("input", { type: "search", autocomplete: "off", value: lastQuery.text });
  const since = el("input", { type: "date", value: lastQuery.since });
  const until = el("input", { type: "date", value: lastQuery.until });
  const results = el("div", { "aria-live": "polite" });
  const form = el("form", { class: "card row", role: "search" },
    el("label", { class: "grow" }, "Control id, patient identifier, ordering key or file name", text),
    el("label", {}, "From", since), el("label", {}, "To", until),
    el("button", { class: "primary" }, "Search"));

  async function search() {
    const query = (lastQuery = { text: text.value, since: since.value, until: until.value });
    fill(results, el("p", { class: "faint" }, "Searching…"));
    const { hits, more, trouble } = await post("search", { path, ...query })
      .catch((error) => ({ trouble: sentenceOf(error) }));
    if (query !== lastQuery) return;
    fill(results, note("broken", trouble),
      hits && card(countOf(hits), el("div", {}, trailTable(hits),
        more && empty("There are more. Narrow the dates to see them."))));
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    search();
  });
  if (path || lastQuery.text) search();
  return { nodes: [el("div", {}, el("h1", {}, "Search"), small(path)), form, results] };
}
