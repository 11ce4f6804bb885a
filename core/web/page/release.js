// One release: its objects and their Pods, what is pending, its failures, its history and its notes.

import { propose } from "./change.js";
import { managedDiff, planView } from "./diff.js";
import { h } from "./dom.js";
import { fieldsView } from "./fields.js";
import { datedBadge, staleNote } from "./freshness.js";
import {
  ago,
  badge,
  count,
  empty,
  loading,
  objectKey,
  objectName,
  packageName,
  problems,
  prose,
  tone,
} from "./parts.js";
import { fieldsHref, href } from "./route.js";
import { runView } from "./run.js";
import { unaskedView } from "./sources.js";
import { dependencies, stackHref } from "./stacks.js";

/** @import {Child} from "./dom.js" */
/** @import {Route} from "./route.js" */

/** They come first in the tree. */
const WORKLOADS = new Set(["Deployment", "StatefulSet", "DaemonSet", "Rollout", "CronJob", "Job", "Pod"]);

/**
 * @param {Route} route
 * @param {Row} row
 * @param {Release} release
 * @param {Fields} fields
 * @param {boolean} allowChanges
 */
export function releaseView(route, row, release, fields, allowChanges) {
  const failed = failures(row, release);
  const notes = release.past?.Ok?.notes;
  /** @type {{name: string, label: string, mark?: Child, stale: number | null, view: () => Child}[]} */
  const tabs = [
    {
      name: "objects",
      label: "Objects",
      mark: mark(release.status?.Ok?.objects.length),
      stale: row.stale.health,
      view: () => tree(row, release),
    },
    {
      name: "diff",
      label: "Diff",
      mark: mark(release.pending?.summary?.objects.length, "warn"),
      stale: row.stale.diff,
      view: () => diff(release),
    },
    {
      name: "failures",
      label: "Failures",
      mark: mark(failed.length, "bad"),
      stale: row.stale.health ?? row.stale.diff,
      view: () => (failed.length ? failed : noFailures(release)),
    },
    { name: "history", label: "History", stale: row.stale.past, view: () => history(row, release, allowChanges) },
  ];
  if (notes)
    tabs.push({
      name: "notes",
      label: "Notes",
      stale: row.stale.past,
      view: () => h("pre.card.notes", {}, notes.trim()),
    });
  const isFields = route.tab === "fields";
  const current = tabs.find((tab) => tab.name === route.tab) ?? tabs[0];
  return [
    h(
      "div.heading",
      {},
      h("h1", {}, row.name),
      datedBadge(row.sync, row.stale.diff),
      datedBadge(row.health, row.stale.health),
      allowChanges && h("button.primary", { onclick: () => propose(row, { action: "sync" }) }, "Sync…"),
    ),
    facts(row, release),
    runView(row, release, allowChanges),
    h(
      "nav.tabs",
      { "aria-label": "Views" },
      tabs.map((tab) =>
        h("a", { key: tab.name, href: href(row, tab.name), "aria-current": tab === current }, tab.label, tab.mark),
      ),
      !isFields && staleNote(current?.stale ?? null),
    ),
    h(
      (isFields ? fields.stale : current?.stale) ? "section.stale" : "section",
      { key: route.tab },
      isFields ? fieldsView(route, fields, release.unasked) : current?.view(),
    ),
  ];
}

/**
 * @param {number | undefined} number
 * @param {string} [tone]
 */
function mark(number, tone = "plain") {
  return Boolean(number) && h(`span.tag.${tone}`, {}, number);
}

/**
 * @param {Row} row
 * @param {Release} release
 */
function facts(row, { managed, status }) {
  /** @type {Record<string, Child>} */
  const all = {
    Namespace: row.namespace,
    Package: row.package && packageName(row.package),
    Revision: row.updated && [row.revision, h("span.dim", {}, " · ", ago(row.updated))],
    Source: managed?.source ?? status?.Ok?.source,
    Stack: row.stack && h("a", { href: stackHref(row.stack) }, row.stack.name),
    "Comes after": !!row.stack?.dependsOn.length && dependencies(row),
    "Managed by": managed && `the controller, through a ${managed.kind}`,
    "It says":
      managed && ["OutOfSync", "Waiting", "Pending", "Deleting"].includes(managed.state) && prose(managed.message),
    "Locked by": status?.Ok?.lockedBy,
  };
  return h(
    "dl.facts",
    {},
    Object.entries(all).map(([key, value]) => value && h("div", { key }, h("dt", {}, key), h("dd", {}, value))),
  );
}

