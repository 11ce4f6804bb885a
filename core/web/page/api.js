// Requests to the server. The session is kept in local storage, which unlike a cookie belongs to this port alone.

const SESSION = "pkg-session";
/** Milliseconds for an answer to begin, and then to end. */
const [PATIENCE, DOWNLOAD] = [10_000, 120_000];
/** The longest that a timer can run. */
export const FOREVER = 2 ** 31 - 1;

export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {Problem[]} problems
   */
  constructor(status, problems) {
    super(problems[0]?.message);
    this.status = status;
    this.problems = problems;
  }
}

export const session = () => localStorage.getItem(SESSION);

/**
 * It fails with a `TimeoutError` if the answer does not begin within `patience`.
 * @template T
 * @param {string} method
 * @param {string} path
 * @param {{body?: unknown, signal?: AbortSignal, token?: string, patience?: number}} [options]
 * @returns {Promise<T>}
 */
export async function request(method, path, { body, signal, token, patience = PATIENCE } = {}) {
  const headers = { authorization: `Bearer ${token ?? session()}`, "content-type": "application/json" };
  const late = new AbortController();
  const limit = (/** @type {number} */ time) =>
    setTimeout(() => late.abort(new DOMException("", "TimeoutError")), time);
  let timer = limit(patience);
  try {
    const either = AbortSignal.any([late.signal, ...(signal ? [signal] : [])]);
    const response = await fetch(`/api/${path}`, { method, headers, body: JSON.stringify(body), signal: either });
    clearTimeout(timer);
    timer = limit(DOWNLOAD);
    if (response.ok) return parse(await response.text());
    const answer = await response.json().catch(() => ({}));
    const plain = { severity: "error", message: `the server answered ${response.status}` };
    throw new Refusal(response.status, answer.errors ?? [plain]);
  } finally {
    clearTimeout(timer);
  }
}

/**
 * Reads JSON, with a `BigInt` for each integer that a number would round.
 * @param {string} text
 */
function parse(text) {
  const mark = `${crypto.getRandomValues(new Uint32Array(4)).join("")}:`;
  const isLarge = (/** @type {string} */ token) => /^-?\d{16,}$/.test(token) && !Number.isSafeInteger(Number(token));
  if (!/[:,[]-?\d{16}/.test(text)) return JSON.parse(text);
  const marked = text.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|[-\d][-+.\deE]*/g, (token) =>
    isLarge(token) ? `"${mark}${token}"` : token,
  );
  return JSON.parse(marked, (_, value) =>
    typeof value === "string" && value.startsWith(mark) ? BigInt(value.slice(mark.length)) : value,
  );
}

/**
 * Takes the token out of the address, and exchanges it. If it has been used, this browser may have the session.
 * Returns whether there was a token.
 * @param {string} address What takes its place.
 */
export async function signIn(address) {
  const token = /^#token=(\w+)$/.exec(location.hash)?.[1];
  if (!token) return false;
  history.replaceState(null, "", address);
  /** @type {{session: string} | null} */
  const answer = await request("POST", "session", { token, patience: FOREVER }).catch(() => null);
  if (answer) localStorage.setItem(SESSION, answer.session);
  return true;
}

/** @param {Key} key */
export function releasePath({ namespace, name }) {
  return `releases/${encodeURIComponent(namespace)}/${encodeURIComponent(name)}`;
}

/**
 * @param {unknown} error
 * @returns {Problem[]}
 */
export function problemsOf(error) {
  if (error instanceof Refusal) return error.problems;
  return [{ severity: "error", message: "pkg ui does not answer", hints: ["see whether it is still running"] }];
}
