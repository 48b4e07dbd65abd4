/** @import { Order } from "../sdk/types.js" */
/** @import { Sale } from "./api.js" */
/** @import { Page } from "./main.js" */
import { pendingPayment } from "../sdk/payment.js";
import { h } from "../shop/shared/dom.js";
import { ask, field } from "../shop/shared/widgets.js";
import { badge, buyerLink, count, details, money, pageHead, panel, saleLink, table, when, words } from "./parts.js";
import { markRefunded } from "./queue-pages.js";

/** @typedef {{id: string, type: string, timestamp: string, data: {order: Order, variant_title?: string}}} OrderEvent */

const MAX_EXTENSION_MINUTES = 7 * 24 * 60;

/** @type {Page} */
export const orderPage = ({ api, work }, id) => {
  const path = `/orders/${id}`;
  /** @type {Order | undefined} */
  let order;
  /** @type {OrderEvent[]} */
  let events = [];
  /** @type {Sale | undefined} */
  let sale;

  async function refresh() {
    const [latest, history] = await Promise.all([api.get(path), api.get(`${path}/events`, { limit: "1000" })]);
    // The order is shown even when its sale cannot be read.
    sale = await api.get(`/sales/${latest.sale_id}`).catch(() => sale);
    if (order && latest.version < order.version) return;
    order = latest;
    events = history.events;
  }
  void work.poll(2000, refresh);

  /** @param {string} verb @param {object | undefined} body @param {string} done */
  async function command(verb, body, done) {
    await api.call("POST", `${path}/${verb}`, body);
    await refresh();
    return done;
  }

  /** @param {Order} order */
  async function refund(order) {
    const answer = await ask({
      title: `Refund ${money(order)}?`,
      text: "The order is taken back, and its payment is owed to the buyer until it has been sent.",
      fields: h("label.check", null, h("input", { type: "checkbox", name: "restock" }), "Put the units back on sale"),
      yes: "Refund the order",
      no: "Keep the order",
    });
    if (answer) return command("refund", { restock: "restock" in answer }, "The order is refunded.");
  }

  async function cancel() {
    const text = "Its units, or its place in line, go to other buyers.";
    if (await ask({ title: "Cancel this order?", text, yes: "Cancel the order", no: "Keep the order" })) {
      return command("cancel", undefined, "The order is cancelled.");
    }
  }

  /** @param {Order} order */
  async function markPaid(order) {
    const answer = await ask({
      title: `Record ${money(order)} as received?`,
      text: `For money that the shop has taken itself.${order.status === "expired" ? ` ${lateMoneyText(sale)}` : ""}`,
      fields: field("Payment reference", { name: "reference", required: true }),
      yes: "Record the payment",
      no: "Cancel",
    });
    if (!answer) return;
    /** @type {Order} */
    const { payments = [] } = await api.call("POST", `${path}/paid`, answer);
    await refresh();
    const owed = payments.some(({ reference, status }) => reference === answer.reference && status === "refund_due");
    return owed ? "The payment is recorded, and is owed back to the buyer." : "The payment is recorded.";
  }

  async function extend() {
    const minutes = { name: "minutes", type: "number", min: 1, max: MAX_EXTENSION_MINUTES, value: 10, required: true };
    const answer = await ask({
      title: "Give this buyer more time to pay?",
      text: "The units stay held for that much longer. The time cannot be taken back.",
      fields: field("Minutes to add", minutes),
      yes: "Extend the time",
      no: "Cancel",
    });
    // Read after the dialog, because the deadline may have moved while it was open.
    if (!answer || !order?.pay_by) return;
    const payBy = new Date(Date.parse(order.pay_by) + Number(answer.minutes) * 60_000);
    return command("extend", { pay_by: payBy.toISOString() }, "The time to pay is extended.");
  }

  /** @param {Order} order */
  const actions = (order) => [
    order.status === "confirmed" && order.pay_by && work.button("Mark as paid", () => markPaid(order)),
    order.status === "confirmed" && order.pay_by && work.button("Extend", extend),
    order.status === "expired" && work.button("Record late payment", () => markPaid(order)),
    ["confirmed", "waiting"].includes(order.status) && work.button("Cancel order", cancel, "danger"),
    order.status === "paid" && work.button("Refund", () => refund(order), "danger"),
  ];

  /** @param {Order} order */
  const payments = ({ payments = [], currency }) =>
    table(payments, "No payment has been opened.", (payment) => payment.id, {
      Payment: (payment) => h("code", null, payment.id),
      Provider: (payment) => [payment.provider, payment.method && ", mobile web", h("p.hint", null, payment.reference)],
      Amount: (payment) => money({ currency, ...payment }),
      Status: (payment) => {
        const sent = () => markRefunded(api, payment.id, money({ currency, ...payment }), refresh);
        return h(
          "div.row",
          null,
          badge(payment.status),
          payment.status === "refund_due" && work.button("Mark as sent back", sent),
        );
      },
    });

  return () => {
    if (!order) return work.placeholder();
    return [
      pageHead("Order", {
        above: [`#/sales/${order.sale_id}`, order.sale_id],
        below: [badge(order.status), h("code", null, id)],
        actions: actions(order),
      }),
      work.messages(),
      h(
        "div.columns",
        null,
        panel("Details", false, facts(order, sale, events[0]?.data.variant_title)),
        panel("History", false, h("ol.history", null, events.map(entry))),
      ),
      panel("Payments", false, payments(order)),
    ];
  };
};

