/** @import { Order, Sale, Shipping } from "../sdk/types.js" */
/** @import { Shop } from "./visit.js" */
import { needsAddress, postageTo } from "../sdk/index.js";
import { countriesOf, countryName } from "./countries.js";
import { awaitsPayment, isAddressLocked } from "./order-facts.js";
import { h } from "./shared/dom.js";
import { field, icon } from "./shared/widgets.js";
import { keptInTab } from "./site.js";
import { explain, money, t } from "./words.js";

/** @typedef {{userId: string, orderId: string, shipping: Shipping}} Draft */

const REQUIRED = /** @type {const} */ (["name", "phone", "address"]);
const FIELDS = /** @type {const} */ ([...REQUIRED, "city", "region", "postcode", "country"]);
/** @type {Shipping} */
const BLANK = { name: "", phone: "", address: "" };
const MAX_DRAFTS = 10;
const drafts = keptInTab("drafts");

export const forgetDrafts = () => drafts.set();

/** @param {Shipping} [a] @param {Shipping} [b] */
const same = (a, b) => FIELDS.every((name) => (a?.[name] ?? "") === (b?.[name] ?? ""));

/** @param {Sale} [sale] @returns {readonly (keyof Shipping)[]} */
const requiredIn = (sale) => (sale?.postage ? [...REQUIRED, "country"] : REQUIRED);

/** An order's address. What is typed stays in the tab until the server has it. */
export class ShippingForm {
  #shop;
  /** What is in the fields, from the first key until it is saved. @type {Shipping | undefined} */
  #draft;
  /** The last that the buyer asked to save. @type {Shipping | undefined} */
  #submitted;
  /** Where the draft has come from, if it was not typed into this form. @type {"draftRestored" | "draftBorrowed" | undefined} */
  #origin;
  #saving = false;
  #closed = false;
  #showBlanks = false;
  /** @type {any} */
  #failure;

