/** @import { Sale, Stats, Status } from "./api.js" */
/** @import { Page } from "./main.js" */
import { h } from "../shop/shared/dom.js";
import { icon } from "../shop/shared/widgets.js";
import { CROWD, saleForCrowd, sendCrowd } from "./crowd.js";
import { badge, count, figure, money, pageHead, panel, progress, table, when } from "./parts.js";
import { Pager } from "./work.js";

/** @param {Sale} sale */
const isOver = (sale) => sale.ended_at !== undefined || Date.parse(sale.ends_at) <= Date.now();

/** Sales that are not over come first, the earliest on top; then the others, the latest on top. @param {Sale} sale */
const sortKey = (sale) =>
  isOver(sale) ? 1e15 - Date.parse(sale.ended_at ?? sale.ends_at) : Date.parse(sale.starts_at);

/** @type {Page} */
export const overviewPage = ({ api, work, status }) => {
  /** @type {Map<string, Stats>} */
  const stats = new Map();
  /** @type {Pager<Sale>} */
  const pager = new Pager("sales", async ({ limit, after = "0" }) => {
    const all = (await api.sales()).sort((a, b) => sortKey(a) - sortKey(b));
    const end = Number(after) + Number(limit);
    const sales = all.slice(Number(after), end);
    // A sale without figures is still listed; its own page says what is wrong.
    await Promise.allSettled(sales.map(async ({ id }) => stats.set(id, await api.get(`/sales/${id}/stats`))));
    return { sales, next: end < all.length ? String(end) : undefined };
  });
  void work.poll(2000, () => pager.refresh());

  async function showSellOut() {
    if (!pager.rows) await pager.refresh();
    const id = await saleForCrowd(api, pager.rows ?? [], stats);
    await sendCrowd(api, id);
    location.hash = `#/sales/${id}`;
  }

  const invitation = () =>
    h(
      "section.invitation.row.apart",
      null,
      h(
        "div",
        null,
        h("h2", null, "See a sell-out"),
        h("p", null, `${count(CROWD)} simulated buyers connect, rush a sale, and most of the winners pay.`),
      ),
      work.button([icon("bolt"), "Send in a crowd"], showSellOut, "primary"),
    );

  /** @param {Sale} sale @param {(stats: Stats) => import("../shop/shared/dom.js").Content} show */
  const live = (sale, show) => {
    const found = stats.get(sale.id);
    return found ? show(found) : "—";
  };

  return () => [
    pageHead("Sales", { actions: h("a.button.primary", { href: "#/new-sale" }, icon("plus"), "New sale") }),
    work.messages(),
    status().demo && invitation(),
    health(status()),
    panel(
      "All sales",
      false,
      table(pager.rows, "There are no sales yet.", (sale) => sale.id, {
        Sale: (sale) => [
          h("a.strong", { href: `#/sales/${sale.id}` }, sale.title),
          h("p.hint", null, sale.id, sale.rehearsal && " · rehearsal"),
        ],
        Phase: (sale) =>
          h(
            "div.row",
            null,
            live(sale, ({ state }) => badge(state.phase)),
            sale.frozen_at && badge("frozen"),
          ),
        Price: (sale) => money({ amount: sale.price, currency: sale.currency }),
        Units: (sale) => live(sale, progress),
        Starts: (sale) => when(sale.starts_at),
      }),
      pager.buttons(work),
    ),
  ];
};

/** @param {Status} status */
function health(status) {
  const { owed, webhooks_given_up: givenUp } = status;
  return h(
    "dl.figures",
    null,
    figure("Connections", count(status.connections), "on this node"),
    figure("Order backlog", count(status.order_backlog), "waiting to be stored"),
    figure("Relay backlog", count(status.relay_backlog), "waiting to be pushed"),
    figure("Webhook backlog", count(status.webhook_backlog), `${count(givenUp)} given up`, givenUp ? "alarm" : ""),
    figure(
      "Money owed",
      owed.length ? owed.map((sum) => h("div", null, money(sum))) : "None",
      owed.length ? h("a", { href: "#/refunds" }, "See refunds") : "to buyers",
      owed.length ? "alarm" : "",
    ),
  );
}
