import { h } from "../shop/shared/dom.js";
import { icon } from "../shop/shared/widgets.js";

/**
 * How an action ended.
 * @typedef {object} Outcome
 * @property {string} text
 * @property {"good" | "warn" | "hot"} [tone] `warn` if the result is not the one that was asked for
 * @property {() => unknown} [holds] whether the text is still true. Once it is not, it goes
 */

const MAX_SHOWN = 3;

/** The outcomes on the screen. They float above the page, so that no button moves when one comes or goes. */
export class Outcomes {
  /** @type {Outcome[]} */
  #shown = [];
  #redraw;

  /** @param {() => void} redraw */
  constructor(redraw) {
    this.#redraw = redraw;
  }

  /** @param {Outcome} outcome */
  add(outcome) {
    this.#shown = [...this.#shown, outcome].slice(-MAX_SHOWN);
    this.#redraw();
  }

  clear() {
    this.#shown = [];
    this.#redraw();
  }

  draw() {
    this.#shown = this.#shown.filter(({ holds }) => !holds || holds());
    /** @param {Outcome} outcome */
    const note = (outcome) => {
      const onclick = () => {
        this.#shown = this.#shown.filter((other) => other !== outcome);
        this.#redraw();
      };
      return h(
        "div.note",
        { class: outcome.tone ?? "good" },
        h("span", null, outcome.text),
        h("button", { type: "button", "aria-label": "Dismiss", onclick }, icon("close")),
      );
    };
    return h("div.messages.stack.tight", { role: "status" }, this.#shown.map(note));
  }
}
