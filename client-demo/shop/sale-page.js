/** @import { Sale, SaleView } from "../sdk/types.js" */
/** @import { Page, Shop } from "./main.js" */
import { BuyForm } from "./buy-form.js";
import { DrawProof } from "./draw-proof.js";
import { isActive, OrderCards } from "./order-card.js";
import { awaitsDraw, emptyState, hasLine, loading, nextEvent, phaseBadge, phaseText } from "./parts.js";
import { picture, price, shownPhase, stockBar } from "./parts.js";
import { h } from "./shared/dom.js";
import { clockParts, icon } from "./shared/widgets.js";
import { dateTime, duration, explain, t } from "./words.js";

/** @param {Shop} shop @param {string} saleId @returns {Page} */
export function salePage(shop, saleId) {
  const form = new BuyForm(shop);
  const cards = new OrderCards(shop);
  const proof = new DrawProof(shop);
  /** @type {SaleView | undefined} */
  let view;
  /** @type {{code: string} | undefined} */
  let failure;

  const stop = shop.client.watch(
    saleId,
    (next) => {
      if (view && shownPhase(view) !== shownPhase(next)) shop.announce(phaseText(next));
      view = next;
      shop.redraw();
    },
    (error) => {
      failure = error;
      shop.redraw();
    },
  );

  /** @param {SaleView} view */
  function offer(view) {
    const { sale, orders } = view;
    // Of the orders that came to nothing, only the last one is news.
    const current = orders.filter((order) => isActive(order) || order.status === "paid" || order === orders.at(-1));
    const mine = current.some((order) => isActive(order) || order.status === "paid");
    const rank = proof.rank();
    return h(
      "div.offer.stack",
      null,
      h("div.stack.tight", null, h("p", null, phaseBadge(view)), h("h1", null, sale.title)),
      price(sale, form.variant(sale)),
      current.length > 0 &&
        h(
          "div.stack",
          null,
          current.reverse().map((order) => cards.draw(order, sale)),
        ),
      rank && h("p.note.rank", null, rank),
      countdown(view, shop.client.now()),
      stockBar(view),
      shownPhase(view) === "held" &&
        !mine &&
        h("p.note.warn", null, t(hasLine(sale) ? "allHeldLineText" : "allHeldText")),
      form.draw(view),
    );
  }

  return {
    title: () => view?.sale.title ?? t(failure ? "noSuchSale" : "loading"),
    draw() {
      if (failure) {
        const text = failure.code === "not_found" ? t("noSuchSaleText") : explain(failure);
        return emptyState("h1", t("noSuchSale"), text, h("a.button", { href: "#/" }, t("allSales")));
      }
      if (!view) return loading();
      proof.update(view);
      return h(
        "div.stack",
        null,
        h("a.back", { href: "#/" }, icon("back"), t("allSales")),
        h("div.product", null, picture(view.sale), offer(view), h("div.stack", null, about(view.sale), proof.draw())),
      );
    },
    fail: (error) => form.fail(error),
    close() {
      stop();
      cards.close();
    },
  };
}

/** @param {SaleView} view @param {number} now */
function countdown(view, now) {
  const next = nextEvent(view, now);
  if (!next) return false;
  const { days, clock } = clockParts(view.countdownMs);
  const [hours, minutes, seconds] = clock.map((part) => h("span", null, part));
  return h(
    "div.countdown",
    null,
    h("div", null, h("b", { id: "countdown-label" }, next.label), h("p.small", null, dateTime(next.at))),
    h(
      "div.digits",
      { role: "timer", "aria-labelledby": "countdown-label" },
      days > 0 && h("span", null, t("days", { n: days })),
      [hours, ":", minutes, ":", seconds],
    ),
  );
}

/** A shop's own checkout may charge postage for what is free here. @param {Sale} sale */
function hasPaymentStep(sale) {
  const costs = (sale.variants ?? [sale]).some((each) => (each.price ?? sale.price) > 0);
  return sale.pay_within_ms > 0 && (costs || (sale.payment_provider === "shop" && Boolean(sale.pay_url)));
}

/** @param {Sale} sale */
function about(sale) {
  const facts = [
    t("factLimit", { n: sale.per_user_limit }),
    hasPaymentStep(sale) ? t("factPay", { time: duration(sale.pay_within_ms) }) : t("factNoPay"),
    awaitsDraw(sale) && t("factDraw"),
    hasLine(sale) && t("factWaitlist"),
    sale.requires_claim && t("factClaim"),
  ];
  return h(
    "section.stack.tight",
    null,
    h("h2", null, t("about")),
    sale.description && h("p.muted.lines", null, sale.description),
    h(
      "ul.facts",
      null,
      facts.filter(Boolean).map((fact) => h("li", null, icon("check"), fact)),
    ),
  );
}
