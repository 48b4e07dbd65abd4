/** @import { BuyOptions, Item, Sale, Variant } from "../sdk/types.js" */
/** @import { SignIn } from "./visit.js" */
/** @import { Live } from "./sale-facts.js" */
/** @import { Content } from "./shared/dom.js" */
import {
  awaitsDraw,
  canWait,
  isEmptiedEarly,
  mayReturn,
  offeredVariants,
  priceOf,
  remainingOf,
  shownPhase,
  stockOf,
  variantOf,
} from "./sale-facts.js";
import { h } from "./shared/dom.js";
import { icon } from "./shared/widgets.js";
import { ROOT } from "./site.js";
import { money, t, wordFor } from "./words.js";

/** @type {Record<string, string>} */
const TONES = {
  open: "hot",
  early: "hot",
  upcoming: "info",
  entry: "good",
  drawing: "good",
  held: "warn",
  paused: "warn",
};
const PICTURE_AGAIN_MS = 30_000;

/** @type {Set<string>} */
const brokenPictures = new Set();

/** @param {Live} live */
export const phaseText = (live) => t(wordFor("phase", shownPhase(live)));

/** @param {Live} live */
export const phaseBadge = (live) => h("span.badge.phase", { class: TONES[shownPhase(live)] }, phaseText(live));

/** What the countdown runs to, if it runs. @param {Live} live @param {number} now */
export function nextEvent(live, now) {
  const { sale, phase, opensAt } = live;
  const nothingToWaitFor = isEmptiedEarly(live) && !mayReturn(live) && !canWait(live);
  if (phase === "ended" || phase === "drawing" || nothingToWaitFor) return undefined;
  if (phase === "upcoming" || (phase === "paused" && now < Date.parse(opensAt))) {
    return { label: t(opensAt === sale.starts_at ? "startsIn" : "earlyIn"), at: opensAt };
  }
  if (awaitsDraw(sale) && now < Date.parse(sale.starts_at)) return { label: t("presaleEndsIn"), at: sale.starts_at };
  if (sale.draw_at && awaitsDraw(sale) && now < Date.parse(sale.draw_at)) {
    return { label: t("drawIn"), at: sale.draw_at };
  }
  return { label: t("endsIn"), at: sale.ends_at };
}

/** `Concert, Adult × 2, Child × 1`. @param {string} saleTitle @param {Omit<Item, "unit_price">[]} items */
export function goodsIn(saleTitle, items) {
  /** @param {Omit<Item, "unit_price">} item @param {number} index */
  const named = ({ title, variant_id, quantity }, index) =>
    `${[index === 0 && saleTitle, title || variant_id].filter(Boolean).join(", ")}\u00a0×\u00a0${quantity}`;
  return items.map(named).join(", ");
}

/** That for a purchase. @param {Sale} sale @param {Pick<BuyOptions, "variantId" | "quantity" | "items">} purchase */
export function goods(sale, { variantId, quantity = 1, items }) {
  const named = (items ?? [{ variantId, quantity }]).map((item) => ({
    variant_id: item.variantId,
    title: variantOf(sale, item.variantId)?.title,
    quantity: item.quantity,
  }));
  return goodsIn(sale.title, named);
}

/** The title stands beside every picture, so a screen reader skips it. @param {Sale} [sale] */
export function picture(sale) {
  const url = sale?.image_url;
  if (!url || brokenPictures.has(url)) return h("div.picture", null, icon("bag"));
  const onerror = () => {
    brokenPictures.add(url);
    setTimeout(() => brokenPictures.delete(url), PICTURE_AGAIN_MS);
  };
  // The gateway's own pictures are under its prefix. Any other path belongs to the host.
  const src = url.startsWith("/shop/img/") ? ROOT.pathname + url.slice(1) : url;
  return h("img.picture", { src, alt: "", onerror });
}

/**
 * The price of the chosen variant, or else those at which the visitor can buy.
 * @param {Live} live
 * @param {Variant} [chosen]
 */
function pricesOf(live, chosen) {
  const offered = offeredVariants(live);
  const inStock = offered.filter((variant) => remainingOf(live, variant) > 0);
  const variants = chosen ? [chosen] : ([inStock, offered].find((some) => some.length > 0) ?? [live.sale]);
  const prices = variants.map((variant) => priceOf(live.sale, variant));
  return { lowest: Math.min(...prices), highest: Math.max(...prices), list: live.sale.list_price ?? 0 };
}

/** @param {Live} live @param {Variant} [chosen] */
export function price(live, chosen) {
  const { currency } = live.sale;
  const { lowest, highest, list } = pricesOf(live, chosen);
  return h(
    "p.price",
    null,
    lowest < highest && h("span.muted.small", null, t("from")),
    h("strong", null, money(lowest, currency)),
    list > lowest && h("s", null, h("span.unseen", null, `${t("was")} `), money(list, currency)),
  );
}

/** @param {Live} live @param {Variant} [chosen] */
export function discountBadge(live, chosen) {
  const { lowest, list } = pricesOf(live, chosen);
  const percent = list > lowest ? Math.floor(((list - lowest) * 100) / list) : 0;
  return percent > 0 && h("span.badge.good.discount", null, t("percentOff", { n: percent }));
}

/** @param {Live} live */
export function stockBar(live) {
  const { sale, state, phase } = live;
  const { total, remaining } = stockOf(live);
  /** @param {number} units */
  const share = (units) => ({ width: `${total ? (100 * units) / total : 0}%` });

  let left = t("left", { n: remaining, total });
  if ((phase === "upcoming" && remaining === total) || (awaitsDraw(sale) && phase !== "open" && phase !== "sold_out"))
    left = t("onOffer", { n: remaining });
  else if (remaining === 0) left = t(mayReturn(live) ? "allHeld" : "gone");
  const others = [
    state.unpaid > 0 && remaining > 0 && t("unpaid", { n: state.unpaid }),
    state.waiting > 0 && t(awaitsDraw(sale) ? "entered" : "inLine", { n: state.waiting }),
  ];
  const values = { "aria-valuemin": 0, "aria-valuemax": total, "aria-valuenow": remaining };
  return h(
    "div.stock.stack.tight",
    null,
    h(
      "div.meter",
      { role: "meter", "aria-label": t("stock"), "aria-valuetext": left, ...values },
      h("span.free", { style: share(remaining) }),
      h("span.held", { style: share(Math.min(state.unpaid, total - remaining)) }),
    ),
    h("p.row.apart", null, h("b", null, left), h("span.muted", null, others.filter(Boolean).join(" · "))),
  );
}

/**
 * @param {string} heading the tag
 * @param {string} title
 * @param {string} text
 * @param {Content} [action]
 */
export function emptyState(heading, title, text, action) {
  return h("div.empty", null, icon("bag"), h(heading, null, title), h("p.muted", null, text), action);
}

/** @param {SignIn} account @param {string} selector @param {string} text */
export function signInLink(account, selector, text) {
  if (!account.loginURL) return h("p.note", null, t(account.howToSignIn));
  return h(selector, { href: account.loginURL, onclick: () => account.rememberPage() }, text);
}
