// The keyboard, and the focus.

import { href } from "./route.js";

/** @import {Route} from "./route.js" */

export const items = () => [...document.querySelectorAll("a")].filter((link) => link.matches("main .item"));

/**
 * @param {KeyboardEvent} event
 * @param {Route} route
 * @param {string} listAddress
 */
export function press(event, route, listAddress) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (document.querySelector("dialog[open]")) return;
  const [all, isTyping] = [items(), event.target instanceof HTMLInputElement];
  const at = all.findIndex((item) => item === event.target);
  // Outside the rows, the arrows scroll the page.
  const arrows = at >= 0 || isTyping ? { ArrowDown: 1, ArrowUp: -1 } : {};
  const step = Reflect.get({ ...arrows, ...(isTyping ? {} : { j: 1, k: -1 }) }, event.key);
  if (step) {
    const next = all[Math.max(0, at + step)];
    next?.focus();
    if (route.tab === "fields") next?.click();
  } else if (event.key === "Enter" && isTyping) {
    all[0]?.click();
  } else if (event.key === "/" && !isTyping && !route.key) {
    document.querySelector("input")?.focus();
  } else if (event.key === "Escape" && route.key) {
    location.hash = route.tab === "fields" ? href(route.key) : listAddress;
  } else {
    return;
  }
  event.preventDefault();
}

const controls = () => [...document.querySelectorAll("#page :is(a[href], button, input, summary)")];

/** @param {Element} control */
function purpose(control) {
  const name = control.getAttribute("href") ?? control.getAttribute("aria-label") ?? control.textContent;
  return `${control.localName} ${control.matches(".item")} ${name}`;
}

/**
 * What had the focus until an update took it away.
 * @type {{purpose: string, address: string} | null}
 */
let lost = null;

/**
 * If an update replaces the control that has the focus, its successor gets it, even if that comes only with a later
 * update. A row that leaves hands the focus to the one that takes its place.
 * @param {() => void} update
 */
export function keepingFocus(update) {
  const focused = document.activeElement;
  const row = items().findIndex((item) => item === focused);
  if (focused !== document.body || lost?.address !== location.hash) lost = null;
  update();
  if (focused && !focused.isConnected) lost = { purpose: purpose(focused), address: location.hash };
  if (!lost || document.activeElement !== document.body) return;
  const rows = row >= 0 ? items() : [];
  const next = controls().find((it) => purpose(it) === lost?.purpose) ?? rows[row] ?? rows.at(-1);
  if (next instanceof HTMLElement) next.focus({ preventScroll: true });
}
