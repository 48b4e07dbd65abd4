/** @import { Order, Payment, PaymentMethod, Sale } from "../sdk/types.js" */
/** @import { Shop } from "./visit.js" */
import { needsAddress, pendingPayment, timeToPayMs } from "../sdk/index.js";
import { Load } from "./load.js";
import { awaitsPayment } from "./order-facts.js";
import { h } from "./shared/dom.js";
import { countdownText, explain, money, t } from "./words.js";

/**
 * The way to pay Alipay on this device; none means the QR code.
 * @param {string[]} [offered]
 * @returns {PaymentMethod | undefined}
 */
function methodHere(offered = []) {
  const isPhone = /Mobi|Android/.test(navigator.userAgent);
  return offered.includes("mobile_web") && (isPhone || !offered.includes("qr")) ? "mobile_web" : undefined;
}

/** The part of an unpaid order's card that leads to the provider's page. */
export class PaymentStep {
  #shop;
  #closed = new AbortController();
  #asking = false;
  /** Why the last `pay` gave no page. @type {any} */
  #failure;
  /** The reply to `pay`, which may come before the order that has it. @type {Payment | undefined} */
  #replied;
  /** The id of the payment that was last waited for. @type {string | undefined} */
  #awaited;
  /** The id of the open payment as last shown. @type {string | undefined} */
  #shown;
  /** The open payment's QR code, as the address of a blob. @type {Load<string> | undefined} */
  #qr;
  /** As last told to a screen reader. @type {"preparing" | "paymentReady" | undefined} */
  #news;

  /** @param {Shop} shop */
  constructor(shop) {
    this.#shop = shop;
  }

  close() {
    this.#closed.abort();
    this.#dropQR();
  }

  /** @param {Order} order @param {Sale} [sale] */
  draw(order, sale) {
    if (!awaitsPayment(order)) return void this.#dropQR();
    const leftMs = timeToPayMs(order, sale, this.#shop.client.now()) ?? 0;
    const pending = pendingPayment(order);
    const frozen = sale?.frozen_at !== undefined;
    // Only the sale can tell whether the time is up or has stopped.
    const timeIsUp = sale && leftMs === 0 && !frozen && !pending;
    const open = openPayment(order, this.#replied);
    if (this.#failure?.reason === "address" && sale?.postage && !needsAddress(order, sale)) this.#failure = undefined;
    if (timeIsUp || open?.id !== this.#shown) {
      this.#failure = undefined;
      this.#dropQR();
    }
    this.#shown = open?.id;
    if (timeIsUp) return h("p.note.warn", null, t("timeUp"));

    if (!open && pending) this.#waitFor(order, pending);
    this.#announce(open ? this.#news && "paymentReady" : pending && "preparing");
    const time = countdownText(leftMs);
    return h(
      "div.stack",
      null,
      frozen && notice("time-stopped", t("timeStopped"), t("timeStoppedText", { time })),
      !frozen && !pending && leftMs > 0 && h("p.note.warn.time-left", { role: "timer" }, t("timeLeft", { time })),
      (open || !pending) && this.#failure !== undefined && h("p.note.hot", { role: "alert" }, this.#failureText()),
      open && this.#howToPay(order, open),
      !open && pending && notice("preparing", t("preparing"), t("preparingText")),
      !open &&
        !pending &&
        (sale && needsAddress(order, sale) ? h("p.note.info", null, t("addressFirst")) : this.#offer(order)),
    );
  }

  #failureText() {
    return this.#failure.code === "timeout" ? t("payFailed") : explain(this.#failure);
  }

  /** @param {"preparing" | "paymentReady" | undefined} news */
  #announce(news) {
    if (news && news !== this.#news) this.#shop.announce(t(news));
    this.#news = news;
  }

  /**
   * After a reload nobody is asking. The page would come anyway, but only `pay` hears of a refusal.
   * @param {Order} order
   * @param {Payment} pending
   */
  #waitFor(order, pending) {
    if (this.#awaited === pending.id) return;
    this.#awaited = pending.id;
    void this.#ask(order, pending.method);
  }

  /** @param {Order} order */
  #offer(order) {
    const last = order.payments?.slice(-1)[0];
    const lapsed = last?.status === "closed" && last.url !== undefined;
    const label = order.amount ? t("pay", { amount: money(order.amount, order.currency) }) : t("toCheckout");
    return h(
      "div.stack",
      null,
      lapsed && h("p.note", null, t("pageLapsed")),
      this.#payButton(order, "button.button.primary.big", label),
    );
  }

  /** @param {Order} order @param {string} selector @param {string} label */
  #payButton(order, selector, label) {
    const onclick = async () => {
      const card = `#order-${order.id}`;
      await this.#ask(order, methodHere(this.#shop.config.alipay_methods));
      // During a long wait the buyer may have gone on to type an address.
      this.#shop.surface.focusUnlessTyping(this.#failure ? card : `${card} .paying a`);
    };
    return h(selector, { onclick, "aria-disabled": this.#asking }, this.#asking ? t("opening") : label);
  }

  /** @param {Order} order @param {PaymentMethod} [method] */
  async #ask(order, method) {
    if (this.#asking) return;
    const { client, redraw } = this.#shop;
    this.#asking = true;
    this.#failure = undefined;
    redraw();
    try {
      this.#replied = await client.pay(order, { method, signal: this.#closed.signal });
    } catch (error) {
      this.#failure = error;
    }
    this.#asking = false;
    redraw();
  }

  /** @param {Order} order @param {Payment} payment */
  #howToPay(order, payment) {
    if (!payment.url || !/^(https?|alipays?):/i.test(payment.url)) return h("p.note", null, t("payAtShop"));
    const scannable = payment.method !== "mobile_web";
    const qr = scannable ? (this.#qr ??= this.#loadQR(order)) : undefined;
    const here = methodHere(this.#shop.config.alipay_methods);
    const openedElsewhere = payment.provider === "alipay" && payment.method !== here;
    return h(
      "div.paying",
      null,
      qr?.value && h("img.qr", { src: qr.value, alt: t("qr") }),
      qr && !qr.value && h("div.qr.missing", null, qr.note(t("qrFailed")) || t("loading")),
      h(
        "div.stack",
        null,
        h("p.muted", null, t(scannable ? "scan" : "payInAlipay")),
        h("a.button.primary", { href: payment.url, target: "_blank", rel: "noopener" }, t("openPayment")),
        openedElsewhere && this.#payButton(order, "button.button", t(here ? "switchToMobile" : "switchToQR")),
      ),
    );
  }

  /** @param {Order} order */
  #loadQR(order) {
    const { client, redraw } = this.#shop;
    return new Load(redraw, async (signal) => URL.createObjectURL(await client.paymentQR(order, { signal })));
  }

  #dropQR() {
    this.#qr?.close();
    if (this.#qr?.value) URL.revokeObjectURL(this.#qr.value);
    this.#qr = undefined;
  }
}

/** @param {string} name @param {string} title @param {string} text */
function notice(name, title, text) {
  return h("div.note.info.stack.tight", { class: name }, h("h3", null, title), h("p", null, text));
}

/** The payment that can be paid now, whichever tab opened it. @param {Order} order @param {Payment} [replied] */
function openPayment({ payments = [] }, replied) {
  const closed = payments.some(({ id, status }) => id === replied?.id && status !== "open");
  if (replied?.status === "open" && !closed) return replied;
  return payments.find(({ status, url }) => status === "open" && url);
}
