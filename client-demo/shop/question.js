/** @import { Surface } from "./surface.js" */
import { ask } from "./dialog.js";

/** A dialog that is withdrawn as soon as what it asks about has changed. */
export class Question {
  /** @type {{subject: string, withdrawn: AbortController} | undefined} */
  #open;
  #surface;

  /** @param {Surface} surface */
  constructor(surface) {
    this.#surface = surface;
  }

  /**
   * @param {unknown} subject what the buyer sees, as a plain value
   * @param {{title: string, text: string, yes: string, no: string}} words
   * @returns {Promise<"yes" | "no" | "changed">}
   */
  async ask(subject, words) {
    if (this.#open) return "no";
    const withdrawn = new AbortController();
    this.#open = { subject: JSON.stringify(subject), withdrawn };
    const answer = await ask(this.#surface, words, withdrawn.signal);
    this.#open = undefined;
    if (withdrawn.signal.aborted) return "changed";
    return answer ? "yes" : "no";
  }

  /** @param {unknown} subject as it is now */
  check(subject) {
    if (this.#open && this.#open.subject !== JSON.stringify(subject)) this.#open.withdrawn.abort();
  }
}
