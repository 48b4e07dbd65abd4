/** @import { Flashgate, Order } from "../sdk/types.js" */
/** @import { Shop } from "./main.js" */
/** @import { Word } from "./words.js" */
import { SLOW_MS, trouble } from "./load.js";
import { signInLink } from "./parts.js";
import { h } from "./shared/dom.js";
import { icon } from "./shared/widgets.js";
import { t } from "./words.js";

/** What the buyer must know on every page: about the connection, the sign-in, and an action whose page they have left. */
export class Notices {
  /** Getting a token has failed, and has not worked since. */
  signInFailed = false;
  /** @type {Map<string, {word: Word, lasts: () => boolean, refusal?: unknown}>} by sale */
  #failures = new Map();
  #startedAt = performance.now();

  /** @param {Flashgate} client @param {string} saleId @param {{code?: string}} refusal */
  purchaseFailed(client, saleId, refusal) {
    const stored = () => client.orders(saleId).filter((order) => order.version > 1).length;
    const before = stored();
    const word = refusal.code === "timeout" ? "noAnswer" : "notPlaced";
    this.#failures.set(saleId, { word, refusal, lasts: () => stored() === before });
  }

  /**
   * @param {Flashgate} client
   * @param {Order} order
   * @param {Word} word
   * @param {(order: Order) => boolean} isUndone the change may arrive although its answer was lost
   */
  changeFailed(client, { id, sale_id }, word, isUndone) {
    const lasts = () => client.orders(sale_id).some((order) => order.id === id && isUndone(order));
    this.#failures.set(sale_id, { word, lasts });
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

  /** @param {Shop} shop */
  draw(shop) {
    for (const [saleId, { lasts }] of this.#failures) if (!lasts()) this.#failures.delete(saleId);
    const failures = [...this.#failures].map(([saleId, { word, refusal }]) => {
      const forget = () => this.#failures.delete(saleId);
      const link = h("a", { href: `#/sale/${saleId}`, onclick: refusal ? undefined : forget }, t("openSale"));
      return dismissible(shop, [t(word), " ", link], forget);
    });
    return h("div.notices.stack.tight", null, this.#connection(shop), this.#signIn(shop), failures);
  }

  /** @param {Shop} shop */
  #connection({ client }) {
    const neverConnected = client.status === "connecting" && performance.now() - this.#startedAt > SLOW_MS;
    if (neverConnected) return trouble(t("cannotConnect"), () => client.wake());
    if (client.status === "reconnecting") return trouble(t("offline"), () => client.wake());
    return this.signInFailed && !client.userId && trouble(t("signInFailed"), () => client.refreshToken());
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
 * @param {import("./shared/dom.js").Content} content
 * @param {() => void} dismiss
 */
function dismissible({ redraw }, content, dismiss) {
  const onclick = () => {
    dismiss();
    redraw();
  };
  return h(
    "div.note.warn.with-action",
    { role: "alert" },
    h("p", null, content),
    h("button.button.quiet", { type: "button", onclick, "aria-label": t("dismiss") }, icon("close")),
  );
}
