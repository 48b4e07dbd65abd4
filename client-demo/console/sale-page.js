/** @import { Order } from "../sdk/types.js" */
/** @import { Sale, Stats } from "./api.js" */
/** @import { Page } from "./main.js" */
import { h } from "../shop/shared/dom.js";
import { ask, clockParts, field, icon } from "../shop/shared/widgets.js";
import { Chart } from "./chart.js";
import { CROWD, sendCrowd } from "./crowd.js";
import { badge, count, details, figure, money, orderTable, pageHead, panel, when, words } from "./parts.js";
import { Pager } from "./work.js";

/** @typedef {{ok: boolean, violations: {promise: number, message: string}[], counts: Record<string, number>}} Audit */

const STATUSES = ["waiting", "confirmed", "paid", "refunded", "expired", "cancelled", "rejected", "missed"];

/** @type {Page} */
export const salePage = ({ api, work, status }, id) => {
  const path = `/sales/${id}`;
  const chart = new Chart();
  /** @type {Sale | undefined} */
  let sale;
  /** @type {Stats | undefined} */
  let stats;
  /** @type {Audit | undefined} */
  let audit;
  let statusFilter = "";
  /** @type {Pager<Order>} */
  const orders = new Pager("orders", (page) => api.get(`${path}/orders`, { ...page, status: statusFilter }));

  /** @param {Sale} latest */
  const take = (latest) => void (sale = sale && sale.version > latest.version ? sale : latest);

  async function refresh() {
    const latest = /** @type {Stats} */ (await api.get(`${path}/stats`));
    const { now, remaining, unpaid, sale_version } = latest.state;
    if (!stats || Date.parse(now) >= Date.parse(stats.state.now)) {
      stats = latest;
      chart.add({ at: Date.parse(now), remaining, unpaid, paid: latest.sold });
    }
    if (!sale || sale.version < sale_version) take(await api.get(path));
  }
  // The sale's settings and its Pause button must be there even when its figures are not.
  void work.act(async () => take(await api.get(path)));
  void work.poll(1000, refresh);
  void work.poll(3000, () => orders.refresh());

  /** @param {"pause" | "resume" | "end"} verb @param {string} done @param {object} [body] */
  async function command(verb, done, body) {
    take(await api.call("POST", `${path}/${verb}`, body));
    await refresh();
    return done;
  }

  /** @param {Sale} sale */
  const hasEnded = (sale) => sale.ended_at !== undefined || stats?.state.phase === "ended";

  /** @param {Sale} sale */
  async function freeze(sale) {
    const text =
      (hasEnded(sale) ? "" : "Nobody can buy, and the line stands still. ") +
      "Every buyer’s time to pay stops and no order expires until you resume. Buyers can still pay.";
    if (await ask({ title: `Freeze “${sale.title}”?`, text, yes: "Freeze the sale", no: "Cancel" })) {
      return command("pause", "The sale is frozen.", { freeze: true });
    }
  }

  /** @param {Sale} sale */
  async function thaw(sale) {
    const text =
      (hasEnded(sale) ? "The sale stays ended. " : "Selling starts again. ") +
      "Every unpaid order gets back the time that it was frozen, and can expire again.";
    if (await ask({ title: `Resume “${sale.title}”?`, text, yes: "Resume the sale", no: "Keep it frozen" })) {
      return command("resume", "The time to pay is running again.");
    }
  }

  async function end() {
    const text = "This is final. Nobody can buy any more and the line is closed; open orders can still be paid.";
    if (await ask({ title: "End this sale?", text, yes: "End the sale", no: "Keep selling" })) {
      return command("end", "The sale has ended.");
    }
  }

  /** @param {Sale} sale */
  async function changeStock(sale) {
    const stocks = sale.variants ?? [{ id: "", title: "Total stock", stock: sale.stock }];
    const number = { type: "number", min: 0, required: true };
    const answer = await ask({
      title: "Change the stock",
      text: "Give the total on sale, with what is already held or sold. Added units go to the waitlist first.",
      fields: stocks.map(({ id, title, stock }) =>
        field(title || id, { ...number, name: `stock-${id}`, value: stock }),
      ),
      yes: "Save stock",
      no: "Cancel",
    });
    if (!answer) return;
    const change = sale.variants
      ? { variants: sale.variants.map((variant) => ({ ...variant, stock: Number(answer[`stock-${variant.id}`]) })) }
      : { stock: Number(answer["stock-"]) };
    take(await api.call("PUT", path, { ...sale, ...change, frozen_at: undefined }));
    await refresh();
    return "The stock is changed.";
  }

  /** @param {Sale} sale */
  function actions(sale) {
    const edit = h("a.button", { href: `#${path}/edit` }, "Edit");
    const freezing = sale.frozen_at
      ? work.button("Resume", () => thaw(sale))
      : work.button("Freeze", () => freeze(sale));
    if (hasEnded(sale)) return [freezing, edit];
    const pausing = sale.paused
      ? work.button("Resume", () => command("resume", "The sale is running again."))
      : work.button("Pause", () => command("pause", "The sale is paused. Payments and expiry go on."));
    const crowd = () => sendCrowd(api, id).then(() => `${count(CROWD)} simulated buyers are on their way.`);
    return [
      status().demo && work.button([icon("bolt"), "Send in a crowd"], crowd, "primary"),
      !sale.frozen_at && pausing,
      freezing,
      work.button("Change stock", () => changeStock(sale)),
      edit,
      work.button("End", end, "danger"),
    ];
  }

  function orderTools() {
    const onchange = (/** @type {{target: HTMLSelectElement}} */ { target }) => {
      statusFilter = target.value;
      return work.act(() => orders.restart());
    };
    return h(
      "div.row.tools",
      null,
      h(
        "select",
        { "aria-label": "Status of the orders", onchange },
        h("option", { value: "" }, "Any status"),
        STATUSES.map((value) => h("option", { value }, words(value))),
      ),
      work.button("Export CSV", () => api.download(`${path}/export`, `${id}-orders.csv`)),
    );
  }

  async function runAudit() {
    audit = undefined;
    audit = await api.get(`${path}/audit`);
  }

  return () => {
    if (!sale) return work.placeholder();
    const below = [
      stats && badge(stats.state.phase),
      sale.frozen_at && badge("frozen"),
      h("code", null, id),
      stats && timeLeft(sale, stats),
    ];
    return [
      pageHead(sale.title, { above: ["#/", "Sales"], below, actions: actions(sale) }),
      work.messages(),
      stats && figures(sale, stats),
      stats && panel("Units, live", chart.legend(), chart.draw(stats.stock)),
      h(
        "div.columns",
        null,
        panel("Settings", false, settings(sale, stats)),
        panel(
          "Audit",
          work.button("Run audit", runAudit),
          h("div.stack", { "aria-live": "polite" }, auditReport(audit, sale.currency)),
        ),
      ),
      panel("Orders", orderTools(), orderTable(orders.rows, "No orders here yet.", "Buyer"), orders.buttons(work)),
    ];
  };
};

