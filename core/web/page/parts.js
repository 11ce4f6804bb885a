// Small pieces that several views share.

import { h } from "./dom.js";

/** @import {Child} from "./dom.js" */

/** @type {Record<string, string[]>} */
const TONES = {
  good: ["Synced", "Healthy", "ready", "deployed", "create"],
  warn: ["OutOfSync", "Missing", "missing", "interrupted", "update", "recreate"],
  bad: ["Failed", "Degraded", "failed", "delete"],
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
export function badge(state) {
  const words = state.replace(/\B[A-Z]/g, " $&").toLowerCase();
  return h(`span.badge.${tone(state)}`, {}, words.charAt(0).toUpperCase() + words.slice(1));
}

/**
 * @param {number} number
 * @param {string} noun
 */
export function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {string} time */
export function ago(time) {
  const minutes = Math.floor((Date.now() - Date.parse(time)) / 60_000);
  const hours = Math.floor(minutes / 60);
  const span = hours >= 48 ? count(Math.floor(hours / 24), "day") : hours ? count(hours, "hour") : `${minutes} min`;
  return h(
    "time",
    { datetime: time, title: new Date(time).toLocaleString() },
    minutes < 1 ? "just now" : `${span} ago`,
  );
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
  const isPlain = typeof value === "string" && !/^(|true|false|null|[-\d.]+|\s.*|.*\s|\{\}|\[\])$/.test(value);
  return isPlain ? value : JSON.stringify(value);
}
