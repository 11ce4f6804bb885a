// Asks the server for what is new, and keeps its answers. A page that is hidden asks for nothing.

import { Refusal, releasePath, request, session } from "./api.js";
import { setClock } from "./freshness.js";
import { select } from "./list.js";
import { keyName } from "./route.js";

/** @import {Route} from "./route.js" */

/** Milliseconds between two questions, and before one is repeated that failed. */
const [PAUSE, RETRY] = [200, 1000];

const { compare } = new Intl.Collator("en", { numeric: true });

/** @type {Feed} */
export const feed = { about: null, session: null, failure: null, resumed: Date.now(), list: null, opened: null };

let asking = new AbortController();

/**
 * The server answers once there is something new, and every few seconds otherwise.
 * @param {Route} route
 * @param {boolean} isStale
 * @param {AbortSignal} signal
 */
async function ask({ key, query }, isStale, signal) {
  const sent = Date.now();
  const known = new URLSearchParams({
    since: String((key ? feed.opened : feed.list)?.version ?? 0),
    stale: String(isStale),
  });
  if (key) {
    /** @type {ReleaseAnswer} */
    const answer = await request("GET", `${releasePath(key)}?${known}`, { signal });
    setClock(answer.now, sent);
    feed.opened = { ...feed.opened, ...answer };
    return;
  }
  const before = feed.list?.rows ?? [];
  known.set("shown", select(before, query).shown.map(keyName).join(" "));
  /** @type {ListAnswer} */
  const answer = await request("GET", `releases?${known}`, { signal });
  setClock(answer.now, sent);
  const merged = new Map([...(answer.whole ? [] : before), ...answer.rows].map((row) => [keyName(row), row]));
  const rows = [...merged.values()].sort((a, b) => compare(a.namespace, b.namespace) || compare(a.name, b.name));
  feed.list = { ...answer, rows };
}

/**
 * Another session is another process, whose versions have nothing to do with the last one's.
 * @param {AbortSignal} signal
 */
async function meet(signal) {
  const current = session();
  if (feed.about && feed.session === current) return;
  feed.about = await request("GET", "about", { signal });
  feed.session = current;
  for (const answer of [feed.list, feed.opened]) if (answer) answer.version = 0;
}

/**
 * Gives up the question that is open, and keeps asking the present one.
 * @param {Route} route
 * @param {() => boolean} show Draws the page, and tells whether it is stale.
 */
export async function follow(route, show) {
  asking.abort();
  const { signal } = (asking = new AbortController());
  let isStale = show();
  while (!signal.aborted && !document.hidden) {
    try {
      await meet(signal);
      await ask(route, isStale, signal);
      feed.failure = null;
    } catch (error) {
      if (signal.aborted) return;
      feed.failure = error instanceof Refusal && error.status === 401 ? "refused" : "lost";
    }
    isStale = show();
    await new Promise((resolve) => setTimeout(resolve, feed.failure ? RETRY : PAUSE));
  }
}
