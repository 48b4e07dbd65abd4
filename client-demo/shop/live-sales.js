/** @import { Listing } from "../sdk/types.js" */
/** @import { Shop } from "./visit.js" */

/** Watches a changing set of sales, the first few of those asked for. */
export class LiveSales {
  /** @type {Map<string, Listing>} */
  latest = new Map();
  /** @type {Map<string, () => void>} */
  #stops = new Map();
  #shop;
  #max;

  /** @param {Shop} shop @param {number} max */
  constructor(shop, max) {
    this.#shop = shop;
    this.#max = max;
  }

  /** @param {string[]} saleIds */
  follow(saleIds) {
    const wanted = [...new Set(saleIds)].slice(0, this.#max);
    for (const [id, stop] of this.#stops) {
      if (wanted.includes(id)) continue;
      stop();
      this.#stops.delete(id);
      this.latest.delete(id);
    }
    for (const id of wanted.filter((id) => !this.#stops.has(id))) {
      const onChange = (/** @type {Listing} */ view) => {
        this.latest.set(id, view);
        this.#shop.redraw();
      };
      // A sale that cannot be watched is shown as it was listed.
      const stop = this.#shop.client.watch(id, onChange, () => this.latest.delete(id));
      this.#stops.set(id, stop);
    }
  }
}
