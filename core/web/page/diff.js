// A plan: what a sync or a rollback would change.

import { h } from "./dom.js";
import {
  badge,
  count,
  empty,
  objectKey,
  objectName,
  packageName,
  problems,
  prose,
  scalar,
  shortDigest,
} from "./parts.js";

/** Changes to more objects than this start folded. */
const UNFOLDED = 20;
/** Unchanged lines that are shown around the change in a long text. */
const CONTEXT = 2;

/** @param {Pending} pending */
export function planView({ summary, problems: errors, warnings }) {
  return [problems([...errors, ...warnings]), summary && summaryView(summary)];
}

/**
 * The controller's own account of what is pending.
 * @param {Managed} managed
 */
export function managedDiff({ diff, state, message }) {
  if (!diff)
    return state === "Synced"
      ? nothing("The controller found no difference.")
      : empty("The controller reports no diff", message);
  const sign = (/** @type {string} */ line) => /^\s*([-+])/.exec(line)?.[1];
  return h(
    "div.card",
    {},
    h(
      "pre.lines",
      {},
      diff
        .trimEnd()
        .split("\n")
        .map((line) => diffLine(sign(line), line)),
    ),
  );
}

/** @param {string} why */
function nothing(why) {
  return empty("Nothing to change", why);
}

/** @param {Summary} summary */
function summaryView({ from, to, values, objects, unchanged, hooks, namespace }) {
  const isNew = from && to && (from.digest !== to.digest || from.version !== to.version);
  const changedHooks = hooks.filter((it) => it.new || it.fields.length > 0);
  if (!isNew && !objects.length && !values.length && !changedHooks.length)
    return nothing(`The cluster matches the plan for ${count(unchanged, "object")}.`);
  const digests = isNew && from.version === to.version && ` (${shortDigest(from.digest)} → ${shortDigest(to.digest)})`;
  return [
    h(
      "dl.facts",
      {},
      isNew && h("div", {}, h("dt", {}, "Package"), h("dd", {}, packageName(from), " → ", packageName(to), digests)),
      h("div", {}, h("dt", {}, "Objects"), h("dd", {}, `${objects.length} to change, ${unchanged} unchanged`)),
      values.length > 0 && h("div", {}, h("dt", {}, "Values that change"), h("dd", {}, values.join(", "))),
      hooks.length > 0 &&
        h(
          "div",
          {},
          h("dt", {}, "Hooks"),
          h("dd", {}, hooks.map((it) => `${it.kind}/${it.name} (${it.hook})`).join(", ")),
        ),
    ),
    objects.map((object) => objectView(object, namespace, objects.length <= UNFOLDED)),
    changedHooks.map((it) => {
      const shown = { ...it, change: it.hook, content: it.new ? it.content : undefined };
      return objectView({ ...shown, restartsPods: false, notes: [] }, namespace, true);
    }),
  ];
}

/**
 * @param {ObjectChange} object
 * @param {string} home
 * @param {boolean} open
 */
function objectView(object, home, open) {
  const notes = [...object.notes, ...(object.unverified ? [`not checked by the server: ${object.unverified}`] : [])];
  return h(
    "details.card.change",
    { key: objectKey(object), open },
    h(
      "summary",
      {},
      badge(object.change),
      h("span", {}, objectName(object, home)),
      object.restartsPods && h("span.tag", {}, "restarts Pods"),
    ),
    notes.map((note) => h("p.dim", {}, prose(note))),
    object.fields.map(fieldView),
    object.content !== undefined &&
      h(
        "pre.lines",
        {},
        lines(object.content).map((line) => diffLine("+", `+ ${line}`)),
      ),
  );
}

/** @param {FieldChange} field */
function fieldView({ path, before, after, drift }) {
  const [old, now] = [lines(before), lines(after)];
  const shortest = Math.min(old.length, now.length);
  let [head, tail] = [0, 0];
  // A hidden value that changes reads the same on both sides.
  if (old.join("\n") !== now.join("\n")) {
    while (head < shortest && old[head] === now[head]) head++;
    while (head + tail < shortest && old.at(-1 - tail) === now.at(-1 - tail)) tail++;
  }
  const signed = (/** @type {string} */ sign, /** @type {string[]} */ texts) =>
    texts.map((text) => diffLine(sign, `${sign} ${text}`));
  return h(
    "div.field",
    { key: path },
    h(
      "p",
      {},
      h("code.path", {}, path),
      drift && h("span.tag.warn", {}, drift.length ? `drift, by ${drift.join(", ")}` : "drift"),
    ),
    h(
      "pre.lines",
      {},
      signed(" ", old.slice(Math.max(0, head - CONTEXT), head)),
      signed("-", old.slice(head, old.length - tail)),
      signed("+", now.slice(head, now.length - tail)),
      signed(" ", now.slice(now.length - tail).slice(0, CONTEXT)),
    ),
  );
}

/**
 * @param {string | undefined} sign
 * @param {string} text
 */
function diffLine(sign, text) {
  return h(sign === "+" ? "ins" : sign === "-" ? "del" : "span", {}, `${text}\n`);
}

/**
 * A value in the manner of YAML.
 * @param {unknown} value
 * @returns {string[]}
 */
function lines(value) {
  if (value === undefined) return [];
  if (!isNested(value)) return scalar(value).replace(/\n$/, "").split("\n");
  return Object.entries(value).flatMap(([key, child]) => {
    const inner = lines(child);
    if (Array.isArray(value)) return inner.map((line, index) => (index ? "  " : "- ") + line);
    return isNested(child) || inner.length > 1
      ? [`${key}:`, ...inner.map((line) => `  ${line}`)]
      : `${key}: ${inner[0]}`;
  });
}

/**
 * @param {unknown} value
 * @returns {value is object}
 */
function isNested(value) {
  return typeof value === "object" && value !== null && Object.keys(value).length > 0;
}
