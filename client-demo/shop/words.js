import { formatMoney } from "../sdk/money.js";
import { en } from "./en.js";
import { clockParts, storage } from "./shared/widgets.js";
import { zh } from "./zh.js";

/** @typedef {keyof typeof en} Word */

/** @type {Record<string, Word>} */
const REASONS = { orders: "error.too_many_orders", address: "addressFirst", postage: "error.other_postage" };

const LANGUAGE = "flashgate.language";
const saved = storage("localStorage");

let language = saved.get(LANGUAGE) ?? navigator.languages.find((tag) => /^(en|zh)\b/.test(tag))?.slice(0, 2) ?? "en";

/** The browser's own variety of the language, which decides how dates and numbers look. */
export function locale() {
  return language === "zh" ? "zh-CN" : (navigator.languages.find((tag) => /^en-[A-Z]{2}$/.test(tag)) ?? "en");
}

/** A buy button speaks the language of the page around it, if it can. @param {string | undefined} tag */
export function useLanguage(tag) {
  if (tag) language = /^zh\b/i.test(tag) ? "zh" : "en";
}

export function switchLanguage() {
  language = language === "zh" ? "en" : "zh";
  saved.set(LANGUAGE, language);
}

/**
 * @param {Word} word
 * @param {Record<string, string | number>} [values] for the `{names}` in the text
 */
export function t(word, values = {}) {
  return (language === "zh" ? zh : en)[word].replace(/\{(\w+)\}/g, (_, name) => values[name].toLocaleString(locale()));
}

/**
 * The word for a phase, status or code, which may be one that this page has never heard of.
 * @param {"phase" | "status" | "error" | "cancelled"} group
 * @param {string} name
 * @returns {Word}
 */
export function wordFor(group, name) {
  const word = `${group}.${name}`;
  return word in en ? /** @type {Word} */ (word) : `${group}.other`;
}

/** The server's own message is never shown: it is for programmers, and in English. @param {any} error */
export const explain = (error) =>
  t(error?.limitBy ? "error.otherAccount" : (REASONS[error?.reason] ?? wordFor("error", error?.code)));

/** @param {number} amount @param {string} currency */
export const money = (amount, currency) => formatMoney(amount, currency, locale());

/** @param {string} time */
export function dateTime(time) {
  const parts = /** @type {const} */ ({ month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });
  return new Date(time).toLocaleString(locale(), { ...parts, timeZoneName: "short" });
}

/** `04:59`, `01:04:59` or `2d 01:04:59`. @param {number} ms */
export function countdownText(ms) {
  const { days, clock } = clockParts(ms);
  if (days) return `${t("days", { n: days })} ${clock.join(":")}`;
  return clock.slice(clock[0] === "00" ? 1 : 0).join(":");
}

/** `5 minutes`, in the largest unit that is exact. @param {number} ms */
export function duration(ms) {
  const units = Object.entries({ day: 86_400_000, hour: 3_600_000, minute: 60_000 });
  const [unit, size] = units.find(([, size]) => ms % size === 0) ?? ["second", 1000];
  return (ms / size).toLocaleString(locale(), { style: "unit", unit, unitDisplay: "long" });
}
