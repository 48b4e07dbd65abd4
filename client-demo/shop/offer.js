/** @import { SaleView, Variant, Wanted } from "../sdk/types.js" */
/** @import { Chosen } from "./sale-facts.js" */
import { hasBasket } from "./basket.js";
import { ordersLeft, stands, unitsLeft, waits } from "./order-facts.js";
import { phaseText } from "./parts.js";
import { canWait, isEmptiedEarly, offeredVariants, priceOf, quantityOf, roomFor, stockOf } from "./sale-facts.js";
import { t } from "./words.js";

/**
 * @typedef {object} Terms what a press of the button orders, exactly as the button shows it
 * @property {string} [variantId]
 * @property {number} [quantity]
 * @property {Wanted[]} [items] in place of those two, if there are several
 * @property {string[]} [alternatives]
 * @property {number} maxAmount
 * @property {string} currency
 * @property {boolean} wait
 */

/**
 * @typedef {object} Offer
 * @property {string} label
 * @property {Terms} [terms] absent if the server would refuse
 * @property {boolean} [needsChoice]
 * @property {boolean} [joinsLine]
 */

/**
 * What the one button does now: buy, enter the draw, join the waitlist, or say why it cannot.
 * @param {SaleView} view
 * @param {Chosen[]} chosen empty until the buyer has chosen a variant
 * @param {Variant[]} alternatives
 * @returns {Offer}
 */
export function offerOf(view, chosen, alternatives) {
  const { sale, phase } = view;
  const bar = barOf(view);
  if (bar) return { label: bar };

  const [left, quantity] = [Math.min(roomFor(view, chosen), stockOf(view).remaining), quantityOf(chosen)];
  const nothingOnSale = sale.variants && offeredVariants(view).length === 0;
  if (nothingOnSale || (stockOf(view).remaining === 0 && !canWait(view))) return { label: phaseText(view) };
  if (chosen.length === 0) return { label: t(hasBasket(sale) ? "quantities" : "chooseOption"), needsChoice: true };
  const barred = chosen.find(({ variant }) => variant && !view.variantIds.includes(variant.id))?.variant;
  if (barred) return { label: t(barred.withdrawn ? "optionWithdrawn" : "notEligible") };
  if (chosen.length > (sale.max_items ?? 1)) return { label: t("atMostOptions", { n: sale.max_items ?? 1 }) };
  const max = unitsLeft(view);
  if (chosen.some((each) => !Number.isInteger(each.quantity) || each.quantity < 1))
    return { label: t("enterQuantity") };
  if (quantity > max) return { label: t("atMost", { n: max }) };

  const { currency } = sale;
  // Who loses the race for the last unit by a moment gets the first place in line, and can leave it.
  const wait = canWait(view) && phase !== "entry";
  const amount = chosen.reduce((sum, each) => sum + priceOf(sale, each.variant) * each.quantity, 0);
  const maxAmount = Math.max(amount, ...alternatives.map((variant) => priceOf(sale, variant) * quantity));
  const ranked = alternatives.length > 0 && { alternatives: alternatives.map(({ id }) => id) };
  const items = chosen.map((each) => ({ variantId: each.variant?.id ?? "", quantity: each.quantity }));
  const units = items.length > 1 ? { items } : { variantId: chosen[0].variant?.id, quantity };
  const terms = { ...units, ...ranked, maxAmount, currency, wait };
  if (phase === "entry") return { label: t("enterDraw"), terms, joinsLine: true };
  if (left >= quantity) return { label: t(view.orders.some(stands) ? "buyMore" : "buy"), terms };
  if (alternatives.some((variant) => roomFor(view, [{ variant, quantity }]) >= quantity)) {
    return { label: t("buyOtherChoice"), terms };
  }
  if (wait) return { label: t("joinWaitlist"), terms, joinsLine: true };
  if (items.length > 1) return { label: t("notAllLeft") };
  return { label: left === 0 ? t("optionNone") : t("onlyLeft", { n: left }) };
}

/** Why the buyer can order nothing at all now, whatever they choose. @param {SaleView} view */
function barOf(view) {
  const { sale, phase, orders } = view;
  if (view.buying) return t("buying");
  if (phase === "ended") return phaseText(view);
  if (!view.eligible) return t("notEligible");
  if (unitsLeft(view) === 0) return t(phase === "entry" && orders.some(waits) ? "oneEntry" : "atLimit");
  if (ordersLeft(sale, orders) === 0) return t("noOrdersLeft");
  if (phase === "upcoming") return isEmptiedEarly(view) && !canWait(view) ? phaseText(view) : t("notYet");
  return ["open", "sold_out", "entry"].includes(phase) ? undefined : phaseText(view);
}
