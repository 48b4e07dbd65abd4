/** @import { Content } from "../shop/shared/dom.js" */
/** @import { Order, Sale, Stats } from "./api.js" */
import { formatMoney } from "../sdk/money.js";
import { h } from "../shop/shared/dom.js";
import { icon } from "../shop/shared/widgets.js";

/** @type {Record<string, string>} */
const TONES = {
  open: "good",
  entry: "good",
  early_access: "good",
  withdrawn: "warn",
  paid: "good",
  upcoming: "info",
  waiting: "info",
  pending: "info",
  frozen: "info",
  paused: "warn",
  confirmed: "warn",
  sold_out: "hot",
  refund_due: "hot",
  due: "hot",
  partly_refunded: "warn",
  refund_failed: "warn",
  chargeback: "hot",
  rejected: "hot",
  given_up: "hot",
  blocked: "hot",
  disputed: "hot",
  to_ship: "info",
  may_have_shipped: "warn",
  fulfilled: "good",
  unknown_payment: "hot",
};

/** @param {string} name */
export const words = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");

/** @param {string} name a phase, or the status of an order, a payment or a webhook */
export const badge = (name) => h("span.badge", { class: TONES[name] }, words(name));

/** Its units, less those refunded. @param {Order} order */
export const unitsToShip = ({ items }) =>
  items.reduce((sum, { quantity, refunded = 0 }) => sum + quantity - refunded, 0);

/** `2 × adult, 1 × child`. @param {{variant_id?: string, quantity: number}[]} items */
export const unitsText = (items) =>
  items.map(({ variant_id, quantity }) => count(quantity) + (variant_id ? ` × ${variant_id}` : "")).join(", ");

/** Such an order was stored before Flashgate kept a record of shipping. @param {Order} order */
export const mayHaveShipped = (order) =>
  (order.status === "paid" || (order.status === "confirmed" && !order.pay_by)) &&
  unitsToShip(order) > 0 &&
  !(order.fulfillable || order.fulfilled_at || order.disputed || order.user_id.startsWith("erased-"));

/** Its status, and where it stands with shipping. @param {Order} order */
export const orderBadges = (order) =>
  [
    order.status,
    order.refunds && order.status !== "refunded" && "partly_refunded",
    order.disputed && "disputed",
    order.fulfillable && "to_ship",
    order.fulfilled_at && "fulfilled",
    mayHaveShipped(order) && "may_have_shipped",
  ].flatMap((name) => (name ? badge(name) : []));

/** @param {number} value */
export const count = (value) => value.toLocaleString();

/** @param {number} value @param {string} thing */
export const counted = (value, thing) => `${count(value)} ${thing}${value === 1 ? "" : "s"}`;

/** A length of time, in its two largest units. @param {number} ms */
export function duration(ms) {
  const seconds = Math.max(0, ms / 1000);
  if (seconds < 60) return `${count(seconds)} s`;
  const amounts = { d: seconds / 86400, h: (seconds / 3600) % 24, min: (seconds / 60) % 60, s: seconds % 60 };
  const parts = Object.entries(amounts).map(([unit, amount]) => (amount >= 1 ? `${Math.floor(amount)} ${unit}` : ""));
  return parts.slice(parts.findIndex(Boolean)).slice(0, 2).join(" ").trim();
}

/** @param {Partial<Sale>} sale */
export const nameOf = (sale) => `“${sale.title}” (${sale.id})`;

/** @param {Sale} sale @param {number} now */
export const hasEnded = (sale, now) => sale.ended_at !== undefined || Date.parse(sale.ends_at) <= now;

/**
 * Why returned units of the order would not be sold again, if that is so.
 * @param {Order} order @param {Sale | undefined} sale @param {number} now
 */
export function whyNotSoldAgain({ items }, sale, now) {
  if (sale && hasEnded(sale, now)) return "The sale has ended, so nobody can buy returned units.";
  const withdrawn = sale?.variants?.filter(
    ({ id, withdrawn }) => withdrawn && items.some((item) => item.variant_id === id),
  );
  const names = withdrawn?.map(({ id, title }) => title || id).join(" or ");
  return names ? `Nobody can buy returned units of ${names}, which is withdrawn.` : "";
}

/**
 * The sale itself says whether it is paused or over. Only live figures can say that it is open.
 * @param {Sale} sale @param {Stats | undefined} live @param {number} now
 */
export function phaseBadges(sale, live, now) {
  const current = live && live.state.sale_version >= sale.version ? live.state.phase : undefined;
  const phase = current ?? (hasEnded(sale, now) ? "ended" : sale.paused ? "paused" : undefined);
  const early = phase === "upcoming" && Date.parse(sale.early_access?.starts_at ?? "") <= now;
  return [
    phase !== undefined && badge(early ? "early_access" : phase),
    sale.frozen_at !== undefined && badge("frozen"),
  ];
}

/** A refunded order may keep its units, which are then neither paid nor on sale. @param {Stats} stats */
export const paidUnits = ({ sold, refunded = 0 }) => sold - refunded;

/** @param {{amount: number, currency: string}} sum */
export const money = ({ amount, currency }) => formatMoney(amount, currency);

