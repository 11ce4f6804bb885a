// Requests to the server. The session is kept in local storage, which unlike a cookie belongs to this port alone.

const SESSION = "pkg-session";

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

/**
 * @template T
 * @param {string} method
 * @param {string} path
 * @param {{body?: unknown, signal?: AbortSignal, token?: string}} [options]
 * @returns {Promise<T>}
 */
export async function request(method, path, { body, signal, token } = {}) {
  const bearer = token ?? localStorage.getItem(SESSION);
  const headers = { authorization: `Bearer ${bearer}`, "content-type": "application/json" };
  const response = await fetch(`/api/${path}`, { method, headers, body: JSON.stringify(body), signal });
  if (response.ok) return response.json();
  const answer = await response.json().catch(() => ({}));
  const plain = { severity: "error", message: `the server answered ${response.status}` };
  throw new Refusal(response.status, answer.errors ?? [plain]);
}

/** Takes the token out of the address, and exchanges it. If it has been used, this browser may have the session. */
export async function signIn() {
  const token = /^#token=(\w+)$/.exec(location.hash)?.[1];
  if (!token) return;
  history.replaceState(null, "", "#/");
  /** @type {{session: string} | null} */
  const answer = await request("POST", "session", { token }).catch(() => null);
  if (answer) localStorage.setItem(SESSION, answer.session);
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
