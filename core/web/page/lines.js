// A value as lines of text, and the lines in which two values differ.

import { scalar } from "./parts.js";

/** @typedef {[sign: string, text: string]} Line The sign is `+`, `-` or a space. */

/** Unchanged lines that are shown around a change. */
const CONTEXT = 2;
/** Of a longer line, only the parts that change are shown. */
const LONG_LINE = 200;
/** Unchanged words, and at most so many characters, that are shown on each side of such a part. */
const [WORDS_AROUND, AROUND] = [8, 40];
/** The search for the fewest edits takes the square of their number. Past this, all that lies between them is shown. */
const MOST_EDITS = 1000;

/**
 * A value in the manner of YAML.
 * @param {unknown} value
 * @returns {string[]}
 */
export function lines(value) {
  if (value === undefined) return [];
  if (!isNested(value)) return scalar(value).replace(/\n$/, "").split("\n");
  return Object.entries(value).flatMap(([key, child]) => {
    const inner = lines(child);
    if (Array.isArray(value)) return inner.map((line, index) => (index ? "  " : "- ") + line);
    return isNested(child) || inner.length > 1
      ? [`${key}:`, ...inner.map((line) => `  ${line}`)]
      : `${key}: ${inner[0]}`;
  });
}

/**
 * @param {unknown} value
 * @returns {value is object}
 */
function isNested(value) {
  return typeof value === "object" && value !== null && Object.keys(value).length > 0;
}

/**
 * @param {string} sign
 * @param {string[]} texts
 * @returns {Line[]}
 */
export const signed = (sign, texts) => texts.map((text) => [sign, text]);

/**
 * The lines that differ, with some around them.
 * @param {unknown} before
 * @param {unknown} after
 * @returns {Line[]}
 */
export function changedLines(before, after) {
  const [old, now] = [lines(before), lines(after)];
  const groups = hunks(edits(old, now), CONTEXT);
  // A hidden value that changes reads the same on both sides.
  if (!groups.length) return [...signed("-", old), ...signed("+", now)];
  return groups.flatMap(({ part }, index) => [...signed(" ", index ? ["…"] : []), ...shortened(part)]);
}

/**
 * Cuts the long lines of a hunk down to what changes in them.
 * @param {Line[]} hunk
 * @returns {Line[]}
 */
function shortened(hunk) {
  const runs = hunk.map(([sign]) => sign).join("");
  return [...runs.matchAll(/ |[-+]+/g)].flatMap(({ 0: signs, index }) => {
    const run = hunk.slice(index, index + signs.length);
    const side = (/** @type {string} */ wanted) => run.filter(([sign]) => sign === wanted).map(([, text]) => text);
    const [old, now] = [side("-"), side("+")];
    const cut = (/** @type {string} */ text) => (text.length > LONG_LINE ? `${text.slice(0, LONG_LINE / 2)}…` : text);
    if (old.length === now.length && old.some((text) => text.length > LONG_LINE))
      return old.flatMap((text, at) => changedWords(text, now[at] ?? ""));
    return [...signed(" ", side(" ").map(cut)), ...signed("-", old), ...signed("+", now)];
  });
}

/**
 * Each part of a line that differs, with some words around it.
 * @param {string} old
 * @param {string} now
 * @returns {Line[]}
 */
function changedWords(old, now) {
  const words = (/** @type {string} */ text) => text.match(/[\p{L}\p{N}]+.?|./gsu) ?? [];
  return hunks(edits(words(old), words(now)), WORDS_AROUND).flatMap(({ part, isFirst, isLast }) => {
    const without = (/** @type {string} */ other) => part.map(([sign, text]) => (sign === other ? "" : text)).join("");
    const [before, after] = [[...without("+")], [...without("-")]];
    // One word may be long too.
    const [start, end] = alikeAtEnds(before, after).map((length) => Math.max(0, length - AROUND));
    const cut = (/** @type {string[]} */ text) =>
      (start || !isFirst ? "…" : "") +
      text.slice(start, text.length - (end ?? 0)).join("") +
      (end || !isLast ? "…" : "");
    return [...signed("-", [cut(before)]), ...signed("+", [cut(after)])];
  });
}

/**
 * How many items the two share at their start, and how many more at their end.
 * @param {string[]} old
 * @param {string[]} now
 * @returns {[number, number]}
 */
function alikeAtEnds(old, now) {
  const shortest = Math.min(old.length, now.length);
  let [head, tail] = [0, 0];
  while (head < shortest && old[head] === now[head]) head++;
  while (head + tail < shortest && old.at(-1 - tail) === now.at(-1 - tail)) tail++;
  return [head, tail];
}

/**
 * The stretches of a script that hold its changes, each with `around` items on either side.
 * @param {Line[]} script
 * @param {number} around
 */
function hunks(script, around) {
  /** @type {{start: number, end: number}[]} */
  const ranges = [];
  script.forEach(([sign], at) => {
    if (sign === " ") return;
    const last = ranges.at(-1);
    if (last && at - around <= last.end) last.end = at + around + 1;
    else ranges.push({ start: Math.max(0, at - around), end: at + around + 1 });
  });
  return ranges.map(({ start, end }) => ({
    part: script.slice(start, end),
    isFirst: start === 0,
    isLast: end >= script.length,
  }));
}

/**
 * Every item of both, with the sign that turns the one into the other.
 * @param {string[]} old
 * @param {string[]} now
 * @returns {Line[]}
 */
function edits(old, now) {
  const [head, tail] = alikeAtEnds(old, now);
  const [removed, added] = [old.slice(head, old.length - tail), now.slice(head, now.length - tail)];
  const middle = fewestEdits(removed, added) ?? [...signed("-", removed), ...signed("+", added)];
  return [...signed(" ", old.slice(0, head)), ...middle, ...signed(" ", old.slice(old.length - tail))];
}

/**
 * Myers's algorithm. Each round extends the paths of the last by one edit, and keeps the furthest on each diagonal.
 * @param {string[]} old
 * @param {string[]} now
 * @returns {Line[] | null}
 */
function fewestEdits(old, now) {
  /** @typedef {{x: number, y: number, sign: string, from: Path | null}} Path */
  const extend = (/** @type {Path | null} */ from, /** @type {string} */ sign) => {
    let [x, y] = [(from?.x ?? 0) + Number(sign === "-"), (from?.y ?? 0) + Number(sign === "+")];
    while (x < old.length && old[x] === now[y]) [x, y] = [x + 1, y + 1];
    return { x, y, sign, from };
  };
  let paths = [extend(null, "")];
  while (paths.length <= MOST_EDITS) {
    const whole = paths.find(({ x, y }) => x === old.length && y === now.length);
    if (whole) {
      /** @type {Line[][]} */
      const parts = [];
      for (let /** @type {Path | null} */ path = whole; path; path = path.from) {
        const [{ x, y } = { x: 0, y: 0 }, { sign }] = [path.from ?? undefined, path];
        parts.push(signed(" ", old.slice(x + Number(sign === "-"), path.x)));
        if (sign) parts.push([[sign, (sign === "-" ? old[x] : now[y]) ?? ""]]);
      }
      return parts.reverse().flat();
    }
    const last = paths;
    paths = Array.from({ length: last.length + 1 }, (_, diagonal) => {
      const [left, above] = [last[diagonal - 1], last[diagonal]];
      return above && (!left || left.x < above.x) ? extend(above, "+") : extend(left ?? null, "-");
    });
  }
  return null;
}
