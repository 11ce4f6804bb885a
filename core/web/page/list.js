// The list of releases, or of their stacks: totals that filter it, a search, and pages.

import { h } from "./dom.js";
import { datedBadge } from "./freshness.js";
import { ago, count, empty, label, packageName, prose } from "./parts.js";
import { href, keyName, replace } from "./route.js";
import { unaskedList } from "./sources.js";
import { stackHref, stackView, stacksOf } from "./stacks.js";

/** @import {Route} from "./route.js" */
/** @import {Stack} from "./stacks.js" */

const PAGE = 50;

/** @type {{show: string, label: string, tone: string, test: (row: Row) => boolean}[]} */
const FILTERS = [
  { show: "", label: "All releases", tone: "plain", test: () => true },
  { show: "healthy", label: "Healthy", tone: "good", test: (row) => row.health === "Healthy" },
  {
    show: "progressing",
    label: "Progressing",
    tone: "busy",
    test: (row) => row.health === "Progressing" || row.sync === "Syncing",
  },
  { show: "out-of-sync", label: "Out of sync", tone: "warn", test: (row) => row.sync === "OutOfSync" },
  { show: "failing", label: "Failing", tone: "bad", test: isFailing },
];

/** @param {Row} row */
function isFailing({ sync, health }) {
  return (
    ["Failed", "Degraded", "Damaged", "Unknown"].includes(sync) || ["Degraded", "Missing", "Unknown"].includes(health)
  );
}

/**
 * Whether each word is part of one of the row's names, or is a word of one of its states.
 * @param {Row} row
 * @param {string[]} words
 */
function matches(row, words) {
  const names = [keyName(row), row.package?.name, row.package?.version, row.stack?.name].join(" ").toLowerCase();
  const states = `${label(row.sync)} ${label(row.health)}`.toLowerCase().split(" ");
  return words.every((word) => names.includes(word) || states.some((state) => state.startsWith(word)));
}

/**
 * What the address selects of the rows. A stack is shown whole if one of its members is selected.
 * @param {Row[]} rows
 * @param {Route["query"]} query
 */
export function select(rows, { q = "", show = "", view, page: wanted }) {
  const words = q.toLowerCase().split(/\s+/);
  const found = rows.filter((row) => (view !== "stacks" || row.stack) && matches(row, words));
  const matching = found.filter(FILTERS.find((filter) => filter.show === show)?.test ?? Boolean);
  if (view === "stacks") {
    const selected = new Set(matching);
    const stacks = stacksOf(rows).filter(({ steps }) => steps.flat().some((row) => selected.has(row)));
    const shown = stacks.flatMap(({ steps }) => steps.flat()).slice(0, 2 * PAGE);
    return { found, total: matching.length, pages: 1, page: 1, shown, stacks };
  }
  const pages = Math.ceil(matching.length / PAGE);
  const page = Math.max(1, Math.min(Math.trunc(Number(wanted)) || 1, pages));
  return { found, total: matching.length, pages, page, shown: matching.slice((page - 1) * PAGE, page * PAGE) };
}

/**
 * @param {Row[]} rows
 * @param {Route["query"]} query
 * @param {About} about
 */
export function listView(rows, query, about) {
  const heading = h("h1", {}, query.view === "stacks" ? "Stacks" : "Releases");
  if (!rows.length) {
    const where = about.namespace ? `namespace ${about.namespace}` : "this cluster";
    const others = about.namespace ? " `pkg ui -A` shows every namespace." : "";
    const text = `Install one with \`pkg install\`, and it appears here.${others}`;
    return [h("div.heading", {}, heading, search(query)), empty(`No releases in ${where}`, text)];
  }
  const { found, total, pages, page, shown, stacks } = select(rows, query);
  const isUnchecked = (/** @type {Row} */ row) =>
    row.sync === "Checking" || row.health === "Checking" || row.stale.health || row.stale.diff;
  const unchecked = found.filter(isUnchecked).length;
  const clear = h("a.button", { href: href(null) }, "Show all releases");
  const all = stacksOf(rows);
  return [
    h(
      "div.heading",
      {},
      heading,
      h("span.dim", {}, unchecked > 0 && `${count(unchecked, "release")} still to check`),
      search(query),
    ),
    h(
      "nav.totals",
      { "aria-label": "Filters" },
      FILTERS.map((filter) => tile(filter, found, query)),
    ),
    unaskedList(found),
    (all.length > 0 || stacks) && views(query, all.length),
    total
      ? (stacks?.map((stack) => stackView(stack, !about.namespace)) ?? table(shown, all, !about.namespace))
      : empty("No release matches", "Try another search or filter.", clear),
    pages > 1 && pager(query, page, pages, total),
  ];
}

