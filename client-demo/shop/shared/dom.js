// Pages are described as plain values and patched into the document. Text only ever becomes a text node, and
// elements that stay are kept, with their focus and what was typed into them.

/** @typedef {{tag: string, props: Record<string, any>, children: Child[]}} Tag */
/** @typedef {Tag | string | number | boolean | null | undefined} Child */
/** @typedef {Child | Child[]} Content */

const SVG = "http://www.w3.org/2000/svg";

/** @type {WeakMap<Node, Tag>} */
const shown = new WeakMap();

/**
 * @param {string} selector a tag and its classes, such as `p.note.warn`
 * @param {Record<string, any> | null} [props] attributes, `on…` handlers, a `style` object, and a `key` that tells
 *   an element from its siblings. `value` is an input's first value.
 * @param {...Content} children
 * @returns {Tag}
 */
export function h(selector, props, ...children) {
  const [tag, ...classes] = selector.split(".");
  const names = [...classes, props?.class].filter(Boolean).join(" ");
  return { tag, props: { ...props, class: names || undefined }, children: children.flat() };
}

/**
 * @param {Element} parent
 * @param {...Content} content
 */
export function render(parent, ...content) {
  const children = content.flat();
  const keys = new Set(children.map(keyOf));
  const keyed = new Map();
  for (const node of [...parent.childNodes]) {
    const key = keyOf(shown.get(node));
    if (key === undefined) continue;
    if (keys.has(key)) keyed.set(key, node);
    else node.remove();
  }
  children.forEach((child, index) => {
    const there = parent.childNodes[index] ?? null;
    const key = keyOf(child);
    const spare = there && keyOf(shown.get(there)) === undefined ? there : undefined;
    const old = key === undefined ? spare : keyed.get(key);
    const node = patch(old, child, parent);
    if (old && node !== old) old.remove();
    if (node !== parent.childNodes[index]) parent.insertBefore(node, parent.childNodes[index] ?? null);
  });
  while (parent.childNodes.length > children.length) parent.lastChild?.remove();
}

/** @param {Child} child */
function keyOf(child) {
  return child && typeof child === "object" ? child.props.key : undefined;
}

/**
 * @param {Node | undefined} old
 * @param {Child} child
 * @param {Element} parent
 */
function patch(old, child, parent) {
  if (!child || typeof child !== "object") {
    // What is left out keeps its place as empty text, so that its siblings stay where they are.
    const text = typeof child === "boolean" ? "" : String(child ?? "");
    if (!(old instanceof Text)) return new Text(text);
    if (old.data !== text) old.data = text;
    return old;
  }
  const kept = old && shown.get(old)?.tag === child.tag;
  const element = /** @type {HTMLElement} */ (kept ? old : create(child.tag, parent));
  const before = shown.get(element)?.props ?? {};
  for (const name of Object.keys({ ...before, ...child.props })) {
    if (child.props[name] !== before[name]) setProp(element, name, child.props[name], before[name]);
  }
  shown.set(element, child);
  render(element, child.children);
  return element;
}

/**
 * @param {string} tag
 * @param {Element} parent
 */
function create(tag, parent) {
  const inSvg = tag === "svg" || parent.namespaceURI === SVG;
  return inSvg ? document.createElementNS(SVG, tag) : document.createElement(tag);
}

/**
 * @param {HTMLElement} element
 * @param {string} name
 * @param {any} value
 * @param {any} previous
 */
function setProp(element, name, value, previous) {
  if (name === "key") return;
  if (name.startsWith("on") || name === "checked") Reflect.set(element, name, value ?? null);
  else if (name === "style") {
    // The Content-Security-Policy forbids the attribute, not the object.
    for (const rule of Object.keys({ ...previous, ...value })) element.style.setProperty(rule, value?.[rule] ?? null);
  } else if (value === undefined || value === false) element.removeAttribute(name);
  else element.setAttribute(name, value === true && !name.startsWith("aria-") ? "" : String(value));
}

/** @param {string} id */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no #${id}`);
  return element;
}

/**
 * Makes a function that draws soon, once, however often it is called.
 * @param {() => void} draw
 */
export function batched(draw) {
  let planned = false;
  return () => {
    if (planned) return;
    planned = true;
    queueMicrotask(() => {
      planned = false;
      draw();
    });
  };
}

/** Moves the focus once what is being drawn is there. @param {string} selector @param {ParentNode} [root] */
export function focusSoon(selector, root = document) {
  setTimeout(() => /** @type {HTMLElement | null} */ (root.querySelector(selector))?.focus());
}

/**
 * Stops a form's own submit and returns its text fields.
 * @param {SubmitEvent} event
 */
export function submitted(event) {
  event.preventDefault();
  const data = new FormData(/** @type {HTMLFormElement} */ (event.currentTarget));
  return /** @type {Record<string, string>} */ (Object.fromEntries(data));
}
