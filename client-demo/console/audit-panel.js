/** @import { Schemas } from "../admin-api.js" */
/** @import { Desk } from "./main.js" */
import { h } from "../shop/shared/dom.js";
import { count, details, money, panel, when, words } from "./parts.js";

const RUN = "Run audit";

/** @param {Desk} desk @param {string} saleId */
export function auditPanel({ api, work }, saleId) {
  /** @type {{audit: Schemas["Audit"], at: string} | undefined} */
  let last;

  async function run() {
    const audit = await api.call("GET /sales/{sale_id}/audit", { sale_id: saleId });
    last = { audit, at: new Date(api.now()).toISOString() };
    if (!work.closed) return;
    const tone = /** @type {"good" | "hot"} */ (audit.ok ? "good" : "hot");
    return { tone, text: `The audit of ${saleId} found ${audit.ok ? "no" : "a"} broken promise.` };
  }

  /** @param {string} currency */
  function result(currency) {
    if (work.isRunning(RUN)) return h("p.muted", null, "Auditing… A large sale takes some minutes.");
    if (!last)
      return h("p.muted", null, "Compares both stores: nothing oversold, stranded, lost, doubled or wrongly kept.");
    const { ok, violations, counts } = last.audit;
    return [
      h(
        "p.note",
        { class: ok ? "good" : "hot" },
        ok ? "Every promise held at " : "Promises were broken at ",
        when(last.at),
        ".",
      ),
      ...violations.map(({ promise, message }) => h("p.note.hot", null, `Promise ${promise}: ${message}`)),
      details(
        Object.entries(counts).map(([name, value]) => [
          words(name),
          name.endsWith("_amount") ? money({ amount: value, currency }) : count(value),
        ]),
      ),
    ];
  }

  return (/** @type {string} */ currency) =>
    panel("Audit", work.button(RUN, run), h("div.stack", { "aria-live": "polite" }, result(currency)));
}
