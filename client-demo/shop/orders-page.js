/** @import { Listing } from "../sdk/types.js" */
/** @import { Page } from "./main.js" */
/** @import { Shop } from "./visit.js" */
import { hasCode } from "../sdk/errors.js";
import { LiveSales } from "./live-sales.js";
import { Load } from "./load.js";
import { OrderCards } from "./order-card.js";
import { isActive } from "./order-facts.js";
import { emptyState, signInLink } from "./parts.js";
import { h } from "./shared/dom.js";
import { t } from "./words.js";

const PAGE_SIZE = 20;
const MAX_LIVE = 20;
const RELIST_MS = 15_000;

/** @param {Shop} shop @returns {Page} */
export function ordersPage(shop) {
  const { client, account, redraw } = shop;
  const cards = new OrderCards(shop);
  const live = new LiveSales(shop, MAX_LIVE);
  /** @type {Map<string, Load<Listing | undefined>>} */
  const sales = new Map();
  let shown = PAGE_SIZE;

  // Pushes cover only watched sales. An order in another one, made on another device, is found by asking.
  const listed = new Load(
    redraw,
    async (signal) => {
      if (!account.known) return undefined;
      const orders = await client.listOrders({ signal });
      // A sale that is not watched may have been frozen or resumed since it was fetched.
      const saleIds = new Set(orders.flatMap((order) => (isActive(order) ? order.sale_id : [])));
      for (const id of saleIds) if (!live.latest.has(id) && sales.get(id)?.value) void sales.get(id)?.again();
      return orders;
    },
    RELIST_MS,
  );
  const stops = [
    client.on("user", () => {
      // The client has forgotten the last user's orders, which must not read as "no orders".
      if (client.orders().length === 0) listed.value = undefined;
      void listed.again();
    }),
    client.on("status", (status) => status === "online" && client.userId && listed.again()),
  ];

  /** @param {string} id */
  function listingOf(id) {
    // Orders outlive their sale's page.
    const fetchSale = (/** @type {AbortSignal} */ signal) =>
      client
        .getSale(id, { signal })
        .catch((error) => (hasCode(error, "not_found") ? undefined : Promise.reject(error)));
    if (!sales.has(id)) sales.set(id, new Load(redraw, fetchSale));
    return live.latest.get(id) ?? sales.get(id)?.value;
  }

  function list() {
    if (!account.known) {
      const signIn = signInLink(account, "a.button.primary", t("signIn"));
      return emptyState("h2", t("signInForOrders"), t("noOrdersText"), signIn);
    }
    if (!listed.value) return listed.placeholder();
    const newestFirst = client.orders().reverse();
    live.follow([...newestFirst.filter(isActive), ...newestFirst].map((order) => order.sale_id));
    if (newestFirst.length === 0) {
      return emptyState("h2", t("noOrders"), t("noOrdersText"), h("a.button", { href: "#/" }, t("allSales")));
    }
    const showMore = () => {
      shown += PAGE_SIZE;
      redraw();
    };
    // An order that still needs the buyer is never behind "Show more".
    const visible = newestFirst.filter((order, index) => index < shown || isActive(order));
    return h(
      "div.stack",
      null,
      client.status === "online" && listed.note(t("listStale")),
      visible.map((order) => cards.draw(order, listingOf(order.sale_id), true)),
      newestFirst.length > visible.length && h("button.button", { onclick: showMore }, t("showMore")),
    );
  }

  return {
    title: () => t("myOrders"),
    draw: (notices) => h("div.narrow.stack", null, h("h1", null, t("myOrders")), notices(), list()),
    close() {
      for (const part of [listed, cards, ...sales.values()]) part.close();
      for (const stop of stops) stop();
      live.follow([]);
    },
  };
}