/** @param {Sale} sale @param {Stats} stats */
function timeLeft(sale, { state }) {
  if (state.phase === "ended") return false;
  const now = Date.parse(state.now);
  const drawAhead = sale.draw_at && now < Date.parse(sale.draw_at);
  const next = now < Date.parse(sale.starts_at) ? "Starts" : drawAhead ? "Draw" : "Ends";
  const { days, clock } = clockParts(state.countdown_ms);
  return h("span.small", null, `${next} in ${days ? `${days}d ` : ""}${clock.join(":")}`);
}

/** @param {Sale} sale @param {Stats} stats */
function figures(sale, { state, stock, sold, backlog }) {
  return h(
    "dl.figures",
    null,
    figure("Remaining", count(state.remaining), `of ${count(stock)} units`),
    figure("Unpaid", count(state.unpaid), "held, may return"),
    figure("Paid", count(sold), sale.pay_within_ms ? "units sold" : "no payment step"),
    figure("Waiting", count(state.waiting), "orders in line"),
    figure("Backlog", count(backlog), "waiting to be stored"),
  );
}

/** @param {Sale} sale @param {Stats} [stats] */
function settings(sale, stats) {
  const left = stats?.state.remaining_by_variant ?? {};
  const variants = sale.variants?.map(({ id, title, stock }) =>
    h("div", null, `${title || id}: ${id in left ? count(left[id]) : "?"} of ${count(stock)} left`),
  );
  return details([
    ["Price", money({ amount: sale.price, currency: sale.currency })],
    ["Variants", variants],
    ["Starts", when(sale.starts_at)],
    ["Draw", sale.draw_at && when(sale.draw_at)],
    [sale.ended_at ? "Ended" : "Ends", when(sale.ended_at ?? sale.ends_at)],
    ["Frozen since", sale.frozen_at && when(sale.frozen_at)],
    ["Limit per buyer", count(sale.per_user_limit)],
    ["Waitlist", sale.waitlist || sale.draw_at ? "Yes" : "No"],
    [
      "Payment",
      sale.pay_within_ms ? `${sale.payment_provider}, within ${count(sale.pay_within_ms / 1000)} s` : "No payment step",
    ],
    [
      "Late payment",
      sale.pay_within_ms > 0 && (sale.accept_late_payment ? "Accepted if the units are free" : "Owed back"),
    ],
    ["Required claim", sale.requires_claim],
    ["Seed hash", sale.draw_seed_hash && h("code", null, sale.draw_seed_hash)],
    ["Seed", sale.draw_seed && h("code", null, sale.draw_seed)],
  ]);
}

/** @param {Audit | undefined} audit @param {string} currency */
function auditReport(audit, currency) {
  if (!audit)
    return h("p.muted", null, "Compares both stores: nothing oversold, stranded, lost, doubled or wrongly kept.");
  return [
    audit.ok && h("p.note.good", null, "Every promise holds."),
    ...audit.violations.map(({ promise, message }) => h("p.note.hot", null, `Promise ${promise}: ${message}`)),
    details(
      Object.entries(audit.counts ?? {}).map(([name, value]) => [
        words(name),
        name.endsWith("_amount") ? money({ amount: value, currency }) : count(value),
      ]),
    ),
  ];
}
