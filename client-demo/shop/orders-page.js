/** @import { Sale } from "../sdk/types.js" */
/** @import { Page, Shop } from "./main.js" */
import { LiveSales } from "./live-sales.js";
import { isActive, OrderCards } from "./order-card.js";
import { emptyState, loading, signInLink } from "./parts.js";
import { h } from "./shared/dom.js";
import { explain, t } from "./words.js";

const PAGE_SIZE = 20;
const RELIST_MS = 15_000;

/** @param {Shop} shop @returns {Page} */
export function ordersPage(shop) {
  const { client, account, redraw } = shop;
  const cards = new OrderCards(shop);
  const live = new LiveSales(shop);
  const closed = new AbortController();
  /** @type {Map<string, Sale | undefined>} */
  const sales = new Map();
  let listed = false;
  /** @type {unknown} */
  let failure;
  let shown = PAGE_SIZE;

  // Pushes cover only watched sales. An order in another one, made on another device, is found by asking.
  async function relist() {
    if (!client.userId || (listed && document.hidden)) return;
    try {
      await client.listOrders({ signal: closed.signal });
      listed = true;
      // A sale that is not watched may have been frozen or resumed since it was fetched.
      const saleIds = new Set(client.orders().flatMap((order) => (isActive(order) ? order.sale_id : [])));
      for (const id of saleIds) if (sales.has(id) && !live.latest.has(id)) fetchSale(id);
    } catch (error) {
      failure = error;
    }
    redraw();
  }
  const stops = [client.on("user", relist), client.on("status", (status) => status === "online" && relist())];
  const timer = setInterval(relist, RELIST_MS);
  void relist();

  /** @param {string} id */
  function fetchSale(id) {
    // Orders outlive their sale's page, and are then shown under its id.
    client.getSale(id, { signal: closed.signal }).then(
      ({ sale }) => sales.set(id, sale) && redraw(),
      () => {},
    );
  }

  /** @param {string} id */
  function saleOf(id) {
    if (!sales.has(id)) {
      sales.set(id, undefined);
      fetchSale(id);
    }
    return live.latest.get(id)?.sale ?? sales.get(id);
  }

  function list() {
    if (!account.known) {
      return emptyState(
        "h2",
        t("signInForOrders"),
        t("noOrdersText"),
        signInLink(account, "a.button.primary", t("signIn")),
      );
    }
    if (!listed) return failure ? h("p.note.hot", { role: "alert" }, explain(failure)) : loading();
    const orders = client.orders().reverse();
    live.follow([...orders.filter(isActive), ...orders].map((order) => order.sale_id));
    if (orders.length === 0) {
      return emptyState("h2", t("noOrders"), t("noOrdersText"), h("a.button", { href: "#/" }, t("allSales")));
    }
    const showMore = () => {
      shown += PAGE_SIZE;
      redraw();
    };
    return h(
      "div.stack",
      null,
      orders.slice(0, shown).map((order) => cards.draw(order, saleOf(order.sale_id), true)),
      orders.length > shown && h("button.button", { onclick: showMore }, t("showMore")),
    );
  }

  return {
    title: () => t("myOrders"),
    draw: () => h("div.narrow.stack", null, h("h1", null, t("myOrders")), list()),
    close() {
      closed.abort();
      clearInterval(timer);
      for (const stop of stops) stop();
      live.follow([]);
      cards.close();
    },
  };
}
