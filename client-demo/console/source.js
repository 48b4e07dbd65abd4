/** @import { Content } from "../shop/shared/dom.js" */
import { hasCode } from "../sdk/errors.js";
import { h } from "../shop/shared/dom.js";
import { explain } from "./api.js";
import { when } from "./parts.js";

// An answer that takes longer than this leaves figures on the screen that can no longer pass for live.
const SLOW_MS = 5000;

/**
 * Something that a page reads from the server again and again. It knows whether what it holds is live.
 * @template Value
 */
export class Source {
  /** @type {Value | undefined} */
  value;
  /** Why the value is not live. @type {string | undefined} */
  trouble;
  /** The server says that there is no such thing. */
  missing = false;
  #load;
  #redraw;
  #loadedAt = "";
  // Answers can overtake each other, so each has a turn, and none replaces a later one.
  #asked = 0;
  #settled = 0;

  /** @param {() => Promise<Value>} load @param {() => void} redraw */
  constructor(load, redraw) {
    this.#load = load;
    this.#redraw = redraw;
  }

  /** The value, unless it may be out of date. */
  get live() {
    return this.trouble ? undefined : this.value;
  }

  /** Asks the server now, and throws if that fails. */
  async read() {
    const turn = ++this.#asked;
    const slow = setTimeout(() => {
      if (turn > this.#settled) this.trouble ??= "The server is slow to answer.";
      this.#redraw();
    }, SLOW_MS);
    try {
      const value = await this.#load();
      this.#settle(turn, value);
      return value;
    } catch (error) {
      this.#fail(turn, error);
      throw error;
    } finally {
      clearTimeout(slow);
    }
  }

  /** Like read, but a failure only shows on the page. */
  refresh() {
    return this.read().catch(() => undefined);
  }

  /** Takes the server's answer to a change. @param {Value} value */
  set(value) {
    this.#settle(++this.#asked, value);
    return value;
  }

  /** Forgets the value, because the question has changed. */
  restart() {
    this.#settle(++this.#asked, undefined);
    return this.refresh();
  }

  /** @param {number} turn @param {Value | undefined} value */
  #settle(turn, value) {
    if (turn < this.#settled) return;
    this.#settled = turn;
    this.#loadedAt = new Date().toISOString();
    this.value = value;
    this.trouble = undefined;
    this.missing = false;
    this.#redraw();
  }

  /** @param {number} turn @param {unknown} error */
  #fail(turn, error) {
    if (turn < this.#settled) return;
    this.#settled = turn;
    this.trouble = explain(error);
    this.missing = hasCode(error, "not_found");
    if (this.missing) this.value = undefined;
    this.#redraw();
  }

  /** Says why there is no value, or why it is old. */
  note() {
    if (!this.trouble) return this.value === undefined && h("p.nothing.muted", null, "Loading…");
    if (this.missing) return h("p.note", null, this.trouble);
    const state = this.value === undefined ? "Not loaded" : "Not live";
    const age = this.value !== undefined && [" This is from ", when(this.#loadedAt), "."];
    return h("p.note.warn.trouble", null, h("b", null, `${state}. `), this.trouble, age, " Trying again…");
  }

  /** @param {(value: Value) => Content} draw */
  show(draw) {
    const { value } = this;
    const content = value !== undefined && h("div.stack", { class: this.trouble && "stale" }, draw(value));
    return h("div.stack", null, this.note(), content);
  }
}
