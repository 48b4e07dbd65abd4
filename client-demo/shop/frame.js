/** @import { Account } from "./account.js" */
/** @import { News } from "./news.js" */
/** @import { Shop } from "./visit.js" */
import { brandMark } from "./brand.js";
import { forgetNews } from "./news.js";
import { dismissible } from "./notices.js";
import { signInLink } from "./parts.js";
import { h } from "./shared/dom.js";
import { forgetDrafts } from "./shipping-form.js";
import { route } from "./site.js";
import { locale, switchLanguage, t } from "./words.js";

/** @type {Record<string, import("./words.js").Word>} */
const TAB_WORDS = { pay: "tab.pay", won: "status.settled" };

/** @param {Shop} shop */
export function header({ config, client, redraw }) {
  const { saleId, orders } = route();
  /** @param {string} href @param {string} text @param {boolean} [current] */
  const link = (href, text, current) => h("a.button.quiet", { href, "aria-current": current && "page" }, text);
  const translate = () => {
    switchLanguage();
    redraw();
  };
  return h(
    "header.top",
    null,
    h(
      "div.wrap",
      null,
      h("a.brand", { href: "#/", class: config.name && "own" }, brandMark(config)),
      h(
        "nav",
        { "aria-label": t("menu") },
        link("#/", t("sales"), !saleId && !orders),
        link("#/orders", t("myOrders"), orders),
      ),
      h("button.button.quiet", { lang: locale() === "zh-CN" ? "en" : "zh-CN", onclick: translate }, t("otherLanguage")),
      h("span.link-state", { class: client.status }, h("span", null, t(`link.${client.status}`))),
    ),
  );
}

/** @param {Shop} shop @param {Account} account */
export function footer({ client }, account) {
  const signOut = () => {
    account.signOut();
    forgetDrafts();
    forgetNews();
    client.refreshToken();
  };
  return h(
    "footer",
    null,
    h(
      "div.wrap.row.apart",
      null,
      h("p", null, t(account.guest ? "demoShop" : "poweredBy")),
      h(
        "p.row",
        null,
        client.userId && t("signedInAs", { user: client.userId }),
        client.userId && !account.guest && h("button.button.quiet", { onclick: signOut }, t("signOut")),
        !account.known && account.loginURL && signInLink(account, "a.button.quiet", t("signIn")),
      ),
    ),
  );
}

/** The most urgent of the news that is out of sight. @param {Shop} shop @param {ReturnType<News["items"]>} items */
export function newsBanner(shop, [first, ...others]) {
  if (!first) return false;
  const { order, turn } = first;
  const onclick = () => shop.surface.focusSoon(`#order-${order.id}`);
  const link = h("a", { href: `#/sale/${order.sale_id}`, onclick }, t(turn === "pay" ? "goPay" : "seeOrder"));
  const more = others.length > 0 && [" · ", h("a", { href: "#/orders" }, t("moreNews", { n: others.length }))];
  const content = [t(`news.${turn}`, { sale: order.sale_title }), " ", link, ...(more || [])];
  return dismissible(shop, content, () => shop.news.dismiss(order), { class: "news", role: "status" });
}

/**
 * The parts of the tab's title. News comes first, with the name of its own sale, for a buyer who waits in another tab.
 * @param {Shop} shop
 * @param {string} pageTitle
 */
export function tabTitle({ client, account, news }, pageTitle) {
  const [first] = news.items();
  if (first) return [t(TAB_WORDS[first.turn] ?? "tab.news"), first.order.sale_title];
  if (account.trouble === "lapsed" && !client.userId) return [t("tab.signIn"), pageTitle];
  const orders = client.orders();
  const [nearest] = orders
    .flatMap(({ status, ahead, sale_title }) =>
      status === "waiting" && ahead !== undefined ? { ahead, sale_title } : [],
    )
    .sort((a, b) => a.ahead - b.ahead);
  if (nearest) return [t("tab.place", { n: nearest.ahead + 1 }), nearest.sale_title];
  const won = orders.some(({ status, sale_id }) => status === "confirmed" && sale_id === route().saleId);
  return won ? [t("status.settled"), pageTitle] : [pageTitle];
}
