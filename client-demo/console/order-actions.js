// What an operator can do with an order. Each outcome is read from the order that the server answers with.
/** @import { Order, Sale } from "./api.js" */
/** @import { Question } from "./dialog.js" */
/** @import { Desk } from "./main.js" */
/** @import { Outcome } from "./outcomes.js" */
/** @import { Source } from "./source.js" */
import { h } from "../shop/shared/dom.js";
import { field } from "../shop/shared/widgets.js";
import { hasParts, orderCorrections, takesAddress } from "./order-corrections.js";
import { counted, mayHaveShipped, money, unitsToShip, when, whyNotSoldAgain } from "./parts.js";
import { newReference, objectOnce, referenceField } from "./references.js";

const MAX_EXTENSION_MINUTES = 7 * 24 * 60;

/** @param {Order} order */
const awaitsMoney = (order) => order.status === "confirmed" && order.pay_by !== undefined;
/** @param {Order} order */
const hasLapsed = (order) => ["expired", "cancelled"].includes(order.status) && order.pay_by !== undefined;
/** @param {Order} order */
const canBeCancelled = (order) => ["confirmed", "waiting"].includes(order.status) && !order.fulfilled_at;
/** @param {Order} order */
const canBeFulfilled = (order) => order.fulfillable || mayHaveShipped(order);
/** An order without a payment is taken back by a refund too, once it is fulfilled. @param {Order} order */
const canBeRefunded = (order) =>
  order.status === "paid" || (order.status === "confirmed" && Boolean(order.fulfilled_at));
/** @param {Order} order */
const whose = (order) => `${order.user_id}’s order in ${order.sale_id}`;
/** @param {Order} order */
const nowIs = (order) => `The order is ${order.status} now.`;

/**
 * @param {Desk} desk
 * @param {Source<Order>} order
 * @param {Source<Sale>} sale
 * @param {(answer: Order) => Order} take
 */
