// @ts-check
// What a connection's source and transport measure, as a table for each topic.
import { card, table } from "./dom.js";
import { ago, count, duration } from "./words.js";

/**
 * @typedef {object} Panel
 * @property {string} topic
 * @property {{name: string, kind: "count" | "time" | "duration"}[]} columns
 * @property {{subject: string, values: Record<string, number>}[]} rows
 */

/** @param {string} word such as last_transfer */
const title = (word) => word[0].toUpperCase() + word.slice(1).replaceAll("_", " ");

/** @param {string} kind @param {number | undefined} value @param {number} now */
function figure(kind, value, now) {
  if (value === undefined || (kind === "time" && !value)) return "–";
  if (kind === "time") return value > now ? `in ${duration(value - now)}` : ago(value, now);
  return kind === "duration" ? duration(value) : count(value);
}

/** @param {Panel} panel @param {number} now */
export const panelCard = ({ topic, columns, rows }, now) =>
  card(`By ${topic.replaceAll("_", " ")}`, table(rows, [
    { heading: title(topic), cell: (row) => [row.subject] },
    ...columns.map(({ name, kind }) => ({
      heading: title(name),
      figure: true,
      cell: (/** @type {Panel["rows"][0]} */ row) => [figure(kind, row.values[name], now)],
    })),
  ], ""));
