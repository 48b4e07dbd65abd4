// What an operator can do with a sale. Each outcome is read from the sale that the server answers with.
/** @import { Sale, Stats } from "./api.js" */
/** @import { Question } from "./dialog.js" */
/** @import { Desk } from "./main.js" */
/** @import { Outcome } from "./outcomes.js" */
/** @import { Source } from "./source.js" */
import { h } from "../shop/shared/dom.js";
import { field, icon } from "../shop/shared/widgets.js";
import { CROWD, sendCrowd } from "./crowd.js";
import { count, counted, hasEnded, nameOf } from "./parts.js";
import { forgetDraft } from "./sale-draft.js";
import { inOperatorsWords } from "./sale-fields.js";

/** @type {Record<string, string>} */
const WHY_LEFT = {
  blocked: "blocked",
  unpaid: "with an unpaid order",
  owed: "owed money",
  unfulfilled: "with an order to fulfil",
  disputed: "with a disputed payment",
  webhook_pending: "with a webhook still being sent",
  webhook_stalled: "with a webhook that was given up",
};

/** @param {Sale} sale */
function stocksOf({ pools = {}, variants, stock = 0 }) {
  if (!variants) return [{ id: "", title: "Total stock", stock }];
  return [
    ...Object.entries(pools).map(([name, stock]) => ({ id: `@${name}`, title: `Pool ${name}`, stock })),
    ...variants.flatMap(({ id, title, stock }) => (stock === undefined ? [] : { id, title, stock })),
  ];
}

/**
 * @param {Desk} desk
 * @param {Source<Sale>} sale
 * @param {Source<Stats>} stats
 */