/** @param {Release} release */
function withoutRecord({ managed, damage }) {
  if (damage) return problems([damage]);
  return empty("Nothing is installed yet", managed?.message || "The controller has not deployed this release.");
}

/**
 * @param {Row} row
 * @param {Release} release
 */
function tree(row, release) {
  if (!release.latest) return withoutRecord(release);
  if (!release.status) return loading("Reading the objects…");
  if (release.status.Err) return problems(release.status.Err);
  const { objects, overlays } = release.status.Ok;
  if (!objects.length) return empty("No objects", "The package renders nothing with these values.");
  const overlaid = overlays.map(({ name, changes }) => ({
    name,
    objects: new Set(changes.map((it) => `${it.kind}/${it.name}`)),
  }));
  const overlaysOf = (/** @type {ObjectName} */ { kind, name }) =>
    overlaid.filter((it) => it.objects.has(`${kind}/${name}`)).map((it) => it.name);
  const sorted = objects.toSorted((a, b) => Number(WORKLOADS.has(b.kind)) - Number(WORKLOADS.has(a.kind)));
  const root = h(
    "div.node",
    {},
    dot(row.health),
    h("span", {}, h("span.kind", {}, "Release"), " ", h("span.name", {}, row.name)),
  );
  return h(
    "div.card.tree",
    {},
    root,
    h(
      "ul",
      {},
      sorted.map((object) => branch(row, object, overlaysOf(object))),
    ),
  );
}

/**
 * @param {Row} row
 * @param {ObjectStatus} object
 * @param {string[]} overlays
 */
function branch(row, object, overlays) {
  const state = stateOf(object);
  const node = h(
    "div.node",
    {},
    dot(state),
    h("a.item", { href: fieldsHref(row, object) }, objectName(object, row.namespace)),
    overlays.map((name) => h("span.tag", {}, `overlay ${name}`)),
    h("span.remark", {}, object.message),
    badge(state),
  );
  const causes = object.findings.map((it) =>
    h("a.cause", { href: href(row, "failures") }, h("b", {}, it.reason), `: ${it.message}`),
  );
  const pods = object.kind === "Pod" ? [] : object.pods.map((it) => pod(it, state));
  return h("li", { key: objectKey(object) }, node, causes, pods.length > 0 && h("ul", {}, pods));
}

/** @param {ObjectStatus} object */
function stateOf({ health, findings }) {
  return health === "waiting" && findings.length ? "Degraded" : health;
}

/** @param {string} state */
function dot(state) {
  return h(`span.dot.${tone(state)}`, {});
}

/**
 * @param {ObjectStatus["pods"][number]} pod
 * @param {string} owner The state of its workload.
 */
function pod({ name, phase, ready, restarts }, owner) {
  const remark = [phase, !ready && "not ready", restarts > 0 && count(restarts, "restart")].filter(Boolean).join(" · ");
  return h(
    "li",
    { key: name },
    h(
      "div.node",
      {},
      dot(ready ? "ready" : tone(owner) === "bad" || phase === "Failed" ? "failed" : "waiting"),
      h("span", {}, h("span.kind", {}, "Pod"), " ", name),
      h("span.remark", {}, remark),
    ),
  );
}

/** @param {Release} release */
function diff({ managed, pending, latest, damage, unasked }) {
  if (damage) return problems([damage]);
  if (managed?.state === "Synced" && pending?.hasChanges) {
    const text = "These objects have drifted, and the controller has not put them back. Is it running?";
    return [h("div.notice.busy", {}, h("p", {}, text)), planView(pending)];
  }
  if (managed) return managedDiff(managed);
  if (unasked) return unaskedView(unasked);
  if (pending) return planView(pending);
  return loading(
    latest?.status.endsWith("ing") ? "Waiting for the run to end…" : "Comparing the package with the cluster…",
  );
}

