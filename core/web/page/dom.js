// Describes a page, and brings the document into line with the description. Nodes that stay are kept, and with them
// focus, selection and scrolling. Strings only ever become text nodes and attributes' values.

/** @typedef {Record<string, string | boolean | undefined | ((event: Event) => void)>} Attributes */
/** @typedef {{tag: string, attributes: Attributes, children: (Shape | string)[]}} Shape */
/** @typedef {Shape | string | number | false | null | undefined | Children} Child */
/** @typedef {Child[]} Children */

/** @type {WeakMap<Node, Attributes>} */
const applied = new WeakMap();

/**
 * @param {string} selector A tag and its classes, as in `span.badge.good`.
 * @param {Attributes} attributes `key` tells an element from its siblings, and a function is an event's handler.
 * @param {Children} children
 * @returns {Shape}
 */
export function h(selector, attributes, ...children) {
  const [tag = "div", ...classes] = selector.split(".");
  return { tag, attributes: { class: classes.join(" ") || undefined, ...attributes }, children: flatten(children) };
}

/**
 * @param {Children} children
 * @returns {(Shape | string)[]}
 */
function flatten(children) {
  return children.flatMap((child) => {
    if (Array.isArray(child)) return flatten(child);
    return typeof child === "number" ? String(child) : child || [];
  });
}

/**
 * @param {Element} parent
 * @param {Children} children
 */
export function draw(parent, ...children) {
  /** @type {Map<string, ChildNode[]>} */
  const old = new Map();
  for (const node of [...parent.childNodes].reverse()) {
    const name = node instanceof Element ? identity(node.localName, applied.get(node) ?? {}) : "";
    if (!old.get(name)?.push(node)) old.set(name, [node]);
  }
  const nodes = flatten(children).map((child) => {
    const node = old.get(typeof child === "string" ? "" : identity(child.tag, child.attributes))?.pop();
    if (typeof child !== "string")
      return update(node instanceof Element ? node : document.createElement(child.tag), child);
    if (node && node.nodeValue !== child) node.nodeValue = child;
    return node ?? document.createTextNode(child);
  });
  for (const node of [...old.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    // A node that is moved loses the focus, so the others move around that one.
    if (node === next || node.contains(document.activeElement)) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 */
function identity(tag, attributes) {
  return `${tag} ${String(attributes.key ?? attributes.class)}`;
}

/**
 * Sets only what the description has changed, so that what the user did, such as opening a `details`, stays.
 * @param {Element} element
 * @param {Shape} shape
 */
function update(element, { attributes, children }) {
  const before = applied.get(element) ?? {};
  for (const name of Object.keys({ ...before, ...attributes })) {
    const value = attributes[name];
    if (name === "key" || value === before[name]) continue;
    // Setting the text that a field has already would move its caret.
    if (name === "value" && Reflect.get(element, name) === value) continue;
    if (name.startsWith("on") || name === "value") Reflect.set(element, name, value);
    else if (value === undefined || value === false) element.removeAttribute(name);
    else element.setAttribute(name, String(value));
  }
  applied.set(element, attributes);
  draw(element, children);
  return element;
}