  /** @param {Shop} shop @param {Order} order */
  constructor(shop, order) {
    this.#shop = shop;
    const own = draftsOf(order);
    // An address typed for an order that was lost serves the next one.
    const draft = own.find(({ orderId }) => orderId === order.id) ?? (order.shipping ? undefined : own[own.length - 1]);
    this.#draft = draft?.shipping;
    if (draft) this.#origin = draft.orderId === order.id ? "draftRestored" : "draftBorrowed";
    if (this.#draft && same(this.#draft, order.shipping)) this.#keep(order, undefined);
  }

  close() {
    this.#closed = true;
  }

  /** @param {Order} order @param {Sale} [sale] */
  draw(order, sale) {
    const { shipping } = order;
    const waits = order.status === "waiting" && order.version > 1;
    if (order.status !== "confirmed" && order.status !== "paid" && !waits) return false;
    // The address may arrive although its answer was lost.
    if (this.#failure && same(this.#draft, shipping)) this.#finish(order);
    if (shipping && isAddressLocked(order)) return this.#locked(order, shipping);
    const isDue = (sale && needsAddress(order, sale)) || (!shipping && !waits && !awaitsPayment(order));
    if (this.#draft || isDue) return this.#form(order, sale);
    const onclick = () => {
      this.#draft = shipping ?? BLANK;
      this.#shop.redraw();
      this.#shop.surface.focusSoon(`#name-${order.id}`);
    };
    if (!shipping) return h("button.button", { onclick }, icon("plus"), t("addShipping"));
    return h("div.shipping.order-head", null, address(order, shipping), h("button.button", { onclick }, t("change")));
  }

  /** @param {Order} order @param {Shipping} shipping */
  #locked(order, shipping) {
    const onclick = () => {
      this.#finish(order);
      this.#shop.redraw();
    };
    const tooLate = this.#draft !== undefined && !same(this.#draft, shipping);
    return h(
      "div.shipping.stack.tight",
      null,
      address(order, shipping),
      tooLate
        ? h(
            "div.note.warn.with-action",
            { role: "alert" },
            h("p", null, t("addressTooLate")),
            h("button.button", { type: "button", onclick }, t("ok")),
          )
        : h("p.hint", null, t("addressLocked")),
    );
  }

  /** @param {Order} order @param {Sale} [sale] */
  #form(order, sale) {
    const draft = this.#draft ?? order.shipping ?? BLANK;
    const onsubmit = (/** @type {SubmitEvent} */ event) => {
      event.preventDefault();
      this.#draft ??= order.shipping;
      void this.#save(order, sale);
    };
    /** @param {keyof Shipping} name @param {number} maxlength @param {string} autocomplete */
    const input = (name, maxlength, autocomplete) => {
      const oninput = (/** @type {{target: HTMLInputElement}} */ { target }) => {
        this.#keep(order, { ...BLANK, ...(this.#draft ?? order.shipping), [name]: target.value });
        this.#shop.redraw();
      };
      const required = requiredIn(sale).includes(name);
      const blank = this.#showBlanks && required && !draft[name]?.trim();
      const problem = { "aria-invalid": blank, hint: blank && t("fillIn") };
      return { name, maxlength, autocomplete, oninput, id: `${name}-${order.id}`, required, ...problem };
    };
    const discard = () => {
      this.#finish(order);
      this.#shop.redraw();
    };
    const changedSince = this.#submitted && !same(draft, this.#submitted);
    return h(
      "form.shipping.stack",
      { onsubmit, novalidate: true },
      h("h3", null, t("shipping")),
      this.#origin && this.#draft && !this.#submitted && h("p.note.warn", null, t(this.#origin)),
      order.fulfilled_at && h("p.hint", null, t("addressOnce")),
      h(
        "div.pair",
        null,
        field(t("name"), { ...input("name", 200, "name"), value: draft.name }),
        field(t("phone"), { ...input("phone", 50, "tel"), value: draft.phone, type: "tel" }),
      ),
      field(t("address"), { ...input("address", 1000, "street-address"), tag: "textarea" }, draft.address),
      h(
        "div.pair",
        null,
        field(t("postcode"), { ...input("postcode", 20, "postal-code"), value: draft.postcode }),
        field(t("city"), { ...input("city", 200, "address-level2"), value: draft.city }),
        field(t("region"), { ...input("region", 200, "address-level1"), value: draft.region }),
        field(
          t("country"),
          { ...input("country", 2, "country"), maxlength: undefined, tag: "select" },
          countryOptions(order, sale, draft.country),
        ),
      ),
      h(
        "div.row",
        null,
        h(
          "button.button",
          { class: (!awaitsPayment(order) || (sale && needsAddress(order, sale))) && "primary" },
          t("saveShipping"),
        ),
        order.shipping && !this.#saving && h("button.button.quiet", { type: "button", onclick: discard }, t("discard")),
        h("p.hint", { role: "status" }, changedSince ? t("notSavedYet") : this.#saving && t("saving")),
      ),
      this.#failure && h("p.note.hot", { role: "alert" }, this.#failureText()),
    );
  }

  #failureText() {
    const { code } = this.#failure;
    if (code === "limit_reached") return t("changedTooOften");
    return code === "timeout" ? t("saveFailed") : explain(this.#failure);
  }

  /** A correction that is submitted during a save is sent after it. @param {Order} order @param {Sale} [sale] */
  async #save(order, sale) {
    const { client, notices, redraw, announce } = this.#shop;
    const blank = requiredIn(sale).find((name) => !this.#draft?.[name]?.trim());
    this.#showBlanks = blank !== undefined;
    redraw();
    if (blank) return this.#shop.surface.focusSoon(`#${blank}-${order.id}`);
    this.#submitted = this.#draft;
    if (this.#saving) return;
    this.#saving = true;
    for (let sent; this.#submitted && sent !== this.#submitted;) {
      sent = this.#submitted;
      this.#failure = undefined;
      await client.setShipping(order, sent).catch((error) => (this.#failure = error));
    }
    this.#saving = false;
    if (this.#failure && this.#closed) {
      notices.changeFailed(client, order, "notSaved", ({ shipping }) => !same(shipping, this.#submitted));
    }
    if (!this.#failure && same(this.#draft, this.#submitted)) {
      this.#finish(order);
      announce(t("shippingSaved"));
      this.#shop.surface.focusSoon(`#order-${order.id}`);
    }
    redraw();
  }

  /** @param {Order} order */
  #finish(order) {
    this.#keep(order, undefined);
    this.#submitted = this.#failure = this.#origin = undefined;
    this.#showBlanks = false;
  }

  /** @param {Order} order @param {Shipping | undefined} shipping */
  #keep(order, shipping) {
    const before = this.#draft;
    this.#draft = shipping;
    const others = draftsOf(order).filter((draft) => draft.orderId !== order.id && !same(draft.shipping, before));
    const all = shipping ? [...others, { userId: order.user_id, orderId: order.id, shipping }] : others;
    drafts.set(all.length > 0 ? all.slice(-MAX_DRAFTS) : undefined);
  }
}

/** Each names its postage while that is still to be paid. @param {Order} order @param {Sale | undefined} sale @param {string} [chosen] */
function countryOptions(order, sale, chosen = "") {
  const unpaid = order.status === "waiting" || awaitsPayment(order);
  /** @param {string} code */
  const option = (code) => {
    const quoted = code === order.shipping?.country ? order.fees?.[0].amount : undefined;
    const postage = sale && unpaid ? (quoted ?? postageTo(sale, code)) : undefined;
    const price = postage === undefined ? "" : ` · ${t("postage")} ${money(postage, order.currency)}`;
    return h("option", { key: code, value: code, selected: code === chosen }, countryName(code) + price);
  };
  return [h("option", { key: "", value: "" }, ""), ...countriesOf(sale).map(option)];
}

/** A disputed order may never ship. @param {Order} order @param {Shipping} shipping */
function address({ disputed }, { name, phone, address, postcode, city, region, country }) {
  const place = [[postcode, city].filter(Boolean).join(" "), region, country && countryName(country)]
    .filter(Boolean)
    .join(", ");
  return h(
    "div",
    null,
    h("h3", null, t(disputed ? "shipping" : "shipsTo")),
    h("p.muted.lines.address", null, `${name} · ${phone}\n${address}\n${place}`.trim()),
  );
}

/** @param {Order} order @returns {Draft[]} those of the order's buyer, oldest first */
function draftsOf(order) {
  return (drafts.get() ?? []).filter((/** @type {Draft} */ draft) => draft.userId === order.user_id);
}
