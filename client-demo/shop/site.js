// Where the page lives: a proxy may serve the gateway under any path.
import { storage } from "./shared/widgets.js";

const CALL_WITHIN_MS = 15_000;

/** The gateway's address, with a slash at its end. */
export const ROOT = new URL("..", import.meta.url);

/** @returns {{saleId?: string, orders?: boolean, tag?: string}} what the address asks for */
export function route() {
  // Mailers and ad networks append their parameters to whatever ends a link.
  const [, path, query] = /^#?([^?&#]*)(.*)$/.exec(location.hash) ?? [];
  return {
    saleId: /^\/sale\/([\w-]+)\/?$/.exec(path)?.[1],
    orders: /^\/orders\/?$/.test(path),
    tag: new URLSearchParams(query).get("tag") || undefined,
  };
}

/** The name of a stored value. Two gateways on one host keep theirs apart. @param {string} name */
export const storedName = (name) => `flashgate.${name}${ROOT.pathname === "/" ? "" : `:${ROOT.pathname}`}`;

/** @param {ReturnType<typeof storage>} store */
const keptIn = (store) => (/** @type {string} */ name) => ({
  /** @returns {any} */
  get() {
    try {
      return JSON.parse(store.get(storedName(name)) ?? "null") ?? undefined;
    } catch {
      return undefined;
    }
  },
  /** @param {unknown} [value] none removes it */
  set: (value) => store.set(storedName(name), JSON.stringify(value)),
});

/** A value that outlasts a reload and a trip to the shop's login, but not the tab. */
export const keptInTab = keptIn(storage("sessionStorage"));
export const keptInBrowser = keptIn(storage("localStorage"));

/**
 * Calls one of the gateway's routes that the client does not offer, once.
 * @param {string} path without a leading slash
 * @param {{body?: unknown, token?: string}} [call]
 * @returns {Promise<Response>} rejects with the server's error, or with the network's
 */
export async function callGateway(path, { body, token } = {}) {
  const tooLate = new AbortController();
  setTimeout(() => tooLate.abort(), CALL_WITHIN_MS);
  /** @type {Record<string, string>} */
  const headers = body ? { "Content-Type": "application/json" } : {};
  if (token) headers.Authorization = `Bearer ${token}`;
  const init = { method: body ? "POST" : "GET", headers, body: JSON.stringify(body), signal: tooLate.signal };
  const response = await fetch(new URL(path, ROOT), init);
  if (!response.ok) throw await response.json();
  return response;
}

/** @returns {Promise<import("./visit.js").Config>} */
export const fetchConfig = async () => (await callGateway("shop/config.json")).json();
