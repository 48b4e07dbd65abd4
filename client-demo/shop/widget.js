// <flashgate-buy>: the sale page, in a shadow root on the shop's own page.
/** @import { Token } from "./host-account.js" */
/** @import { Page } from "./main.js" */
/** @import { Config, Shop, Visit } from "./visit.js" */
import { isStored } from "../sdk/orders.js";
import { paint } from "./brand.js";
import { HostAccount } from "./host-account.js";
import { Load } from "./load.js";
import { salePage } from "./sale-page.js";
import { batched, h, render } from "./shared/dom.js";
import { fetchConfig, ROOT } from "./site.js";
import { Surface } from "./surface.js";
import { startVisit } from "./visit.js";
import { locale, t, useLanguage } from "./words.js";

/** The buttons that are in the document. They share one buyer and one socket. @type {Set<FlashgateBuy>} */
const buttons = new Set();
const account = new HostAccount();
/** @type {Load<Config | "refused"> | undefined} */
let config;
/** @type {Visit | undefined} */
let visit;

const redraw = batched(() => {
  // An attribute may change, and the button may move, several times before this runs.
  const source = [...buttons].map((button) => button.tokenSource).find(({ token, tokenURL }) => token || tokenURL);
  if (buttons.size > 0 && account.use(source ?? {})) visit?.client.refreshToken();
  if (typeof config?.value === "object") visit ??= start(config.value);
  for (const button of buttons) button.draw();
});

async function loadConfig() {
  try {
    return await fetchConfig();
  } catch (/** @type {any} */ error) {
    if (error.code !== "unauthorized") throw error;
    tell(() => true, "flashgate-error", { code: "origin_not_allowed", message: error.message });
    return /** @type {const} */ ("refused");
  }
}

/** @param {Config} settings */
function start(settings) {
  account.guest = Boolean(settings.guest);
  const started = startVisit(settings, account, redraw);
  const { client } = started;
  client.on("order", (order) => isStored(order) && tell((id) => id === order.sale_id, "flashgate-order", order));
  client.on(
    "error",
    ({ code, message }) => code === "unauthorized" && tell(() => true, "flashgate-error", { code, message }),
  );
  document.addEventListener("visibilitychange", () => !document.hidden && account.worthAsking && client.refreshToken());
  return started;
}

/**
 * Sends one event, from the first button that it concerns. Its listeners get a copy.
 * @param {(saleId: string | null) => boolean} concerns
 * @param {string} name
 * @param {object} detail
 */
function tell(concerns, name, detail) {
  const event = new CustomEvent(name, { bubbles: true, composed: true, detail: JSON.parse(JSON.stringify(detail)) });
  [...buttons].find((button) => concerns(button.getAttribute("sale")))?.dispatchEvent(event);
}

export class FlashgateBuy extends HTMLElement {
  static observedAttributes = ["sale", "token", "token-url", "login-url", "lang"];

  #frame = document.createElement("div");
  #surface;
  /** @type {Token | undefined} */
  #token;
  /** @type {{saleId: string, shop: Shop, page: Page} | undefined} */
  #open;
  #announcement = "";
  /** @type {string | undefined} */
  #colour;

  constructor() {
    super();
    const root = this.attachShadow({ mode: "open" });
    const styles = Object.assign(document.createElement("link"), { rel: "stylesheet" });
    // Buying without styles is better than no button.
    styles.onload = styles.onerror = () => (this.#frame.hidden = false);
    styles.href = new URL("sdk/widget.css", ROOT).href;
    Object.assign(this.#frame, { className: "widget", hidden: true });
    root.append(styles, this.#frame);
    this.#surface = new Surface(root, this.#frame.appendChild(document.createElement("div")));
    // The page may have set the token before this script came.
    this.#token = Object.getOwnPropertyDescriptor(this, "token")?.value;
    Reflect.deleteProperty(this, "token");
  }

  /** A token, or a function that gives one and is asked again when that has expired. */
  get token() {
    return this.#token;
  }

  set token(token) {
    this.#token = token;
    redraw();
  }

  get tokenSource() {
    return { token: this.#token || this.#attribute("token"), tokenURL: this.#attribute("token-url") };
  }

  connectedCallback() {
    buttons.add(this);
    config ??= new Load(redraw, loadConfig);
    redraw();
  }

  disconnectedCallback() {
    buttons.delete(this);
    this.#close();
  }

  attributeChangedCallback() {
    redraw();
  }

  draw() {
    useLanguage(this.closest("[lang]")?.getAttribute("lang") ?? undefined);
    account.loginURL = this.#attribute("login-url");
    this.#frame.lang = locale();
    this.#takeTheme();
    render(this.#surface.app, this.#content(), h("div.unseen", { role: "status" }, this.#announcement));
    visit?.news.outOfSight(this.#surface);
  }

  #content() {
    if (config?.value === "refused") {
      return h("p.note.hot", { role: "alert" }, t("originRefused", { origin: location.origin }));
    }
    if (!visit) return config?.placeholder();
    const saleId = this.#attribute("sale") ?? "";
    if (this.#open?.saleId !== saleId) this.#close();
    const { shop, page } = (this.#open ??= this.#openSale(visit, saleId));
    return h(
      "div",
      { key: page },
      page.draw(() => shop.notices.draw(shop)),
    );
  }

  /** @param {Visit} visit @param {string} saleId */
  #openSale(visit, saleId) {
    const announce = (/** @type {string} */ text) => {
      this.#announcement = text;
      redraw();
    };
    const shop = { ...visit, surface: this.#surface, redraw, announce };
    return { saleId, shop, page: salePage(shop, saleId) };
  }

  #close() {
    this.#open?.page.close();
    this.#open = undefined;
  }

  /** The button is dark only on a page that says that it is. */
  #takeTheme() {
    const style = getComputedStyle(this);
    const schemes = style.getPropertyValue("color-scheme");
    const prefersDark = matchMedia("(prefers-color-scheme: dark)").matches;
    this.#frame.classList.toggle("dark", schemes.includes("dark") && (prefersDark || !schemes.includes("light")));
    const colour = style.getPropertyValue("--flashgate-accent").trim() || visit?.config.color;
    if (colour !== this.#colour) paint(this.#frame, (this.#colour = colour));
  }

  /** @param {string} name */
  #attribute(name) {
    return this.getAttribute(name) || undefined;
  }
}
