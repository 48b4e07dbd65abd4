/** @import { Scope } from "./retry.js" */
import { FlashgateError, fromWire } from "./errors.js";

const MAX_PAGES = 10;

/** @typedef {{method?: string, token?: string, body?: unknown, blob?: boolean}} Call */

/** The calls that the socket does not offer. */
export class Http {
  #url;
  #fetch;

  /**
   * @param {string} url
   * @param {typeof fetch} [fetcher]
   */
  constructor(url, fetcher) {
    this.#url = url;
    this.#fetch = fetcher;
  }

  /**
   * Sends once. A failure of the network or of a proxy is `unavailable`.
   * @param {Scope} scope
   * @param {string} path
   * @param {Call} [call]
   * @returns {Promise<any>}
   */
  async send(scope, path, { method = "GET", token, body, blob } = {}) {
    // Mini-programs have none. The call then ends all the same, and its request runs out unheard.
    const controller = typeof AbortController === "function" ? new AbortController() : undefined;
    const stop = scope.onEnd(() => controller?.abort());
    /** @type {Record<string, string>} */
    const headers = {};
    if (token) headers.Authorization = `Bearer ${token}`;
    if (body) headers["Content-Type"] = "application/json";
    try {
      const init = { method, headers, body: body ? JSON.stringify(body) : undefined, signal: controller?.signal };
      const response = await (this.#fetch ?? fetch)(this.#url + path, init);
      if (response.ok) return await (blob ? response.blob() : response.json());
      const refusal = await response.json().catch(() => undefined);
      if (refusal?.code) throw fromWire(refusal);
      const passing = response.status >= 500 || response.status === 429;
      throw new FlashgateError(passing ? "unavailable" : "bad_request", `${path} answered HTTP ${response.status}`);
    } catch (cause) {
      throw cause instanceof FlashgateError ? cause : new FlashgateError("unavailable", `${path} failed`, { cause });
    } finally {
      stop();
    }
  }
}

/**
 * Reads a paged list, up to 10,000 entries.
 * @param {string} field
 * @param {(query: string) => Promise<any>} getPage
 * @returns {Promise<any[]>}
 */
export async function allPages(field, getPage) {
  const entries = [];
  let after = "";
  for (let pages = 0; pages < MAX_PAGES; pages++) {
    const page = await getPage(`?limit=1000${after}`);
    entries.push(...page[field]);
    if (!page.next) break;
    after = `&after=${encodeURIComponent(page.next)}`;
  }
  return entries;
}