export function orderActions(desk, order, sale, take) {
  const { api, work, may } = desk;
  const notSoldAgain = (/** @type {Order} */ order) => whyNotSoldAgain(order, sale.value, api.now());
  const { refundPart, correctAddress } = orderCorrections(desk, order, take, notSoldAgain);
  /** The time to pay that the last extension asked for, until its answer has come. @type {string | undefined} */
  let unansweredPayBy;
  /**
   * @param {Order} seen
   * @param {(order: Order) => Question} question
   * @param {(answer: Record<string, string>, order: Order) => Promise<Outcome>} run
   */
  const ask = (seen, question, run) => work.ask({ seen, reread: () => order.read(), question, run });

  /** @param {Order} answer */
  const whileStatusOf = (answer) => () => order.value?.status === answer.status;

  /** @param {Order} seen */
  function fulfil(seen) {
    const suggested = newReference("parcel", api.now());
    /** After a lost answer the order may show one of these, and the question must then stay as it was. */
    const sent = new Set();
    const isOurs = (/** @type {Order} */ order) => sent.has(order.fulfil_reference);
    let asked = seen;
    const check = objectOnce(async (fulfil_reference) => {
      const filter = { sale_id: seen.sale_id, fulfil_reference, limit: 1 };
      return (await api.call("GET /sales/{sale_id}/orders", filter)).orders;
    });
    return ask(
      seen,
      (order) => fulfilQuestion((asked = isOurs(order) ? asked : order), suggested),
      async (answer, before) => {
        const reference = before.fulfil_reference ?? answer.reference.trim();
        if (!before.fulfil_reference) await check(reference, before);
        sent.add(reference);
        const after = take(await api.call("POST /orders/{order_id}/fulfil", { order_id: before.id }, { reference }));
        const text = `The order is fulfilled as ${reference}. Send one parcel with ${counted(unitsToShip(after), "unit")}.`;
        return { text, holds: whileStatusOf(after) };
      },
    );
  }

  /** @param {Order} seen */
  const refund = (seen) =>
    ask(
      seen,
      (order) => ({
        title: order.status === "confirmed" ? "Take the order back?" : `Refund ${restOf(order)}?`,
        text: `This takes back ${whose(order)}. ${moneyAfterRefund(order)}${refundCautions(order)} ${notSoldAgain(order)}`,
        // The key clears a tick that was given before the order was fulfilled.
        fields: h(
          "label.check",
          { key: restockLabel(order) },
          h("input", { type: "checkbox", name: "restock" }),
          restockLabel(order),
        ),
        yes: "Refund the order",
        no: "Keep the order",
        obstacle:
          !canBeRefunded(order) &&
          (order.status === "refunded" ? refundedBefore(order, notSoldAgain(order)) : nowIs(order)),
      }),
      async (answer, { id, fulfilled_at }) => {
        const restock = "restock" in answer;
        const after = take(await api.call("POST /orders/{order_id}/refund", { order_id: id }, { restock }));
        if (after.refunds) return { text: "The rest of the order is refunded." };
        if (Boolean(after.restocked) !== restock)
          return { tone: "warn", text: refundedBefore(after, notSoldAgain(after)) };
        const text = `The order is refunded. ${unitsAfterRefund(after, notSoldAgain(after))}`;
        if (after.fulfilled_at === fulfilled_at) return { text };
        return { tone: "warn", text: `${text} It had just been fulfilled, so stop its parcel if you can.` };
      },
    );

  /** @param {Order} seen */
  const cancel = (seen) =>
    ask(
      seen,
      (order) => ({
        title: `Cancel ${whose(order)}?`,
        text:
          order.status === "waiting"
            ? "It holds no unit. The buyer loses their place in line."
            : `It holds ${counted(order.quantity, "unit")}${notSoldAgain(order) ? `. ${notSoldAgain(order)}` : ", which other buyers can then have."}`,
        yes: "Cancel the order",
        no: "Keep the order",
        obstacle: !canBeCancelled(order) && (order.fulfilled_at ? "The order has been fulfilled." : nowIs(order)),
      }),
      async (_, { id }) => {
        const after = take(await api.call("POST /orders/{order_id}/cancel", { order_id: id }));
        if (after.reason === "by_shop") return { text: "The order is cancelled." };
        return { tone: "warn", text: `The order had just been ${after.status}.` };
      },
    );

  /** @param {Order} seen */
  function recordPayment(seen) {
    const check = objectOnce(async (search) => {
      const { orders } = await api.call("GET /orders", { search });
      return orders.filter(({ payments }) => payments?.some(({ reference }) => reference === search));
    });
    return ask(
      seen,
      (order) => ({
        title: `Record ${money(order)} as received?`,
        text: `For money that the shop has taken itself, for ${whose(order)}. ${lateMoneyText(order, sale.value)}`,
        fields: field("Payment reference", { name: "reference", required: true, pattern: ".*\\S.*", maxlength: 255 }),
        yes: "Record the payment",
        obstacle: !awaitsMoney(order) && !hasLapsed(order) && `${nowIs(order)} ${paidWith(order)}`,
      }),
      async (answer, before) => {
        const reference = answer.reference.trim();
        await check(reference, before);
        const after = take(await api.call("POST /orders/{order_id}/paid", { order_id: before.id }, { reference }));
        const statusIn = (/** @type {Order | undefined} */ order) =>
          order?.payments?.find((payment) => payment.reference?.trim() === reference)?.status;
        const holds = () => statusIn(order.value) === statusIn(after);
        if (statusIn(before)) return { tone: "warn", text: `${reference} was recorded before. Nothing has changed.` };
        if (statusIn(after) === "paid") return { text: "The payment is recorded.", holds };
        const why = after.status === "paid" ? "had just been paid another way" : `is ${after.status}`;
        return { tone: "warn", text: `The order ${why}, so this money is owed back to the buyer.`, holds };
      },
    );
  }

  /** @param {Order} seen */
  function extend(seen) {
    const lostBefore = unansweredPayBy;
    /** After a lost answer the order may show one of these, and the minutes must still count from the time before. */
    const sent = new Set();
    let asked = seen;
    return ask(
      seen,
      (order) => {
        if (!sent.has(order.pay_by) || !awaitsMoney(order)) asked = order;
        return extendQuestion(asked, asked.pay_by === lostBefore);
      },
      async ({ minutes }, { id }) => {
        const wanted = new Date(Date.parse(asked.pay_by ?? "") + Number(minutes) * 60_000).toISOString();
        sent.add((unansweredPayBy = wanted));
        const after = take(await api.call("POST /orders/{order_id}/extend", { order_id: id }, { pay_by: wanted }));
        unansweredPayBy = undefined;
        const holds = whileStatusOf(after);
        if (after.pay_by === wanted) return { text: "The time to pay is extended.", holds };
        return { tone: "warn", text: "The time to pay had just been extended further. Nothing was added.", holds };
      },
    );
  }

  return (/** @type {Order} */ shown) =>
    !may("support")
      ? []
      : [
          canBeFulfilled(shown) && work.button("Fulfil", () => fulfil(shown)),
          awaitsMoney(shown) && work.button("Mark as paid", () => recordPayment(shown)),
          awaitsMoney(shown) && work.button("Extend", () => extend(shown)),
          hasLapsed(shown) && work.button("Record late payment", () => recordPayment(shown)),
          canBeCancelled(shown) && work.button("Cancel order", () => cancel(shown), { style: "danger" }),
          takesAddress(shown) && work.button("Correct address", () => correctAddress(shown)),
          hasParts(shown) && work.button("Return a part", () => refundPart(shown)),
          canBeRefunded(shown) && work.button("Refund", () => refund(shown), { style: "danger" }),
        ];
}

