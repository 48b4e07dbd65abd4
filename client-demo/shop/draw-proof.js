/** @import { Draw, Order, Sale, SaleView } from "../sdk/types.js" */
/** @import { Shop } from "./visit.js" */
/** @import { Seal } from "./seal.js" */
import { Load } from "./load.js";
import { isDrawEntry } from "./order-facts.js";
import { drawCalledOff } from "./sale-facts.js";
import { sealSeen, usesQuicknet } from "./seal.js";
import { h } from "./shared/dom.js";
import { ROOT } from "./site.js";
import { t } from "./words.js";

// Every entrant learns of the draw in the same instant.
const SPREAD_MS = 2000;

/** Checks a draw in the buyer's own browser, and looks up the buyer's rank. */
export class DrawProof {
  #shop;
  /** @type {Sale | undefined} */
  #sale;
  /** @type {Seal | undefined} */
  #seen;
  /** The buyer's last entry. Only that can have taken part. @type {Order | undefined} */
  #order;
  #checkedFor = "";
  /** @type {Load<boolean> | undefined} */
  #seedMatches;
  /** @type {Load<{ticket: string, rank?: number, entries?: number, record: Draw}> | undefined} */
  #entry;

  /** @param {Shop} shop */
  constructor(shop) {
    this.#shop = shop;
  }

  close() {
    this.#entry?.close();
  }

  /** @param {SaleView} view */
  update({ sale, orders }) {
    if (sale.draw_at && sale !== this.#sale) this.#seen = sealSeen(sale);
    this.#sale = sale;
    const { redraw } = this.#shop;
    const seed = sale.draw_seed;
    const order = orders.filter((each) => isDrawEntry(each, sale) && each.status !== "rejected").pop();
    this.#order = order;
    // A page served without HTTPS has no Web Crypto. It still shows the values, and compares the seal.
    if (!seed || `${seed}:${order?.id}` === this.#checkedFor || !crypto.subtle) return;
    this.#checkedFor = `${seed}:${order?.id}`;
    this.close();
    if (!sale.draw_beacon)
      this.#seedMatches = new Load(redraw, async () => (await sha256(seed)) === sale.draw_seed_hash);
    this.#entry = order && new Load(redraw, (signal) => this.#lookUp(order, seed, signal));
  }

  rank() {
    if (this.#sealHasChanged()) return h("p.note.hot", { role: "alert" }, t("sealDiffers"));
    const found = this.#entry?.value;
    if (!found) return this.#entry?.note(t("rankFailed"));
    const { rank, entries } = found;
    if (rank && entries) return h("p.note.rank", null, t("rank", { rank, entries }));
    // An entry that was cancelled before the seal is rightly missing.
    return this.#order?.status !== "cancelled" && h("p.note.hot", null, t("ticketMissing"));
  }

  draw() {
    const sale = this.#sale;
    if (!sale?.draw_at) return false;
    if (drawCalledOff(sale)) return h("p.note", null, t("drawCalledOff"));
    const matches = this.#seedMatches?.value;
    /** @param {string} name @param {string | number} [value] */
    const entry = (name, value) =>
      Boolean(value) && h("div", null, h("dt", null, name), h("dd", null, h("code", null, String(value))));
    return h(
      "details.card.proof",
      null,
      h("summary", null, t("proof")),
      h("p.hint", null, t(sale.draw_beacon ? "proofOfBeacon" : "proofOfSeed")),
      sale.draw_beacon && !usesQuicknet(sale) && h("p.note.warn", null, t("otherChain")),
      h("p.hint", null, t("proofLimit")),
      h(
        "dl",
        null,
        entry(t("seedHash"), sale.draw_seed_hash),
        entry(t("seal"), sale.draw_entries_hash),
        entry(t("round"), sale.draw_round),
        entry(t(sale.draw_beacon ? "randomValue" : "seed"), sale.draw_seed),
        entry(t("yourTicket"), this.#entry?.value?.ticket),
        entry(t("fullCheck"), sale.draw_seed && this.#command(sale)),
      ),
      matches !== undefined &&
        h("p.note", { class: matches ? "good" : "hot" }, t(matches ? "seedMatches" : "seedDiffers")),
      this.#sealNote(sale),
    );
  }

  /** The record must have the round that this browser timed, or the seal could be younger than the random value. */
  #sealHasChanged() {
    const seen = this.#seen;
    /** @param {Sale | Draw} [shown] */
    const differs = (shown) =>
      seen &&
      shown &&
      (shown.draw_entries_hash !== seen.hash ||
        shown.draw_round !== seen.round ||
        shown.draw_chain?.hash !== seen.chain);
    return Boolean(differs(this.#sale) || differs(this.#entry?.value?.record));
  }

  /** @param {Sale} sale */
  #sealNote(sale) {
    if (this.#sealHasChanged()) return h("p.note.hot", null, t("sealDiffers"));
    if (!sale.draw_round) return false;
    if (!this.#seen) return h("p.note", null, t("sealNotSeen"));
    return h("p.note.good", null, t(sale.draw_seed ? "sealMatches" : "sealNoted"));
  }

  /** @param {Sale} sale */
  #command(sale) {
    const noted = [this.#order && `--order ${this.#order.id}`, this.#seen && `--entries-hash ${this.#seen.hash}`];
    return [`flashgate draw verify ${sale.id} --url ${ROOT.href}`, ...noted].filter(Boolean).join(" ");
  }

  /** @param {Order} order @param {string} seed @param {AbortSignal} signal */
  async #lookUp({ id, sale_id, user_id }, seed, signal) {
    await new Promise((resolve) => setTimeout(resolve, Math.random() * SPREAD_MS));
    const find = async (/** @type {string} */ name) => {
      const ticket = await sha256(`${seed}:${name}`);
      return { ticket, ...(await this.#shop.client.getDraw(sale_id, { ticket, signal })) };
    };
    let found = await find(id);
    if (found.ticket_rule === "user_id") found = await find(user_id);
    const { ticket, tickets, entries, draw_seed } = found;
    if (!draw_seed) throw new Error("the draw's record is not there yet");
    return { ticket, entries, record: found, rank: tickets.find((each) => each.ticket === ticket)?.rank };
  }
}

/** @param {string} text */
async function sha256(text) {
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text));
  return Array.from(new Uint8Array(digest), (byte) => byte.toString(16).padStart(2, "0")).join("");
}
