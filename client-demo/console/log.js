// Who did what: on a page of its own, and beside a sale, an order or a buyer.
/** @import { Schemas } from "../admin-api.js" */
/** @import { Content } from "../shop/shared/dom.js" */
/** @import { Desk, Page } from "./main.js" */
import { h, submitted } from "../shop/shared/dom.js";
import { field, icon } from "../shop/shared/widgets.js";
import { List } from "./list.js";
import {
  buyerLink,
  duration,
  money,
  operatorLink,
  orderLink,
  pageHead,
  panel,
  saleLink,
  table,
  unitsText,
  when,
  words,
} from "./parts.js";
import { shortLabelOf } from "./sale-fields.js";

/** @typedef {Schemas["LogEntry"]} Entry */
/** @typedef {NonNullable<Entry["changes"]>[number]} Change */

/** @type {Record<string, string>} */
const ACTIONS = {
  "sale.create": "Created the sale",
  "sale.edit": "Edited the sale",
  "sale.pause": "Paused the sale",
  "sale.freeze": "Froze the sale",
  "sale.resume": "Resumed the sale",
  "sale.end": "Ended the sale",
  "sale.rebuild": "Refilled the sale in Redis",
  "sale.fulfil": "Fulfilled the sale’s orders",
  "sale.erase": "Erased the sale’s buyers",
  "sale.delete": "Deleted the sale",
  "order.paid": "Recorded a payment",
  "order.cancel": "Cancelled the order",
  "order.extend": "Extended the time to pay",
  "order.fulfil": "Fulfilled the order",
  "order.shipping": "Corrected the address",
  "order.refund": "Refunded the order",
  "order.refund_sent": "Recorded money as sent back",
  "webhook.retry": "Sent webhooks again",
  "user.block": "Blocked the buyer",
  "user.unblock": "Unblocked the buyer",
  "user.erase": "Erased the buyer",
  "operator.add": "Made an operator’s token",
  "operator.remove": "Removed the operator",
};
// The action says these already.
const UNSAID = ["version", "paused", "frozen_at", "ended_at", "draw_seed_hash", "draw_chain"];

/** @type {Record<string, (id: string) => Content>} */
const LINKS = { sale: saleLink, order: orderLink, user: buyerLink };

/** @param {Entry} entry */
const kindOf = (entry) => entry.action.split(".")[0];

/** @param {string} name @param {unknown} value @param {unknown} currency @param {string} [zone] @returns {Content} */
function valueOf(name, value, currency, zone) {
  if (value === undefined) return "none";
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (name === "items" && Array.isArray(value)) return unitsText(value);
  const text = typeof value === "string" ? value : Array.isArray(value) ? value.join(", ") : JSON.stringify(value);
  if (/(^|\.)metadata(\.|$)/.test(name)) return text;
  if (typeof value === "string" && /(_at|^pay_by)$/.test(name)) return when(value, zone);
  if (typeof value !== "number") return text;
  if (name === "pay_within_ms") return duration(value);
  if (!/price$|^amount$|^postage\./.test(name)) return text;
  return typeof currency === "string" ? money({ amount: value, currency }) : `${text} minor units`;
}

/** @param {Partial<Entry>} entry @param {string} [currency] the sale's, as it is now @param {string} [zone] */
export function changesOf({ changes = [], action }, currency, zone) {
  const isOfOrder = action?.startsWith("order.");
  const currencies = changes.find(({ field }) => field === "currency") ?? { from: currency, to: currency };
  /** @param {Change} change */
  function line({ field, from, to }) {
    if (field === "more_fields") return `and ${to} more`;
    const [, variant, name = field] = /^variants\.([\w-]+)\.?(.*)$/.exec(field) ?? [];
    if (!name) return `Variant ${variant} ${to === undefined ? "removed" : "added"}`;
    const label = variant
      ? `${shortLabelOf(`variants.${name}`) ?? words(name)} of ${variant}`
      : (shortLabelOf(name) ?? words(name));
    if (isOfOrder && from === undefined) return [`${label}: `, valueOf(name, to, currencies.to)].flat();
    return [
      `${label}: `,
      valueOf(name, from, currencies.from, zone),
      " → ",
      valueOf(name, to, currencies.to, zone),
    ].flat();
  }
  return changes
    .filter(({ field }) => !UNSAID.includes(field) && !(isOfOrder && field === "currency"))
    .map((change) => h("p.hint", null, line(change)));
}

/** @param {Entry[]} entries @param {boolean} withTarget @param {(saleId: string) => string | undefined} currencyOf */
const logTable = (entries, withTarget, currencyOf) =>
  table(entries, "Nothing is in the log.", (entry) => entry.id, {
    What: (entry) => [
      h("b", null, ACTIONS[entry.action] ?? entry.action),
      ...changesOf(entry, currencyOf(entry.sale_id ?? entry.target)),
    ],
    To: withTarget && ((entry) => LINKS[kindOf(entry)]?.(entry.target) ?? entry.target),
    Who: (entry) => operatorLink(entry.operator),
    When: (entry) => when(entry.at),
  });

/**
 * @param {Desk} desk
 * @param {"sale" | "order" | "user"} kind a sale and a user can have the same id
 * @param {string} target
 */
export function logPanel({ api, work }, kind, target) {
  const filter = kind === "sale" ? { about: target } : { target };
  const list = new List(work, "log", 3000, (page) => api.call("GET /log", { ...page, ...filter, sort: "newest" }));
  /** @param {Entry[]} entries */
  const own = (entries) => entries.filter((entry) => kindOf(entry) === kind || (kind === "sale" && entry.sale_id));
  return (/** @type {string} */ currency = "") =>
    panel(
      "Who did what",
      false,
      ...list.show(({ entries }) => logTable(own(entries), kind === "sale", () => currency || undefined)),
    );
}

/** @type {Page} */
export const logPage = ({ api, work }) => {
  const [operator, target] = ["operator", "target"].map((name) => work.query.get(name) ?? "");
  const list = new List(work, "after", 3000, (page) =>
    api.call("GET /log", { ...page, operator, about: target, sort: "newest" }),
  );
  const currencies = work.poll(
    60_000,
    async () => new Map((await api.sales()).map((sale) => [sale.id, sale.currency])),
  );

  /** @param {SubmitEvent} event */
  function onsubmit(event) {
    const filters = Object.entries(submitted(event)).map(([name, text]) => [name, text.trim()]);
    location.hash = `#/log?${new URLSearchParams(filters.filter(([, text]) => text))}`;
  }

  return () => [
    pageHead("Log", { below: "Every change that was made here, from the command line or by the shop’s backend." }),
    h(
      "form.card.search",
      { role: "search", onsubmit },
      field("Operator", { name: "operator", value: operator }),
      field("Sale, order or user id", { name: "target", value: target }),
      h("button.button.primary", null, icon("search"), "Filter"),
    ),
    panel(
      "Newest first",
      false,
      ...list.show(({ entries }) => logTable(entries, true, (id) => currencies.value?.get(id))),
    ),
  ];
};
