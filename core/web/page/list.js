// The list of releases: totals that filter it, a search, and pages.

import { h } from "./dom.js";
import { ago, badge, count, empty, packageName, prose } from "./parts.js";
import { href, replace } from "./route.js";

/** @import {Route} from "./route.js" */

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
  return ["Failed", "Degraded", "Unknown"].includes(sync) || ["Degraded", "Missing", "Unknown"].includes(health);
}

/**
 * What the address selects of the rows.
 * @param {Row[]} rows
 * @param {Route["query"]} query
 */
export function select(rows, { q = "", show = "", page: wanted }) {
  const words = q.toLowerCase().split(/\s+/);
  const text = (/** @type {Row} */ row) => `${row.namespace}/${row.name} ${row.package?.name} ${row.package?.version}`;
  const found = rows.filter((row) => words.every((word) => text(row).toLowerCase().includes(word)));
  const matching = found.filter(FILTERS.find((filter) => filter.show === show)?.test ?? Boolean);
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
  const heading = h("h1", {}, "Releases");
  if (!rows.length) {
    const where = about.namespace ? `namespace ${about.namespace}` : "this cluster";
    const others = about.namespace ? " `pkg ui -A` shows every namespace." : "";
    const text = `Install one with \`pkg install\`, and it appears here.${others}`;
    return [h("div.heading", {}, heading), empty(`No releases in ${where}`, text)];
  }
  const { found, total, pages, page, shown } = select(rows, query);
  const unchecked = found.filter((row) => row.sync === "Checking" || row.health === "Checking").length;
  const columns = ["Release", "Sync", "Health", "Package", "Revision", "Updated"];
  const clear = h("a.button", { href: href(null) }, "Show all releases");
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
    total
      ? h(
          "div.card.scrolls",
          {},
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
              shown.map((row) => line(row, !about.namespace)),
            ),
          ),
        )
      : empty("No release matches", "Try another search or filter.", clear),
    pages > 1 && pager(query, page, pages, total),
  ];
}

/** @param {Route["query"]} query */
function search(query) {
  const oninput = (/** @type {Event} */ { target }) => {
    if (target instanceof HTMLInputElement) replace(href(null, "", { show: query.show, q: target.value }));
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
    href: href(null, "", { q: query.q, show }),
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
 * @param {boolean} withNamespace
 */
function line(row, withNamespace) {
  return h(
    "tr",
    { key: `${row.namespace}/${row.name}` },
    h(
      "td",
      {},
      h(
        "a.item",
        { href: href(row) },
        withNamespace && h("span.dim", {}, `${row.namespace} / `),
        h("span.name", {}, row.name),
      ),
      row.managed && h("span.tag", {}, "controller"),
      row.trouble && h("div.trouble", { title: row.trouble }, prose(row.trouble)),
    ),
    h("td", {}, badge(row.sync)),
    h("td", {}, badge(row.health)),
    h("td", {}, row.package && packageName(row.package)),
    h("td", {}, row.revision),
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
