// An object's fields, and beside them the origin of the one that is chosen.

import { h } from "./dom.js";
import { staleNote } from "./freshness.js";
import { loading, problems, scalar } from "./parts.js";
import { href, replace } from "./route.js";
import { unaskedView } from "./sources.js";

/** @import {Route} from "./route.js" */

/** A step of a path: `["a.b/c"]`, `[name=app]`, `[0]` or a plain key. */
const STEP = /\[".*?"\]|\[[^\]]*\]|[^.[]+/g;

/**
 * @param {Route} route
 * @param {Fields} fields
 * @param {string | null} unasked
 */
export function fieldsView({ key, query }, { result: explanation, stale }, unasked) {
  const [, kind, name] = /^([^./]*).*\/(.*)$/.exec(query.object ?? "") ?? [];
  const path = h("h2.object", {}, h("a", { href: href(key) }, "Objects"), " / ", h("span.kind", {}, kind), " ", name);
  const title = h("div.subject", {}, path, staleNote(stale));
  if (unasked) return [title, unaskedView(unasked)];
  if (!explanation) return [title, loading("Rendering the release…")];
  if (explanation.Err) return [title, problems(explanation.Err)];
  const { entries } = explanation.Ok;
  const chosen = entries.find((entry) => entry.path === query.field);
  const address = (/** @type {Explained} */ entry) => href(key, "fields", { ...query, field: entry.path });
  const invitation = h("p.dim", {}, "Choose a field to see the values, template and overlays that made it.");
  return [
    title,
    h(
      "div.split",
      {},
      h(
        "div.card.fields",
        {},
        entries.map((entry, index) => field(entry, entries[index - 1], address(entry), entry === chosen)),
      ),
      h("aside.card.origin", { "aria-live": "polite" }, h("h3", {}, "Origin"), chosen ? origin(chosen) : invitation),
    ),
  ];
}

/**
 * A field's line, after a line for each step of its path that the field before it does not share.
 * @param {Explained} entry
 * @param {Explained | undefined} previous
 * @param {string} address
 * @param {boolean} isChosen
 */
function field(entry, previous, address, isChosen) {
  const [steps, before] = [entry.path.match(STEP) ?? [], previous?.path.match(STEP) ?? []];
  const shared = steps.findIndex((step, depth) => step !== before[depth]);
  const label = (/** @type {string} */ step, /** @type {number} */ depth) =>
    h("span.key", {}, `${"  ".repeat(depth)}${step.replace(/^\["(.*)"\]$/, "$1")}: `);
  const onclick = (/** @type {Event} */ event) => {
    if (event instanceof MouseEvent && (event.ctrlKey || event.metaKey || event.shiftKey)) return;
    event.preventDefault();
    replace(address);
  };
  const role = entry.chain.findLast((link) => !link.replaced && link.role !== "template")?.role;
  return steps.map((step, depth) => {
    if (depth < steps.length - 1)
      return depth >= shared && h("div", { key: steps.slice(0, depth + 1).join(".") }, label(step, depth));
    return h(
      "a.item",
      { key: entry.path, href: address, "aria-current": isChosen, onclick },
      label(step, depth),
      h("span.value", {}, scalar(entry.value)),
      entry.live && entry.live.state !== "same" && h("span.tag.warn", {}, "drift"),
      role && h("span.tag", {}, role),
    );
  });
}

/** @param {Explained} entry */
function origin({ path, value, chain, recorded, live }) {
  const inCluster = {
    same: "The cluster has it as recorded.",
    differs: ["The cluster has ", h("code", {}, scalar(live?.value)), " instead."],
    fieldAbsent: "The object in the cluster lacks this field.",
    objectAbsent: "The object does not exist in the cluster.",
  };
  return [
    h("p", {}, h("code.path", {}, path)),
    h("pre", {}, scalar(value)),
    !chain.length && h("p.dim", {}, "No file wrote it; it was filled in."),
    h(
      "ol.chain",
      {},
      chain.map(({ role, file, line, text, replaced }) =>
        h(
          replaced ? "li.replaced" : "li",
          {},
          h("b", {}, role),
          replaced && h("span.tag", {}, "replaced"),
          h("code.path", {}, line ? `${file}:${line}` : file),
          text && h("pre", {}, text),
        ),
      ),
    ),
    recorded !== undefined &&
      h(
        "div.notice.warn",
        {},
        "The revision holds ",
        h("code", {}, scalar(recorded)),
        ", which this render does not give.",
      ),
    live && h(live.state === "same" ? "p.dim" : "div.notice.warn", {}, inCluster[live.state]),
  ];
}
