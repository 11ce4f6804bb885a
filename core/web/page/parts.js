// Small pieces that several views share.

import { h } from "./dom.js";

/** @import {Child} from "./dom.js" */

/** @type {Record<string, string[]>} */
const TONES = {
  good: ["Synced", "Healthy", "ready", "deployed", "create"],
  warn: ["OutOfSync", "Missing", "missing", "interrupted", "update", "recreate"],
  bad: ["Failed", "Degraded", "Damaged", "damaged", "failed", "delete"],
  busy: [
    "Syncing",
    "Progressing",
    "Uninstalling",
    "Deleting",
    "Waiting",
    "Pending",
    "waiting",
    "applying",
    "uninstalling",
  ],
};

/** @param {string} state */
export function tone(state) {
  return Object.keys(TONES).find((name) => TONES[name]?.includes(state)) ?? "plain";
}

/** @param {string} state A word such as `OutOfSync`, which is shown as "Out of sync". */
export function label(state) {
  const words = state.replace(/\B[A-Z]/g, " $&").toLowerCase();
  return words.charAt(0).toUpperCase() + words.slice(1);
}

/** @param {string} state */
export function badge(state) {
  return h(`span.badge.${tone(state)}`, {}, label(state));
}

/**
 * @param {number} number
 * @param {string} noun
 */
export function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {number} milliseconds */
export function span(milliseconds) {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  const [minutes, hours] = [Math.floor(seconds / 60), Math.floor(seconds / 3600)];
  if (hours) return hours >= 48 ? count(Math.floor(hours / 24), "day") : count(hours, "hour");
  return minutes ? `${minutes} min` : `${seconds} s`;
}

/** @param {string} time */
export function ago(time) {
  const age = Date.now() - Date.parse(time);
  const title = new Date(time).toLocaleString();
  return h("time", { datetime: time, title }, age < 60_000 ? "just now" : `${span(age)} ago`);
}

/** @param {PackageVersion} it */
export function packageName({ name, version, digest }) {
  return h("span", { title: digest }, name, " ", h("span.dim", {}, version || shortDigest(digest)));
}

/** @param {string} digest */
export function shortDigest(digest) {
  return digest.replace(/^\w+:/, "").slice(0, 8);
}

/**
 * @param {ObjectName} object
 * @param {string} home The namespace that goes without saying.
 */
export function objectName({ kind, namespace, name }, home) {
  const elsewhere = namespace !== home && namespace && h("span.dim", {}, ` in ${namespace}`);
  return [h("span.kind", {}, kind), " ", h("span.name", {}, name), elsewhere];
}

/** @param {ObjectName} object */
export function objectKey({ group, kind, namespace, name }) {
  return [group, kind, namespace, name].join("/");
}

/**
 * Sets what a message has in backquotes as code.
 * @param {string} text
 */
export function prose(text) {
  return text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? h("code", {}, part) : part));
}

/** @param {Problem[]} list */
export function problems(list) {
  return list.map(({ severity, message, location, notes = [], hints = [] }) =>
    h(
      `div.notice.${severity === "error" ? "bad" : "warn"}`,
      { role: severity === "error" && "alert" },
      h("p.lead", {}, prose(message)),
      location && h("p", {}, h("code", {}, location.line ? `${location.file}:${location.line}` : location.file)),
      notes.map((note) => h("p", {}, prose(note))),
      hints.map((hint) => h("p", {}, h("b", {}, "Hint: "), prose(hint))),
    ),
  );
}

/**
 * @param {string} title
 * @param {string} text
 * @param {Child} [more]
 */
export function empty(title, text, more) {
  return h("div.card.empty", {}, h("h2", {}, title), h("p", {}, prose(text)), more);
}

/** @param {string} text */
export function loading(text) {
  return h("div.card.empty.loading", { role: "status" }, h("span.spinner", {}), h("p", {}, text));
}

/**
 * A value on one line, with a string in quotes only where it would pass for something else.
 * @param {unknown} value
 */
export function scalar(value) {
  if (typeof value === "bigint") return String(value);
  const isPlain = typeof value === "string" && !/^(|true|false|null|[-\d.]+|\s.*|.*\s|\{\}|\[\])$/.test(value);
  return isPlain ? value : json(value);
}

/**
 * As `JSON.stringify`, which refuses a `BigInt`.
 * @param {unknown} value
 * @returns {string}
 */
export function json(value) {
  if (typeof value === "bigint") return String(value);
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map(json).join(",")}]`;
  return `{${Object.entries(value).map(([key, child]) => `${json(key)}:${json(child)}`)}}`;
}
