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
/** A change that this many objects share is shown once. */
const SHARED = 3;
/** Of a longer line, only the part that changes is shown. */
const LONG_LINE = 200;
/** Unchanged characters that are shown on each side of that part. */
const AROUND = 40;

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
function summaryView({ context, from, to, values, objects, unchanged, hooks, namespace }) {
  const isNew = from && to && (from.digest !== to.digest || from.version !== to.version);
  const changedHooks = hooks.filter((it) => it.new || it.fields.length > 0);
  if (!isNew && !objects.length && !values.length && !changedHooks.length)
    return nothing(`The cluster matches the plan for ${count(unchanged, "object")}.`);
  const digests = isNew && from.version === to.version && ` (${shortDigest(from.digest)} → ${shortDigest(to.digest)})`;
  /** @type {[string, ObjectChange[]][]} */
  const grave = [
    ["Deletions", objects.filter((it) => it.change === "delete")],
    ["Recreations", objects.filter((it) => it.change === "recreate")],
    ["Restarts", objects.filter((it) => it.restartsPods)],
  ];
  const { shared, rest } = fold([...new Set([...grave.flatMap(([, some]) => some), ...objects])]);
  return [
    h(
      "dl.facts",
      {},
      context && h("div", {}, h("dt", {}, "Context"), h("dd", {}, context)),
      grave
        .filter(([, some]) => some.length > 0)
        .map(([label, some]) => h("div", {}, h("dt", {}, label), h("dd", {}, names(some, namespace)))),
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
    rest.map((object) => objectView(object, namespace, rest.length <= UNFOLDED)),
    shared.map((group) =>
      h(
        "details.card.change",
        { key: group.key, open: true },
        h("summary", {}, badge("update"), h("span", {}, `${group.objects.length} objects alike`)),
        h("p.dim", {}, names(group.objects, namespace)),
        fieldView(group.field),
      ),
    ),
    changedHooks.map((it) => {
      const shown = { ...it, change: it.hook, content: it.new ? it.content : undefined };
      return objectView({ ...shown, restartsPods: false, notes: [] }, namespace, true);
    }),
  ];
}

/**
 * @param {ObjectChange[]} objects
 * @param {string} home
 */
function names(objects, home) {
  const named = objects
    .slice(0, UNFOLDED)
    .map((it) => [it.kind, it.namespace !== home && it.namespace, it.name].filter(Boolean).join("/"));
  return named.join(", ") + (objects.length > UNFOLDED ? ` and ${objects.length - UNFOLDED} more` : "");
}

/**
 * Takes the changes that many objects share out of them. An object stays if it has more to say.
 * @param {ObjectChange[]} objects
 */
function fold(objects) {
  /** @type {Map<string, { key: string, field: FieldChange, objects: ObjectChange[] }>} */
  const groups = new Map();
  for (const object of objects) {
    for (const field of object.fields) {
      const key = JSON.stringify(field);
      const group = groups.get(key) ?? { key, field, objects: [] };
      group.objects.push(object);
      groups.set(key, group);
    }
  }
  const isOwn = (/** @type {FieldChange} */ field) => (groups.get(JSON.stringify(field))?.objects.length ?? 0) < SHARED;
  const rest = objects.flatMap((it) => {
    const fields = it.fields.filter(isOwn);
    const isPlain = it.change === "update" && !it.restartsPods && !it.unverified && it.notes.length === 0;
    return isPlain && fields.length === 0 && it.fields.length > 0 ? [] : [{ ...it, fields }];
  });
  return { shared: [...groups.values()].filter((group) => group.objects.length >= SHARED), rest };
}

/**
 * Cuts two long lines down to where they differ.
 * @param {string} old
 * @param {string} now
 * @returns {[string, string]}
 */
function narrowed(old, now) {
  const shortest = Math.min(old.length, now.length);
  if (shortest <= LONG_LINE || old === now) return [old, now];
  let [head, tail] = [0, 0];
  while (head < shortest && old[head] === now[head]) head++;
  while (head + tail < shortest && old.at(-1 - tail) === now.at(-1 - tail)) tail++;
  const [start, end] = [Math.max(0, head - AROUND), Math.max(0, tail - AROUND)];
  const cut = (/** @type {string} */ text) =>
    (start ? "…" : "") + text.slice(start, text.length - end) + (end ? "…" : "");
  return [cut(old), cut(now)];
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
  const [removed, added] = [old.slice(head, old.length - tail), now.slice(head, now.length - tail)];
  const pairs = removed.length === added.length ? removed.map((line, index) => narrowed(line, added[index] ?? "")) : [];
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
      signed("-", pairs.length ? pairs.map(([line]) => line) : removed),
      signed("+", pairs.length ? pairs.map(([, line]) => line) : added),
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
