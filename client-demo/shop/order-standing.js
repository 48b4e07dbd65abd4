// Where an order stands, in words.
/** @import { Listing, Order, Sale } from "../sdk/types.js" */
/** @import { Word } from "./words.js" */
import { isDrawEntry } from "./order-facts.js";
import { awaitsDraw, drawCalledOff, isOutOfReach, priceOf, variantOf } from "./sale-facts.js";
import { h } from "./shared/dom.js";
import { dateTime, money, t, wordFor } from "./words.js";

/** @param {Order} order @param {Sale} [sale] @returns {Word} */
export function headingOf(order, sale) {
  const { status } = order;
  if (order.disputed && status === "paid") return "status.disputed";
  if (order.fulfilled_at && (status === "paid" || status === "confirmed")) return "status.fulfilled";
  if (status === "confirmed" && !order.pay_by) return "status.settled";
  if (status === "waiting" && order.version === 1) return "status.joining";
  if (!sale || !isDrawEntry(order, sale)) return wordFor("status", status);
  if (status === "missed") return awaitsDraw(sale) ? "status.noDraw" : "status.notDrawn";
  if (status !== "waiting") return wordFor("status", status);
  if (awaitsDraw(sale)) return drawCalledOff(sale) ? "status.noDraw" : "status.entered";
  // A winner may hear of the draw before they hear of their order. Losers of a draw that an earlier format stored
  // have only their place in line.
  return !order.not_drawn && order.ahead === undefined ? "status.drawn" : "status.notDrawn";
}

/** @param {Order} order @param {Listing} [listing] */
export function standing(order, listing) {
  const heading = headingOf(order, listing?.sale);
  /** @param {Word} word */
  const remark = (word) => h("p.muted", null, t(word));
  if (heading === "status.disputed" || heading === "status.fulfilled") return handOver(order);
  if (heading === "status.noDraw") return remark("text.noDraw");
  if (order.status === "missed") return remark(heading === "status.notDrawn" ? "text.notDrawn" : "text.missed");
  if (order.status === "expired") return remark("text.expired");
  if (order.status === "rejected") return remark("text.rejected");
  if (order.status === "cancelled") return remark(wordFor("cancelled", order.reason ?? ""));
  if (order.status !== "waiting" || heading === "status.drawn") return false;
  if (heading === "status.entered") {
    const time = dateTime(listing?.sale.draw_at ?? "");
    return h("p.note.info", null, t(listing?.sale.draw_entries_hash ? "text.sealed" : "text.entered", { time }));
  }
  return placeInLine(order, listing, heading === "status.notDrawn");
}

/** @param {Order} order */
function handOver({ disputed, fulfilled_at }) {
  const lines = [
    fulfilled_at ? t("text.fulfilled", { time: dateTime(fulfilled_at) }) : t("text.notFulfilled"),
    disputed && t("text.disputed"),
  ];
  return h("p.note", { class: disputed ? "warn" : "good" }, lines.filter(Boolean).join(" "));
}

/** @param {Order} order @param {Listing | undefined} listing @param {boolean} afterDraw */
function placeInLine({ ahead, quantity, items }, listing, afterDraw) {
  const chosen = items.map((item) => ({ ...item, variant: listing && variantOf(listing.sale, item.variant_id) }));
  if (listing && isOutOfReach(listing, chosen)) {
    return h("p.note.warn", null, t("text.outOfReach", { n: quantity }));
  }
  const place = ahead === undefined ? t("findingPlace") : t(ahead ? "place" : "next", { n: ahead + 1 });
  const lines = [
    listing?.sale.frozen_at && t("text.lineFrozen"),
    afterDraw && t("text.stillInLine"),
    quantity > 1 ? t("text.waitingForAll", { n: quantity }) : t("text.waiting"),
  ];
  return h(
    "div.note.info.stack.tight",
    null,
    h("h3.place", null, place),
    h("p", null, lines.filter(Boolean).join(" ")),
  );
}

/** An order keeps its price when the sale's changes, but a waiter gets a lower one. @param {Order} order @param {Sale} [sale] */
export function priceRemark({ status, items, currency }, sale) {
  if (!sale || (status !== "waiting" && status !== "confirmed")) return false;
  /** @param {(own: number, now: number) => number} pick */
  const total = (pick) =>
    items.reduce(
      (sum, item) => sum + pick(item.unit_price, priceOf(sale, variantOf(sale, item.variant_id))) * item.quantity,
      0,
    );
  const [own, now, lower] = [total((own) => own), total((_, now) => now), total(Math.min)];
  if (status === "waiting" && lower < own)
    return h("p.hint", null, t("text.lowerPrice", { amount: money(lower, currency) }));
  if (now === own && sale.currency === currency) return false;
  return h("p.hint", null, t("text.ownPrice", { amount: money(own, currency), now: money(now, sale.currency) }));
}

/** @param {Order} order @param {Sale} [sale] */
export function choicesRemark({ status, alternatives, first_choice }, sale) {
  const nameOf = (/** @type {string} */ id) => (sale && variantOf(sale, id)?.title) || id;
  if (first_choice) return h("p.hint", null, t("text.gotOtherChoice", { first: nameOf(first_choice) }));
  if (status !== "waiting" || !alternatives) return false;
  return h("p.hint", null, t("text.otherChoices", { others: alternatives.map(nameOf).join(", ") }));
}

/** What makes up the amount, unless the card's one line says all. @param {Order} order */
export function receipt({ items, fees = [], currency, sale_title, status }) {
  const partly = status !== "refunded" && items.some(({ refunded }) => refunded);
  if (items.length === 1 && fees.length === 0 && !partly) return false;
  /** @param {string} name @param {number} amount @param {string | false} [remark] */
  const line = (name, amount, remark) =>
    h(
      "div",
      null,
      h("dt", null, name, remark && h("span.muted", null, ` · ${remark}`)),
      h("dd", null, money(amount, currency)),
    );
  return h(
    "dl.receipt",
    null,
    ...items.map(({ title, variant_id, quantity, unit_price, refunded = 0 }) =>
      line(
        `${title || variant_id || sale_title}\u00a0×\u00a0${quantity}`,
        quantity * unit_price,
        partly && refunded > 0 && t("unitsRefunded", { n: refunded }),
      ),
    ),
    ...fees.map(({ kind, amount }) => line(t(kind === "postage" ? "postage" : "otherFee"), amount)),
  );
}

/** @param {Order} order */
export function refunds({ payments = [], refunds: parts = [], currency, disputed }) {
  // A provider sends no refund of money that is disputed.
  const due = disputed ? "payment.disputed" : "payment.refund_due";
  /** @param {boolean} sent @param {string} amount */
  const note = (sent, amount) => h("p.note.info", null, t(sent ? "payment.refunded" : due, { amount }));
  const whole = payments.filter(
    ({ id, status }) =>
      (status === "refund_due" || status === "refunded") && !parts.some((part) => part.payment_id === id),
  );
  return [
    ...parts.flatMap((part) => (part.amount > 0 ? note(part.status === "sent", money(part.amount, currency)) : [])),
    ...whole.map((payment) => note(payment.status === "refunded", money(payment.amount, payment.currency ?? currency))),
  ];
}
