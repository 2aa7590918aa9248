// @ts-check
import { get, post, sentenceOf } from "./api.js";
import { backlogChart, legend, throughputChart } from "./charts.js";
import { button, byId, card, el, fill, link, note, select, small, table, tile } from "./dom.js";
import { panelCard } from "./panels.js";
import { messageLink } from "./trail.js";
import {
  ago, capitalized, count, counted, duration, nameOf, roleOf, stateBadge, troubleOf,
} from "./words.js";

/** @typedef {import("./api.js").Summary} Summary */
/** @typedef {(action: string, parameters?: Record<string, string>) => Promise<void>} Act */

// Counting causes reads the history, so it is not done at each update.
const TIME_BETWEEN_COUNTS = 30_000;

/** @param {Act} act */
function confirmSkip(act) {
  const dialog = /** @type {HTMLDialogElement} */ (byId("confirm"));
  /** @param {string} what */
  const skip = (what) => () => {
    dialog.close();
    act("skip", { what });
  };
  dialog.replaceChildren(
    el("h2", { id: "confirm-title" }, "Skip the first waiting message?"),
    el("p", {}, "It is set aside in a rejected file, and is not sent unless someone resends it."),
    el("div", { class: "row" },
      button("Cancel", () => dialog.close()),
      button("Skip the rest of its file", skip("file")),
      button("Skip the message", skip("message"), { class: "primary" })));
  dialog.showModal();
}

/** @param {Summary} connection @param {string} url @param {Act} act */
const heading = (connection, url, act) => [
  el("div", {},
    el("div", { class: "row" }, el("h1", {}, nameOf(connection)), stateBadge(connection)),
    small([connection.path, url].filter(Boolean).join(" → ")), small(roleOf(connection))),
  el("div", { class: "row controls" },
    button("Retry now", () => act("retry"), { class: "primary" }),
    connection.paused ? button("Resume", () => act("resume")) : button("Pause", () => act("pause")),
    button("Skip…", () => confirmSkip(act), connection.waiting ? {} : { disabled: "" }),
    button("Test connection", () => act("test"))),
];

/** @param {Summary} connection @param {{now: number, freeBytes: number}} data */
const tiles = ({ waiting, oldest, accepted, rejected, lastSuccess, rejectedFiles, lowDisk }, data) => [
  tile("Waiting", count(waiting),
    oldest ? `the oldest for ${duration(data.now - oldest)}` : "nothing to send"),
  tile("Accepted", count(accepted),
    lastSuccess ? `last success ${ago(lastSuccess, data.now)}` : ""),
  tile("Rejected", count(rejected), `${counted(rejectedFiles, "file")} to correct`),
  tile("Free disk", `${count(Math.round(data.freeBytes / 1e8) / 10)} GB`,
    lowDisk ? "nearly full" : "enough room", lowDisk ? "look" : ""),
];

/** @param {{name: string, reason: string}[]} files */
const heldTable = (files) => table(files, [
  { heading: "File", cell: (file) => [file.name] },
  { heading: "Why it is held", cell: (file) => [capitalized(file.reason)] },
], "No file is held.");

/** @param {string[]} names @param {Act} act */
const rejectedTable = (names, act) => table(names, [
  { heading: "File (correct it before you resend it)", cell: (name) => [name] },
  { heading: "", figure: true, cell: (name) =>
    [button("Resend", () => act("resend", { name }), { "aria-label": `Resend ${name}` })] },
], "No rejected file is left.");

/** @param {{words: string, messages: number, example: import("./api.js").Hit}[]} causes */
const causeTable = (causes) => table(causes, [
  { heading: "Cause", cell: (cause) =>
    [cause.words, small(cause.example.fate === "accepted" ? "Only a warning" : "")] },
  { heading: "Messages", figure: true, cell: (cause) => [count(cause.messages)] },
  { heading: "Latest", figure: true, cell: (cause) => [messageLink(cause.example)] },
], "No rejections or warnings in this time.");

