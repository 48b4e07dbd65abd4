// The references under which orders are paid and fulfilled.
/** @import { Order } from "./api.js" */
import { newKey } from "../sdk/keys.js";
import { field, storage } from "../shop/shared/widgets.js";

/** @typedef {{sale_id: string, reference: string, with_address: boolean}} Batch */

const UNFINISHED = "flashgate.unfinished-batches";
const MAX_UNFINISHED = 50;
// Orders that a batch has taken are in no later one, so its reference must outlast the tab.
const thisBrowser = storage("localStorage");

/** Two people who used one reference would both be told to ship. @param {string} kind @param {number} now */
export const newReference = (kind, now) =>
  `${kind}-${new Date(now).toISOString().slice(0, 10)}-${newKey().slice(0, 6)}`;

/** @param {string} value */
export const referenceField = (value) =>
  field("Shipping reference", {
    name: "reference",
    value,
    required: true,
    pattern: ".*\\S.*",
    maxlength: 255,
    autocomplete: "off",
    hint: "Keep this one, or give one of your own that has never been used.",
  });

/**
 * Makes a check for one dialog. It objects once to each reference that another order has: one transfer or one parcel may
 * serve two orders, but more often it is a slip.
 * @param {(reference: string) => Promise<Order[]>} holdersOf
 */
export function objectOnce(holdersOf) {
  const warned = new Set();
  return async (/** @type {string} */ reference, /** @type {Order} */ order) => {
    if (warned.has(reference)) return;
    const holders = await holdersOf(reference);
    if (holders.length === 0 || holders.some(({ id }) => id === order.id)) return;
    warned.add(reference);
    const [{ id, user_id }] = holders;
    throw new Error(
      `The order ${id} of ${user_id} has this reference already. Correct it, or confirm again to use it for both`,
    );
  };
}

/** The batches that were asked for and not yet downloaded. @returns {Batch[]} */
export const unfinishedBatches = () => JSON.parse(thisBrowser.get(UNFINISHED) ?? "[]");

/** @param {Batch} a @param {Batch} b */
export const isSameBatch = (a, b) => a.sale_id === b.sale_id && a.reference === b.reference;

/** @param {Batch} batch */
const allBut = (batch) => unfinishedBatches().filter((other) => !isSameBatch(other, batch));

/** @param {Batch} batch */
export const keepBatch = (batch) =>
  thisBrowser.set(UNFINISHED, JSON.stringify([...allBut(batch), batch].slice(-MAX_UNFINISHED)));

/** @param {Batch} batch */
export const forgetBatch = (batch) => thisBrowser.set(UNFINISHED, JSON.stringify(allBut(batch)));
