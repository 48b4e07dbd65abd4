/** @import { Sale } from "./api.js" */
/** @import { Page } from "./main.js" */
/** @import { Outcome } from "./outcomes.js" */
/** @import { Form } from "./sale-inputs.js" */
import { hasCode } from "../sdk/errors.js";
import { focusSoon, h } from "../shop/shared/dom.js";
import { dangerOf, NO_SUCH_VERSION } from "./api.js";
import { hasEnded, nameOf, pageHead } from "./parts.js";
import { Draft, looksSame } from "./sale-draft.js";
import { FieldError, inOperatorsWords } from "./sale-fields.js";
import { saleInputs } from "./sale-inputs.js";

const SAVE = "Save";

/** Makes a sale, or edits the one with that id. @type {Page} */
export const saleFormPage = ({ api, work, status, redraw }, id) => {
  const stored = id ? work.poll(5000, () => api.call("GET /sales/{sale_id}", { sale_id: id })) : undefined;
  /** A new form has new inputs, which is how texts that were not typed get into them. @type {Form | undefined} */
  let form;
  let edits = 0;
  work.subject = () => edits;

  /** @param {Draft} draft @param {Map<string, string>} notes */
  const formOf = (draft, notes = new Map()) => ({ draft, notes, first: { ...draft.texts } });

  function open() {
    const sale = stored?.value;
    if (stored && !sale) return undefined;
    const draft = new Draft(id, sale ?? blank(api.now(), Boolean(status.value?.demo)), sale);
    return formOf(draft, sale && draft.rebase(sale));
  }

  function changed() {
    if (!form) return;
    edits++;
    form.fault = undefined;
    form.draft.keep();
    redraw();
  }

  /** @param {Form} shown @returns {Promise<Outcome | void>} */
  async function save(shown) {
    const { draft } = shown;
    try {
      return await check(draft);
    } catch (error) {
      if (work.closed || !(error instanceof FieldError) || !(error.field in draft.texts)) throw error;
      draft.restoreRowOf(error.field);
      if (form) form.fault = error;
      focusSoon("[aria-invalid]");
    }
  }

  /** Holds the draft against what is stored now, and asks where saving would do more than was meant. @param {Draft} draft */
  async function check(draft) {
    const latest = await api
      .call("GET /sales/{sale_id}", { sale_id: draft.sale().id ?? id })
      .catch((error) => (hasCode(error, "not_found") && !draft.base ? undefined : Promise.reject(error)));
    if (latest && draft.sent && looksSame(draft.sent, latest)) {
      // The answer was lost, and the sale was saved all the same.
      draft.base = latest;
    } else if (latest && !draft.base) {
      throw new FieldError("id", "Another sale has this id.");
    } else if (latest) {
      const notes = draft.rebase(latest);
      if (notes.size > 0) return showChanges(draft, notes);
    }
    const sale = draft.sale();
    const effects = [timeEffect(sale, latest, api.now()), withdrawal(sale, latest)].flatMap((effect) => effect ?? []);
    let danger = latest ? await dangerIn(draft, sale) : "";
    if (effects.length === 0 && !danger) return put(draft, sale, false);
    return work.ask({
      seen: danger,
      // Force passes every danger, so a new one is asked about. A count that has moved is none.
      async reread() {
        const now = latest ? await dangerIn(draft, sale) : "";
        if (withoutNumbers(now) !== withoutNumbers(danger)) danger = now;
        return danger;
      },
      question: (danger) => ({
        title: `${effects[0]?.verb ?? "Change"} ${nameOf(sale)} now?`,
        text: effects.map(({ text }) => text).join(" "),
        fields: danger && h("p.note.warn", null, danger),
        yes: "Save anyway",
        no: "Go back",
      }),
      run: (_, danger) => put(draft, sale, danger !== ""),
    });
  }

  /** What the server would do only by force. @param {Draft} draft @param {Partial<Sale>} sale */
  const dangerIn = (draft, sale) =>
    api
      .call("POST /sales/{sale_id}/check", { sale_id: sale.id ?? id }, sale)
      .then(() => "", dangerOf)
      .catch((error) => Promise.reject(inOperatorsWords(error, draft.rows)));

  /** @param {Draft} draft @param {Map<string, string>} notes @returns {Outcome} */
  function showChanges(draft, notes) {
    form = formOf(draft, notes);
    draft.keep();
    focusSoon(":is(.field, div):has(> .hint > .theirs) :is(input, textarea, select)");
    return {
      tone: "warn",
      text: "Not saved yet: someone else has edited this sale. Check the marked fields, and save again.",
    };
  }

  /** @param {Draft} draft @param {Partial<Sale>} sale @param {boolean} force @returns {Promise<Outcome>} */
  async function put(draft, sale, force) {
    const ids = { sale_id: sale.id ?? id, force };
    const saved = await api.call("PUT /sales/{sale_id}", ids, { version: NO_SUCH_VERSION, ...sale }).catch((error) => {
      if (hasCode(error, "unavailable")) {
        draft.sent = sale;
        draft.keep();
      }
      throw inOperatorsWords(error, draft.rows);
    });
    draft.discard();
    await work.go(`#/sales/${saved.id}`);
    return { text: `${nameOf(saved)} is ${id ? "saved" : "created"}.` };
  }

  /** @param {{target: HTMLInputElement}} event */
  function oninput({ target }) {
    if (form) form.draft.texts[target.name] = target.type === "checkbox" && !target.checked ? "" : target.value;
    changed();
  }

  function startAfresh() {
    form?.draft.discard();
    form = undefined;
    redraw();
  }

  const back = id ? `#/sales/${id}` : "#/";
  return () => {
    const shown = (form ??= open());
    const head = pageHead(id ? "Edit sale" : "New sale", { above: [back, stored?.value?.title ?? (id || "Sales")] });
    if (!shown) return [head, stored?.note()];
    const busy = work.isRunning(SAVE);
    const onsubmit = (/** @type {SubmitEvent} */ event) => {
      event.preventDefault();
      void work.act(SAVE, () => save(shown));
    };
    return [
      head,
      stored?.missing && stored.note(),
      h(
        "form.stack.sale-form",
        { key: shown, onsubmit, oninput },
        shown.draft.restored &&
          h(
            "p.note.info.row.apart",
            null,
            "This is what you typed earlier and did not save.",
            h("button.button", { type: "button", onclick: startAfresh }, "Start afresh"),
          ),
        // What is typed while the sale is on its way would be lost.
        h("div.stack", { inert: busy }, saleInputs(shown, status.value?.providers ?? [], changed)),
        h(
          "div.row.end",
          null,
          h("a.button", { href: back, onclick: () => shown.draft.discard() }, "Cancel"),
          h("button.button.primary", { "aria-disabled": busy, "aria-busy": busy }, id ? "Save changes" : "Create sale"),
        ),
      ),
    ];
  };
};

