/** @import { BuyOptions, Sale, SaleView, Variant } from "../sdk/types.js" */
/** @import { Shop } from "./visit.js" */
/** @import { Offer, Terms } from "./offer.js" */
/** @import { Tag } from "./shared/dom.js" */
/** @import { Chosen } from "./sale-facts.js" */
import { unitsOf } from "../sdk/keys.js";
import { availability, basket, hasBasket } from "./basket.js";
import { offerOf } from "./offer.js";
import { isActive, ordersLeft, stands, unitsLeft } from "./order-facts.js";
import { goods, signInLink } from "./parts.js";
import { Question } from "./question.js";
import { rankedAfter, ranking } from "./ranking.js";
import { Refusal } from "./refusal.js";
import { isOutOfReach, priceOf, quantityOf, remainingOf, roomFor, variantOf } from "./sale-facts.js";
import { SeenPrices } from "./seen-prices.js";
import { h } from "./shared/dom.js";
import { field } from "./shared/widgets.js";
import { keptInTab } from "./site.js";
import { explain, money, t } from "./words.js";

/** The sizes, the quantity and the one button. Nothing here changes the button's place. */
export class BuyForm {
  #shop;
  #saleId;
  #kept;
  /** @type {{variantId?: string, quantity: number, quantities: Record<string, number>, ranked: string[]}} */
  #choice;
  /** The variants that the shop has been told of. @type {Set<string>} */
  #wanted = new Set();
  /** A new number gives the quantity a new field, which forgets what was typed. */
  #round = 0;
  #prices;
  #question;
  #sending = false;
  #closed = false;
  #askedToChoose = false;
  /** @type {Refusal | undefined} */
  #refusal;
  /** @type {string | undefined} */
  #userId;

  /** @param {Shop} shop @param {string} saleId */
  constructor(shop, saleId) {
    this.#shop = shop;
    this.#saleId = saleId;
    this.#prices = new SeenPrices(saleId);
    this.#question = new Question(shop.surface);
    this.#kept = keptInTab(`choice:${saleId}`);
    this.#choice = { quantity: 1, quantities: {}, ranked: [], ...this.#kept.get() };
  }

  close() {
    this.#closed = true;
    this.#question.check(undefined);
  }

