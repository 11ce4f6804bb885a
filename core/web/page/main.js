// Follows the address, asks the server for what is new, and draws the page. A page that is hidden asks for nothing.

import { Refusal, problemsOf, releasePath, request, signIn } from "./api.js";
import { draw, h } from "./dom.js";
import { listView, select } from "./list.js";
import { empty, loading, problems } from "./parts.js";
import { releaseView } from "./release.js";
import { currentRoute, href } from "./route.js";

/** Milliseconds between two questions, and before one is repeated that failed. */
const [PAUSE, RETRY] = [200, 2000];

const { compare } = new Intl.Collator("en", { numeric: true });
const page = /** @type {HTMLElement} */ (document.querySelector("#page"));
let route = currentRoute();
/** @type {About | null} */
let about = null;
/** @type {"live" | "lost" | "refused"} */
let connection = "live";
/** @type {Answer & {rows: Row[], address: string, scroll: number}} */
const list = { version: 0, errors: null, rows: [], address: href(null), scroll: 0 };
/** @type {ReleaseAnswer | null} */
let opened = null;
/** @type {{subject: string, edits: number, isLoading: boolean, result: Result<Explanation> | null} | null} */
let fields = null;
let asking = new AbortController();

/** @param {Key | null} key */
const nameOf = (key) => (key ? `${key.namespace}/${key.name}` : "");

function render() {
  document.title = route.key ? `${route.key.name} · pkg` : "Releases · pkg";
  const isLive = connection === "live" && !(route.key ? opened : list)?.errors?.length;
  const [tone, state] = isLive ? ["good", "Live"] : ["bad", "Disconnected"];
  draw(
    page,
    h(
      "header.bar",
      {},
      h("a.brand", { href: href(null) }, h("img", { src: "/icon.svg", alt: "" }), "pkg"),
      h(
        "nav",
        { "aria-label": "Path" },
        route.key && [h("a", { href: list.address }, "Releases"), h("span.dim", {}, " / "), route.key.name],
      ),
      about && h("span.dim.cluster", {}, `${about.namespace ?? "all namespaces"} on ${new URL(about.server).host}`),
      about &&
        h(about.allowChanges ? "span.tag.warn" : "span.tag", {}, about.allowChanges ? "changes allowed" : "read-only"),
      h(`span.badge.${tone}`, { key: "connection", role: "status" }, state),
    ),
    h(
      "main",
      {},
      connection === "lost" &&
        h(
          "div.notice.bad",
          { key: "lost", role: "alert" },
          "pkg ui does not answer, so what is shown may be out of date.",
        ),
      content(),
    ),
  );
}

function content() {
  if (connection === "refused") {
    return empty(
      "This browser has no session",
      "The link that `pkg ui` prints works once. Start it again for a new link.",
    );
  }
  const errors = (route.key ? opened : list)?.errors;
  if (!about || !errors) return loading("Reading the releases…");
  if (!route.key)
    return [problems(errors), (!errors.length || list.rows.length > 0) && listView(list.rows, route.query, about)];
  const back = h("a.button", { href: href(null) }, "Show all releases");
  return [
    problems(errors),
    opened?.row && opened.release
      ? releaseView(route, opened.row, opened.release, fields?.result ?? null, about.allowChanges)
      : !errors.length && empty("No such release", `This view has no release \`${nameOf(route.key)}\`.`, back),
  ];
}

/**
 * The server answers once there is something new.
 * @param {AbortSignal} signal
 */
async function ask(signal) {
  if (route.key) {
    opened = await request("GET", `${releasePath(route.key)}?since=${opened?.version ?? 0}`, { signal });
    return;
  }
  const query = new URLSearchParams({
    since: String(list.version),
    shown: select(list.rows, route.query).shown.map(nameOf).join(" "),
  });
  /** @type {ListAnswer} */
  const { version, errors, whole, rows } = await request("GET", `releases?${query}`, { signal });
  const merged = new Map([...(whole ? [] : list.rows), ...rows].map((row) => [nameOf(row), row]));
  Object.assign(list, {
    version,
    errors,
    rows: [...merged.values()].sort((a, b) => compare(a.namespace, b.namespace) || compare(a.name, b.name)),
  });
}

