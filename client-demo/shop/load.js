import { backoff } from "../sdk/retry.js";
import { h } from "./shared/dom.js";
import { t } from "./words.js";

/** After this long, a wait is called a trouble. */
export const SLOW_MS = 4000;

/**
 * Something that the page fetches. It says when it fails or is slow, and tries again until it is closed.
 * @template T
 */
export class Load {
  /** The last that was fetched. @type {T | undefined} */
  value;
  /** The latest attempt has failed, or is slow. */
  troubled = false;

  #redraw;
  #fetch;
  #everyMs;
  #attempt = new AbortController();
  #failures = 0;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;

  /**
   * @param {() => void} redraw
   * @param {(signal: AbortSignal) => Promise<T>} fetch
   * @param {number} [everyMs] keeps the value fresh while the tab is in view
   */
  constructor(redraw, fetch, everyMs) {
    this.#redraw = redraw;
    this.#fetch = fetch;
    this.#everyMs = everyMs;
    void this.again();
  }

  async again() {
    this.close();
    const { signal } = (this.#attempt = new AbortController());
    this.#timer = setTimeout(() => this.#setTroubled(true), SLOW_MS);
    try {
      const value = await this.#fetch(signal);
      if (signal.aborted) return;
      this.value = value;
      this.#failures = 0;
      this.#setTroubled(false);
      this.#planRefresh();
    } catch {
      if (signal.aborted) return;
      this.#setTroubled(true);
      this.#timer = setTimeout(() => this.again(), 500 + backoff(this.#failures++, 1000, 15_000));
    }
  }

  close() {
    this.#attempt.abort();
    clearTimeout(this.#timer);
  }

  /** A note while there is trouble. @param {string} text */
  note(text) {
    return this.troubled && trouble(text, () => void this.again());
  }

  /** What stands in for the value until there is one. */
  placeholder() {
    return this.note(t("loadFailed")) || loading();
  }

  /** @param {boolean} troubled */
  #setTroubled(troubled) {
    clearTimeout(this.#timer);
    this.troubled = troubled;
    this.#redraw();
  }

  #planRefresh() {
    if (this.#everyMs === undefined) return;
    const refresh = () => (document.hidden ? this.#planRefresh() : this.again());
    this.#timer = setTimeout(refresh, this.#everyMs * (0.5 + Math.random()));
  }
}

export const loading = () => h("p.empty.muted.loading", null, t("loading"));

/** @param {string} text @param {() => void} retry */
export function trouble(text, retry) {
  return h(
    "div.note.warn.with-action.trouble",
    { role: "status" },
    h("p", null, text),
    h("button.button", { type: "button", onclick: retry }, t("tryNow")),
  );
}
