// What follows from a sale and its state, for this visitor.
/** @import { Access, Listing, Sale, Timeline, Variant } from "../sdk/types.js" */

/** @typedef {Listing & Timeline & Access} Live */

/** @param {Sale} sale */
export const awaitsDraw = (sale) => Boolean(sale.draw_at && !sale.draw_seed);

/** A sale that is ended before its draw has none. @param {Sale} sale */
export const drawCalledOff = (sale) =>
  awaitsDraw(sale) && Date.parse(sale.ended_at ?? "") < Date.parse(sale.draw_at ?? "");

/** @param {Sale} sale */
export const hasLine = (sale) => Boolean(sale.waitlist || sale.draw_at);

/** @param {Sale} sale @param {string} [variantId] */
export const variantOf = (sale, variantId) => sale.variants?.find(({ id }) => id === variantId);

/** @param {Sale} sale @param {{price?: number}} [variant] */
export const priceOf = (sale, variant) => variant?.price ?? sale.price;

/** @param {Listing} listing @param {Variant} variant */
export const remainingOf = ({ state }, variant) => state.remaining_by_variant?.[variant.id] ?? 0;

/** The visitor's own variants. One who may buy none is shown all that are on sale. @param {Live} live */
export function offeredVariants({ sale, eligible, variantIds }) {
  return (sale.variants ?? []).filter(({ id, withdrawn }) => (eligible ? variantIds.includes(id) : !withdrawn));
}

/** The stock without what is withdrawn, or held back for others. @param {Live} live */
export function stockOf(live) {
  if (!live.sale.variants) return { total: live.sale.stock ?? 0, remaining: live.state.remaining };
  const variants = offeredVariants(live);
  return {
    total: variants.reduce((sum, variant) => sum + variant.stock, 0),
    remaining: variants.reduce((sum, variant) => sum + remainingOf(live, variant), 0),
  };
}

/** Whether unpaid units may yet come back for this visitor. @param {Live} live */
export const mayReturn = (live) => live.state.unpaid > 0 && live.phase !== "ended" && stockOf(live).total > 0;

/** The phase as the page names it, which adds `early` and `held`. @param {Live} live */
export function shownPhase(live) {
  const { phase, sale, state, opensAt } = live;
  if (phase !== "open" && phase !== "sold_out") return phase;
  if (stockOf(live).remaining === 0) return mayReturn(live) ? "held" : "sold_out";
  return state.phase === "upcoming" && opensAt !== sale.starts_at ? "early" : phase;
}

/**
 * Whether an order for several units asks for more than can come free: all that is left and all that is unpaid.
 * @param {Listing} listing
 * @param {Variant | undefined} variant
 * @param {number} quantity
 */
export function isOutOfReach(listing, variant, quantity) {
  const { sale, state } = listing;
  const remaining = variant ? remainingOf(listing, variant) : state.remaining;
  return quantity > 1 && quantity > Math.min((variant ?? sale).stock ?? 0, remaining + state.unpaid);
}