/** Gives up the question that is open, and keeps asking the present one. */
async function follow() {
  asking.abort();
  const { signal } = (asking = new AbortController());
  while (!signal.aborted && !document.hidden) {
    try {
      if (!about || connection !== "live") {
        about = await request("GET", "about", { signal });
        connection = "live";
        render();
      }
      await ask(signal);
    } catch (error) {
      if (signal.aborted) return;
      connection = error instanceof Refusal && error.status === 401 ? "refused" : "lost";
    }
    explain();
    render();
    await new Promise((resolve) => setTimeout(resolve, connection === "live" ? PAUSE : RETRY));
  }
}

/** Fetches the fields of the object that is shown, unless they are current. The old ones stay meanwhile. */
async function explain() {
  const { key, tab, query } = route;
  const subject =
    key && tab === "fields" ? `${releasePath(key)}/fields?${new URLSearchParams({ object: query.object ?? "" })}` : "";
  if (fields?.subject !== subject) fields = { subject, edits: -1, isLoading: false, result: null };
  const [mine, edits] = [fields, opened?.release?.edits];
  if (!subject || edits === undefined || edits === mine.edits || mine.isLoading) return;
  Object.assign(mine, { edits, isLoading: true });
  const isFirst = !mine.result;
  mine.result = await request("GET", subject).then(
    (Ok) => ({ Ok }),
    (error) => ({ Err: problemsOf(error) }),
  );
  render();
  if (isFirst) page.querySelector(".fields [aria-current]")?.scrollIntoView({ block: "center" });
  setTimeout(() => {
    mine.isLoading = false;
    explain();
  }, RETRY);
}

async function navigate() {
  await signIn();
  const before = route;
  route = currentRoute();
  const hasMoved = nameOf(before.key) !== nameOf(route.key);
  if (hasMoved) opened = null;
  if (!before.key) list.scroll = scrollY;
  if (!route.key) list.address = href(null, "", route.query);
  if (hasMoved || !route.key || !about) follow();
  explain();
  render();
  if (hasMoved || before.query.page !== route.query.page) scrollTo(0, hasMoved && !route.key ? list.scroll : 0);
  if (hasMoved) document.querySelector("dialog")?.close();
  if (hasMoved && !route.key) itemAt(href(before.key))?.focus({ preventScroll: true });
}

const items = () => [...page.querySelectorAll("a")].filter((link) => link.matches(".item"));

/** @param {string} address */
const itemAt = (address) => items().find((item) => item.hash === address);

/** @param {KeyboardEvent} event */
function press(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  const [all, isTyping] = [items(), event.target instanceof HTMLInputElement];
  const at = all.findIndex((item) => item === event.target);
  // Outside the rows, the arrows scroll the page.
  const arrows = at >= 0 || isTyping ? { ArrowDown: 1, ArrowUp: -1 } : {};
  const step = Reflect.get({ ...arrows, ...(isTyping ? {} : { j: 1, k: -1 }) }, event.key);
  if (step) {
    const next = all[Math.max(0, at + step)];
    next?.focus();
    if (route.tab === "fields") next?.click();
  } else if (event.key === "/" && !isTyping && !route.key) {
    page.querySelector("input")?.focus();
  } else if (event.key === "Escape" && route.key) {
    location.hash = route.tab === "fields" ? href(route.key) : list.address;
  } else {
    return;
  }
  event.preventDefault();
}

history.scrollRestoration = "manual";
addEventListener("hashchange", navigate);
addEventListener("keydown", press);
document.addEventListener("visibilitychange", follow);
navigate();
