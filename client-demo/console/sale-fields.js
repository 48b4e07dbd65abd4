// Turns a sale into the texts of its form, and back.
/** @import { Sale } from "./api.js" */
import { majorUnits, minorUnits } from "../sdk/money.js";
import { parseExactly } from "./api.js";

/** @typedef {Record<string, string>} Texts by the name of the input; a variant's are `variants[ROW].FIELD` */

export class FieldError extends Error {
  /** @param {string} field @param {string} message */
  constructor(field, message) {
    super(message);
    this.field = field;
  }
}

/** The value of a datetime-local input. @param {string | number} time */
export function localText(time) {
  const date = new Date(time);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
}

/** The zone with its offset on that day, which summer time changes. @param {string} text */
export function zoneAt(text) {
  const format = new Intl.DateTimeFormat("en", { timeZoneName: "longOffset" });
  const offset = format.formatToParts(Date.parse(text) || Date.now()).find(({ type }) => type === "timeZoneName");
  const { timeZone } = format.resolvedOptions();
  return timeZone === "UTC" ? timeZone : `${timeZone}, ${offset?.value.replace("GMT", "UTC")}`;
}

/** @param {Sale} sale @returns {Texts} */
export function textsOf(sale) {
  /** @param {number} [amount] */
  const major = (amount) => (amount === undefined ? "" : majorUnits(amount, sale.currency));
  const variants = (sale.variants ?? []).flatMap(({ id, title = "", stock, price }, row) =>
    Object.entries({ id, title, stock, price: major(price) }).map(([name, value]) => [
      `variants[${row}].${name}`,
      value,
    ]),
  );
  const values = {
    ...sale,
    ...Object.fromEntries(variants),
    price: major(sale.price),
    list_price: major(sale.list_price),
    starts_at: localText(sale.starts_at),
    ends_at: localText(sale.ends_at),
    draw_at: sale.draw_at && localText(sale.draw_at),
    pay_within_ms: sale.pay_within_ms / 1000,
    waitlist: sale.waitlist ? "on" : "",
    accept_late_payment: sale.accept_late_payment ? "on" : "",
    metadata: sale.metadata && JSON.stringify(sale.metadata, null, 2),
  };
  return Object.fromEntries(Object.entries(values).map(([name, value]) => [name, String(value ?? "")]));
}

/**
 * What the form does not show, such as a variant's metadata and the version, comes from the original.
 * @param {Texts} texts
 * @param {number[]} rows the variants' rows; those of the original come first, numbered from 0
 * @param {Sale} [original]
 */
export function saleOf(texts, rows, original) {
  const currency = texts.currency.trim().toUpperCase();
  /**
   * @template T
   * @param {string} name
   * @param {(text: string) => T} parse
   */
  const read = (name, parse) => {
    try {
      return texts[name]?.trim() ? parse(texts[name].trim()) : undefined;
    } catch (error) {
      throw new FieldError(name, /** @type {Error} */ (error).message);
    }
  };
  /** @param {string} text */
  const minor = (text) => minorUnits(text, currency);
  /** @param {"starts_at" | "ends_at" | "draw_at"} name */
  const time = (name) => read(name, (text) => instant(text, original?.[name]));
  const variants = rows.map((row) => ({
    ...original?.variants?.[row],
    id: read(`variants[${row}].id`, String),
    title: read(`variants[${row}].title`, String),
    stock: read(`variants[${row}].stock`, Number),
    price: read(`variants[${row}].price`, minor),
  }));
  const plain = ["id", "title", "description", "image_url", "requires_claim", "payment_provider", "pay_url"];
  return {
    ...original,
    ...Object.fromEntries(plain.map((name) => [name, read(name, String)])),
    currency,
    price: read("price", minor),
    list_price: read("list_price", minor),
    stock: rows.length ? undefined : read("stock", Number),
    variants: rows.length ? variants : undefined,
    per_user_limit: read("per_user_limit", Number),
    max_orders_per_user: read("max_orders_per_user", Number),
    starts_at: time("starts_at"),
    ends_at: time("ends_at"),
    draw_at: time("draw_at"),
    waitlist: Boolean(texts.waitlist),
    pay_within_ms: read("pay_within_ms", (text) => Math.round(Number(text) * 1000)),
    accept_late_payment: texts.accept_late_payment ? true : undefined,
    frozen_at: undefined,
    metadata: read("metadata", parseExactly),
  };
}

/**
 * @param {string} text local time
 * @param {string} [before] kept if it is what the form showed, which has no milliseconds and may name an hour twice
 */
function instant(text, before) {
  const whole = text.length === 16 ? `${text}:00` : text;
  if (before && localText(before) === whole) return before;
  if (localText(whole) !== whole) throw new RangeError("does not exist here, because the clocks go forward then");
  return new Date(whole).toISOString();
}
