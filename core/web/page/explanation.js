// Fetches the fields of the object that is shown, and again whenever they may have changed.

import { problemsOf, releasePath, request } from "./api.js";
import { serverTime } from "./freshness.js";

/** @import {Route} from "./route.js" */

/** Milliseconds from one answer to the next question: after a change, after an error, and otherwise. */
const [PAUSE, RETRY, ROUTINE] = [2000, 5000, 60_000];
/** How long the first question may take. A source may hang or only be slow, so each further one gets longer. */
const PATIENCE = 15_000;
/** How long a routine question may take before the last answer is stale. */
const GRACE = 8000;

/** @param {string} subject */
const unread = (subject) => ({
  subject,
  result: /** @type {Result<Explanation> | null} */ (null),
  /** What the result is of, when it was asked for by the server's clock, and when it came. */
  state: "",
  read: 0,
  ended: 0,
  isLoading: false,
  patience: PATIENCE,
  unwanted: new AbortController(),
});

let fields = unread("");

/**
 * What is known of the fields. It asks again if that is due.
 * @param {Route} route
 * @param {Feed} feed
 * @param {(isFirst: boolean) => void} changed
 * @returns {Fields}
 */
export function explanation({ key, tab, query }, { opened, session, failure }, changed) {
  const release = opened?.release;
  const isWanted = key && tab === "fields" && release && !release.unasked;
  const subject = isWanted ? `${releasePath(key)}/fields?${new URLSearchParams({ object: query.object ?? "" })}` : "";
  if (fields.subject !== subject) {
    // A browser has few connections to one server, and the page's own questions need one.
    fields.unwanted.abort();
    fields = unread(subject);
  }
  const [state, waited] = [`${session} ${release?.edits}`, Date.now() - fields.ended];
  const isOutdated = state !== fields.state;
  const isDue = waited > (isOutdated ? PAUSE : fields.result?.Err ? RETRY : ROUTINE);
  if (subject && isDue && !fields.isLoading && !failure && !document.hidden) load(fields, state, changed);
  const isStale = fields.result?.Ok && (isOutdated || opened?.row?.stale.health || waited > ROUTINE + GRACE);
  return { result: fields.result, stale: isStale ? fields.read : null };
}

/**
 * @param {typeof fields} mine
 * @param {string} state
 * @param {(isFirst: boolean) => void} changed
 */
async function load(mine, state, changed) {
  const [read, isFirst] = [serverTime(), !mine.result?.Ok];
  mine.isLoading = true;
  mine.result = await request("GET", mine.subject, { signal: mine.unwanted.signal, patience: mine.patience }).then(
    (Ok) => ({ Ok }),
    (error) => {
      if (error?.name !== "TimeoutError") return { Err: problemsOf(error) };
      const message = `the release could not be rendered in ${mine.patience / 1000} s`;
      mine.patience = Math.min(2 * mine.patience, 40 * PATIENCE);
      return { Err: [{ severity: "error", message, hints: ["its source may not be answering; pkg keeps trying"] }] };
    },
  );
  Object.assign(mine, { state, read, ended: Date.now(), isLoading: false });
  if (mine === fields) changed(isFirst);
}
