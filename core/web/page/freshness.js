// Whether what the page shows is current. It is so only for a few seconds after the server has confirmed it, so any
// silence makes it stale, whatever the cause.

import { h } from "./dom.js";
import { badge, problems, prose, span } from "./parts.js";

/** Milliseconds for which a confirmation holds. */
const FRESH = 12_000;
/** How long a page that has been away may take to catch up before it says that something is wrong. */
const CATCHING_UP = 3000;
/** The longest that the server holds a question. */
const HOLD = 2500;

/** How far this machine's clock is ahead of the server's, which may be at the other end of a tunnel. */
let offset = 0;

/**
 * @param {number} now The server's time in an answer.
 * @param {number} sent When the question was sent. An answer may have waited while this machine slept.
 */
export function setClock(now, sent) {
  offset = Math.min(Date.now(), sent + HOLD) - now;
}

/** @param {number} time By the server's clock. */
const age = (time) => Date.now() - offset - time;

/**
 * @param {Feed} feed
 * @param {Answer | null} answer The one that the view shows.
 * @returns {"Live" | "Updating" | "Stale"}
 */
export function freshness({ failure, resumed }, answer) {
  if (failure || answer?.errors?.length) return "Stale";
  if (answer?.errors && age(answer.confirmed) < FRESH) return "Live";
  return Date.now() - resumed < (answer?.confirmed ? CATCHING_UP : FRESH) ? "Updating" : "Stale";
}

/**
 * Says why the page is stale, how old it is, and what to do.
 * @param {Feed} feed
 * @param {Answer | null} answer
 */
export function staleBanner({ failure }, answer) {
  const hasData = answer?.errors && answer.confirmed > 0;
  if (!hasData && !failure && answer?.errors?.length) return problems(answer.errors);
  const isSilent = failure === "lost" || !answer || age(answer.now) > FRESH / 2;
  const [lead, advice] =
    failure === "refused"
      ? ["pkg ui has been restarted", "Open the new link that `pkg ui` printed. This page then goes on by itself."]
      : isSilent
        ? ["pkg ui does not answer", "See whether `pkg ui` is running. If it has ended, start it and open its link."]
        : ["the cluster does not answer", "Check the cluster, your network and your login. This page keeps trying."];
  const causes = failure || isSilent ? [] : answer.errors?.length ? answer.errors : answer.silence;
  const isRefusal = causes.some((cause) => cause.kind === "denied");
  return h(
    "div.notice.bad.banner",
    { key: "stale" },
    h("p.lead", { role: "alert" }, `Disconnected: ${isRefusal ? "the cluster refuses to answer" : lead}`),
    hasData && h("p", {}, `What is shown is from ${span(age(answer.confirmed))} ago, and may be out of date.`),
    problems(causes),
    h("p", {}, prose(advice)),
  );
}

/**
 * A state that may be older than the rest of the page.
 * @param {string} state
 * @param {number | null} read When it was read, if it is stale.
 */
export function datedBadge(state, read) {
  if (!read) return badge(state);
  return h("span.dated.stale", {}, badge(state), h("span.dim", {}, `stale: ${span(age(read))} old`));
}

/** @param {number | null} read When a view's data was read, if it is stale. */
export function staleNote(read) {
  return !!read && h("p.dim", { key: "stale" }, `This is stale: it was read ${span(age(read))} ago. Reading it again…`);
}

/** The server's time. */
export const serverTime = () => Date.now() - offset;
