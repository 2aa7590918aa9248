// @ts-check
// Builds the page from nodes. Strings only ever become text nodes: nothing is parsed as HTML.

/** @typedef {Node | string | false} Child */
/** @typedef {Record<string, string | number>} Attributes */

/**
 * @template {Element} T
 * @param {T} node @param {Attributes} attributes @param {Child[]} children
 */
function furnish(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  for (const child of children) if (child) node.append(child);
  return node;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag @param {Attributes} attributes @param {Child[]} children
 */
export const el = (tag, attributes = {}, ...children) =>
  furnish(document.createElement(tag), attributes, children);

/** @param {string} tag @param {Attributes} attributes @param {Child[]} children */
export const svg = (tag, attributes, ...children) =>
  furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * Replaces only what differs, so that an update takes away neither focus nor a selection.
 * @param {Node} parent @param {Child[]} children
 */
export function fill(parent, ...children) {
  const wanted = [...el("div", {}, ...children).childNodes];
  wanted.forEach((node, index) => {
    const old = parent.childNodes[index];
    if (!old) parent.appendChild(node);
    else if (!old.cloneNode().isEqualNode(node.cloneNode())) old.replaceWith(node);
    else if (!old.isEqualNode(node)) fill(old, ...node.childNodes);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild?.remove();
}

/** As fill() may keep an equal button, `attributes` must tell apart those that act differently.
 * @param {string} text @param {() => unknown} act @param {Attributes} attributes */
export function button(text, act, attributes = {}) {
  const node = el("button", { type: "button", "data-does": text, ...attributes }, text);
  node.addEventListener("click", act);
  return node;
}

/** @param {Record<string, string>} place @param {Child[]} children */
export const link = (place, ...children) =>
  el("a", { href: `#${new URLSearchParams(place)}` }, ...children);

/** @param {string} tone @param {string} text */
export const badge = (tone, text) => el("span", { class: `badge ${tone}` }, text);

/** @param {string} tone @param {string} text */
export const note = (tone, text) => Boolean(text) && el("p", { class: `note ${tone}` }, text);

/** @param {string} text */
export const small = (text) => Boolean(text) && el("small", {}, text);

/** @param {string} text */
export const empty = (text) => el("p", { class: "empty" }, text);

/** @param {string} title @param {string} figure @param {string} detail */
export const tile = (title, figure, detail, tone = "") =>
  el("div", { class: `card tile ${tone}` }, small(title), el("strong", {}, figure), small(detail));

/** @param {string} title @param {Child} body @param {Child} aside */
export const card = (title, body, aside = false) =>
  el("section", { class: "card" },
    el("div", { class: "row spread" }, el("h2", {}, title), aside), body);

/** @param {string} name @param {Record<string, string>} choices from what is shown to its value */
export const select = (name, choices) =>
  el("select", { "aria-label": name },
    ...Object.entries(choices).map(([text, value]) => el("option", { value }, text)));

/**
 * @template Row
 * @param {Row[]} rows
 * @param {{heading: string, figure?: boolean, cell: (row: Row) => Child[]}[]} columns
 * @param {string} ifNone
 */
export function table(rows, columns, ifNone) {
  if (rows.length === 0) return empty(ifNone);
  const headings = columns.map(({ heading, figure }) =>
    el("th", { scope: "col", class: figure ? "figure" : "" }, heading));
  const lines = rows.map((row) => el("tr", {}, ...columns.map(({ heading, figure, cell }) =>
    el("td", { class: figure ? "figure" : "", "data-heading": heading }, ...cell(row)))));
  return el("table", {}, el("thead", {}, el("tr", {}, ...headings)), el("tbody", {}, ...lines));
}
