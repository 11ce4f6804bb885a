// Asks the viewer before this machine fetches from a source that only a release's record names.

import { problemsOf, request } from "./api.js";
import { h } from "./dom.js";
import { count, problems } from "./parts.js";

/** More sources than this are left to their releases' own pages. */
const LISTED = 5;

/**
 * Why the server was not told, by source.
 * @type {Map<string, Problem[]>}
 */
const failures = new Map();

/** @param {string} source */
function question(source) {
  const onclick = () =>
    request("POST", "sources", { body: { source } }).then(
      () => failures.delete(source),
      (error) => failures.set(source, problemsOf(error)),
    );
  return [
    h("button", { "aria-label": `Fetch from ${source}`, onclick }, "Fetch"),
    h("code.path", {}, source),
    problems(failures.get(source) ?? []),
  ];
}

/**
 * For one release.
 * @param {string} source
 */
export function unaskedView(source) {
  return h(
    "div.notice.busy.unasked",
    { key: "unasked" },
    h("p.lead", {}, "This needs a package from a source that is new to this view"),
    h(
      "p",
      {},
      "Someone else may have written the release's record. Your machine would contact the source, and any host that it refers to, with your logins.",
    ),
    h("div.source", {}, question(source)),
  );
}

/**
 * For the list.
 * @param {Row[]} rows
 */
export function unaskedList(rows) {
  /** @type {Map<string, number>} */
  const sources = new Map();
  for (const { unasked } of rows) if (unasked) sources.set(unasked, (sources.get(unasked) ?? 0) + 1);
  const line = (/** @type {[string, number]} */ [source, number]) =>
    h("div.source", { key: source }, question(source), h("span.dim", {}, count(number, "release")));
  return (
    sources.size > 0 &&
    h(
      "div.notice.busy.unasked",
      { key: "unasked" },
      h("p", {}, "Some releases are not compared. Your machine fetches from their sources only if you ask."),
      [...sources].slice(0, LISTED).map(line),
      sources.size > LISTED && h("p.dim", {}, `Each release's Diff asks for the other ${sources.size - LISTED}.`),
    )
  );
}
