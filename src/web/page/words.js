// @ts-check
// Figures and states, as people say them.
import { badge } from "./dom.js";

/** @typedef {import("./api.js").Summary} Summary */

const numbers = new Intl.NumberFormat();
const moments = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

/** @param {number} number */
export const count = (number) => numbers.format(number);

/** @param {number} number @param {string} noun */
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** Leaves alone a first word that is a name, such as smm or smm.config.txt.
 * @param {string} sentence */
export const capitalized = (sentence) =>
  sentence.replace(/^(?!smm)[a-z](?=[a-z]* )/, (letter) => letter.toUpperCase());

/** @param {number} time */
export const moment = (time) => moments.format(time);

/** @param {number} milliseconds */
export function duration(milliseconds) {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  if (seconds < 60) return `${seconds} s`;
  if (seconds < 2 * 3600) return `${Math.floor(seconds / 60)} min`;
  if (seconds < 48 * 3600) return `${Math.floor(seconds / 3600)} h`;
  return `${Math.floor(seconds / 86400)} days`;
}

/** @param {number} time @param {number} now */
export function ago(time, now) {
  if (!time) return "never";
  return now - time < 5000 ? "just now" : `${duration(now - time)} ago`;
}

/** @param {Summary} connection */
export const nameOf = ({ label, path }) => label || path.slice(path.lastIndexOf("/") + 1);

/** @param {Summary} connection */
export const roleOf = ({ source, isInbox, inboxFiles }) => [
  capitalized(source),
  isInbox && `Inbox: ${counted(inboxFiles, "file")} for another program`,
].filter(Boolean).join(" · ");

/** @param {Summary} connection */
export function stateBadge({ health, status, paused }) {
  if (health === "broken")
    return badge(health, status === "setup-problem" ? "Set-up problem" : "Not working");
  if (paused) return badge("look", "Paused");
  if (status === "problem") return badge("look", "Retrying");
  if (status === "disabled") return badge(health, "Outside sending hours");
  if (status === "stopped") return badge("look", "Stopped");
  if (health === "look") return badge(health, "Needs a look");
  return badge(health, status === "sending" ? "Sending" : "Working");
}

/** @param {Summary} connection @param {number} now */
export const troubleOf = (connection, now) => [
  capitalized(connection.problem.replace(/\.$/, "")),
  connection.nextRetry > now && `Next try in ${duration(connection.nextRetry - now)}`,
  connection.heldFiles && counted(connection.heldFiles, "held file"),
  connection.rejectedFiles && counted(connection.rejectedFiles, "rejected file"),
  connection.lowDisk && "The disk is nearly full",
].filter(Boolean).join(" · ");

/** @param {import("./api.js").Hit} hit */
export function fateBadge({ fate, reason, copies, keptBack, isHandedOver }) {
  if (isHandedOver) return badge(fate, "Handed over, waiting for the outcome");
  if (keptBack) return badge(fate, "Kept back");
  if (fate === "unknown") return badge("look", "Unknown");
  if (fate === "accepted" && copies) return badge(fate, "Passed on");
  if (fate === "accepted" && reason) return badge("look", "Accepted with a warning");
  return badge(fate, { waiting: "Waiting", accepted: "Accepted", rejected: "Rejected" }[fate]);
}
