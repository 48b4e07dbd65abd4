/** @import { SignIn } from "./visit.js" */
/** @import { Word } from "./words.js" */
import { guestToken } from "./account.js";

/** @typedef {string | (() => string | undefined | Promise<string | undefined>)} Token */
/** @typedef {{token?: Token, tokenURL?: string}} Source */

const LOOKS_LIKE_JWT = /^[\w-]+\.[\w-]+\.[\w-]+$/;

/**
 * The buyer, as the page around the buy buttons names them. The token is kept in memory only.
 * @implements {SignIn}
 */
export class HostAccount {
  /** @type {Word} */
  howToSignIn = "signInHere";
  /** @type {string | undefined} */
  loginURL;
  /** @type {"lapsed" | undefined} */
  trouble;
  /** The demo signs in whoever has no token. */
  guest = false;
  /** @type {Source} */
  #source = {};
  /** The source has no token, or none that the server takes. */
  #exhausted = false;

  get known() {
    return this.#hasSource() ? !this.#exhausted : this.guest;
  }

  /** Reports whether it differs from the one in use. @param {Source} source */
  use(source) {
    if (source.token === this.#source.token && source.tokenURL === this.#source.tokenURL) return false;
    [this.#source, this.#exhausted, this.trouble] = [source, false, undefined];
    return true;
  }

  /** Whether asking again could give a token, after the buyer has signed in elsewhere. */
  get worthAsking() {
    return this.#exhausted && typeof this.#source.token !== "string";
  }

  async token() {
    if (!this.#hasSource()) return this.guest ? guestToken() : undefined;
    const source = this.#source;
    const { token, tokenURL = "" } = source;
    const text = typeof token === "function" ? await token() : token || (await fetchToken(tokenURL));
    if (source === this.#source && !text) this.#exhausted = true;
    return text;
  }

  tokenAccepted() {
    [this.#exhausted, this.trouble] = [false, undefined];
  }

  tokenRefused() {
    [this.#exhausted, this.trouble] = [true, "lapsed"];
    return false;
  }

  dismissTrouble() {
    this.trouble = undefined;
  }

  /** The shop's login knows its own way back. */
  rememberPage() {}

  #hasSource() {
    return Boolean(this.#source.token || this.#source.tokenURL);
  }
}

/** @param {string} url */
async function fetchToken(url) {
  const response = await fetch(url, { cache: "no-store" });
  if (response.status === 401 || response.status === 403) return undefined;
  if (!response.ok) throw new Error(`token-url answered HTTP ${response.status}`);
  const text = (await response.text()).trim();
  // A shop may send whoever is signed out to its login page.
  return LOOKS_LIKE_JWT.test(text) ? text : undefined;
}
