/** @import { Sale, Variant } from "../sdk/types.js" */
import { priceOf } from "./sale-facts.js";
import { money } from "./words.js";

/** The lowest price that this visit has shown for each variant. A higher one needs the buyer's word. */
export class SeenPrices {
  /** @type {Map<string | undefined, {price: number, currency: string}>} */
  #seen = new Map();

  /** @param {Sale} sale */
  note(sale) {
    for (const variant of sale.variants ?? [undefined]) {
      const seen = this.#seen.get(variant?.id);
      if (!seen || (seen.currency === sale.currency && priceOf(sale, variant) < seen.price)) this.accept(sale, variant);
    }
  }

  /** @param {Sale} sale @param {Variant} [variant] */
  accept(sale, variant) {
    this.#seen.set(variant?.id, { price: priceOf(sale, variant), currency: sale.currency });
  }

  /** Both prices as text, if the price has risen or is in another currency. @param {Sale} sale @param {Variant} [variant] */
  change(sale, variant) {
    const seen = this.#seen.get(variant?.id);
    const price = priceOf(sale, variant);
    if (!seen || (seen.price >= price && seen.currency === sale.currency)) return undefined;
    return { was: money(seen.price, seen.currency), now: money(price, sale.currency) };
  }
}
