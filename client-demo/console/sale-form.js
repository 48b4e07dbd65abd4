/** @import { Content } from "../shop/shared/dom.js" */
/** @import { Sale } from "./api.js" */
/** @import { Page } from "./main.js" */
/** @import { Texts } from "./sale-fields.js" */
import { hasCode } from "../sdk/errors.js";
import { focusSoon, h, submitted } from "../shop/shared/dom.js";
import { field, icon } from "../shop/shared/widgets.js";
import { pageHead, panel } from "./parts.js";
import { FieldError, localText, saleOf, textsOf, zoneAt } from "./sale-fields.js";

const ID_PATTERN = "[a-z0-9][a-z0-9_\\-]{0,63}";
const WHOLE = { type: "number", min: 0 };
const AMOUNT = { inputmode: "decimal" };

/** Makes a sale, or edits the one with that id. @type {Page} */
export const saleFormPage = ({ api, work, status, redraw }, id) => {
  /** @type {Sale | undefined} */
  let original;
  /** @type {Texts} */
  let texts = blank(status().demo);
  /** @type {number[]} */
  let rows = [];
  let nextRow = 0;
  /** @type {FieldError | undefined} */
  let fault;

  if (id) {
    void work.act(async () => {
      const sale = (original = /** @type {Sale} */ (await api.get(`/sales/${id}`)));
      texts = textsOf(sale);
      rows = (sale.variants ?? []).map(() => nextRow++);
    });
  }

  /** @param {Texts} given */
  async function save(given) {
    fault = undefined;
    const path = `/sales/${given.id}`;
    try {
      const sale = saleOf(given, rows, original);
      // A PUT would replace a sale that has this id.
      const taken =
        !original && (await api.get(path).catch((error) => !hasCode(error, "not_found") && Promise.reject(error)));
      if (taken) throw new FieldError("id", "another sale has this id");
      await api.call("PUT", path, sale);
      location.hash = `#${path}`;
    } catch (error) {
      if (hasCode(error, "stale_version")) {
        throw new Error("The sale has changed since this form was opened. Reload the page and edit it again.", {
          cause: error,
        });
      }
      fault = error instanceof FieldError ? error : fieldNamedBy(error, rows);
      if (!fault || !(fault.field in given)) throw error;
      focusSoon("[aria-invalid]");
    }
  }

  /** @param {string} label @param {string} name @param {Record<string, any>} [props] @param {Content} [options] */
  function input(label, name, props = {}, options) {
    const wrong = fault?.field === name;
    const hint = wrong ? h("span.fault", null, fault?.message) : props.hint;
    const all = { ...props, name, hint, "aria-invalid": wrong };
    if (props.tag) return field(label, all, options ?? texts[name]);
    return field(label, { ...all, value: texts[name] });
  }

  /** @param {string} label @param {string} name @param {boolean} required */
  const time = (label, name, required) =>
    input(label, name, {
      type: "datetime-local",
      step: 1,
      max: "9999-12-31T00:00",
      required,
      hint: zoneAt(texts[name]),
    });

  /** @param {string} label @param {string} name */
  const checkbox = (label, name) =>
    h("label.check", null, h("input", { type: "checkbox", name, checked: Boolean(texts[name]) }), label);

  /** @param {number} row */
  function variant(row) {
    const remove = () => {
      rows = rows.filter((other) => other !== row);
      redraw();
    };
    return h(
      "fieldset.variant",
      { key: row, "aria-label": `Variant ${rows.indexOf(row) + 1}` },
      input("Variant id", `variants[${row}].id`, { required: true, pattern: ID_PATTERN }),
      input("Name", `variants[${row}].title`),
      input("Units", `variants[${row}].stock`, { ...WHOLE, required: true }),
      input("Own price", `variants[${row}].price`, AMOUNT),
      h("button.button.quiet", { type: "button", "aria-label": "Remove this variant", onclick: remove }, icon("close")),
    );
  }

  function addVariant() {
    rows.push(nextRow++);
    redraw();
    focusSoon(".variant:last-of-type input");
  }

  const product = () =>
    panel(
      "Product",
      false,
      h(
        "div.fields",
        null,
        input("Title", "title", { required: true, maxlength: 200 }),
        input("Id", "id", { required: true, pattern: ID_PATTERN, readonly: Boolean(id), hint: "a-z, 0-9, - and _" }),
      ),
      input("Description", "description", { tag: "textarea", rows: 3 }),
      input("Picture address", "image_url", { placeholder: "https://" }),
    );

  const stock = () =>
    panel(
      "Price and stock",
      h("button.button", { type: "button", onclick: addVariant }, icon("plus"), "Add a variant"),
      h(
        "div.fields",
        null,
        input("Currency", "currency", { required: true, pattern: "[A-Za-z]{3}", hint: "USD, CNY, JPY…" }),
        input("Price", "price", { ...AMOUNT, required: true, hint: "As buyers read it: 19.99" }),
        input("Usual price", "list_price", { ...AMOUNT, hint: "Optional, shown struck out" }),
        rows.length === 0 && input("Stock", "stock", { ...WHOLE, required: true, hint: "The total on sale" }),
      ),
      rows.length > 0 && h("div.stack", null, rows.map(variant)),
    );

  const rules = () =>
    panel(
      "Time and rules",
      false,
      h(
        "div.fields.wide",
        null,
        time("Starts", "starts_at", true),
        time("Ends", "ends_at", true),
        time("Draw (optional)", "draw_at", false),
      ),
      h(
        "div.fields",
        null,
        input("Units per buyer", "per_user_limit", { ...WHOLE, min: 1, required: true }),
        input("Orders per buyer", "max_orders_per_user", { ...WHOLE, min: 1, hint: "Default: units per buyer plus 2" }),
        input("Required claim", "requires_claim", { hint: "Optional, in the buyer’s token" }),
      ),
      checkbox("Keep a waitlist for units that come back", "waitlist"),
    );

  function payment() {
    const providers = [...new Set([...status().providers, original?.payment_provider ?? "shop"])];
    const options = providers.map((value) => h("option", { value, selected: value === texts.payment_provider }, value));
    return panel(
      "Payment",
      false,
      h(
        "div.fields",
        null,
        input("Provider", "payment_provider", { tag: "select" }, options),
        input("Seconds to pay", "pay_within_ms", { ...WHOLE, step: "any", required: true, hint: "0: no payment step" }),
        input("Checkout address", "pay_url", { placeholder: "https://", hint: "For shop; may contain {order_id}" }),
      ),
      checkbox("Accept late payment for an expired order, if its units are still free", "accept_late_payment"),
      input("Metadata", "metadata", {
        tag: "textarea",
        rows: 4,
        hint: "A JSON object for your own systems. Buyers never see it.",
      }),
    );
  }

  /** @param {SubmitEvent} event */
  function onsubmit(event) {
    const given = submitted(event);
    void work.act(() => save(given));
  }

  /** @param {{target: HTMLInputElement}} event */
  function oninput({ target }) {
    // A half-typed time has no value, and writing that back would wipe the input.
    if (target.type === "datetime-local" && !target.value) return;
    texts[target.name] = target.type === "checkbox" && !target.checked ? "" : target.value;
    redraw();
  }

  const back = id ? `#/sales/${id}` : "#/";
  return () => {
    if (id && !original) return work.busy ? work.placeholder() : work.messages();
    return h(
      "form.stack.sale-form",
      { onsubmit, oninput },
      pageHead(id ? "Edit sale" : "New sale", { above: [back, original?.title ?? "Sales"] }),
      [product(), stock(), rules(), payment()],
      work.messages(),
      h(
        "div.row.end",
        null,
        h("a.button", { href: back }, "Cancel"),
        h("button.button.primary", { "aria-disabled": work.busy }, id ? "Save changes" : "Create sale"),
      ),
    );
  };
};

/** @param {boolean} demo @returns {Texts} */
function blank(demo) {
  const start = Math.ceil(Date.now() / 60_000 + 1) * 60_000;
  return {
    currency: "USD",
    per_user_limit: "1",
    starts_at: localText(start),
    ends_at: localText(start + 3600_000),
    pay_within_ms: "300",
    payment_provider: demo ? "demo" : "shop",
  };
}

/** The server's refusals start with the name of the field. @param {unknown} error @param {number[]} rows */
function fieldNamedBy(error, rows) {
  if (!hasCode(error, "bad_request")) return undefined;
  const name = error.message.split(" ")[0].replace(/\[(\d+)\]/, (_, index) => `[${rows[index]}]`);
  return new FieldError(name, error.message);
}