/** @param {string} text */
const withoutNumbers = (text) => text.replace(/\d+/g, "");

/** @param {number} now @param {boolean} demo @returns {Partial<Sale>} */
function blank(now, demo) {
  const start = Math.ceil(now / 60_000 + 1) * 60_000;
  return {
    currency: "USD",
    per_user_limit: 1,
    starts_at: new Date(start).toISOString(),
    ends_at: new Date(start + 3600_000).toISOString(),
    pay_within_ms: 300_000,
    payment_provider: demo ? "demo" : "shop",
  };
}

/** @param {Partial<Sale>} sale @param {Sale | undefined} before */
function withdrawal(sale, before) {
  const selling = before?.variants?.filter(({ withdrawn }) => !withdrawn).map(({ id }) => id);
  const names = sale.variants?.filter(({ id, withdrawn }) => withdrawn && selling?.includes(id)).map(({ id }) => id);
  if (!names?.length || !(before?.waitlist || before?.draw_at)) return;
  const text = `Whoever waits for ${names.join(" or ")} loses their place, also if you put it back on sale.`;
  return { verb: "Withdraw from", text };
}

/** What a time that has been moved into the past sets off. @param {Partial<Sale>} sale @param {Sale | undefined} before @param {number} now */
function timeEffect(sale, before, now) {
  /** @param {string} [time] */
  const passed = (time) => time !== undefined && Date.parse(time) <= now;
  // The server refuses these, and says why.
  if ((before && hasEnded(before, now)) || Date.parse(sale.ends_at ?? "") <= Date.parse(sale.starts_at ?? "")) return;
  if (passed(sale.ends_at)) return { verb: "End", text: "Its end is in the past, so saving ends the sale for good." };
  if (passed(sale.draw_at) && !passed(before?.draw_at)) {
    return {
      verb: "Draw",
      text: "Its draw is in the past, so saving closes the entries and makes the draw, for good.",
    };
  }
  if (passed(sale.starts_at) && !passed(before?.starts_at)) {
    return { verb: "Open", text: "Its start is in the past, so saving opens the sale to buyers at once." };
  }
  if (passed(sale.early_access?.starts_at) && !passed(before?.early_access?.starts_at ?? before?.starts_at)) {
    return { verb: "Open", text: "Early access starts in the past, so saving lets those with its claim buy at once." };
  }
}
