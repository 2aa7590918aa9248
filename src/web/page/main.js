// @ts-check
// Shows the view that the address names, and keeps it fresh.
import { isSignedIn, sentenceOf, signIn, signOut } from "./api.js";
import { connectionView } from "./connection.js";
import { byId, el, fill, note, small } from "./dom.js";
import { messageView } from "./message.js";
import { overview } from "./overview.js";
import { forgetSearch, searchView } from "./search.js";

/** @typedef {import("./api.js").View} View */

const TIME_BETWEEN_UPDATES = 3000;

/** @type {View} */
let current = { nodes: [] };
let timer = 0;

function warn(sentence = "") {
  byId("warning").textContent = sentence;
  byId("warning").hidden = !sentence;
}

async function update() {
  const view = current;
  clearTimeout(timer);
  if (!view.refresh || document.hidden) return;
  const trouble = await view.refresh().then(() => "", sentenceOf);
  if (view !== current) return;
  warn(trouble && `${trouble} What is shown may be out of date.`);
  clearTimeout(timer);
  timer = setTimeout(update, TIME_BETWEEN_UPDATES);
}

/** @param {string} complaint @returns {View} */
function loginView(complaint) {
  const token = el("input", { type: "password", autocomplete: "current-password", required: "" });
  const outcome = el("div", { role: "alert" }, note("broken", complaint));
  const form = el("form", { class: "card login" }, el("h1", {}, "Sign in"),
    el("label", {}, "Access token", token), outcome, el("button", { class: "primary" }, "Sign in"),
    small("The token is in the file that token_file names, under [web] in smm.ini."));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    signIn(token.value.trim())
      .then(navigate, (error) => fill(outcome, note("broken", sentenceOf(error))));
  });
  return { nodes: [form] };
}

/** @param {URLSearchParams} place */
function viewOf(place) {
  const path = place.get("path") ?? "";
  switch (place.get("view")) {
    case "connection": return connectionView(path);
    case "message": return messageView(path, place.get("bookmark") ?? "");
    case "search": return searchView(path);
    default: return overview();
  }
}

/** Takes a link's token out of the address, and signs in with it. Resolves to any complaint. */
async function useLink() {
  const token = location.hash.match(/^#token=(.*)/)?.[1];
  if (!token) return "";
  history.replaceState(null, "", location.pathname);
  return signIn(token).then(() => "", sentenceOf);
}

async function navigate() {
  const complaint = await useLink();
  const place = new URLSearchParams(location.hash.slice(1));
  const isSearch = ["search", "message"].includes(place.get("view") ?? "");
  current = isSignedIn() ? viewOf(place) : loginView(complaint);
  byId("menu").hidden = !isSignedIn();
  byId("menu").querySelectorAll("a").forEach((item) => {
    item.ariaCurrent = Boolean(item.hash) === isSearch ? "page" : null;
  });
  /** @type {HTMLDialogElement} */ (byId("confirm")).close();
  warn();
  byId("view").replaceChildren(...current.nodes);
  (byId("view").querySelector("form")?.querySelector("input") ?? byId("view")).focus();
  scrollTo(0, 0);
  update();
}

addEventListener("hashchange", navigate);
addEventListener("stale", update);
addEventListener("signedout", () => {
  forgetSearch();
  navigate();
});
document.addEventListener("visibilitychange", update);
byId("sign-out").addEventListener("click", signOut);
navigate();
