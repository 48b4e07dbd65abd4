/** @import { Sale, SaleView } from "../sdk/types.js" */
/** @import { Page } from "./main.js" */
/** @import { Shop } from "./visit.js" */
/** @import { Tag } from "./shared/dom.js" */
import { BuyForm } from "./buy-form.js";
import { postageText } from "./countries.js";
import { DrawProof } from "./draw-proof.js";
import { loading, SLOW_MS, trouble } from "./load.js";
import { OrderCards } from "./order-card.js";
import { isActive } from "./order-facts.js";
import { discountBadge, emptyState, nextEvent, phaseBadge, phaseText, picture, price, stockBar } from "./parts.js";
import {
  awaitsDraw,
  canWait,
  drawCalledOff,
  hasLine,
  isEmptiedEarly,
  mayReturn,
  priceOf,
  shownPhase,
} from "./sale-facts.js";
import { h } from "./shared/dom.js";
import { clockParts, icon } from "./shared/widgets.js";
import { dateTime, duration, t } from "./words.js";

// A link may be handed out before its sale is made.
const LOOK_AGAIN_MS = 15_000;
const LONG_TITLE = 44;

/** @param {Shop} shop @param {string} saleId @returns {Page} */
export function salePage(shop, saleId) {
  const { client, news, redraw } = shop;
  // The host page has a heading, a picture and a description of its own.
  const { embedded } = shop.surface;
  const form = new BuyForm(shop, saleId);
  const cards = new OrderCards(shop);
  const proof = new DrawProof(shop);
  const openedAt = performance.now();
  /** @type {SaleView | undefined} */
  let view;
  let missing = false;
  /** The orders that have had news while this page was open. @type {Set<string>} */
  const withNews = new Set();
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  let timer;
  let stop = watch();

  function watch() {
    return client.watch(
      saleId,
      (next) => {
        if (view && shownPhase(view) !== shownPhase(next)) shop.announce(phaseText(next));
        [view, missing] = [next, false];
        redraw();
      },
      () => {
        [view, missing] = [undefined, true];
        timer = setTimeout(() => (stop = watch()), LOOK_AGAIN_MS * (0.5 + Math.random()));
        redraw();
      },
    );
  }

  function placeholder() {
    if (missing && embedded) return h("p.note", null, t("noSuchSale"));
    if (missing) {
      return emptyState("h1", t("noSuchSale"), t("noSuchSaleText"), h("a.button", { href: "#/" }, t("allSales")));
    }
    if (performance.now() - openedAt < SLOW_MS) return loading();
    // Without a connection, a notice says so.
    return client.status === "online" && trouble(t("loadFailed"), () => client.wake());
  }

  /** @param {SaleView} view @param {() => Tag} notices */
  function offer(view, notices) {
    const { sale } = view;
    const title = h(embedded ? "h2.title" : "h1", { class: sale.title.length > LONG_TITLE && "long" }, sale.title);
    return h(
      "div.offer.stack",
      null,
      h("div.stack.tight", null, h("p.row", null, phaseBadge(view), discountBadge(view, form.variant(sale))), title),
      price(view, form.variant(sale)),
      countdown(view, client.now()),
      stockBar(view),
      form.draw(view, notices),
      advice(view),
    );
  }

  /** @param {SaleView} view */
  function orders(view) {
    for (const { order } of news.items()) withNews.add(order.id);
    // Of the other orders that came to nothing, only the last one matters.
    const current = view.orders.filter(
      (o) => isActive(o) || o.status === "paid" || withNews.has(o.id) || o === view.orders[view.orders.length - 1],
    );
    return h(
      "div.mine.stack",
      null,
      current.reverse().map((order) => cards.draw(order, view)),
      proof.rank(),
    );
  }

  return {
    title: () => view?.sale.title ?? t(missing ? "noSuchSale" : "loading"),
    draw(notices) {
      if (!view) return h("div.stack", null, notices(), placeholder());
      proof.update(view);
      return h(
        "div.product",
        null,
        offer(view, notices),
        h(
          "div.beside",
          null,
          orders(view),
          !embedded && picture(view.sale),
          h("div.about.stack", null, about(view.sale, !embedded), proof.draw()),
        ),
      );
    },
    close() {
      stop();
      clearTimeout(timer);
      for (const part of [form, cards, proof]) part.close();
    },
  };
}

/** It stays when it has run out, so that what is below it does not move. @param {SaleView} view @param {number} now */
function countdown(view, now) {
  const { sale, phase } = view;
  const next = nextEvent(view, now);
  const over = phase === "drawing" ? sale.draw_at : phase === "ended" && (sale.ended_at ?? sale.ends_at);
  const { label, at } = next ?? { label: phaseText(view), at: over };
  const { days, clock } = clockParts(next ? view.countdownMs : 0);
  const [hours, minutes, seconds] = clock.map((part) => h("span", null, part));
  return h(
    "div.countdown",
    null,
    h("div", null, h("b", { id: "countdown-label" }, label), h("p.small", null, at ? dateTime(at) : "\u00a0")),
    h(
      "div.digits",
      { role: "timer", "aria-labelledby": "countdown-label" },
      days > 0 && h("span", null, t("days", { n: days })),
      [hours, ":", minutes, ":", seconds],
    ),
  );
}

/** @param {SaleView} view */
function advice(view) {
  const { sale, phase, opensAt, orders } = view;
  if (isEmptiedEarly(view)) return h("p.note.warn", null, t(mayReturn(view) ? "emptiedEarlyHeld" : "emptiedEarly"));
  if (phase === "upcoming" && sale.early_access && opensAt === sale.starts_at) {
    return h("p.note.info", null, t("earlyForOthers", { time: dateTime(sale.early_access.starts_at) }));
  }
  const served = orders.some((order) => isActive(order) || order.status === "paid");
  if (shownPhase(view) !== "held" || served || !view.eligible) return false;
  return h("p.note.warn", null, t(canWait(view) ? "allHeldLineText" : "allHeldText"));
}

/** A shop's own checkout may charge postage for what is free here. @param {Sale} sale */
function hasPaymentStep(sale) {
  const costs = sale.postage !== undefined || (sale.variants ?? [sale]).some((each) => priceOf(sale, each) > 0);
  return sale.pay_within_ms > 0 && (costs || (sale.payment_provider === "shop" && Boolean(sale.pay_url)));
}

/** @param {Sale} sale @param {boolean} withDescription */
function about(sale, withDescription) {
  const calledOff = drawCalledOff(sale);
  const facts = [
    t("factLimit", { n: sale.per_user_limit }),
    sale.limit_by && t("factPerson"),
    hasPaymentStep(sale) ? t("factPay", { time: duration(sale.pay_within_ms) }) : t("factNoPay"),
    sale.postage && t("factPostage", { prices: postageText(sale) }),
    awaitsDraw(sale) && !calledOff && t("factDraw"),
    hasLine(sale) && !calledOff && t("factWaitlist"),
    sale.requires_claim && t("factClaim"),
    sale.variants?.some((variant) => variant.requires_claim && !variant.withdrawn) && t("factHeldBack"),
  ];
  return h(
    "section.stack.tight",
    null,
    h("h2", null, t("about")),
    withDescription && sale.description && h("p.muted.lines", null, sale.description),
    h(
      "ul.facts",
      null,
      facts.filter(Boolean).map((fact) => h("li", null, icon("check"), fact)),
    ),
  );
}
