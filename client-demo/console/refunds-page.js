/** @import { Schemas } from "../admin-api.js" */
/** @import { Order } from "./api.js" */
/** @import { Desk, Page } from "./main.js" */
import { h } from "../shop/shared/dom.js";
import { List } from "./list.js";
import { count, money, orderLink, pageHead, panel, table, words } from "./parts.js";

/**
 * @param {Desk} desk
 * @param {Omit<Schemas["Refund"], "sale_id" | "attempts">} owed
 * @param {(answer: Order) => unknown} take
 */
export function sentBackButton({ api, work, status, may }, owed, take) {
  const { payment_id, order_id, provider } = owed;
  const automatic = provider === "shop" ? "" : ` ${words(provider)} is then no longer asked to refund it.`;
  const action = () =>
    work.ask({
      seen: true,
      reread: async () => {
        const { payments = [] } = await api.call("GET /orders/{order_id}", { order_id });
        return payments.some(({ id, status }) => id === payment_id && status === "refund_due");
      },
      question: (stillOwed) => ({
        title: `Has ${money(owed)} been sent back?`,
        text: `This moves no money. It records that you have repaid the buyer of order ${order_id} yourself.${automatic}`,
        yes: "Yes, it is sent",
        no: "Not yet",
        obstacle: !stillOwed && "It is recorded as sent back already. Do not send it again.",
      }),
      async run() {
        await take(await api.call("POST /payments/{payment_id}/refunded", { payment_id }));
        void status.refresh();
        return { text: `${money(owed)} is recorded as sent back.` };
      },
    });
  return may("support") && work.button("Mark as sent back", action, { of: payment_id });
}

/** @type {Page} */
export const refundsPage = (desk) => {
  const list = new List(desk.work, "after", 3000, (page) => desk.api.call("GET /refunds", page));
  const below = "A provider’s refunds go out by themselves. Money that the shop took, the shop sends back.";
  return () => [
    pageHead("Refunds", { below }),
    panel(
      "Money owed",
      false,
      ...list.show(({ refunds }) =>
        table(refunds, "Nothing is owed.", (row) => row.payment_id, {
          Order: (row) => [orderLink(row.order_id), h("p.hint", null, row.sale_id)],
          Amount: (row) => h("b", null, money(row)),
          Provider: (row) => [row.provider, h("p.hint", null, row.reference)],
          Attempts: (row) => [count(row.attempts), h("p.hint", null, row.last_error)],
          Action: desk.may("support") && ((row) => sentBackButton(desk, row, () => list.source.refresh())),
        }),
      ),
    ),
  ];
};
