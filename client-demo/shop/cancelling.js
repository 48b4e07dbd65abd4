/** @import { Order, Sale } from "../sdk/types.js" */
/** @import { Shop } from "./visit.js" */
import { canBeCancelled, ordersLeft } from "./order-facts.js";
import { goodsIn } from "./parts.js";
import { Question } from "./question.js";
import { h } from "./shared/dom.js";
import { t } from "./words.js";

/** Gives up an order or a place in line, and only in the status that the buyer saw. */
export class Cancelling {
  #shop;
  #question;
  #sending = false;
  #closed = false;
  /** Why the last try cancelled nothing, and the status that it was meant for. @type {{changed: boolean, status: string} | undefined} */
  #failure;
  /** The status to which the order had changed by then. @type {string | undefined} */
  #changedTo;

  /** @param {Shop} shop */
  constructor(shop) {
    this.#shop = shop;
    this.#question = new Question(shop.surface);
  }

  close() {
    this.#closed = true;
    this.#question.check(undefined);
  }

  /** @param {Order} order @param {Sale} [sale] */
  button(order, sale) {
    this.#question.check(canBeCancelled(order) && order.status);
    if (!canBeCancelled(order) || order.version === 1) return false;
    const label = t(order.status === "waiting" ? "leave" : "cancel");
    const onclick = () => this.#sending || this.#ask(order, sale, label);
    return h(
      "button.button.quiet",
      { onclick, "aria-disabled": this.#sending },
      this.#sending ? t("cancelling") : label,
    );
  }

  /** @param {Order} order */
  outcome({ status, fulfilled_at }) {
    const failure = this.#failure;
    if (!failure) return false;
    if (fulfilled_at && status === failure.status) return h("p.note.info", { role: "alert" }, t("fulfilledMeanwhile"));
    if (status === failure.status) return h("p.note.hot", { role: "alert" }, t("cancelFailed"));
    this.#changedTo ??= status;
    if (!failure.changed || status !== this.#changedTo || (status !== "confirmed" && status !== "paid")) return false;
    return h("p.note.info", { role: "alert" }, t(status === "paid" ? "paidMeanwhile" : "wonMeanwhile"));
  }

  /** @param {Order} order @param {Sale | undefined} sale @param {string} label */
  async #ask(order, sale, label) {
    const { client, redraw } = this.#shop;
    const waiting = order.status === "waiting";
    const isLast = !waiting && sale && ordersLeft(sale, client.orders(sale.id)) === 0;
    const answer = await this.#question.ask(order.status, {
      title: t(waiting ? "leaveTitle" : "cancelTitle", {
        goods: goodsIn(order.sale_title, order.items),
      }),
      text: t(isLast ? "cancelLastText" : "cancelText"),
      yes: label,
      no: t("keep"),
    });
    if (answer === "no") return;
    this.#changedTo = undefined;
    this.#failure = answer === "changed" ? { changed: true, status: order.status } : undefined;
    if (answer === "yes") await this.#send(order);
    redraw();
    this.#shop.surface.focusUnlessTyping(`#order-${order.id}`);
  }

  /** @param {Order} order */
  async #send(order) {
    const { client, notices, redraw } = this.#shop;
    this.#sending = true;
    redraw();
    try {
      await client.cancel(order, { onlyWaiting: order.status === "waiting" });
    } catch (/** @type {any} */ error) {
      this.#failure = { changed: error.code === "wrong_status", status: order.status };
      if (this.#closed) notices.changeFailed(client, order, "notCancelled", canBeCancelled);
    }
    this.#sending = false;
  }
}
