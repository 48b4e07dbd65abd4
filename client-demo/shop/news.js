/** @import { Flashgate, Order } from "../sdk/types.js" */
/** @import { Surface } from "./surface.js" */
import { slotOf } from "../sdk/orders.js";
import { awaitsPayment } from "./order-facts.js";
import { keptInBrowser } from "./site.js";

/** @typedef {"pay" | "won" | "notDrawn" | "expired" | "missed" | "cancelled" | "rejected"} Turn */
/** @typedef {{userId: string, saleId: string, slot: string, since: number, told?: Turn}} Followed */

/** @type {Turn[]} */
const LOSSES = ["expired", "missed", "cancelled", "rejected"];
const MAX_FOLLOWED = 50;
const FOLLOW_MS = 30 * 86_400_000;
const kept = keptInBrowser("followed");

export const forgetNews = () => kept.set();

/** What has happened to the order without the buyer's doing. @param {Order} order @returns {Turn | undefined} */
function turnOf(order) {
  const { status } = order;
  if (status === "confirmed") return awaitsPayment(order) ? "pay" : "won";
  if (status === "waiting") return order.not_drawn ? "notDrawn" : undefined;
  return order.reason === "by_buyer" ? undefined : LOSSES.find((loss) => loss === status);
}

/** @param {Order} order */
const isUndecided = (order) => order.status === "reserved" || order.status === "waiting" || awaitsPayment(order);

/**
 * Decides what the buyer must be told of their orders. The browser follows each undecided order, through reloads and
 * in all tabs, until the buyer has seen how it ended.
 */
export class News {
  #client;
  /** The reminders to pay that were dismissed. A reload brings them back. @type {Set<string>} */
  #snoozed = new Set();

  /** @param {Flashgate} client */
  constructor(client) {
    this.#client = client;
    client.on("order", (order) => {
      const followed = this.#find(order);
      if (!followed && isUndecided(order)) this.#keep(order, { told: undefined });
      if (followed && !isUndecided(order) && !turnOf(order)) this.#keep(order, undefined);
    });
  }

  /** The sales to watch for news, the latest first. */
  saleIds() {
    return this.#all()
      .flatMap(({ userId, saleId }) => (userId === this.#client.userId ? saleId : []))
      .reverse();
  }

  /** What needs the buyer or has not been seen, the most urgent first. */
  items() {
    const followed = new Map(this.#all().map((each) => [`${each.userId} ${each.slot}`, each]));
    return this.#client
      .orders()
      .flatMap((order) => {
        const [turn, entry] = [turnOf(order), followed.get(`${order.user_id} ${slotOf(order)}`)];
        const untold = entry !== undefined && entry.told !== turn;
        return turn && (untold || turn === "pay") ? { order, turn, untold } : [];
      })
      .sort((a, b) => Number(b.turn === "pay") - Number(a.turn === "pay"));
  }

  /** Notes what the page shows, and returns the items that it does not. @param {Surface} surface */
  outOfSight(surface) {
    return this.items().filter(({ order, turn, untold }) => {
      const card = `#order-${order.id}`;
      if (untold && surface.shows(`${card} .order-head h2`)) {
        if (!document.hidden) this.#told(order);
        return false;
      }
      return untold || !(turn === "pay" && (this.#snoozed.has(order.id) || surface.shows(card)));
    });
  }

  /** @param {Order} order */
  dismiss(order) {
    if (awaitsPayment(order)) this.#snoozed.add(order.id);
    this.#told(order);
  }

  /** @param {Order} order */
  #told(order) {
    this.#keep(order, isUndecided(order) ? { told: turnOf(order) } : undefined);
  }

  /** @returns {Followed[]} */
  #all() {
    const all = kept.get();
    return Array.isArray(all) ? all.filter(({ since }) => Date.now() - since < FOLLOW_MS) : [];
  }

  /** @param {Order} order */
  #find(order) {
    return this.#all().find(isOf(order));
  }

  /** @param {Order} order @param {{told: Turn | undefined} | undefined} state none stops following it */
  #keep(order, state) {
    const others = this.#all().filter((each) => !isOf(order)(each));
    const own = { userId: order.user_id, saleId: order.sale_id, slot: slotOf(order), since: Date.now(), ...state };
    kept.set((state ? [...others, own] : others).slice(-MAX_FOLLOWED));
  }
}

/** @param {Order} order */
const isOf = (order) => (/** @type {Followed} */ each) => each.userId === order.user_id && each.slot === slotOf(order);
