/** @import { Sale, Variant } from "../sdk/types.js" */
/** @import { Chosen } from "./sale-facts.js" */
import { priceOf } from "./sale-facts.js";
import { keptInTab } from "./site.js";
import { money } from "./words.js";

/** The lowest price that this tab has shown for each variant, also before a sign-in. A higher one needs the buyer's word. */
export class SeenPrices {
  #kept;
  /** @type {Map<string, {price: number, currency: string}>} */
  #seen;

  /** @param {string} saleId */
  constructor(saleId) {
    this.#kept = keptInTab(`prices:${saleId}`);
    this.#seen = new Map(this.#kept.get());
  }

  /** @param {Sale} sale */
  note(sale) {
    for (const variant of sale.variants ?? [undefined]) {
      const seen = this.#seen.get(variant?.id ?? "");
      if (!seen || (seen.currency === sale.currency && priceOf(sale, variant) < seen.price)) this.#keep(sale, variant);
    }
  }

  /** @param {Sale} sale @param {Chosen[]} chosen */
  accept(sale, chosen) {
    for (const { variant } of chosen) this.#keep(sale, variant);
  }

  /** @param {Sale} sale @param {Variant} [variant] */
  #keep(sale, variant) {
    this.#seen.set(variant?.id ?? "", { price: priceOf(sale, variant), currency: sale.currency });
    this.#kept.set([...this.#seen]);
  }

  /**
   * Both prices as text, if one has risen or is in another currency. Of several variants they are the totals.
   * @param {Sale} sale
   * @param {Chosen[]} chosen
   */
  change(sale, chosen) {
    let [was, now, currency] = [0, 0, sale.currency];
    for (const { variant, quantity } of chosen) {
      const seen = this.#seen.get(variant?.id ?? "") ?? { price: priceOf(sale, variant), currency };
      const units = chosen.length > 1 ? quantity : 1;
      [was, now, currency] = [was + seen.price * units, now + priceOf(sale, variant) * units, seen.currency];
    }
    if (was >= now && currency === sale.currency) return undefined;
    return { was: money(was, currency), now: money(now, sale.currency) };
  }
}
