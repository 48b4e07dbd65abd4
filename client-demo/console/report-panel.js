/** @import { Schemas } from "../admin-api.js" */
/** @import { Sale } from "./api.js" */
/** @import { Desk } from "./main.js" */
import { h } from "../shop/shared/dom.js";
import { charts, legend } from "./chart.js";
import { count, details, figure, money, panel, table, words } from "./parts.js";

/** @typedef {Schemas["Outcomes"]} Attempts */

/** @type {Record<string, string>} */
const REFUSALS = {
  not_started: "Too early",
  ended: "Too late",
  insufficient_stock: "Wanted more than was left",
  limit_reached: "At their limit",
  not_eligible: "Not eligible, or blocked",
  rate_limited: "Asked too fast",
  unavailable: "Told to try again",
  internal: "Server error",
};

/** The most frequent first. @param {Attempts} attempts */
const refusalsOf = (attempts) =>
  Object.entries(attempts)
    .filter(([outcome]) => outcome !== "reserved" && outcome !== "waiting")
    .sort(([, a], [, b]) => b - a)
    .map(([code, times]) => ({ reason: REFUSALS[code] ?? words(code), times }));

/** @param {Attempts} attempts */
const refused = (attempts) => refusalsOf(attempts).reduce((sum, { times }) => sum + times, 0);

/** @param {Desk} desk @param {string} saleId */
export function reportPanel({ api, work }, saleId) {
  const report = work.poll(2000, () => api.call("GET /sales/{sale_id}/report", { sale_id: saleId }));
  return (/** @type {Sale} */ sale) =>
    panel(
      "Report",
      legend(),
      report.show((report) => content(report, sale)),
    );
}

/** @param {Schemas["Report"]} report @param {Sale} sale */
function content({ visitors, buyers, attempts, variants, revenue, currency, timeline }, sale) {
  const { reserved = 0, waiting = 0 } = attempts;
  const refusals = refusalsOf(attempts);
  return [
    h("div.stack", null, charts(timeline)),
    h(
      "dl.figures.plain",
      null,
      figure("Came", count(visitors), "signed-in users, within 2%"),
      figure("Tried", count(buyers), "users, within 2%"),
      figure("Won at once", count(reserved), "orders"),
      waiting > 0 && figure(sale.draw_at ? "Entered or waited" : "Joined the line", count(waiting), "orders"),
      figure("Refused", count(refused(attempts)), "attempts"),
      sale.pay_within_ms === 0 && revenue === 0
        ? figure("Revenue", "—", "not known here: the sale has no payment step")
        : figure("Revenue", money({ amount: revenue, currency }), "from paid orders"),
    ),
    refusals.length > 0 &&
      h(
        "div.stack.tight",
        null,
        h("h3", null, "Why attempts were refused"),
        details(refusals.map(({ reason, times }) => [reason, count(times)])),
      ),
    variants.length > 0 &&
      h("div.stack.tight", null, h("h3", null, "Attempts by variant"), demandTable(variants, sale)),
  ];
}

/** @param {Schemas["Report"]["variants"]} variants @param {Sale} sale */
function demandTable(variants, sale) {
  /** @param {Attempts} attempts */
  const total = (attempts) => Object.values(attempts).reduce((sum, times) => sum + times, 0);
  const most = Math.max(1, ...variants.map(({ attempts }) => total(attempts)));
  /** @param {string} id */
  function nameOf(id) {
    const variant = sale.variants?.find((other) => other.id === id);
    return variant ? variant.title || id : `${id} (removed)`;
  }
  return table(variants, "", (variant) => variant.id, {
    Variant: ({ id }) => h("b", null, nameOf(id)),
    "Wanted by": ({ wanted_by }) => count(wanted_by),
    Attempts: ({ attempts }) =>
      h(
        "div.demand",
        null,
        h("span", null, count(total(attempts))),
        h("div.meter", null, h("span.attempts", { style: { width: `${(100 * total(attempts)) / most}%` } })),
      ),
    Won: ({ attempts }) => count(attempts.reserved ?? 0),
    Waited: variants.some(({ attempts }) => attempts.waiting) && (({ attempts }) => count(attempts.waiting ?? 0)),
    Refused: ({ attempts }) => [
      count(refused(attempts)),
      h(
        "p.hint",
        null,
        refusalsOf(attempts)
          .map(({ reason, times }) => `${reason}: ${count(times)}`)
          .join(" · "),
      ),
    ],
  });
}
