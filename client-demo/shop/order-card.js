/** @import { Order, Sale } from "../sdk/types.js" */
/** @import { Shop } from "./main.js" */
import { awaitsDraw, picture } from "./parts.js";
import { PaymentStep } from "./payment-step.js";
import { focusSoon, h, submitted } from "./shared/dom.js";
import { ask, field, icon } from "./shared/widgets.js";
import { dateTime, explain, money, t, wordFor } from "./words.js";

/**
 * @typedef {object} Card what the page knows about an order besides the order
 * @property {string} [heading] as last shown
 * @property {boolean} [busy]
 * @property {unknown} [error]
 * @property {boolean} [editing] the shipping form is open
 * @property {PaymentStep} payment
 */

/** @param {Order} order */
export const isActive = ({ status }) => status === "reserved" || status === "waiting" || status === "confirmed";

/** @param {Order} order */
const awaitsPayment = (order) => order.status === "confirmed" && order.pay_by !== undefined;

/** Shows orders with what the buyer can do next: pay, give an address, or give up. */
export class OrderCards {
  #shop;
  /** @type {Map<string, Card>} */
  #cards = new Map();

  /** @param {Shop} shop */
  constructor(shop) {
    this.#shop = shop;
  }

  close() {
    for (const { payment } of this.#cards.values()) payment.close();
  }

  /**
   * @param {Order} order
   * @param {Sale} [sale] unknown once it is long over
   * @param {boolean} [withSale] name the sale too
   */
  draw(order, sale, withSale) {
    const card = this.#cards.get(order.id) ?? { payment: new PaymentStep(this.#shop) };
    this.#cards.set(order.id, card);
    const heading = headingOf(order, sale);
    if (card.heading && card.heading !== heading) this.#shop.announce(t(heading));
    card.heading = heading;
    const variant = sale?.variants?.find(({ id }) => id === order.variant_id)?.title || order.variant_id;
    const summary = [variant, `${t("quantity")} ${order.quantity}`, dateTime(order.created_at)];
    return h(
      "section.card.order.stack",
      {
        key: order.id,
        id: `order-${order.id}`,
        tabindex: -1,
        class: awaitsPayment(order) && "active",
        "data-status": order.status,
      },
      withSale && h("a.thumb", { href: `#/sale/${order.sale_id}` }, picture(sale), sale?.title ?? order.sale_id),
      h(
        "div",
        null,
        h("div.order-head", null, h("h2", null, t(heading)), h("b.amount", null, money(order.amount, order.currency))),
        h("p.hint", null, summary.filter(Boolean).join(" · ")),
      ),
      standing(order, sale),
      awaitsPayment(order) && card.payment.draw(order, sale),
      h("div.stack.tight.refunds", null, refunds(order)),
      (order.status === "confirmed" || order.status === "paid") && this.#shipping(order, card),
      card.error !== undefined && h("p.note.hot", { role: "alert" }, explain(card.error)),
      h(
        "div.order-foot.row.apart",
        null,
        h("span", null, `${t("order")} `, h("code", null, order.id)),
        isActive(order) && order.version > 1 && this.#cancelButton(order, card),
      ),
    );
  }

  /** @param {Order} order @param {Card} card */
  #shipping(order, card) {
    const { shipping } = order;
    if (card.editing || (!shipping && !awaitsPayment(order))) return this.#shippingForm(order, card);
    const onclick = () => {
      card.editing = true;
      this.#shop.redraw();
      focusSoon(`#name-${order.id}`);
    };
    if (!shipping) return h("button.button", { onclick }, icon("plus"), t("addShipping"));
    return h(
      "div.shipping.order-head",
      null,
      h(
        "div",
        null,
        h("h3", null, t("shipsTo")),
        h("p.muted.lines.address", null, `${shipping.name} · ${shipping.phone}\n${shipping.address}`),
      ),
      h("button.button", { onclick }, t("change")),
    );
  }

  /** @param {Order} order @param {Card} card */
  #shippingForm(order, card) {
    const onsubmit = (/** @type {SubmitEvent} */ event) => {
      const { name, phone, address } = submitted(event);
      return this.#run(card, async () => {
        await this.#shop.client.setShipping(order, { name, phone, address });
        card.editing = false;
        this.#shop.announce(t("shippingSaved"));
        focusSoon(`#order-${order.id}`);
      });
    };
    /** @param {"name" | "phone" | "address"} name @param {number} maxlength @param {string} autocomplete */
    const input = (name, maxlength, autocomplete) => {
      return {
        name,
        maxlength,
        autocomplete,
        id: `${name}-${order.id}`,
        required: true,
        value: order.shipping?.[name],
      };
    };
    return h(
      "form.shipping.stack",
      { onsubmit },
      h("h3", null, t("shipping")),
      h(
        "div.pair",
        null,
        field(t("name"), input("name", 200, "name")),
        field(t("phone"), { ...input("phone", 50, "tel"), type: "tel" }),
      ),
      field(
        t("address"),
        { ...input("address", 1000, "street-address"), tag: "textarea", value: undefined },
        order.shipping?.address,
      ),
      h("button.button", { class: !awaitsPayment(order) && "primary", "aria-disabled": card.busy }, t("saveShipping")),
    );
  }

  /** @param {Order} order @param {Card} card */
  #cancelButton(order, card) {
    const label = t(order.status === "waiting" ? "leave" : "cancel");
    const onclick = async () => {
      if (!(await ask({ title: t("cancelTitle"), text: t("cancelText"), yes: label, no: t("keep") }))) return;
      await this.#run(card, () => this.#shop.client.cancel(order));
      focusSoon(`#order-${order.id}`);
    };
    return h("button.button.quiet", { onclick }, label);
  }

  /** @param {Card} card @param {() => Promise<unknown>} action */
  async #run(card, action) {
    if (card.busy) return;
    Object.assign(card, { busy: true, error: undefined });
    this.#shop.redraw();
    await action().catch((error) => (card.error = error));
    card.busy = false;
    this.#shop.redraw();
  }
}

/** @param {Order} order @param {Sale} [sale] */
function headingOf(order, sale) {
  if (order.status === "confirmed" && !order.pay_by) return "status.settled";
  if (order.status === "waiting" && order.version === 1) return "status.joining";
  if (order.status === "waiting" && sale && awaitsDraw(sale)) return "status.entered";
  return wordFor("status", order.status);
}

/** @param {Order} order @param {Sale} [sale] */
function standing({ status, ahead, reason }, sale) {
  if (status === "expired") return h("p.muted", null, t("text.expired"));
  if (status === "missed") return h("p.muted", null, t("text.missed"));
  if (status === "rejected") return h("p.muted", null, explain({ code: reason }));
  if (status !== "waiting") return false;
  if (sale?.draw_at && awaitsDraw(sale))
    return h("p.note.info", null, t("text.entered", { time: dateTime(sale.draw_at) }));
  const place = ahead === undefined ? t("findingPlace") : t(ahead ? "place" : "next", { n: ahead + 1 });
  return h("div.note.info.stack.tight", null, h("h3.place", null, place), h("p", null, t("text.waiting")));
}

/** @param {Order} order */
function refunds({ payments = [], currency }) {
  return payments.flatMap((payment) => {
    if (payment.status !== "refund_due" && payment.status !== "refunded") return [];
    const word = payment.status === "refunded" ? "payment.refunded" : "payment.refund_due";
    return h("p.note.info", null, t(word, { amount: money(payment.amount, payment.currency ?? currency) }));
  });
}
