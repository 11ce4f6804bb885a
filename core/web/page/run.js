// What is being done to a release or has just been, and the way out of it: stopping, and then rolling back.

import { problemsOf, releasePath, request } from "./api.js";
import { propose } from "./change.js";
import { h } from "./dom.js";
import { ago, problems, prose } from "./parts.js";

/** @import {Child} from "./dom.js" */

/**
 * The last request to stop, and why it failed.
 * @type {{subject: string, errors: Problem[]}}
 */
let stopping = { subject: "", errors: [] };

/**
 * @param {Row} row
 * @param {Release} release
 * @param {boolean} allowChanges
 */
export function runView(row, release, allowChanges) {
  const { latest, managed } = release;
  // The record's time is in whole seconds, by its writer's clock.
  const isOvertaken = release.run?.done && latest && Date.parse(latest.updated) > release.run.ended + 2000;
  const run = isOvertaken ? null : release.run;
  const ended = (/** @type {string} */ how) => [
    `${run?.title} ${how}`,
    h("span.dim", {}, " · ", ago(new Date(run?.ended ?? 0).toISOString())),
  ];
  const [isControlled, isRunning] = [!!managed && !managed.suspended, !!run && !run.done];
  const isSyncing = isControlled && managed?.state === "Syncing";
  const stop = allowChanges && (isRunning || isSyncing) && stopButton(row, release, isControlled);
  const back = allowChanges && !isRunning && !isControlled && rollbackButton(row, release);
  const suspended =
    managed?.suspended &&
    h(
      "div.notice.warn",
      { key: "suspended" },
      h("p.lead", {}, `The ${managed.kind} is suspended`),
      h("p", {}, prose(`The controller leaves it alone, and syncs nothing, until \`pkg resume ${row.name}\`.`)),
    );
  return [suspended, account()];

  function account() {
    if (isRunning) return notice("busy", run?.title, run?.progress, stop);
    if (isSyncing) return notice("busy", "The controller is syncing", managed?.message, stop);
    if (run?.stopped) return notice("warn", ended("was stopped"), "What it had applied was left in place.", back);
    if (run?.errors.length) return notice("bad", ended("failed"), "", [problems(run.errors), back]);
    if (back) return notice("bad", `Revision ${row.revision} was not deployed in full`, "", back);
    return run && notice("good", ended("is done"), run.progress, null);
  }
}

/**
 * @param {string} tone
 * @param {Child} lead
 * @param {string | undefined} text
 * @param {Child} more
 */
function notice(tone, lead, text, more) {
  return h(`div.notice.run.${tone}`, { key: "run", role: "status" }, h("p.lead", {}, lead), h("p", {}, text), more);
}

/**
 * @param {Row} row
 * @param {Release} release
 * @param {boolean} isControlled
 */
function stopButton(row, { run, latest }, isControlled) {
  const subject = `${releasePath(row)} ${run?.id} ${latest?.updated}`;
  const onclick = async () => {
    const mine = (stopping = { subject, errors: /** @type {Problem[]} */ ([]) });
    await request("POST", `${releasePath(row)}/stop`).catch((error) => (mine.errors = problemsOf(error)));
  };
  const errors = stopping.subject === subject ? stopping.errors : null;
  const remark = isControlled && "This suspends it, since the controller would otherwise try again.";
  return [
    h(
      "div.actions",
      { key: "stop" },
      h("button", { onclick }, "Stop"),
      h("span.dim", {}, errors?.length === 0 ? "Stopping…" : remark),
    ),
    problems(errors ?? []),
  ];
}

/**
 * Leads from a revision that failed to the last one that did not.
 * @param {Row} row
 * @param {Release} release
 */
function rollbackButton(row, { latest, past }) {
  if (!latest || !["failed", "interrupted", "damaged"].includes(latest.status)) return null;
  const isGood = (/** @type {Revision} */ it) =>
    it.revision < latest.revision && ["deployed", "superseded"].includes(it.status);
  const revision = past?.Ok?.history.findLast(isGood)?.revision;
  if (!revision) return null;
  const onclick = () => propose(row, { action: "rollback", revision });
  return h("div.actions", { key: "back" }, h("button", { onclick }, `Roll back to revision ${revision}…`));
}