/**
 * @param {Route["query"]} query
 * @param {number} stacks
 */
function views({ q, show, view: current = "" }, stacks) {
  const link = (/** @type {string} */ view) => ({
    key: view,
    href: href(null, "", { q, show, view }),
    "aria-current": view === current,
  });
  return h(
    "nav.tabs",
    { "aria-label": "Views" },
    h("a", link(""), "Releases"),
    h("a", link("stacks"), "Stacks", h("span.tag", {}, stacks)),
  );
}

/**
 * @param {Row[]} rows
 * @param {Stack[]} stacks
 * @param {boolean} withNamespace
 */
function table(rows, stacks, withNamespace) {
  const columns = ["Release", "Sync", "Health", "Package", "Revision", "Updated"];
  /** @type {Map<Row, string>} */
  const places = new Map();
  for (const { name, steps } of stacks)
    steps.forEach((step, at) => step.forEach((row) => places.set(row, `stack ${name}, step ${at + 1}`)));
  return h(
    "div.card",
    { key: "table" },
    h(
      "table.releases",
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
        rows.map((row) => line(row, places.get(row), withNamespace)),
      ),
    ),
  );
}

/** @param {Route["query"]} query */
function search(query) {
  const oninput = (/** @type {Event} */ { target }) => {
    if (target instanceof HTMLInputElement)
      replace(href(null, "", { show: query.show, view: query.view, q: target.value }));
  };
  const placeholder = "Search (press /)";
  return h("input", { type: "search", placeholder, "aria-label": "Search releases", value: query.q ?? "", oninput });
}

/**
 * @param {typeof FILTERS[number]} filter
 * @param {Row[]} rows
 * @param {Route["query"]} query
 */
function tile({ show, label, tone, test }, rows, query) {
  const number = rows.filter(test).length;
  const attributes = {
    key: label,
    href: href(null, "", { q: query.q, show, view: query.view }),
    "aria-current": show === (query.show ?? ""),
  };
  return h(
    `a.card.${number ? tone : "plain"}`,
    attributes,
    h("b", {}, number.toLocaleString("en")),
    h("span", {}, label),
  );
}

/**
 * @param {Row} row
 * @param {string | undefined} place In its stack.
 * @param {boolean} withNamespace
 */
function line(row, place, withNamespace) {
  return h(
    "tr",
    { key: keyName(row) },
    h(
      "td",
      {},
      h(
        "a.item",
        { href: href(row) },
        withNamespace && h("span.dim", {}, `${row.namespace} / `),
        h("span.name", {}, row.name),
      ),
      " ",
      row.managed && h("span.tag", {}, "controller"),
      row.stack && h("a.tag", { href: stackHref(row.stack) }, place),
      row.trouble && h("div.trouble", { title: row.trouble }, prose(row.trouble)),
    ),
    h("td", {}, datedBadge(row.sync, row.stale.diff)),
    h("td", {}, datedBadge(row.health, row.stale.health)),
    h("td", {}, row.package && packageName(row.package)),
    h("td.revision", {}, row.revision),
    h("td.dim", {}, row.updated && ago(row.updated)),
  );
}

/**
 * @param {Route["query"]} query
 * @param {number} page
 * @param {number} pages
 * @param {number} total
 */
function pager(query, page, pages, total) {
  const link = (/** @type {string} */ label, /** @type {number} */ to) =>
    h(
      "a.button",
      { key: label, href: to >= 1 && to <= pages && href(null, "", { ...query, page: String(to) }) },
      label,
    );
  const range = `${(page - 1) * PAGE + 1}–${Math.min(page * PAGE, total)} of ${total.toLocaleString("en")}`;
  return h(
    "nav.pager",
    { "aria-label": "Pages" },
    h("span.dim", {}, range),
    link("Previous", page - 1),
    link("Next", page + 1),
  );
}
