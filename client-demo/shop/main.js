/** @import { Content } from "./shared/dom.js" */
import { Flashgate } from "../sdk/index.js";
import { Account } from "./account.js";
import { listPage } from "./list-page.js";
import { ordersPage } from "./orders-page.js";
import { signInLink } from "./parts.js";
import { salePage } from "./sale-page.js";
import { batched, byId, focusSoon, h, render } from "./shared/dom.js";
import { icon } from "./shared/widgets.js";
import { explain, locale, switchLanguage, t } from "./words.js";

/**
 * @typedef {object} Shop what every page is given
 * @property {Flashgate} client
 * @property {Account} account
 * @property {string[]} alipayMethods
 * @property {() => void} redraw
 * @property {(text: string) => void} announce tells a screen reader
 */

/**
 * @typedef {object} Page
 * @property {() => string} title
 * @property {() => Content} draw
 * @property {() => void} close
 * @property {(error: unknown) => void} [fail] shows the refusal of a purchase that was taken up after a reload
 */

const config = await (await fetch("/shop/config.json")).json();
const account = new Account(config);
const client = new Flashgate({ token: () => account.token() });
const redraw = batched(draw);
let announcement = "";

/** @type {Shop} */
const shop = {
  client,
  account,
  alipayMethods: config.alipay_methods ?? [],
  redraw,
  announce(text) {
    announcement = text;
    redraw();
  },
};

let page = openPage();

function openPage() {
  const saleId = /^#\/sale\/([\w-]+)$/.exec(location.hash)?.[1];
  if (saleId) return salePage(shop, saleId);
  return location.hash === "#/orders" ? ordersPage(shop) : listPage(shop);
}

function draw() {
  document.documentElement.lang = locale();
  document.title = `${page.title()} · Flashgate`;
  render(
    byId("app"),
    h("button.button.skip", { onclick: () => focusSoon("main") }, t("skip")),
    header(),
    h("div.offline", { role: "status" }, client.status === "reconnecting" && h("p.note.warn", null, t("offline"))),
    h("main.wrap", { tabindex: -1, key: location.hash }, page.draw()),
    footer(),
    h("div.unseen", { id: "announcer", role: "status" }, announcement),
  );
}

function header() {
  /** @param {string} href @param {string} text */
  const link = (href, text) =>
    h("a.button.quiet", { href, "aria-current": (location.hash || "#/") === href && "page" }, text);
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
      h("a.brand", { href: "#/" }, icon("bolt"), "Flashgate"),
      h("nav", { "aria-label": t("menu") }, link("#/", t("sales")), link("#/orders", t("myOrders"))),
      h("button.button.quiet", { lang: locale() === "zh-CN" ? "en" : "zh-CN", onclick: translate }, t("otherLanguage")),
      h("span.link-state", { class: client.status }, h("span", null, t(`link.${client.status}`))),
    ),
  );
}

function footer() {
  const signOut = () => account.forgetToken() && client.refreshToken();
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

addEventListener("hashchange", () => {
  if (account.takeToken()) client.refreshToken();
  page.close();
  page = openPage();
  draw();
  scrollTo(0, 0);
  document.querySelector("main")?.focus({ preventScroll: true });
});
account.onChangeElsewhere(() => {
  client.refreshToken();
  redraw();
});
client.on("status", redraw);
client.on("user", redraw);
client.on("order", redraw);
client.on("error", (error) => {
  if (error.code === "unauthorized") {
    if (account.forgetToken() && account.guest) client.refreshToken();
    shop.announce(explain(error));
  } else if (error.code !== "unavailable") page.fail?.(error);
});
// The time left to pay runs on where no sale's countdown does.
setInterval(redraw, 1000);
draw();
