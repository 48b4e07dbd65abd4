// `npm run lint` writes admin-api.d.ts from docs/openapi.yaml, and checks every call and every field against it.
/** @import { Routes, Schemas } from "../admin-api.js" */
import { FlashgateError, fromWire, hasCode } from "../sdk/errors.js";
import { storage } from "../shop/shared/widgets.js";

/** @typedef {Schemas["Sale"]} Sale */
/** @typedef {Schemas["Order"]} Order */
/** @typedef {Schemas["Status"]} Status */
/** @typedef {Routes["GET /sales/{sale_id}/stats"]["answer"]} Stats */

// Relative to this file, because a proxy may serve the console under a prefix.
const BASE = new URL("../v1/admin", import.meta.url).href;
const TOKEN = "flashgate.admin-token";
const READ_TIMEOUT_MS = 15_000;
const WRITE_TIMEOUT_MS = 60_000;
const LONG_TIMEOUT_MS = 600_000;
const LONG_ROUTES = /\/(audit|export|erase|fulfil|sheets\/check)$/;
const MAX_SALES = 10_000;
/** A new sale ignores the version, and one that exists refuses this one. So a creation never replaces a sale. */
export const NO_SUCH_VERSION = Number.MAX_SAFE_INTEGER;
const thisTab = storage("sessionStorage");

/** The admin API, with the token that this tab was given. */
export class Api {
  #onRefused;
  #clockAheadMs = 0;

  /** @param {() => void} onRefused called when the server does not accept the token */
  constructor(onRefused) {
    this.#onRefused = onRefused;
  }

  get token() {
    return thisTab.get(TOKEN);
  }

  set token(token) {
    thisTab.set(TOKEN, token);
  }

  /** The time by the server's clock, if this machine's is wrong. */
  now() {
    return Date.now() + this.#clockAheadMs;
  }

  /**
   * @template {keyof Routes} Route
   * @param {Route} route the method, and the path after /v1/admin
   * @param {Routes[Route]["params"]} params those that the path does not name go into the query
   * @param {Routes[Route]["body"]} [body]
   * @param {Record<string, string>} [headers]
   * @returns {Promise<Routes[Route]["answer"]>}
   */
  call(route, params, body, headers) {
    return this.#send(route, params, body, async (response) => parseExactly(await response.text()), headers);
  }

  async sales() {
    /** @type {Sale[]} */
    const sales = [];
    /** @type {string | undefined} */
    let after;
    do {
      const page = await this.call("GET /sales", { limit: 1000, after });
      sales.push(...page.sales);
      after = page.next;
    } while (after && sales.length < MAX_SALES);
    return sales;
  }

  /**
   * A link cannot carry the token, so the file is fetched first.
   * @template {keyof Routes} Route
   * @param {Route} route
   * @param {Routes[Route]["params"]} params
   * @param {string} name
   */
  async download(route, params, name) {
    const href = URL.createObjectURL(await this.#send(route, params, undefined, (response) => response.blob()));
    Object.assign(document.createElement("a"), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  /**
   * @template Answer
   * @param {string} route
   * @param {object} params
   * @param {unknown} body
   * @param {(response: Response) => Promise<Answer>} read
   * @param {Record<string, string>} [headers]
   */
  async #send(route, params, body, read, headers) {
    const { token } = this;
    const [method, path] = route.split(" ");
    const timeoutMs = LONG_ROUTES.test(path) ? LONG_TIMEOUT_MS : method === "GET" ? READ_TIMEOUT_MS : WRITE_TIMEOUT_MS;
    let refusal;
    try {
      const response = await fetch(BASE + address(path, params), {
        method,
        headers: { ...headers, Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
        body: body === undefined ? undefined : JSON.stringify(body),
        signal: AbortSignal.timeout(timeoutMs),
        // Otherwise the browser holds a request back while an equal one hangs.
        cache: "no-store",
      });
      this.#setClock(response);
      if (response.ok) return await read(response);
      if (response.status === 401 && token === this.token) this.#onRefused();
      refusal = await response.json().catch(() => undefined);
      if (!refusal?.code) refusal = { code: "unavailable", message: `a proxy answered HTTP ${response.status}` };
    } catch {
      refusal = { code: "unavailable", message: "the server did not answer" };
    }
    const changes = method !== "GET" && !path.endsWith("/check");
    throw changes && refusal.code === "unavailable" ? new InDoubt(refusal.message) : fromWire(refusal);
  }

  /** The header has whole seconds, so a small difference means nothing. @param {Response} response */
  #setClock(response) {
    const aheadMs = Date.parse(response.headers.get("Date") ?? "") - Date.now();
    this.#clockAheadMs = Math.abs(aheadMs) > 10_000 ? aheadMs : 0;
  }
}

/** A change that was sent, and of which it is not known whether it was made. */
class InDoubt extends FlashgateError {
  /** @param {string} message */
  constructor(message) {
    super("unavailable", message);
  }
}

/** What an operator is told of a failure. @param {unknown} error */
export function explain(error) {
  const cause = (error instanceof Error ? error.message : String(error)).replace(/; repeat the \w+$|\.$/, "");
  const doubt = error instanceof InDoubt ? " The change may or may not have been made. It is safe to try again." : "";
  return `${cause.charAt(0).toUpperCase()}${cause.slice(1)}.${doubt}`;
}

/** What would happen, if the refusal is one that can be forced. Any other is thrown again. @param {unknown} error */
export function dangerOf(error) {
  if (!hasCode(error, "needs_force")) throw error;
  return explain(error);
}

/** @param {string} path @param {object} params */
function address(path, params) {
  const query = new URLSearchParams(Object.entries(params).filter(([, value]) => value));
  const filled = path.replace(/{(\w+)}/g, (_, name) => {
    query.delete(name);
    return encodeURIComponent(Reflect.get(params, name));
  });
  return query.size ? `${filled}?${query}` : filled;
}

/**
 * JSON.parse, but a long number in a shop's metadata is written back digit for digit where the browser can do that.
 * @param {string} text
 */
export function parseExactly(text) {
  const rawJSON = Reflect.get(JSON, "rawJSON");
  /** @type {(key: string, value: unknown, context?: {source: string}) => unknown} */
  const keep = (_, value, context) =>
    typeof value === "number" && context && String(value) !== context.source ? rawJSON(context.source) : value;
  return text ? JSON.parse(text, rawJSON && keep) : undefined;
}