/** @param {Release} release */
function noFailures({ latest, status }) {
  return latest && !status
    ? loading("Reading the objects…")
    : empty("No failures", "No run has failed, and no object shows a fault.");
}

/**
 * @param {Row} row
 * @param {Release} release
 */
function failures(row, { latest, damage, managed, status, pending }) {
  const errors = [...(damage ? [damage] : []), ...(status?.Err ?? []), ...(pending?.problems ?? [])];
  const notice = (/** @type {string} */ lead, /** @type {string} */ text) =>
    h("div.notice.bad", {}, h("p.lead", {}, lead), h("p", {}, prose(text)));
  const broken = (status?.Ok?.objects ?? []).filter(
    (it) => it.findings.length || ["failed", "missing"].includes(it.health),
  );
  return [
    managed && tone(managed.state) === "bad" && notice("The controller reports a failure", managed.message),
    latest?.error && notice(`Revision ${latest.revision} failed`, latest.error),
    latest?.status === "interrupted" &&
      notice(`Revision ${latest.revision} was interrupted`, "A sync carries on from where it stopped."),
    ...problems([...new Map(errors.map((it) => [it.message, it])).values()]),
    ...broken.map((object) =>
      h(
        "div.card.failure",
        { key: objectKey(object) },
        h(
          "div.node",
          {},
          h("a.item", { href: fieldsHref(row, object) }, objectName(object, row.namespace)),
          h("span.remark", {}, object.health === "missing" ? "it does not exist in the cluster" : object.message),
          badge(stateOf(object)),
        ),
        object.findings.map(findingView),
      ),
    ),
  ].filter(Boolean);
}

/** @param {Finding} finding */
function findingView({ subject, container, reason, message, field, place, events, log }) {
  const entry = (/** @type {string} */ key, /** @type {Child} */ value) => [
    h("dt", { key }, key),
    h("dd", { key }, value),
  ];
  return h(
    "div.finding",
    {},
    h("h3", {}, reason),
    h("p", {}, message),
    h(
      "dl",
      {},
      entry("Seen in", container ? `${subject}, container ${container}` : subject),
      place && entry("Look at", [field && [h("code", {}, field), " in "], h("code", {}, place)]),
      events.length > 0 &&
        entry(
          "Events",
          events.map((event) => h("p", {}, event)),
        ),
      log.length > 0 && entry("Log", h("pre", {}, log.join("\n"))),
    ),
  );
}

/**
 * @param {Row} row
 * @param {Release} release
 * @param {boolean} allowChanges
 */
function history(row, release, allowChanges) {
  if (!release.latest) return withoutRecord(release);
  if (!release.past) return loading("Reading the history…");
  if (release.past.Err) return problems(release.past.Err);
  const rollback = (/** @type {number} */ revision) =>
    h(
      "button",
      {
        "aria-label": `Roll back to revision ${revision}`,
        onclick: () => propose(row, { action: "rollback", revision }),
      },
      "Roll back…",
    );
  const columns = ["Revision", "Status", "Package", "Operation", "Updated", ""];
  return h(
    "div.card.scrolls",
    {},
    h(
      "table.history",
      {},
      h(
        "thead",
        {},
        h(
          "tr",
          {},
          columns.map((name) => h("th", { scope: "col" }, name)),
        ),
      ),
      h(
        "tbody",
        {},
        release.past.Ok.history
          .toReversed()
          .map((it, age) =>
            h(
              "tr",
              { key: String(it.revision) },
              h("td.name", {}, it.revision),
              h("td", {}, badge(it.status)),
              h("td", {}, packageName(it.package)),
              h(
                "td.wraps",
                {},
                it.restores ? `rollback to ${it.restores}` : it.operation,
                it.error && h("div.dim", {}, prose(it.error)),
              ),
              h("td.dim", {}, ago(it.updated)),
              h("td", {}, allowChanges && age > 0 && rollback(it.revision)),
            ),
          ),
      ),
    ),
  );
}
