// Refunding a part of an order, and correcting its address.

/** @import { Schemas } from "../admin-api.js" */
/** @import { Order } from "./api.js" */
/** @import { Desk } from "./main.js" */
/** @import { Source } from "./source.js" */
import { newKey } from "../sdk/keys.js";
import { minorUnits } from "../sdk/money.js";
import { h } from "../shop/shared/dom.js";
import { field } from "../shop/shared/widgets.js";
import { count, money, unitsText, unitsToShip } from "./parts.js";

/** @type {[keyof Schemas["Shipping"], string, boolean][]} */
const ADDRESS = [
  ["name", "Name", true],
  ["phone", "Phone", true],
  ["address", "Address", true],
  ["postcode", "Postcode", false],
  ["city", "City", false],
  ["region", "Region", false],
  ["country", "Country code", false],
];

/** @param {Order} order */
const isFinal = ({ status, pay_by }) => status === "paid" || (status === "confirmed" && !pay_by);

/** @param {Order} order */
const moneyLeft = ({ status, amount, refunds = [] }) =>
  status === "paid" ? refunds.reduce((left, refund) => left - refund.amount, amount) : 0;

/** @param {Order} order */
export const hasParts = (order) => isFinal(order) && (moneyLeft(order) > 0 || unitsToShip(order) > 1);

/** @param {Order} order */
export const takesAddress = ({ status, user_id }) =>
  ["waiting", "confirmed", "paid"].includes(status) && !user_id.startsWith("erased-");

/**
 * @param {Desk} desk
 * @param {Source<Order>} order
 * @param {(answer: Order) => Order} take
 * @param {(order: Order) => string} notSoldAgain
 */
export function orderCorrections({ api, work }, order, take, notSoldAgain) {
  /** @param {Order} seen */
  function refundPart(seen) {
    // One key for each dialog, so that trying again after a lost answer refunds nothing twice.
    const key = `console-${newKey()}`;
    let asked = seen;
    return work.ask({
      seen,
      reread: () => order.read(),
      question: (now) =>
        partQuestion((asked = now.refunds?.some((refund) => refund.key === key) ? asked : now), notSoldAgain(now)),
      async run(answer, { id }) {
        const after = take(
          await api.call("POST /orders/{order_id}/refund", { order_id: id }, { key, ...partOf(answer, asked) }),
        );
        const { amount = 0, items } = after.refunds?.find((refund) => refund.key === key) ?? {};
        const text = `Refunded: ${[items && unitsText(items), money({ ...after, amount })].filter(Boolean).join(", ")}.`;
        if (!items || after.fulfilled_at === asked.fulfilled_at) return { text };
        return { tone: "warn", text: `${text} The order had just been fulfilled, so its parcel may hold those units.` };
      },
    });
  }

  /** @param {Order} seen */
  const correctAddress = (seen) =>
    work.ask({
      seen,
      reread: () => order.read(),
      question: (now) => ({
        title: `Correct ${now.user_id}’s address?`,
        text: now.fulfilled_at
          ? "The order has been fulfilled, so its parcel may have left. Tell whoever ships it."
          : "Before payment, another country may change the postage, and so the total.",
        fields: ADDRESS.map(([name, label, required]) =>
          name === "address"
            ? field(label, { name, required, tag: "textarea" }, now.shipping?.address)
            : field(label, { name, required, value: now.shipping?.[name] }),
        ),
        yes: "Save the address",
        obstacle: !takesAddress(now) && `The order is ${now.status} now.`,
      }),
      async run({ name, phone, address, ...rest }, before) {
        const shipping = { name, phone, address, ...rest };
        const after = take(await api.call("PUT /orders/{order_id}/shipping", { order_id: before.id }, shipping));
        return {
          text: `The address is saved.${after.amount === before.amount ? "" : ` The total is now ${money(after)}.`}`,
        };
      },
    });

  return { refundPart, correctAddress };
}

/** @param {Order} order @param {string} notSoldAgain */
function partQuestion(order, notSoldAgain) {
  const units = order.items.map(({ variant_id, title, quantity, refunded = 0, unit_price }, index) =>
    field(title || variant_id || "Units", {
      name: `item-${index}`,
      type: "number",
      min: 0,
      max: quantity - refunded,
      placeholder: "0",
      hint: `Up to ${count(quantity - refunded)}, at ${money({ ...order, amount: unit_price })} each`,
    }),
  );
  const left = money({ ...order, amount: moneyLeft(order) });
  const restock = order.fulfilled_at
    ? "These units are back with the shop: put them on sale again"
    : "Put these units back on sale";
  return {
    title: `Refund a part of ${order.user_id}’s order?`,
    text: `Name units, an amount, or both. Units that you name are not shipped${order.fulfilled_at ? ", unless the parcel has left" : ""}.`,
    fields: [
      ...units,
      moneyLeft(order) > 0 &&
        field("Amount", {
          name: "amount",
          inputmode: "decimal",
          hint: `Up to ${left}. Leave it empty for the price of the units`,
        }),
      h("label.check", { key: restock }, h("input", { type: "checkbox", name: "restock" }), restock),
      notSoldAgain && h("p.hint", null, notSoldAgain),
    ],
    yes: "Refund this part",
    obstacle: !isFinal(order) && `The order is ${order.status} now.`,
  };
}

/** @param {Record<string, string>} answer @param {Order} order */
function partOf(answer, order) {
  const items = order.items
    .map(({ variant_id }, index) => ({ variant_id, quantity: Number(answer[`item-${index}`]) }))
    .filter(({ quantity }) => quantity > 0);
  const amount = answer.amount?.trim() ? minorUnits(answer.amount.trim(), order.currency) : undefined;
  // With neither, the server would refund the whole order.
  if (items.length === 0 && !amount) throw new RangeError("Name some units or an amount.");
  if (amount && amount > moneyLeft(order))
    throw new RangeError(`Only ${money({ ...order, amount: moneyLeft(order) })} is left to refund.`);
  return { items: items.length > 0 ? items : undefined, amount, restock: "restock" in answer };
}