/** @param {Order} order @param {boolean} justExtended @returns {Question} */
function extendQuestion(order, justExtended) {
  const minutes = { name: "minutes", type: "number", min: 1, max: MAX_EXTENSION_MINUTES, value: 10, required: true };
  return {
    title: `Give ${order.user_id} more time to pay?`,
    text: ["The time to pay runs until ", when(order.pay_by), ". What you add cannot be taken back."],
    fields: [
      justExtended && h("p.note.warn", null, "Your last extension did arrive. This would add more time to it."),
      field("Minutes to add", minutes),
    ],
    yes: "Extend the time",
    obstacle: !awaitsMoney(order) && nowIs(order),
  };
}

/** @param {Order} order @param {string} reference @returns {Question} */
function fulfilQuestion(order, reference) {
  const doubt =
    "This order is older than Flashgate’s record of shipping, and may have been shipped already. " +
    "Check your own records first.";
  return {
    title: `Fulfil ${whose(order)}?`,
    text:
      "This hands it over for shipping, for good: nobody can cancel it, and the buyer cannot change the address. " +
      `Send its parcel only once this has worked.${order.shipping ? "" : " The buyer has given no address yet."}`,
    fields: [mayHaveShipped(order) && h("p.note.warn", null, doubt), referenceField(reference)],
    yes: "Fulfil the order",
    obstacle: !canBeFulfilled(order) && whyNotFulfillable(order),
  };
}

/** @param {Order} order */
function whyNotFulfillable(order) {
  if (order.fulfilled_at) return `It is fulfilled already, as ${order.fulfil_reference}. Do not send another parcel.`;
  if (order.disputed) return "Its payment is disputed now. Do not ship it.";
  if (order.status !== "refunded" && unitsToShip(order) === 0) return "All of its units are refunded. Do not ship it.";
  return `${order.user_id.startsWith("erased-") ? "Its buyer has been erased." : nowIs(order)} Do not ship it.`;
}

/** @param {Order} order */
function restOf({ amount, currency, refunds }) {
  const left = money({ currency, amount: refunds?.reduce((rest, refund) => rest - refund.amount, amount) ?? amount });
  return refunds ? `the remaining ${left}` : left;
}

/** @param {Order} order */
const restockLabel = (order) =>
  order.fulfilled_at || mayHaveShipped(order)
    ? "The goods are back with the shop: put them on sale again"
    : "Put the units back on sale";

/** @param {Order} order */
const moneyAfterRefund = ({ status, amount }) =>
  status === "confirmed" || amount === 0
    ? "No money came through Flashgate, so none is listed as owed."
    : "Its payment is owed to the buyer until it has been sent.";

/** @param {Order} order */
const refundCautions = (order) =>
  (order.fulfilled_at ? " It has been fulfilled, and a refund does not stop its parcel." : "") +
  (mayHaveShipped(order) ? " It may have been shipped." : "") +
  (order.disputed ? " Its payment is disputed, so the provider may refuse the refund." : "");

/** @param {Order} order @param {string} notSoldAgain */
function unitsAfterRefund({ restocked }, notSoldAgain) {
  if (!restocked) return "Its units stay off sale.";
  return notSoldAgain ? `Its units are back in the stock. ${notSoldAgain}` : "Its units are back on sale.";
}

/** @param {Order} order @param {string} notSoldAgain */
const refundedBefore = (order, notSoldAgain) =>
  `The order was refunded already, and the first refund decides. ${unitsAfterRefund(order, notSoldAgain)}`;

/** @param {Order} order */
function paidWith({ payments = [] }) {
  const paid = payments.find(({ status }) => status === "paid");
  return paid ? `Its payment has the reference ${paid.reference}.` : "";
}

/** @param {Order} order @param {Sale} [sale] */
function lateMoneyText({ status }, sale) {
  if (status === "cancelled") return "The order is cancelled, so the money will be owed back to the buyer.";
  if (status !== "expired") return "";
  return sale && !sale.accept_late_payment
    ? "The order has expired, and this sale accepts no late payment, so the money will be owed back to the buyer."
    : "The order has expired. It becomes paid if the sale can still give it its units; otherwise the money is owed back.";
}
