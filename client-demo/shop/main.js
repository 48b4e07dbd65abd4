/** @import { Content, Tag } from "./shared/dom.js" */
/** @import { Config, Shop } from "./visit.js" */
import { Account } from "./account.js";
import { nameOfShop, takeBrand } from "./brand.js";
import { footer, header, newsBanner, tabTitle } from "./frame.js";
import { listPage } from "./list-page.js";
import { LiveSales } from "./live-sales.js";
import { Load } from "./load.js";
import { ordersPage } from "./orders-page.js";
import { salePage } from "./sale-page.js";
import { ScrollMemory } from "./scroll.js";
import { batched, byId, focusSoon, h, render } from "./shared/dom.js";
import { fetchConfig, route } from "./site.js";
import { Surface } from "./surface.js";
import { startVisit } from "./visit.js";
import { locale, t } from "./words.js";

/**
 * @typedef {object} Page
 * @property {() => string} title
 * @property {(notices: () => Tag) => Content} draw it places the notices where they move no button
 * @property {() => void} [drawn]
 * @property {() => void} close
 */

const MAX_SALES_WITH_ORDERS = 10;

const config = await loadConfig();
const account = new Account(config);
const scroll = new ScrollMemory();
const redraw = batched(draw);
let announcement = "";

/** @type {Shop} */
const shop = {
  ...startVisit(config, account, redraw),
  surface: new Surface(document, byId("app")),
  redraw,
  announce(text) {
    announcement = text;
    redraw();
  },
};
const { client, notices, news } = shop;

// A turn in any sale is told, whichever page is open.
const salesWithOrders = new LiveSales(shop, MAX_SALES_WITH_ORDERS);
/** @type {ReturnType<typeof news.items>} */
let unseen = [];
let page = openPage();

/** @returns {Promise<Config>} */
function loadConfig() {
  document.documentElement.lang = locale();
  return new Promise((resolve) => {
    /** @type {Load<Config>} */
    const load = new Load(
      () => (load.value ? resolve(load.value) : render(byId("app"), h("main.wrap", null, load.placeholder()))),
      fetchConfig,
    );
  });
}

function openPage() {
  const { saleId, orders, tag } = route();
  if (saleId) return salePage(shop, saleId);
  return orders ? ordersPage(shop) : listPage(shop, tag);
}

function draw() {
  salesWithOrders.follow(news.saleIds());
  document.documentElement.lang = locale();
  render(
    byId("app"),
    h("button.button.skip", { onclick: () => focusSoon("main") }, t("skip")),
    header(shop),
    h(
      "main.wrap",
      { tabindex: -1, key: location.hash },
      page.draw(() => notices.draw(shop, newsBanner(shop, unseen))),
    ),
    footer(shop, account),
    h("div.unseen", { id: "announcer", role: "status" }, announcement),
  );
  // The styles leave room for what is fixed to the bottom of the screen.
  document.documentElement.classList.toggle("docked", document.querySelector(".dock") !== null);
  document.documentElement.classList.toggle("docked-notes", document.querySelector(".dock .note") !== null);
  document.documentElement.classList.toggle("with-news", unseen.length > 0);
  scroll.drawn();
  page.drawn?.();
  look();
  document.title = [...tabTitle(shop, page.title()), nameOfShop(config)].join(" · ");
}

/** Only the drawn page tells which orders are in sight. */
function look() {
  const summary = () => unseen.map(({ order, turn }) => `${order.id} ${turn}`).join();
  const before = summary();
  unseen = news.outOfSight(shop.surface);
  if (summary() !== before) redraw();
}

addEventListener("hashchange", () => {
  if (account.takeToken()) client.refreshToken();
  scroll.moved();
  page.close();
  page = openPage();
  draw();
  document.querySelector("main")?.focus({ preventScroll: true });
});
addEventListener("scroll", look, { passive: true });
account.onChangeElsewhere(() => {
  client.refreshToken();
  redraw();
});
takeBrand(config);
draw();