export function saleActions({ api, work, status, may }, sale, stats) {
  /** @param {Sale} sale */
  const isOver = (sale) => hasEnded(sale, api.now());

  /**
   * @param {Sale} seen
   * @param {(sale: Sale) => Question} question
   * @param {(answer: Record<string, string>, sale: Sale) => Promise<Outcome>} run
   */
  const ask = (seen, question, run) => work.ask({ seen, reread: () => sale.read(), question, run });

  /**
   * Takes the server's answer, and says the text for as long as the sale is as it describes.
   * @param {Sale} answer @param {string} text @param {(sale: Sale) => unknown} holds
   * @returns {Outcome}
   */
  function told(answer, text, holds) {
    sale.set(answer);
    void stats.refresh();
    if (!holds(answer)) return { tone: "warn", text: "Someone else changed the sale at the same moment. Check it." };
    return { text, holds: () => sale.value && holds(sale.value) };
  }

  /** It is not asked for: it is urgent, and harmless. @param {Sale} seen */
  async function pause({ id }) {
    const after = await api.call("POST /sales/{sale_id}/pause", { sale_id: id });
    if (after.frozen_at) return told(after, `${nameOf(after)} was frozen already.`, (sale) => sale.frozen_at);
    const text = `${nameOf(after)} is paused. Payments and expiry go on.`;
    return told(after, text, (sale) => sale.paused && !sale.frozen_at && !isOver(sale));
  }

  /** @param {Sale} seen */
  const freeze = (seen) =>
    ask(
      seen,
      (sale) => ({
        title: `Freeze ${nameOf(sale)}?`,
        text:
          (isOver(sale) ? "" : "Nobody can buy, and the line stands still. ") +
          "Every buyer’s time to pay stops and no order expires until you resume. Buyers can still pay." +
          (isOver(sale)
            ? ""
            : " The sale’s end does not move: if it comes first, the line is closed. Edit the sale to move it."),
        yes: "Freeze the sale",
        obstacle: sale.frozen_at !== undefined && "The sale is frozen already.",
      }),
      async (_, { id }) => {
        const after = await api.call("POST /sales/{sale_id}/pause", { sale_id: id }, { freeze: true });
        return told(after, `${nameOf(after)} is frozen.`, (sale) => sale.frozen_at);
      },
    );

  /** @param {Sale} seen */
  const resume = (seen) =>
    ask(
      seen,
      (sale) => ({
        title: `Resume ${nameOf(sale)}?`,
        text:
          (isOver(sale) ? "The sale stays ended." : "Buyers can buy again, within the sale’s times.") +
          (sale.frozen_at ? " Every unpaid order gets back the time that it was frozen, and can expire again." : ""),
        yes: "Resume the sale",
        no: sale.frozen_at ? "Keep it frozen" : "Keep it paused",
        obstacle:
          !sale.frozen_at && (isOver(sale) ? "The sale has ended." : !sale.paused && "The sale is resumed already."),
      }),
      async (_, { id }) => {
        const after = await api.call("POST /sales/{sale_id}/resume", { sale_id: id });
        if (isOver(after)) return told(after, "The time to pay is running again.", (sale) => !sale.frozen_at);
        return told(after, `${nameOf(after)} is resumed.`, (sale) => !sale.paused && !isOver(sale));
      },
    );

  /** @param {Sale} seen */
  const end = (seen) =>
    ask(
      seen,
      (sale) => ({
        title: `End ${nameOf(sale)}?`,
        text: "This is final. Nobody can buy any more and the line is closed; open orders can still be paid.",
        yes: "End the sale",
        no: "Keep the sale",
        obstacle: isOver(sale) && "The sale has ended already.",
      }),
      async (_, { id }) => {
        const after = await api.call("POST /sales/{sale_id}/end", { sale_id: id });
        return told(after, `${nameOf(after)} has ended.`, () => true);
      },
    );

  /** @param {Sale} seen */
  const remove = (seen) =>
    ask(
      seen,
      (sale) => ({
        title: `Delete ${nameOf(sale)}?`,
        text: "Its settings and its report are gone for good, and its id is free again. A sale that has an order stays.",
        yes: "Delete the sale",
        no: "Keep the sale",
      }),
      async (_, before) => {
        await api.call("DELETE /sales/{sale_id}", { sale_id: before.id });
        forgetDraft(before.id);
        await work.go("#/");
        return { text: `${nameOf(before)} is deleted.` };
      },
    );

  /** @param {Sale} seen */
  const erase = (seen) =>
    ask(
      seen,
      (sale) => ({
        title: `Erase the buyers of ${nameOf(sale)}?`,
        text:
          "Their ids and addresses are removed from this sale for good. Their orders stay, under random names. " +
          "A buyer stays if they are blocked, or if an order is still to be paid, fulfilled, refunded or settled.",
        fields: field("Type the sale’s id to confirm", { name: "sale", required: true, autocomplete: "off" }),
        yes: "Erase the buyers",
        no: "Keep the buyers",
      }),
      async (typed, { id }) => {
        if (typed.sale.trim() !== id) throw new Error("That is not this sale’s id");
        const { buyer_count, left_count, left } = await api.call("POST /sales/{sale_id}/erase", { sale_id: id });
        const text = `Erased ${counted(buyer_count, "buyer")}.`;
        const why = Object.entries(left).map(([reason, buyers]) => `${count(buyers)} ${WHY_LEFT[reason] ?? reason}`);
        return left_count ? { tone: "warn", text: `${text} Left ${count(left_count)}: ${why.join(", ")}.` } : { text };
      },
    );

  /** @param {Sale} seen */
  const changeStock = (seen) =>
    ask(
      seen,
      (sale) => ({
        title: `Change the stock of ${nameOf(sale)}`,
        text: "Give the total on sale, with what is already held or sold. Added units go to the waitlist first.",
        fields: stocksOf(sale).map(({ id, title, stock }) => {
          const props = { type: "number", min: 0, required: true, value: stock, hint: `Now ${count(stock)}` };
          return h("div", { key: id }, field(title || id, { ...props, name: `stock-${id}` }));
        }),
        yes: "Save stock",
      }),
      async (answer, before) => {
        const typed = (id = "") => Number(answer[`stock-${id}`]);
        const isAsTyped = (/** @type {Sale} */ sale) => stocksOf(sale).every(({ id, stock }) => stock === typed(id));
        if (isAsTyped(before)) return told(before, "The stock is unchanged.", isAsTyped);
        const change = before.variants
          ? {
              variants: before.variants.map((variant) =>
                variant.stock === undefined ? variant : { ...variant, stock: typed(variant.id) },
              ),
              pools:
                before.pools && Object.fromEntries(Object.keys(before.pools).map((name) => [name, typed(`@${name}`)])),
            }
          : { stock: typed() };
        const after = await api
          .call("PUT /sales/{sale_id}", { sale_id: before.id }, { ...before, ...change })
          .catch((error) => Promise.reject(inOperatorsWords(error)));
        return told(after, "The stock is changed.", isAsTyped);
      },
    );

  /** @param {Sale} seen */
  async function crowd({ id }) {
    await sendCrowd(api, id);
    return { text: `${count(CROWD)} simulated buyers were sent in.` };
  }

  return (/** @type {Sale} */ shown, /** @type {boolean} */ hasNoOrder) => {
    if (!may("admin")) return [];
    const running = !isOver(shown);
    const stopped = shown.frozen_at !== undefined || (running && shown.paused);
    return [
      running &&
        status.value?.demo &&
        work.button("Send in a crowd", () => crowd(shown), { style: "primary", icon: icon("bolt") }),
      stopped ? work.button("Resume", () => resume(shown)) : running && work.button("Pause", () => pause(shown)),
      !shown.frozen_at && work.button("Freeze", () => freeze(shown)),
      running && work.button("Change stock", () => changeStock(shown)),
      h("a.button", { key: "edit", href: `#/sales/${shown.id}/edit` }, "Edit"),
      running && work.button("End", () => end(shown), { style: "danger" }),
      !running && !hasNoOrder && work.button("Erase buyers", () => erase(shown), { style: "danger" }),
      hasNoOrder && work.button("Delete", () => remove(shown), { style: "danger" }),
    ];
  };
}
