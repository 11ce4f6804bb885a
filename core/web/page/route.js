// The address holds all that a view shows, as in `#/shop/web/fields?object=…&field=…` or `#/?q=web&show=failing`.

/** @typedef {{key: Key | null, tab: string, query: Record<string, string | undefined>}} Route */

/** @returns {Route} */
export function currentRoute() {
  const [, path = "", query] = /^#\/([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  const [namespace, name, tab] = path.split("/");
  const key = namespace && name ? { namespace, name } : null;
  return { key, tab: tab || "objects", query: Object.fromEntries(new URLSearchParams(query)) };
}

/**
 * @param {Key | null} key
 * @param {string} [tab]
 * @param {Route["query"]} [query]
 */
export function href(key, tab = "", query = {}) {
  const path = key ? [key.namespace, key.name, tab].filter(Boolean).join("/") : "";
  const search = new URLSearchParams(Object.entries(query).flatMap(([name, value]) => (value ? [[name, value]] : [])));
  return `#/${path}${search.size ? `?${search}` : ""}`;
}

/** @param {Key | null} key */
export const keyName = (key) => (key ? `${key.namespace}/${key.name}` : "");

/**
 * Goes somewhere without a new entry in the browser's history.
 * @param {string} address
 */
export function replace(address) {
  history.replaceState(null, "", address);
  dispatchEvent(new HashChangeEvent("hashchange"));
}

/**
 * The link to an object's fields. It names the object as `pkg explain` does.
 * @param {Key} key
 * @param {ObjectName} object
 */
export function fieldsHref(key, { kind, group, namespace, name }) {
  return href(key, "fields", { object: `${kind}.${group}/${namespace}/${name}` });
}
