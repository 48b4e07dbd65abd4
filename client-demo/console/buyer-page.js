/** @import { Page } from "./main.js" */
/** @import { Outcome } from "./outcomes.js" */
import { h } from "../shop/shared/dom.js";
import { field } from "../shop/shared/widgets.js";
import { dangerOf } from "./api.js";
import { blockActions, noOrderText } from "./blocks.js";
import { List } from "./list.js";
import { logPanel } from "./log.js";
import { badge, counted, orderTable, pageHead, panel, when } from "./parts.js";

/** @type {Page} */
export const buyerPage = (desk) => {
  const { api, work, may } = desk;
  const user_id = work.query.get("id") ?? "";
  const orders = new List(work, "after", 5000, (page) => api.call("GET /orders", { ...page, user_id }));
  const blocks = work.poll(3000, async () => (await api.call("GET /blocks", { user_id })).blocks);
  const log = logPanel(desk, "user", user_id);
  const isBlocked = () => blocks.value && blocks.value.length > 0;
  const { block, unblock } = blockActions(desk, () => blocks.refresh(), isBlocked);
  work.subject = isBlocked;

  /** @param {boolean} force @returns {Promise<Outcome>} */
  async function send(force) {
    const { order_count: erased } = await api.call("POST /users/{user_id}/erase", { user_id, force });
    if (erased === 0) return { tone: "warn", text: `Nothing was erased. ${noOrderText(user_id)}` };
    // The heading, the address and the way back would all keep the id.
    await work.go("#/orders", { forget: true });
    return { text: `The buyer is erased from ${counted(erased, "order")}.` };
  }

  async function erase() {
    let danger = "";
    const outcome = await work.ask({
      seen: undefined,
      question: () => ({
        title: `Erase ${user_id}?`,
        text:
          "Their id and every address that they gave are removed for good. Their orders stay, under a random name. " +
          "Backups, exports, your own systems and the payment provider keep what they have.",
        fields: field("Type the user id to confirm", { name: "user", required: true, autocomplete: "off" }),
        yes: "Erase the buyer",
      }),
      async run({ user }) {
        if (user.trim() !== user_id.trim()) throw new Error("That is not this buyer’s id");
        return send(false).catch((error) => void (danger = dangerOf(error)));
      },
    });
    if (!danger) return outcome;
    return work.ask({
      seen: undefined,
      question: () => ({
        title: `Erase ${user_id} anyway?`,
        text: `${danger} Other orders of theirs may be affected too.`,
        yes: "Erase anyway",
        no: "Keep the buyer",
      }),
      run: () => send(true),
    });
  }

  return () => {
    const since = blocks.value?.[0]?.created_at;
    const blocking = since
      ? work.button("Unblock", () => unblock(user_id))
      : work.button("Block", () => block(user_id), { style: "danger" });
    return [
      pageHead(user_id || "Buyer", {
        above: ["#/orders", "Orders"],
        below: since ? [badge("blocked"), h("span", null, "since ", when(since))] : "Buyer",
        actions: [
          may("support") && blocks.value && blocking,
          may("admin") && work.button("Erase", erase, { style: "danger" }),
        ],
      }),
      Boolean(blocks.trouble) && blocks.note(),
      panel("Orders", false, ...orders.show(({ orders }) => orderTable(orders, "No order has this user id.", "Buyer"))),
      log(),
    ];
  };
};