/** @param {Sale} [sale] */
function lateMoneyText(sale) {
  if (sale && !sale.accept_late_payment)
    return "This sale accepts no late payment, so it will be owed back to the buyer.";
  return "The order becomes paid if the sale can still give it its units. Otherwise the money is owed back to the buyer.";
}

/** Why an unpaid order does not expire at its deadline. @param {Order} order @param {Sale} [sale] */
function reprieve(order, sale) {
  if (pendingPayment(order)) return "The buyer is waiting for a payment page, and gets the time back.";
  return order.status === "confirmed" && sale?.frozen_at && "The sale is frozen. This moves on when it is resumed.";
}

/** @param {Order} order @param {Sale} [sale] @param {string} [variantTitle] */
function facts(order, sale, variantTitle) {
  const { shipping } = order;
  return details([
    ["Buyer", buyerLink(order.user_id)],
    ["Sale", saleLink(order.sale_id)],
    ["Variant", variantTitle ? `${variantTitle} (${order.variant_id})` : order.variant_id],
    ["Units", count(order.quantity) + (order.restocked ? ", back on sale" : "")],
    ["Amount", money(order)],
    ["Made", when(order.created_at)],
    ["Pay by", order.pay_by && [when(order.pay_by), h("p.hint", null, reprieve(order, sale))]],
    ["Paid", order.paid_at && when(order.paid_at)],
    ["Reason", order.reason && words(order.reason)],
    ["Ships to", shipping && h("span.lines", null, `${shipping.name}\n${shipping.phone}\n${shipping.address}`)],
  ]);
}

/** @param {OrderEvent} event @param {number} index @param {OrderEvent[]} events */
function entry({ id, type, timestamp, data: { order } }, index, events) {
  const name =
    (type === "order.updated" && whatChanged(events[index - 1]?.data.order, order)) || words(type.replace(".", " "));
  return h("li", { key: id }, h("b", null, name), h("p.hint", null, when(timestamp), ` · version ${order.version}`));
}

/** @param {Order | undefined} before @param {Order} after */
function whatChanged(before, after) {
  if (JSON.stringify(before?.shipping) !== JSON.stringify(after.shipping)) return "Shipping details saved";
  const moved = after.payments?.find(({ status }, index) => status !== before?.payments?.[index]?.status);
  if (moved) return `Payment ${moved.status === "open" ? "opened" : moved.status}`;
  if (before && pendingPayment(before) && !pendingPayment(after)) return "Payment page ready";
  return before?.pay_by !== after.pay_by && "Time to pay extended";
}
