/** @import { Flashgate, Order } from "../sdk/types.js" */
/** @import { Shop } from "./visit.js" */
/** @import { Content } from "./shared/dom.js" */
/** @import { Word } from "./words.js" */
import { SLOW_MS, trouble } from "./load.js";
import { signInLink } from "./parts.js";
import { h } from "./shared/dom.js";
import { icon } from "./shared/widgets.js";
import { t } from "./words.js";

/** @typedef {{word: Word, title: string, lasts: () => boolean, refusal?: unknown}} Failure */

/** What the buyer must know on every page: about the connection, the sign-in, and an action whose page they have left. */
export class Notices {
  /** Getting a token has failed, and has not worked since. */
  signInFailed = false;
  /** @type {Map<string, Failure>} by sale */
  #failures = new Map();
  #startedAt = performance.now();
  /** Since when the connection has been up, and waiting for its sign-in. @type {number | undefined} */
  #signingInSince;

  /** @param {Flashgate} client @param {{id: string, title?: string}} sale @param {{code?: string}} refusal */
  purchaseFailed(client, { id, title }, refusal) {
    const stored = () => client.orders(id).filter((order) => order.version > 1).length;
    const before = stored();
    // Nothing is sent before the sign-in.
    const word = refusal.code === "timeout" && client.userId ? "noAnswer" : "notPlaced";
    /** @type {Failure} */
    const failure = { word, title: title ?? id, refusal, lasts: () => stored() === before };
    this.#failures.set(id, failure);
    if (!title) {
      const named = client.getSale(id).then(({ sale }) => (failure.title = sale.title));
      named.catch(() => {});
    }
  }

  /**
   * @param {Flashgate} client
   * @param {Order} order
   * @param {Word} word
   * @param {(order: Order) => boolean} isUndone the change may arrive although its answer was lost
   */
  changeFailed(client, { id, sale_id, sale_title }, word, isUndone) {
    const lasts = () => client.orders(sale_id).some((order) => order.id === id && isUndone(order));
    this.#failures.set(sale_id, { word, title: sale_title, lasts });
  }

  /** Hands a purchase's refusal over to its sale's page. @param {string} saleId */
  takeRefusal(saleId) {
    const refusal = this.#failures.get(saleId)?.refusal;
    if (refusal) this.#failures.delete(saleId);
    return refusal;
  }

  forgetFailures() {
    this.#failures.clear();
  }

  /** @param {Shop} shop @param {Content} [news] */
  draw(shop, news) {
    for (const [saleId, { lasts }] of this.#failures) if (!lasts()) this.#failures.delete(saleId);
    const failures = [...this.#failures].map(([saleId, { word, title, refusal }]) => {
      const forget = () => this.#failures.delete(saleId);
      const link = h("a", { href: `#/sale/${saleId}`, onclick: refusal ? undefined : forget }, t("openSale"));
      return dismissible(shop, [t(word, { sale: title }), " ", !shop.surface.embedded && link], forget);
    });
    return h("div.notices.stack.tight", null, this.#connection(shop), this.#signIn(shop), failures, news);
  }

  /** @param {Shop} shop */
  #connection({ client, account }) {
    const signingIn = client.status === "online" && account.known && !client.userId;
    this.#signingInSince = signingIn ? (this.#signingInSince ?? performance.now()) : undefined;
    const stalled = this.#signingInSince !== undefined && performance.now() - this.#signingInSince > SLOW_MS;
    const neverConnected = client.status === "connecting" && performance.now() - this.#startedAt > SLOW_MS;
    if (neverConnected) return trouble(t("cannotConnect"), () => client.wake());
    if (client.status === "reconnecting") return trouble(t("offline"), () => client.wake());
    return (this.signInFailed || stalled) && !client.userId && trouble(t("signInFailed"), () => client.refreshToken());
  }

  /** @param {Shop} shop */
  #signIn(shop) {
    const { account, client } = shop;
    if (!account.trouble) return false;
    const user = client.userId;
    const link = user ? t("linkRefusedStill", { user }) : t("linkRefused");
    const again = !user && account.loginURL && signInLink(account, "a", t("signInAgain"));
    const text = account.trouble === "link" ? link : t("signInLapsed");
    return dismissible(shop, [text, " ", again], () => account.dismissTrouble());
  }
}

/**
 * @param {Shop} shop
 * @param {Content} content
 * @param {() => void} dismiss
 * @param {Record<string, string>} [props]
 */
export function dismissible({ redraw }, content, dismiss, props = { role: "alert" }) {
  const onclick = () => {
    dismiss();
    redraw();
  };
  return h(
    "div.note.warn.with-action",
    props,
    h("p", null, content),
    h("button.button.quiet", { type: "button", onclick, "aria-label": t("dismiss") }, icon("close")),
  );
}
