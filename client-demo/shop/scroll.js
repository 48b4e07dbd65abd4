const MAX_PLACES = 100;

/** Brings Back and Forward to where the buyer was. The browser would try that before the page is drawn. */
export class ScrollMemory {
  /** @type {Map<number, number>} by entry of the history */
  #places = new Map();
  #entry = currentEntry();
  /** @type {number | undefined} */
  #wanted;

  constructor() {
    history.scrollRestoration = "manual";
  }

  /** Call it when the address has changed, and the old page is still there. */
  moved() {
    this.#places.set(this.#entry, scrollY);
    if (this.#places.size > MAX_PLACES) this.#places.delete([...this.#places.keys()][0]);
    this.#entry = currentEntry();
    this.#wanted = this.#places.get(this.#entry) ?? 0;
  }

  drawn() {
    if (this.#wanted === undefined) return;
    scrollTo(0, this.#wanted);
    if (this.#wanted === 0 || !document.querySelector(".loading")) this.#wanted = undefined;
  }
}

/** @returns {number} */
function currentEntry() {
  if (!history.state?.entry) history.replaceState({ entry: Math.random() }, "");
  return history.state.entry;
}
