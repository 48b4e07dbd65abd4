/** @import { Listing, Order } from "../sdk/types.js" */
/** @import { Shop } from "./visit.js" */
import { Cancelling } from "./cancelling.js";
import { awaitsPayment } from "./order-facts.js";
import { choicesRemark, headingOf, priceRemark, receipt, refunds, standing } from "./order-standing.js";
import { picture } from "./parts.js";
import { PaymentStep } from "./payment-step.js";
import { h } from "./shared/dom.js";
import { ShippingForm } from "./shipping-form.js";
import { dateTime, money, t } from "./words.js";

/**
 * @typedef {object} Card an order's actions, none of which waits for another
 * @property {PaymentStep} payment
 * @property {ShippingForm} shipping
 * @property {Cancelling} cancelling
 * @property {string} [heading] as last shown
 */

/** Shows orders with what the buyer can do next: pay, give an address, or give up. */
export class OrderCards {
  #shop;
  /** @type {Map<string, Card>} */
  #cards = new Map();
  #stopListening;

  /** @param {Shop} shop */
  constructor(shop) {
    this.#shop = shop;
    this.#stopListening = shop.client.on("user", () => this.#closeCards());
  }

  close() {
    this.#stopListening();
    this.#closeCards();
  }

  /**
   * @param {Order} order
   * @param {Listing} [listing] unknown once the sale is long over
   * @param {boolean} [withSale] name the sale too
   */
  draw(order, listing, withSale) {
    const sale = listing?.sale;
    const card = this.#cardOf(order);
    const heading = headingOf(order, sale);
    if (card.heading && card.heading !== heading) this.#shop.announce(t(heading));
    card.heading = heading;
    const variant = order.variant_id && (order.items[0].title || order.variant_id);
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
      withSale && h("a.thumb", { href: `#/sale/${order.sale_id}` }, picture(sale), order.sale_title),
      h(
        "div",
        null,
        h("div.order-head", null, h("h2", null, t(heading)), h("b.amount", null, money(order.amount, order.currency))),
        h("p.hint", null, summary.filter(Boolean).join(" · ")),
        choicesRemark(order, sale),
        priceRemark(order, sale),
      ),
      receipt(order),
      standing(order, listing),
      card.payment.draw(order, sale),
      h("div.stack.tight.refunds", null, refunds(order)),
      card.shipping.draw(order, sale),
      card.cancelling.outcome(order),
      h(
        "div.order-foot.row.apart",
        null,
        h("span", null, `${t("order")} `, h("code", null, order.id)),
        card.cancelling.button(order, sale),
      ),
    );
  }

  /** @param {Order} order */
  #cardOf(order) {
    const shop = this.#shop;
    const card = this.#cards.get(order.id) ?? {
      payment: new PaymentStep(shop),
      shipping: new ShippingForm(shop, order),
      cancelling: new Cancelling(shop),
    };
    this.#cards.set(order.id, card);
    return card;
  }

  #closeCards() {
    for (const { payment, shipping, cancelling } of this.#cards.values()) {
      for (const part of [payment, shipping, cancelling]) part.close();
    }
    this.#cards.clear();
  }
}
