/** @import { Sale } from "./api.js" */
/** @import { Texts } from "./sale-fields.js" */
import { storage } from "../shop/shared/widgets.js";
import { parseExactly } from "./api.js";
import { saleOf, textsOf } from "./sale-fields.js";

const DRAFTS = "flashgate.sale-drafts";
const MAX_DRAFTS = 10;
const thisTab = storage("sessionStorage");

/** @typedef {Pick<Draft, "base" | "texts" | "rows" | "sent">} Saved */

/** @returns {[id: string, saved: Saved][]} */
const savedDrafts = () => parseExactly(thisTab.get(DRAFTS) ?? "[]");

/** @param {string} id */
export const forgetDraft = (id) => thisTab.set(DRAFTS, JSON.stringify(savedDrafts().filter(([other]) => other !== id)));

export const forgetDrafts = () => thisTab.set(DRAFTS, undefined);

/** @param {Partial<Sale>} sale */
const rowsOf = (sale) => sale.variants?.map(({ id }) => id) ?? [];

/** Whether the form would show both alike. Metadata is left out, because the server reorders it. @param {Partial<Sale>} a @param {Partial<Sale>} b */
export function looksSame(a, b) {
  const shown = (/** @type {Partial<Sale>} */ sale) =>
    Object.entries(textsOf(sale)).filter(([name]) => !name.endsWith("metadata"));
  return JSON.stringify(shown(a)) === JSON.stringify(shown(b));
}

/** What has been typed into a sale's form. The tab keeps it through a reload, Back and a new sign-in. */
export class Draft {
  /** The stored sale that the texts started from. @type {Sale | undefined} */
  base;
  /** @type {Texts} */
  texts;
  /** The variants, in order. @type {string[]} */
  rows;
  /** The last sale sent whose answer was lost. @type {Partial<Sale> | undefined} */
  sent;
  /** It was found in the tab, and not made afresh. */
  restored;
  #id;

  /** @param {string} id empty for a new sale @param {Partial<Sale>} start @param {Sale} [base] */
  constructor(id, start, base) {
    const saved = savedDrafts().find(([other]) => other === id)?.[1];
    this.#id = id;
    this.restored = saved !== undefined;
    this.base = saved ? saved.base : base;
    this.texts = saved?.texts ?? textsOf(start);
    this.rows = saved?.rows ?? rowsOf(start);
    this.sent = saved?.sent;
  }

  keep() {
    const { base, texts, rows, sent } = this;
    const others = savedDrafts().filter(([id]) => id !== this.#id);
    thisTab.set(DRAFTS, JSON.stringify([...others, [this.#id, { base, texts, rows, sent }]].slice(-MAX_DRAFTS)));
  }

  discard() {
    forgetDraft(this.#id);
  }

  /** No id has a plus, so a new row is never taken for a stored variant. */
  addRow() {
    let number = this.rows.length;
    while (`variants[+${number}].id` in this.texts) number++;
    this.texts[`variants[+${number}].id`] = "";
    this.rows.push(`+${number}`);
  }

  /** Brings back the stored variant whose input that is, if it was removed here. @param {string} name */
  restoreRowOf(name) {
    const stored = rowsOf(this.base ?? {});
    const row = stored.find((id) => name.startsWith(`variants[${id}].`));
    if (row && !this.rows.includes(row)) this.rows.splice(stored.indexOf(row), 0, row);
  }

  sale() {
    return saleOf(this.texts, this.rows, this.base);
  }

  /**
   * Moves the draft onto a newer sale. What others have changed is taken over, unless it was edited here too.
   * @param {Sale} latest
   * @returns {Map<string, string>} what to say beside each input that they changed
   */
  rebase(latest) {
    const base = this.base ?? latest;
    const [before, theirs] = [textsOf(base), textsOf(latest)];
    const notes = new Map();
    const quote = (text = "") => (text ? `“${text.slice(0, 100)}”` : "nothing");
    for (const [name, text] of Object.entries(theirs)) {
      const [old = "", mine = ""] = [before[name], this.texts[name]];
      if (text === old || text === mine) continue;
      if (mine === old) this.texts[name] = text;
      const note =
        mine === old ? `changed this from ${quote(old)}` : `set this to ${quote(text)}. Saving replaces that`;
      notes.set(name, `Someone else has ${note}.`);
    }
    const [rowsBefore, theirRows] = [rowsOf(base), rowsOf(latest)];
    const gone = this.rows.filter((row) => rowsBefore.includes(row) && !theirRows.includes(row));
    const added = theirRows.filter((row) => !rowsBefore.includes(row));
    if (gone.length > 0) notes.set("variants", `Someone else has removed ${gone.join(", ")}.`);
    this.rows = [...this.rows.filter((row) => !gone.includes(row)), ...added];
    this.base = latest;
    return notes;
  }
}
