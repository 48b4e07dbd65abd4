/** @import { Sale, SaleView } from "../sdk/types.js" */
/** @import { Shop } from "./main.js" */
import { Load } from "./load.js";
import { isDrawEntry } from "./order-facts.js";
import { drawCalledOff } from "./sale-facts.js";
import { h } from "./shared/dom.js";
import { t } from "./words.js";

// Every entrant learns of the draw in the same instant.
const SPREAD_MS = 2000;

/** Checks a draw in the buyer's own browser, and looks up the buyer's rank. */
export class DrawProof {
  #shop;
  /** @type {Sale | undefined} */
  #sale;
  #checkedFor = "";
  /** @type {Load<boolean> | undefined} */
  #seedMatches;
  /** @type {Load<{ticket: string, rank?: number, entries?: number}> | undefined} */
  #entry;
  /** An entry that was cancelled before the draw is rightly missing from it. */
  #mayHaveLeft = false;

  /** @param {Shop} shop */
  constructor(shop) {
    this.#shop = shop;
  }

  close() {
    this.#entry?.close();
  }

  /** @param {SaleView} view */
  update({ sale, orders }) {
    this.#sale = sale;
    const { redraw } = this.#shop;
    const seed = sale.draw_seed;
    const entries = orders.filter((order) => isDrawEntry(order, sale) && order.status !== "rejected");
    this.#mayHaveLeft = entries.every((order) => order.status === "cancelled");
    const text = `${seed}:${entries[0]?.user_id}`;
    // A page served without HTTPS has no Web Crypto. It still shows the seed and its hash.
    if (!seed || text === this.#checkedFor || !crypto.subtle) return;
    this.#checkedFor = text;
    this.close();
    this.#seedMatches = new Load(redraw, async () => (await sha256(seed)) === sale.draw_seed_hash);
    this.#entry = entries[0] && new Load(redraw, (signal) => this.#lookUp(sale.id, text, signal));
  }

  rank() {
    const found = this.#entry?.value;
    if (!found) return this.#entry?.note(t("rankFailed"));
    const { rank, entries } = found;
    if (rank && entries) return h("p.note.rank", null, t("rank", { rank, entries }));
    return !this.#mayHaveLeft && h("p.note.hot", null, t("ticketMissing"));
  }

  draw() {
    const sale = this.#sale;
    if (!sale?.draw_seed_hash) return false;
    if (drawCalledOff(sale)) return h("p.note", null, t("drawCalledOff"));
    const matches = this.#seedMatches?.value;
    /** @param {string} name @param {string} [value] */
    const entry = (name, value) => value && h("div", null, h("dt", null, name), h("dd", null, h("code", null, value)));
    return h(
      "details.card.proof",
      null,
      h("summary", null, t("proof")),
      h("p.hint", null, t("proofText")),
      h("p.hint", null, t("proofLimit")),
      h(
        "dl",
        null,
        entry(t("seedHash"), sale.draw_seed_hash),
        entry(t("seed"), sale.draw_seed),
        entry(t("yourTicket"), this.#entry?.value?.ticket),
      ),
      matches !== undefined &&
        h("p.note", { class: matches ? "good" : "hot" }, t(matches ? "seedMatches" : "seedDiffers")),
    );
  }

  /** @param {string} saleId @param {string} text of which the ticket is the hash @param {AbortSignal} signal */
  async #lookUp(saleId, text, signal) {
    const ticket = await sha256(text);
    await new Promise((resolve) => setTimeout(resolve, Math.random() * SPREAD_MS));
    const { tickets, entries, draw_seed } = await this.#shop.client.getDraw(saleId, { ticket, signal });
    if (!draw_seed) throw new Error("the draw's record is not there yet");
    return { ticket, entries, rank: tickets?.find((each) => each.ticket === ticket)?.rank };
  }
}

/** @param {string} text */
async function sha256(text) {
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text));
  return Array.from(new Uint8Array(digest), (byte) => byte.toString(16).padStart(2, "0")).join("");
}
