/** @import { Sale, Stats, Status } from "./api.js" */
/** @import { Page } from "./main.js" */
/** @import { Source } from "./source.js" */
import { h } from "../shop/shared/dom.js";
import { icon } from "../shop/shared/widgets.js";
import { failedWebhooks, STORES } from "./alarms.js";
import { CROWD, saleForCrowd, sendCrowd } from "./crowd.js";
import { List } from "./list.js";
import {
  count,
  figure,
  hasEnded,
  money,
  pageHead,
  panel,
  phaseBadges,
  prices,
  progress,
  table,
  when,
} from "./parts.js";

/** @type {Page} */
export const overviewPage = ({ api, work, status, may }) => {
  const wanted = () => work.query.get("q") ?? "";

  /** Sales that are not over come first, the earliest on top; then the others, the latest on top. @param {Sale} sale */
  const sortKey = (sale) =>
    hasEnded(sale, api.now()) ? 1e15 - Date.parse(sale.ended_at ?? sale.ends_at) : Date.parse(sale.starts_at);

  /** @param {Sale} sale */
  const matches = (sale) =>
    [sale.id, sale.title, ...(sale.tags ?? [])].join("\n").toLowerCase().includes(wanted().trim().toLowerCase());

  const list = new List(work, "after", 2000, async ({ limit, after = "0" }) => {
    const all = (await api.sales()).filter(matches).sort((a, b) => sortKey(a) - sortKey(b));
    const end = Number(after) + limit;
    // Once the list has taken this page, its new rows get their figures at once.
    const sales = all.slice(Number(after), end);
    if (!sales.every(({ id }) => stats.value?.has(id))) setTimeout(() => stats.refresh());
    return { sales, next: end < all.length ? String(end) : undefined };
  });

  /** A sale without figures is still listed; its own page says what is wrong. @param {Sale[]} sales */
  async function statsOf(sales) {
    const read = sales.map(({ id }) => api.call("GET /sales/{sale_id}/stats", { sale_id: id }).catch(() => undefined));
    return new Map((await Promise.all(read)).map((stats, index) => [sales[index].id, stats]));
  }
  // Apart from the list, which must not wait for Redis.
  /** @type {Source<Map<string, Stats | undefined>>} */
  const stats = work.poll(2000, () => statsOf(list.source.value?.sales ?? []));

  async function showSellOut() {
    const { sales } = await list.source.read();
    const id = await saleForCrowd(api, sales, await statsOf(sales));
    await sendCrowd(api, id);
    await work.go(`#/sales/${id}`);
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
      work.button("Send in a crowd", showSellOut, { style: "primary", icon: icon("bolt") }),
    );

  /** @param {Sale} sale */
  function units({ id }) {
    const live = stats.live?.get(id);
    if (live) return progress(live);
    return h("span.hint", null, stats.trouble || stats.value?.has(id) ? "No live figures" : "Loading…");
  }

  /** @param {Sale[]} sales */
  const saleTable = (sales) =>
    table(sales, wanted() ? "No sale matches." : "There are no sales yet.", (sale) => sale.id, {
      Sale: (sale) => [
        h("a.strong", { href: `#/sales/${sale.id}` }, sale.title),
        h("p.hint", null, remarks(sale).join(" · ")),
      ],
      Phase: (sale) => h("div.row", null, phaseBadges(sale, stats.live?.get(sale.id), api.now())),
      Price: prices,
      Units: units,
      Starts: (sale) => when(sale.starts_at),
    });

  const onchange = (/** @type {{target: HTMLInputElement}} */ { target }) => list.filter("q", target.value);
  const finder = { type: "search", "aria-label": "Find a sale", placeholder: "Title, id or tag", onchange };

  return () => [
    pageHead("Sales", {
      actions: may("admin") && [
        h("a.button", { href: "#/sheet" }, "Apply a sheet"),
        h("a.button.primary", { href: "#/new-sale" }, icon("plus"), "New sale"),
      ],
    }),
    may("admin") && status.value?.demo && invitation(),
    status.value && h("div", { class: status.trouble && "stale" }, health(status.value)),
    panel(
      "All sales",
      h("div.row.tools", null, h("input", { ...finder, value: wanted() })),
      ...list.show(({ sales }) => saleTable(sales)),
    ),
  ];
};

/** @param {Sale} sale */
const remarks = ({ id, rehearsal, unlisted, tags = [] }) =>
  [id, rehearsal && "rehearsal", unlisted && "unlisted", ...tags.map((tag) => `#${tag}`)].filter(Boolean);

/** Without the database, the node knows only its own connections and stores. @param {Status} status */
function health(status) {
  const { owed, stores, order_backlog: orders, relay_backlog: relay, webhook_backlog: webhooks } = status;
  const failed = failedWebhooks(status);
  const troubled = stores.filter(({ state }) => state !== "up").map(({ name }) => STORES[name].title);
  const known = (/** @type {number | undefined} */ value) => (value === undefined ? "—" : count(value));
  const sums = owed?.map((sum) => h("div", null, money(sum)));
  return h(
    "dl.figures",
    null,
    troubled.length
      ? figure("Stores", "Failing", troubled.join(", "), "bad")
      : figure("Stores", "Up", "both take writes"),
    figure("Connections", count(status.connections), "on this node"),
    figure("Order backlog", known(orders), "waiting to be stored"),
    figure("Relay backlog", known(relay), "waiting to be pushed"),
    figure(
      "Webhook backlog",
      known(webhooks),
      failed ? `${count(failed)} failed` : "waiting to be sent",
      failed ? "bad" : "",
    ),
    sums?.length
      ? figure("Money owed", sums, h("a", { href: "#/refunds" }, "See refunds"), "bad")
      : figure("Money owed", sums ? "None" : "—", "to buyers"),
  );
}
