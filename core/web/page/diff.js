// A plan: what a sync or a rollback would change.

import { h } from "./dom.js";
import { changedLines, lines, signed } from "./lines.js";
import {
  badge,
  count,
  empty,
  json,
  objectKey,
  objectName,
  packageName,
  problems,
  prose,
  shortDigest,
} from "./parts.js";

/** @import {Child} from "./dom.js" */
/** @import {Line} from "./lines.js" */
/** @typedef {ObjectChange & {hook?: string}} Entry */

/** Changes to more objects than this start folded. */
const UNFOLDED = 20;
/** A change that this many objects share is shown once. */
const SHARED = 3;

/**
 * The page is drawn every few seconds, and comparing texts takes time.
 * @type {WeakMap<Summary, Child>}
 */
const views = new WeakMap();

/** @param {Pending} pending */
export function planView({ summary, problems: errors, warnings }) {
  if (summary && !views.has(summary)) views.set(summary, summaryView(summary));
  return [problems([...errors, ...warnings]), summary && views.get(summary)];
}

/**
 * The controller's own account of what is pending.
 * @param {Managed} managed
 */
export function managedDiff({ diff, state, message }) {
  if (!diff)
    return state === "Synced"
      ? nothing("The controller found no difference when it last looked at the source.")
      : empty("The controller reports no diff", message);
  // An object's sign is in the first column, and a field's in the third. What comes later is the text's own.
  const sign = (/** @type {string} */ line) => /^(?: {2})?([-+])(?: |$)/.exec(line)?.[1];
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
  const hookEntries = changedHooks.map((it) => {
    const content = it.new ? it.content : undefined;
    return { ...it, change: it.hook, content, restartsPods: false, notes: [] };
  });
  const { shared, rest } = fold([...new Set([...grave.flatMap(([, some]) => some), ...objects]), ...hookEntries]);
  const view = (/** @type {Entry} */ entry) => objectView(entry, namespace, rest.length <= UNFOLDED);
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
    rest.filter((it) => !it.hook).map(view),
    shared.map((group) =>
      h(
        "details.card.change",
        { key: group.key, open: true },
        h("summary", {}, badge("update"), h("span", {}, `${group.objects.length} objects alike`)),
        h("p.dim", {}, names(group.objects, namespace)),
        group.fields.map(fieldView),
      ),
    ),
    rest.filter((it) => it.hook).map(view),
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

/** @param {Entry} entry A hook's object may run at two events. */
const entryKey = (entry) => `${objectKey(entry)} ${entry.hook ?? ""}`;

/**
 * Takes the changes that many objects and hooks share out of them. An object stays if it has more to say.
 * @param {Entry[]} entries
 */
function fold(entries) {
  const isFoldable = (/** @type {Entry} */ it) => it.change === "update" || !!it.hook;
  /** @type {Map<string, {field: FieldChange, objects: Entry[]}>} */
  const changes = new Map();
  for (const entry of entries.filter(isFoldable)) {
    for (const field of entry.fields) {
      const change = changes.get(json(field)) ?? { field, objects: [] };
      change.objects.push(entry);
      changes.set(json(field), change);
    }
  }
  /** @type {Map<string, {key: string, fields: FieldChange[], objects: Entry[]}>} */
  const groups = new Map();
  for (const { field, objects } of changes.values()) {
    const key = objects.map(entryKey).join();
    if (objects.length >= SHARED && !groups.get(key)?.fields.push(field))
      groups.set(key, { key, fields: [field], objects });
  }
  const isOwn = (/** @type {FieldChange} */ field) => (changes.get(json(field))?.objects.length ?? 0) < SHARED;
  const rest = entries.flatMap((it) => {
    if (!isFoldable(it) || !it.fields.length) return [it];
    const fields = it.fields.filter(isOwn);
    return fields.length || it.unverified || it.notes.length ? [{ ...it, fields }] : [];
  });
  return { shared: [...groups.values()], rest };
}

/**
 * @param {Entry} object
 * @param {string} home
 * @param {boolean} open
 */
function objectView(object, home, open) {
  const notes = [...object.notes, ...(object.unverified ? [`not checked by the server: ${object.unverified}`] : [])];
  return h(
    "details.card.change",
    { key: entryKey(object), open },
    h(
      "summary",
      {},
      badge(object.change),
      h("span", {}, objectName(object, home)),
      object.restartsPods && h("span.tag", {}, "restarts Pods"),
    ),
    notes.map((note) => h("p.dim", {}, prose(note))),
    object.fields.map(fieldView),
    object.content !== undefined && linesView(signed("+", lines(object.content))),
  );
}

/** @param {FieldChange} field */
function fieldView({ path, before, after, drift }) {
  return h(
    "div.field",
    { key: path },
    h(
      "p",
      {},
      h("code.path", {}, path),
      drift && h("span.tag.warn", {}, drift.length ? `drift, by ${drift.join(", ")}` : "drift"),
    ),
    linesView(changedLines(before, after)),
  );
}

/** @param {Line[]} all */
function linesView(all) {
  return h(
    "pre.lines",
    {},
    all.map(([sign, text]) => diffLine(sign, `${sign} ${text}`)),
  );
}

/**
 * @param {string | undefined} sign
 * @param {string} text
 */
function diffLine(sign, text) {
  return h(sign === "+" ? "ins" : sign === "-" ? "del" : "span", {}, `${text}\n`);
}
