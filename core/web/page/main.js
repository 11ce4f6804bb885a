// Follows the address, and draws the page.

import { signIn } from "./api.js";
import { draw, h } from "./dom.js";
import { explanation } from "./explanation.js";
import { feed, follow } from "./feed.js";
import { freshness, staleBanner } from "./freshness.js";
import { items, keepingFocus, press } from "./keys.js";
import { listView } from "./list.js";
import { empty, loading } from "./parts.js";
import { releaseView } from "./release.js";
import { currentRoute, href, keyName } from "./route.js";

const TONES = { Live: "good", Updating: "plain", Stale: "bad" };

const page = /** @type {HTMLElement} */ (document.querySelector("#page"));
/** Where the reader was in the list. */
const list = { address: href(null), scroll: 0 };
let route = currentRoute();

const answer = () => (route.key ? feed.opened : feed.list);

/** Returns whether what it shows is not current. */
function render() {
  const [{ about }, state] = [feed, freshness(feed, answer())];
  const isSignedOut = feed.failure === "refused" && !about;
  document.title = `${state === "Stale" ? "(stale) " : ""}${route.key?.name ?? "Releases"} · pkg`;
  const bar = h(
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
    h(`span.badge.${TONES[state]}`, { key: "connection", role: "status" }, state),
  );
  const body = isSignedOut
    ? empty("This browser has no session", "The link that `pkg ui` prints works once. Start it again for a new link.")
    : [state === "Stale" && staleBanner(feed, answer()), content(state === "Stale")];
  draw(page, bar, h(state === "Live" ? "main" : "main.stale", { key: "main" }, body));
  return state !== "Live";
}

/** Draws the page for news, and not for a step of the reader's. */
function update() {
  let isStale = false;
  keepingFocus(() => (isStale = render()));
  return isStale;
}

/** @param {boolean} hasBanner */
function content(hasBanner) {
  const [{ about, opened }, errors] = [feed, answer()?.errors];
  const fields = explanation(route, feed, (isFirst) => {
    update();
    if (isFirst) page.querySelector(".fields [aria-current]")?.scrollIntoView({ block: "center" });
  });
  if (!about || !errors) return !hasBanner && loading("Reading the releases…");
  const rows = feed.list?.rows ?? [];
  if (!route.key) return (!errors.length || rows.length > 0) && listView(rows, route.query, about);
  if (opened?.row && opened.release) return releaseView(route, opened.row, opened.release, fields, about.allowChanges);
  const back = h("a.button", { href: href(null) }, "Show all releases");
  return !errors.length && empty("No such release", `This view has no release \`${keyName(route.key)}\`.`, back);
}

/** @param {Event} [event] Absent when the page loads. */
async function navigate(event) {
  const isNewLink = await signIn(event ? href(route.key, route.key ? route.tab : "", route.query) : href(null));
  const before = route;
  route = currentRoute();
  const hasMoved = keyName(before.key) !== keyName(route.key);
  if (hasMoved) feed.opened = null;
  if (hasMoved || isNewLink) feed.resumed = Date.now();
  if (!before.key) list.scroll = scrollY;
  if (!route.key) list.address = href(null, "", route.query);
  render();
  if (hasMoved || isNewLink || !route.key || !event) follow(route, update);
  if (hasMoved || before.query.page !== route.query.page) scrollTo(0, hasMoved && !route.key ? list.scroll : 0);
  if (before.query.field !== route.query.field)
    page.querySelectorAll(".origin, .origin pre").forEach((pane) => pane.scrollTo(0, 0));
  if (hasMoved) document.querySelector("dialog")?.close();
  const left = hasMoved && !route.key && items().find((item) => item.hash === href(before.key));
  if (left) left.focus({ preventScroll: true });
}

history.scrollRestoration = "manual";
addEventListener("hashchange", navigate);
addEventListener("keydown", (event) => press(event, route, list.address));
document.addEventListener("visibilitychange", () => {
  feed.resumed = Date.now();
  follow(route, update);
});
// The page goes stale when no answer comes, so that cannot wait for one.
setInterval(() => !document.hidden && freshness(feed, answer()) !== "Live" && update(), 500);
navigate();