  /** @param {Sale} sale */
  variant(sale) {
    if (hasBasket(sale)) return undefined;
    return sale.variants?.length === 1 ? sale.variants[0] : variantOf(sale, this.#choice.variantId);
  }

  /** @param {SaleView} view @param {() => Tag} notices */
  draw(view, notices) {
    const { account, client } = this.#shop;
    const { sale } = view;
    if (this.#userId !== client.userId) this.#refusal = undefined;
    this.#userId = client.userId;
    const resumed = this.#shop.notices.takeRefusal(sale.id);
    if (resumed) this.#refuse(resumed);
    this.#prices.note(sale);

    const refused = this.#refusalNow(view);
    const first = this.variant(sale);
    let offer = offerOf(view, this.#chosen(sale), rankedAfter(view, first, this.#choice.ranked));
    this.#noteDemand(view);
    if (this.#sending) offer = { label: t("buying") };
    else if (!view.eligible && !client.userId && view.phase !== "ended") offer = { label: t("signingIn") };
    else if (refused?.reason === "orders" && !refused.limitBy) offer = { label: t("noOrdersLeft") };
    this.#question.check(offer.terms && this.#dueQuestion(view, offer.terms));
    const onsubmit = (/** @type {Event} */ event) => {
      event.preventDefault();
      void this.#press(view, offer);
    };
    const signIn = !account.known && view.phase !== "ended";
    return h(
      "form.stack",
      { onsubmit, novalidate: true, class: !sale.variants && "sizeless" },
      hasBasket(sale) ? this.#basket(view) : sale.variants && this.#sizes(view, sale.variants),
      ranking(view, first, this.#choice.ranked, (ranked) => this.#choose({ ranked })),
      h(
        "div.dock",
        null,
        signIn ? signInLink(account, "a.button.primary.big", t("signInToBuy")) : this.#buyRow(view, offer),
        h("div.remarks.stack.tight", null, signIn ? [] : this.#remarks(view, offer, refused)),
        notices(),
      ),
    );
  }

  /** A buyer who has chosen what is gone cannot try to buy it, so the report would miss them. @param {SaleView} view */
  #noteDemand(view) {
    const { client } = this.#shop;
    if (!client.userId || (view.phase !== "open" && view.phase !== "sold_out")) return;
    for (const { variant } of this.#chosen(view.sale)) {
      const name = `${variant?.id} ${client.userId}`;
      if (!variant || remainingOf(view, variant) > 0 || this.#wanted.has(name)) continue;
      this.#wanted.add(name);
      client.want(this.#saleId, variant.id).catch(() => {});
    }
  }

  /** @param {Sale} sale @returns {Chosen[]} */
  #chosen(sale) {
    const { quantity, quantities } = this.#choice;
    if (hasBasket(sale)) {
      const all = sale.variants?.map((variant) => ({ variant, quantity: Number(quantities[variant.id]) || 0 })) ?? [];
      return all.filter((each) => each.quantity !== 0);
    }
    const variant = this.variant(sale);
    return sale.variants && !variant ? [] : [{ variant, quantity: sale.per_user_limit > 1 ? quantity : 1 }];
  }

  /** @param {SaleView} view */
  #basket(view) {
    const { quantities } = this.#choice;
    return basket(view, quantities, {
      signedIn: Boolean(this.#shop.account.known),
      round: this.#round,
      set: (variantId, quantity) => this.#choose({ quantities: { ...this.#choice.quantities, [variantId]: quantity } }),
    });
  }

  /** @param {{variantId?: string, quantity?: number, quantities?: Record<string, number>, ranked?: string[]}} change */
  #choose(change) {
    this.#kept.set(Object.assign(this.#choice, change));
    this.#refusal = undefined;
    this.#shop.redraw();
  }

  /** @param {SaleView} view @param {Variant[]} variants */
  #sizes(view, variants) {
    const { sale } = view;
    const pricesDiffer = new Set(variants.map((variant) => priceOf(sale, variant))).size > 1;
    /** @param {Variant} variant */
    const size = (variant) => {
      const { note, none, disabled } = availability(view, variant, Boolean(this.#shop.account.known));
      const onchange = () => this.#choose({ variantId: variant.id });
      const checked = variant === this.variant(sale);
      return h(
        "label.size",
        { key: variant.id, class: [none && "none", checked && "chosen"].filter(Boolean).join(" ") },
        h("input", { type: "radio", name: "variant", checked, disabled, onchange }),
        variant.title || variant.id,
        pricesDiffer && !variant.withdrawn && h("small.own-price", null, money(priceOf(sale, variant), sale.currency)),
        h("small", null, note),
      );
    };
    return h(
      "fieldset",
      null,
      h("legend.label", null, t("options")),
      h("div.sizes", { class: pricesDiffer && "priced" }, variants.map(size)),
    );
  }

  /** @param {SaleView} view @param {Offer} offer */
  #buyRow(view, { label, terms, needsChoice }) {
    const oninput = (/** @type {{target: HTMLInputElement}} */ { target }) =>
      this.#choose({ quantity: target.valueAsNumber || 0 });
    const max = Math.max(1, unitsLeft(view));
    const quantity = { name: "quantity", type: "number", inputmode: "numeric", min: 1, max, oninput };
    const isRepeat = terms && unansweredLike(view, terms) && this.#dueQuestion(view, terms).doubts.length === 0;
    const text = isRepeat ? t("tryAgain") : label;
    return h(
      "div.buy-row",
      null,
      view.sale.per_user_limit > 1 &&
        !hasBasket(view.sale) &&
        field(t("quantity"), { ...quantity, key: this.#round, value: this.#choice.quantity || undefined }),
      // Not `disabled`: whoever waits for the start by keyboard keeps the focus on the button.
      h(
        "button.button.big",
        { id: "buy", class: !view.orders.some(isActive) && "primary", "aria-disabled": !terms && !needsChoice },
        h("span", null, text, terms && [" · ", h("span.amount", null, money(terms.maxAmount, terms.currency))]),
      ),
    );
  }

  /** @param {SaleView} view */
  #refusalNow(view) {
    const chosen = this.#chosen(view.sale);
    const anyGone = chosen.some((each) => roomFor(view, [each]) === 0);
    const now = { view, left: anyGone ? 0 : roomFor(view, chosen), quantity: quantityOf(chosen) };
    return this.#refusal?.stands(now) ? this.#refusal.error : undefined;
  }

  /** @param {SaleView} view @param {Offer} offer @param {{code?: string}} [refused] */
  #remarks(view, { terms, needsChoice, joinsLine }, refused) {
    const { sale, orders } = view;
    const chosen = this.#chosen(sale);
    const change = view.phase !== "ended" && unitsLeft(view) > 0 && this.#prices.change(sale, chosen);
    const lost = !view.buying && lastUnanswered(view);
    const accept = () => {
      this.#prices.accept(sale, chosen);
      this.#choose({});
    };
    /** @param {string} text */
    const alert = (text) => h("p.note.hot", { role: "alert" }, text);
    return [
      needsChoice && this.#askedToChoose && alert(t("chooseFirst")),
      refused && !(change && refused.code === "price_changed") && alert(explain(refused)),
      change &&
        h(
          "div.note.warn.with-action",
          { role: "alert" },
          h("p", null, t("priceChanged", change), refused?.code === "price_changed" && ` ${t("nothingOrdered")}`),
          h("button.button", { type: "button", onclick: accept }, t("ok")),
        ),
      lost &&
        alert(
          t(view.phase === "ended" || change ? "neverArrived" : "unanswered", {
            goods: goods(sale, lost),
          }),
        ),
      terms?.alternatives &&
        terms.maxAmount > priceOf(sale, chosen[0].variant) * chosen[0].quantity &&
        h("p.hint", null, t("dearestChoice")),
      terms && sale.postage && h("p.hint", null, t("plusPostage")),
      terms && joinsLine && isOutOfReach(view, chosen) && h("p.note.warn", null, t("askingTooMany")),
      terms && ordersLeft(sale, orders) === 1 && h("p.note.warn", null, t(joinsLine ? "lastTryInLine" : "lastTry")),
    ];
  }

  /** All that speaks against ordering at once. @param {SaleView} view @param {Terms} terms */
  #dueQuestion(view, terms) {
    const change = this.#prices.change(view.sale, this.#chosen(view.sale));
    const doubts = [
      change && t("priceChanged", change),
      view.orders.some(stands) && t("haveOrder"),
      !unansweredLike(view, terms) && lastUnanswered(view) && t("mayHaveOrder"),
    ].filter(Boolean);
    return { terms, doubts };
  }

  /** Every order is made here. @param {SaleView} view @param {Offer} offer */
  async #press(view, { terms, needsChoice, label }) {
    const { sale } = view;
    if (needsChoice) {
      this.#askedToChoose = true;
      this.#shop.surface.focusSoon(".size input:enabled, .basket input:enabled");
      return this.#shop.redraw();
    }
    if (!terms || this.#sending) return;
    const chosen = this.#chosen(sale);
    const due = this.#dueQuestion(view, terms);
    if (due.doubts.length > 0) {
      const answer = await this.#question.ask(due, {
        title: t("orderTitle", { goods: goods(sale, terms) }),
        text: due.doubts.join(" "),
        yes: `${label} · ${money(terms.maxAmount, terms.currency)}`,
        no: t("notNow"),
      });
      if (answer !== "yes") return;
      this.#prices.accept(sale, chosen);
    }
    await this.#buy(sale, terms, unansweredLike(view, terms)?.key);
  }

  /** @param {Sale} sale @param {Terms} terms @param {string} [key] */
  async #buy(sale, terms, key) {
    const { client, notices, redraw } = this.#shop;
    this.#refusal = undefined;
    this.#sending = true;
    redraw();
    try {
      const order = await client.buy(this.#saleId, { ...terms, key });
      this.#round++;
      this.#choose({ quantity: 1, quantities: {} });
      this.#shop.surface.focusSoon(`#order-${order.id}`);
    } catch (/** @type {any} */ error) {
      if (!this.#closed) this.#refuse(error);
      else notices.purchaseFailed(client, sale, error);
    }
    this.#sending = false;
    redraw();
  }

  /** @param {any} error */
  #refuse(error) {
    // The view tells of a time-out, a card of a rejected order, and a notice of a sign-in that has lapsed.
    const toldElsewhere = error.code === "timeout" || error.order || (error.code === "unauthorized" && !this.#userId);
    this.#refusal = toldElsewhere ? undefined : new Refusal(error);
    if (error.code === "timeout" && !this.#userId) this.#refusal = new Refusal({ code: "not_signed_in" });
  }
}

/** @param {SaleView} view @param {Terms} terms */
function unansweredLike({ unanswered }, terms) {
  /** @param {BuyOptions} purchase */
  const named = ({ variantId, quantity, items, alternatives }) =>
    unitsOf({
      alternatives,
      variant_id: variantId,
      quantity,
      items: items?.map((item) => ({ ...item, variant_id: item.variantId })),
    });
  return unanswered.find((each) => named(each) === named(terms));
}

/** It is no news once the buyer has gone on to make another order. @param {SaleView} view */
function lastUnanswered({ unanswered, orders }) {
  return unanswered.filter(({ at }) => orders.every((order) => Date.parse(order.created_at) < at)).pop();
}
