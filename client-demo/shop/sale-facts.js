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

/** Whether the visitor is in early access, or is counting down to it. @param {Live} live */
const isEarly = ({ sale, state, opensAt, phase }) =>
  state.phase === "upcoming" && opensAt !== sale.starts_at && phase !== "entry";

/** Nobody can wait in a presale that has a cap, or comes before a draw. @param {Live} live */
export const canWait = (live) =>
  hasLine(live.sale) && !(isEarly(live) && (live.sale.draw_at || live.sale.early_access?.max_units));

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

/** The stock without what is withdrawn, held back for others, or beyond a presale's cap. @param {Live} live */
export function stockOf(live) {
  const { total, remaining } = offeredStock(live);
  const cap = isEarly(live) && live.sale.early_access?.max_units;
  if (!cap) return { total, remaining };
  const held = offeredStock({ ...live, eligible: false }).total - live.state.remaining;
  return { total: Math.min(total, cap), remaining: Math.max(0, Math.min(remaining, cap - held)) };
}

/** @param {Live} live */
function offeredStock(live) {
  if (!live.sale.variants) return { total: live.sale.stock ?? 0, remaining: live.state.remaining };
  const { sale } = live;
  const variants = offeredVariants(live);
  const total = together(
    variants,
    (variant) => capOf(sale, variant),
    (pool) => sale.pools?.[pool] ?? 0,
  );
  const remaining = together(
    variants,
    (variant) => remainingOf(live, variant),
    (pool) => leftInPool(live, pool),
  );
  return { total, remaining: Math.min(remaining, live.state.remaining, total) };
}

/** The most units of a variant that the sale has. @param {Sale} sale @param {Variant} variant */
const capOf = ({ pools }, { stock, pool }) => Math.min(stock ?? Infinity, pools?.[pool ?? ""] ?? Infinity);

/**
 * Adds up the variants' units, and counts a shared one once.
 * @param {Variant[]} variants
 * @param {(variant: Variant) => number} unitsOf
 * @param {(pool: string) => number} mostOf
 */
function together(variants, unitsOf, mostOf) {
  /** @type {Map<string | undefined, number>} */
  const byPool = new Map();
  for (const variant of variants) byPool.set(variant.pool, (byPool.get(variant.pool) ?? 0) + unitsOf(variant));
  return [...byPool].reduce((sum, [pool, units]) => sum + Math.min(units, pool ? mostOf(pool) : Infinity), 0);
}

/**
 * A variant with no stock of its own shows what its pool has. Without one, the state gives only an upper bound.
 * @param {Listing} listing
 * @param {string} pool
 */
function leftInPool(listing, pool) {
  const { sale, state } = listing;
  const variants = sale.variants?.filter(({ withdrawn }) => !withdrawn) ?? [];
  const uncapped = variants.find((variant) => variant.pool === pool && variant.stock === undefined);
  if (uncapped) return remainingOf(listing, uncapped);
  const unshared = variants.filter((variant) => !variant.pool);
  return state.remaining - unshared.reduce((sum, variant) => sum + remainingOf(listing, variant), 0);
}

/** @typedef {{variant?: Variant, quantity: number}} Chosen */

/** The most units of those variants that one order could get now. @param {Listing} listing @param {Chosen[]} chosen */
export function roomFor(listing, chosen) {
  const variants = chosen.flatMap(({ variant }) => variant ?? []);
  if (variants.length === 0) return listing.state.remaining;
  const wanted = (/** @type {Variant} */ variant) => chosen.find((each) => each.variant === variant)?.quantity ?? 0;
  return together(
    variants,
    (variant) => Math.min(remainingOf(listing, variant), chosen.length > 1 ? wanted(variant) : Infinity),
    (pool) => leftInPool(listing, pool),
  );
}

/** @param {Chosen[]} chosen */
export const quantityOf = (chosen) => chosen.reduce((sum, { quantity }) => sum + quantity, 0);

/** Whether unpaid units may yet come back for this visitor. @param {Live} live */
export function mayReturn(live) {
  const { sale, state } = live;
  // The state counts the whole sale's unpaid units, and some may be of variants that the visitor cannot have.
  const offered = offeredVariants(live);
  const sharesPool = (/** @type {Variant} */ { pool }) => pool && offered.some((other) => other.pool === pool);
  const others = (sale.variants ?? []).filter((variant) => !offered.includes(variant) && !sharesPool(variant));
  const takenOfOthers = others.reduce((sum, variant) => sum + capOf(sale, variant) - remainingOf(live, variant), 0);
  return state.unpaid > takenOfOthers && live.phase !== "ended" && stockOf(live).total > 0;
}

/** Whether early access has taken all the stock before this visitor's start. @param {Live} live */
export function isEmptiedEarly(live) {
  const { total, remaining } = stockOf(live);
  return live.phase === "upcoming" && Boolean(live.sale.early_access) && total > 0 && remaining === 0;
}

/** The phase as the page names it, which adds `early` and `held`. @param {Live} live */
export function shownPhase(live) {
  const { phase, sale, state, opensAt } = live;
  if (phase !== "open" && phase !== "sold_out" && !isEmptiedEarly(live)) return phase;
  if (stockOf(live).remaining === 0) return mayReturn(live) ? "held" : "sold_out";
  return state.phase === "upcoming" && opensAt !== sale.starts_at ? "early" : phase;
}

/**
 * Whether an order for several units asks for more than can come free: all that is left and all that is unpaid.
 * @param {Listing} listing
 * @param {Chosen[]} chosen
 */
export function isOutOfReach(listing, chosen) {
  const { sale, state } = listing;
  const quantity = quantityOf(chosen);
  const pastTheStock = chosen.some(
    (each) => each.quantity > (each.variant ? capOf(sale, each.variant) : (sale.stock ?? 0)),
  );
  return quantity > 1 && (pastTheStock || quantity > roomFor(listing, chosen) + state.unpaid);
}
