/** @import { Shop } from "./main.js" */
import { awaitsPayment } from "./order-facts.js";
import { signInLink } from "./parts.js";
import { h } from "./shared/dom.js";
import { icon } from "./shared/widgets.js";
import { forgetDrafts } from "./shipping-form.js";
import { route } from "./site.js";
import { locale, switchLanguage, t } from "./words.js";

/** @param {Shop} shop */
export function header({ client, redraw }) {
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
      h("a.brand", { href: "#/" }, icon("bolt"), h("span", null, "Flashgate")),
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

/** @param {Shop} shop */
export function footer({ client, account }) {
  const signOut = () => {
    account.signOut();
    forgetDrafts();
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

/** What starts the tab's title, for a buyer who waits in another tab. @param {Shop} shop */
export function tabNews({ client, account }) {
  const orders = client.orders();
  if (orders.some(awaitsPayment)) return t("tab.pay");
  if (account.trouble === "lapsed" && !client.userId) return t("tab.signIn");
  const places = orders.flatMap(({ status, ahead }) => (status === "waiting" && ahead !== undefined ? ahead + 1 : []));
  if (places.length > 0) return t("tab.place", { n: Math.min(...places) });
  const won = orders.some(({ status, sale_id }) => status === "confirmed" && sale_id === route().saleId);
  return won && t("status.settled");
}
