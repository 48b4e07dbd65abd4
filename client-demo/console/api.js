/** @import * as Sdk from "../sdk/types.js" */
import { fromWire } from "../sdk/errors.js";
import { storage } from "../shop/shared/widgets.js";

/** @typedef {Sdk.Variant & {metadata?: object}} Variant */
/** @typedef {Omit<Sdk.Sale, "variants"> & {variants?: Variant[], metadata?: object, rehearsal?: boolean}} Sale */
/** @typedef {{state: Sdk.State, stock: number, sold: number, backlog: number}} Stats */
/**
 * @typedef {object} ProviderStatus
 * @property {string} name
 * @property {string} state `up`, `down` or `refusing`
 * @property {string} [reason]
 * @property {string} [since]
 * @property {number} waiting_count buyers who wait for a page
 * @property {number} longest_wait_ms
 */
/**
 * @typedef {object} Status
 * @property {string} version
 * @property {boolean} demo
 * @property {string[]} providers
 * @property {ProviderStatus[]} [payment_providers]
 * @property {number} connections
 * @property {number} order_backlog
 * @property {number} relay_backlog
 * @property {number} webhook_backlog
 * @property {number} webhooks_given_up
 * @property {{currency: string, amount: number, payments: number}[]} owed
 */

const TOKEN = "flashgate.admin-token";
const TIMEOUT_MS = 30_000;
const EXPORT_TIMEOUT_MS = 600_000;
const MAX_SALES = 10_000;
const thisTab = storage("sessionStorage");

/** The admin API, with the token that this tab was given. */
export class Api {
  #onRefused;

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

  /**
   * @param {string} method
   * @param {string} path after /v1/admin
   * @param {unknown} [body]
   */
  async call(method, path, body) {
    return parseExactly(await (await this.#fetch(method, path, body, TIMEOUT_MS)).text());
  }

  /** @param {string} path @param {Record<string, string | undefined>} [query] */
  get(path, query = {}) {
    const search = new URLSearchParams(/** @type {string[][]} */ (Object.entries(query).filter(([, value]) => value)));
    return this.call("GET", search.size ? `${path}?${search}` : path);
  }

  /** @returns {Promise<Sale[]>} */
  async sales() {
    const sales = [];
    let after;
    do {
      const page = await this.get("/sales", { limit: "1000", after });
      sales.push(...page.sales);
      after = page.next;
    } while (after && sales.length < MAX_SALES);
    return sales;
  }

  /** A link cannot carry the token, so the file is fetched first. @param {string} path @param {string} name */
  async download(path, name) {
    const href = URL.createObjectURL(await (await this.#fetch("GET", path, undefined, EXPORT_TIMEOUT_MS)).blob());
    Object.assign(document.createElement("a"), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  /** @param {string} method @param {string} path @param {unknown} body @param {number} timeoutMs */
  async #fetch(method, path, body, timeoutMs) {
    const { token } = this;
    const response = await fetch(`/v1/admin${path}`, {
      method,
      headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
      body: body === undefined ? undefined : JSON.stringify(body),
      signal: AbortSignal.timeout(timeoutMs),
    }).catch((cause) => {
      throw new Error("The server did not answer.", { cause });
    });
    if (response.ok) return response;
    if (response.status === 401 && token === this.token) this.#onRefused();
    throw fromWire(await response.json().catch(() => ({ code: "internal", message: `HTTP ${response.status}` })));
  }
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