/** @param {Sale} sale */
export function prices({ price, currency, variants }) {
  const all = variants?.map((variant) => variant.price ?? price) ?? [price];
  return [...new Set([Math.min(...all), Math.max(...all)])].map((amount) => money({ amount, currency })).join(" – ");
}

/** @param {string} [time] @param {string} [timeZone] by default the browser's */
export function when(time, timeZone) {
  if (!time) return "—";
  const text = new Date(time).toLocaleString(undefined, {
    ...(new Date(time).getFullYear() === new Date().getFullYear() ? {} : { year: "numeric" }),
    month: "short",
    day: "numeric",
    timeZone,
    timeZoneName: "short",
    hour: "2-digit",
    minute: "2-digit",
    second: "2-digit",
    hourCycle: "h23",
  });
  return h("time", { datetime: time, title: time }, text);
}

/**
 * @param {Content} title
 * @param {{above?: [href: string, text: string], below?: Content, actions?: Content}} [extras]
 */
export function pageHead(title, { above, below, actions } = {}) {
  return h(
    "header.page-head",
    null,
    h(
      "div.stack.tight",
      null,
      above && h("a.back", { href: above[0] }, icon("back"), above[1]),
      h("h1", null, title),
      below && h("p.row.muted", null, below),
    ),
    h("div.row", null, actions),
  );
}

/** @param {string} title @param {Content} aside @param {...Content} content */
export function panel(title, aside, ...content) {
  return h("section.card.stack", null, h("div.row.apart", null, h("h2", null, title), aside), ...content);
}

/** @param {string} label @param {Content} value @param {Content} [note] @param {string} [tone] */
export function figure(label, value, note, tone) {
  return h("div.card.figure", { class: tone }, h("dt", null, label), h("dd", null, value), h("dd.hint", null, note));
}

/** @param {[string, Content][]} entries those without a value are left out */
export function details(entries) {
  const given = entries.filter(([, value]) => value || value === 0);
  return h(
    "dl.details",
    null,
    given.map(([name, value]) => h("div", null, h("dt", null, name), h("dd", null, value))),
  );
}

/**
 * On a phone each row becomes a card, whose cells name their column.
 * @template Row
 * @param {Row[]} rows
 * @param {string} ifEmpty
 * @param {(row: Row) => string} keyOf
 * @param {Record<string, ((row: Row) => Content) | false>} columns those that are false are left out
 */
export function table(rows, ifEmpty, keyOf, columns) {
  if (rows.length === 0) return h("p.nothing.muted", null, ifEmpty);
  const shown = Object.entries(columns).flatMap(([name, cell]) => (cell ? [{ name, cell }] : []));
  const cells = (/** @type {Row} */ row) =>
    shown.map(({ name, cell }) => h("td", { "data-column": name }, h("div", null, cell(row))));
  return h(
    "table",
    null,
    h(
      "thead",
      null,
      h(
        "tr",
        null,
        shown.map(({ name }) => h("th", { scope: "col" }, name)),
      ),
    ),
    h(
      "tbody",
      null,
      rows.map((row) => h("tr", { key: keyOf(row) }, cells(row))),
    ),
  );
}

/** @param {string} id */
export const orderLink = (id) => h("a", { href: `#/orders/${id}` }, h("code", null, id));

/** @param {string} id */
export const saleLink = (id) => h("a", { href: `#/sales/${id}` }, id);

/** To the orders that were fulfilled under it. @param {string} saleId @param {string} reference */
export const referenceLink = (saleId, reference) =>
  h("a", { href: `#/sales/${saleId}?${new URLSearchParams({ reference })}` }, reference);

/** @param {string} id */
export const buyerLink = (id) => h("a", { href: `#/buyer?${new URLSearchParams({ id })}` }, id);

/** @param {string} name */
export const operatorLink = (name) => h("a", { href: `#/log?${new URLSearchParams({ operator: name })}` }, name);

/** @param {Order[]} orders @param {string} ifEmpty @param {"Sale" | "Buyer"} [known] the column that all share */
export function orderTable(orders, ifEmpty, known) {
  return table(orders, ifEmpty, (order) => order.id, {
    Order: (order) => orderLink(order.id),
    Sale: known !== "Sale" && ((order) => saleLink(order.sale_id)),
    Buyer: known !== "Buyer" && ((order) => buyerLink(order.user_id)),
    Units: (order) => unitsText(order.items),
    Amount: money,
    Status: (order) => h("div.row.badges", null, orderBadges(order)),
    Made: (order) => when(order.created_at),
  });
}

/** @param {Stats} stats */
export function progress(stats) {
  const { state, stock, refunded } = stats;
  const paid = paidUnits(stats);
  /** @param {number} units */
  const share = (units) => ({ width: `${stock ? (100 * units) / stock : 0}%` });
  return h(
    "div.stack.tight.progress",
    null,
    h("div.meter", null, h("span.paid", { style: share(paid) }), h("span.unpaid", { style: share(state.unpaid) })),
    h(
      "span.hint",
      null,
      `${count(paid)} paid · ${count(state.unpaid)} unpaid · ${count(state.remaining)} left`,
      refunded ? ` · ${count(refunded)} refunded` : "",
    ),
  );
}
