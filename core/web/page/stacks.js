// Stacks: their members, in the order in which a run takes them.

import { h } from "./dom.js";
import { datedBadge } from "./freshness.js";
import { count } from "./parts.js";
import { href, keyName } from "./route.js";

/** @typedef {{name: string, home: string, steps: Row[][]}} Stack */

/**
 * Each member is in the step after the last of those that it depends on.
 * @param {Row[]} rows
 * @returns {Stack[]}
 */
export function stacksOf(rows) {
  /** @type {Map<string, {name: string, home: string, members: Row[]}>} */
  const stacks = new Map();
  for (const row of rows) {
    if (!row.stack) continue;
    const { name, home } = row.stack;
    const stack = stacks.get(`${name}/${home}`) ?? { name, home, members: [] };
    stacks.set(`${name}/${home}`, stack);
    stack.members.push(row);
  }
  const ordered = [...stacks.values()].map(({ name, home, members }) => ({ name, home, steps: steps(members) }));
  return ordered.sort((a, b) => a.name.localeCompare(b.name) || a.home.localeCompare(b.home));
}

/** @param {Row[]} members */
function steps(members) {
  const all = [];
  const left = new Map(members.map((row) => [keyName(row), row]));
  while (left.size) {
    const free = [...left.values()].filter((row) => !row.stack?.dependsOn.some((it) => left.has(keyName(it))));
    // Records of different runs can form a cycle.
    const step = free.length ? free : [...left.values()];
    step.forEach((row) => left.delete(keyName(row)));
    all.push(step);
  }
  return all;
}

/** @param {StackPlace} stack */
export const stackHref = ({ name }) => href(null, "", { view: "stacks", q: name });

/**
 * Links to the releases that one depends on.
 * @param {Row} row
 */
export function dependencies({ namespace, stack }) {
  return (stack?.dependsOn ?? []).map((it, index) => [
    index > 0 && ", ",
    h("a", { href: href(it) }, it.namespace === namespace ? it.name : keyName(it)),
  ]);
}

/**
 * @param {Stack} stack
 * @param {boolean} withNamespace
 */
export function stackView({ name, home, steps }, withNamespace) {
  const member = (/** @type {Row} */ row) =>
    h(
      "div.node",
      { key: keyName(row) },
      h(
        "a.item",
        { href: href(row) },
        withNamespace && h("span.dim", {}, `${row.namespace} / `),
        h("span.name", {}, row.name),
      ),
      h("span.remark", {}, !!row.stack?.dependsOn.length && ["after ", dependencies(row)]),
      datedBadge(row.sync, row.stale.diff),
      datedBadge(row.health, row.stale.health),
    );
  return h(
    "div.card.stack",
    { key: `${name}/${home}` },
    h("h2", {}, name, " ", h("span.dim", {}, `${count(steps.flat().length, "release")}, applied from ${home}`)),
    h(
      "ol",
      {},
      steps.map((step, index) =>
        h("li", {}, h("span.dim", {}, `Step ${index + 1}`), h("div.members", {}, step.map(member))),
      ),
    ),
  );
}
