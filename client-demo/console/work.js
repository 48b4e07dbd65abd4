/** @import { Content } from "../shop/shared/dom.js" */
/** @import { Decision } from "./dialog.js" */
/** @import { Outcome, Outcomes } from "./outcomes.js" */
import { h } from "../shop/shared/dom.js";
import { explain } from "./api.js";
import { decide, isRepeat } from "./dialog.js";
import { Source } from "./source.js";

/** @typedef {() => Promise<Outcome | void>} Action resolves with nothing if the operator thought better of it */

/** What one page has under way. Its polling and its dialogs end with it; its actions report even after that. */
export class Work {
  /** The page's filters, as the address has them. */
  query = new URLSearchParams(/\?(.*)/.exec(location.hash)?.[1]);
  /** Sums up what the page is about. A failure is shown for as long as this stays the same. @type {() => unknown} */
  subject = () => undefined;
  #redraw;
  #outcomes;
  #leaving = new AbortController();
  /** @type {Set<string>} */
  #running = new Set();

  /** @param {() => void} redraw @param {Outcomes} outcomes */
  constructor(redraw, outcomes) {
    this.#redraw = redraw;
    this.#outcomes = outcomes;
  }

  get closed() {
    return this.#leaving.signal.aborted;
  }

  close() {
    this.#leaving.abort();
  }

  /** Puts a filter into the address, without a step in the history. @param {string} name @param {...string} values */
  remember(name, ...values) {
    this.query.delete(name);
    for (const value of values.filter(Boolean)) this.query.append(name, value);
    const path = location.hash.split("?")[0] || "#/";
    history.replaceState(null, "", this.query.size ? `${path}?${this.query}` : path);
  }

  /** Goes to another page, unless the operator has left this one. @param {string} hash @param {{forget?: boolean}} [how] */
  async go(hash, { forget } = {}) {
    if (this.closed) return;
    if (forget) location.replace(hash);
    else location.hash = hash;
    await new Promise((resolve) => this.#leaving.signal.addEventListener("abort", resolve));
  }

  /**
   * Loads now, and again a pause after each answer, so that a slow server is never asked twice at once.
   * @template Value
   * @param {number} pauseMs
   * @param {() => Promise<Value>} load
   */
  poll(pauseMs, load) {
    const source = new Source(load, this.#redraw);
    queueMicrotask(async () => {
      while (!this.closed) {
        await source.refresh();
        await new Promise((resolve) => setTimeout(resolve, pauseMs));
      }
    });
    return source;
  }

  /** @template Subject @param {Decision<Subject>} decision */
  ask(decision) {
    return decide(decision, this.#leaving.signal);
  }

  /** @param {string} name */
  isRunning(name) {
    return this.#running.has(name);
  }

  /**
   * Runs an action and shows its outcome. Others can run meanwhile, so that a long audit never holds up a pause.
   * @param {string} name
   * @param {Action} action
   */
  async act(name, action) {
    if (this.isRunning(name)) return;
    this.#running.add(name);
    this.#outcomes.clear();
    const page = document.querySelector("h1")?.textContent;
    const outcome = await action().catch((error) => {
      const subject = this.subject();
      const text = this.closed ? `${name}, on the page “${page}”: ${explain(error)}` : explain(error);
      return /** @type {Outcome} */ ({ tone: "hot", text, holds: () => this.subject() === subject });
    });
    this.#running.delete(name);
    if (outcome) this.#outcomes.add(outcome);
    this.#redraw();
  }

  /**
   * @param {string} label
   * @param {Action} action
   * @param {{style?: string, of?: string, icon?: Content}} [options] `of` names the row, where many have this button
   */
  button(label, action, { style, of, icon } = {}) {
    const name = of ? `${label} (${of})` : label;
    const onclick = (/** @type {MouseEvent} */ event) => void (isRepeat(event) || this.act(name, action));
    const busy = this.isRunning(name);
    // With a key, a button that replaces another is a new element, and so does not inherit a press or the focus.
    const props = { key: name, type: "button", class: style, "aria-disabled": busy, "aria-busy": busy, onclick };
    return h("button.button", props, icon, label);
  }
}