/** @param {number} shown @param {number} all */
const firstOf = (shown, all) => shown < all && el("p", { class: "empty" },
  `The first ${count(shown)} of ${count(all)}`);

/** @param {string} path */
function causesCard(path) {
  const body = el("div");
  const since = select("Period",
    { "Last 7 days": "7d", Today: "today", "Last 30 days": "30d", "All time": "" });
  let countedAt = 0;

  async function refresh() {
    if (Date.now() - countedAt < TIME_BETWEEN_COUNTS) return;
    countedAt = Date.now();
    const data = await get("causes", { path, since: since.value })
      .catch((error) => ({ trouble: sentenceOf(error) }));
    fill(body, note("look", data.trouble), data.causes && causeTable(data.causes));
  }

  since.addEventListener("change", () => {
    countedAt = 0;
    refresh();
  });
  return { node: card("Rejections by cause", body, since), refresh };
}

/** @param {string} path @returns {import("./api.js").View} */
export function connectionView(path) {
  const top = el("div", { class: "row spread" }), summary = el("div", { class: "tiles" });
  const trouble = el("div"), outcome = el("div", { role: "status" });
  const throughput = el("div"), backlog = el("div"), held = el("div"), rejected = el("div");
  const panels = el("div", { class: "stack" });
  const log = el("div", { class: "log", tabindex: 0, role: "region", "aria-label": "Log" });
  const minutes = select("Period", { "Last hour": "1", "Last day": "24", "Last week": "168" });
  const causes = causesCard(path);
  let acting = false;

  /** @type {Act} */
  async function act(action, parameters = {}) {
    if (acting) return;
    acting = true;
    fill(outcome, note("look", "Working…"));
    const { said, failed } = await post(action, { path, ...parameters })
      .catch((error) => ({ said: sentenceOf(error), failed: true }));
    acting = false;
    fill(outcome,
      note(failed ? "broken" : "well", capitalized(said.replaceAll(`${path}: `, "").trim())));
    outcome.scrollIntoView({ block: "nearest" });
    dispatchEvent(new Event("stale"));
  }

  async function refresh() {
    const data = await get("connection", { path, minutes: minutes.value });
    /** @type {Summary} */
    const connection = data.connection;
    /** @type {string[]} */
    const lines = data.log.split("\n").filter(Boolean).reverse();
    fill(top, ...heading(connection, data.url, act));
    fill(trouble,
      note(connection.health === "broken" ? "broken" : "look", troubleOf(connection, data.now)));
    fill(summary, ...tiles(connection, data));
    fill(panels, ...data.panels.map(
      (/** @type {import("./panels.js").Panel} */ panel) => panelCard(panel, data.now)));
    fill(throughput, throughputChart(data.throughput, throughput.clientWidth),
      legend({ accepted: "Accepted", rejected: "Rejected" },
        `per ${duration(data.throughput[1].time - data.throughput[0].time)}`));
    fill(backlog, backlogChart(data.backlog, backlog.clientWidth),
      legend({ waiting: "Messages waiting" }));
    fill(held, heldTable(data.held), firstOf(data.held.length, connection.heldFiles));
    fill(rejected, rejectedTable(data.rejected, act),
      firstOf(data.rejected.length, connection.rejectedFiles));
    fill(log, ...lines.map((line) => el("div", {}, line)));
    causes.refresh();
  }

  minutes.addEventListener("change", () => dispatchEvent(new Event("stale")));
  const nodes = [top, outcome, trouble, summary, panels,
    el("div", { class: "pair" }, card("Throughput", throughput, minutes),
      card("Backlog", backlog)),
    causes.node,
    el("div", { class: "pair" }, card("Rejected files", rejected), card("Held files", held)),
    card("Log, newest first", log, link({ view: "search", path }, "Recent messages"))];
  return { nodes, refresh };
}
