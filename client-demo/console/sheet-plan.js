// What applying a sheet would do, as the node has planned it.
/** @import { Schemas } from "../admin-api.js" */
/** @import { Sale } from "./api.js" */
import { h } from "../shop/shared/dom.js";
import { explain } from "./api.js";
import { changesOf } from "./log.js";
import { count, counted, panel, prices, saleLink, table, when } from "./parts.js";

/** @typedef {Schemas["Plan"]} Plan */
/** @typedef {Plan["sales"][number]} Planned */

/** @param {Plan} plan */
export function stepsOf({ sales, missing }) {
  const isRefused = (/** @type {Planned} */ { refusal }) => refusal && refusal.code !== "needs_force";
  const taken = sales.filter((each) => !isRefused(each));
  return {
    refused: sales.filter(isRefused),
    dangerous: taken.filter(({ refusal }) => refusal),
    made: taken.filter(({ current }) => !current),
    changed: taken.filter(({ current, changes }) => current && changes),
    same: taken.filter(({ current, changes }) => current && !changes),
    pruned: missing.filter(({ has_orders }) => !has_orders),
    kept: missing.filter(({ has_orders }) => has_orders),
  };
}

/** `2 to make, 1 to change and 0 to delete`. @param {Plan} plan */
export function summaryOf(plan) {
  const { made, changed, pruned } = stepsOf(plan);
  return `${counted(made.length, "sale")} to make, ${count(changed.length)} to change and ${count(pruned.length)} to delete`;
}

/** @param {Planned} planned */
export const whereIs = ({ row, sale }) => (row ? `Row ${row} (${sale.id})` : `Sale ${sale.id}`);

/** @param {Planned} planned */
export const refusalOf = (planned) => `${whereIs(planned)}: ${explain(planned.refusal?.message)}`;

/** @param {Sale} sale */
const stockOf = ({ variants, stock = 0 }) =>
  variants?.map(({ id, title, stock, pool }) =>
    h("p", null, `${title || id}: ${stock === undefined ? `pool ${pool}` : count(stock)}`),
  ) ?? count(stock);

/** @param {Plan} plan @param {string} zone */
export function planPanels(plan, zone) {
  const { refused, made, changed, same, pruned, kept } = stepsOf(plan);
  /** @template {{sale: Sale}} Row @param {string} title @param {Row[]} rows @param {Parameters<typeof table<Row>>[3]} columns */
  const section = (title, rows, columns) =>
    rows.length > 0 &&
    panel(
      `${title} (${count(rows.length)})`,
      false,
      table(rows, "", ({ sale }) => sale.id, columns),
    );
  /** @param {Planned} planned */
  const named = (planned) => [
    h("b", null, planned.sale.title),
    h("p.hint", null, whereIs(planned)),
    planned.refusal && h("p.note.warn", null, explain(planned.refusal.message)),
  ];
  const stored = {
    Sale: (/** @type {{sale: Sale}} */ { sale }) => [h("b", null, sale.title), h("p.hint", null, saleLink(sale.id))],
    Starts: (/** @type {{sale: Sale}} */ { sale }) => when(sale.starts_at, zone),
  };
  return [
    section("Refused", refused, { Why: refusalOf }),
    section("To make", made, {
      Sale: named,
      Price: ({ sale }) => prices(sale),
      Stock: ({ sale }) => stockOf(sale),
      Starts: stored.Starts,
      Ends: ({ sale }) => when(sale.ends_at, zone),
    }),
    section("To change", changed, { Sale: named, Changes: (each) => changesOf(each, each.sale.currency, zone) }),
    section("To delete", pruned, stored),
    section("Missing from the sheet, but kept for their orders", kept, stored),
    same.length > 0 && h("p.muted", null, `${counted(same.length, "sale")} would stay the same.`),
  ];
}
