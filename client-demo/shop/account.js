/** @import { Word } from "./words.js" */
import { storage, takeTokenFromAddress } from "./shared/widgets.js";
import { callGateway, storedName } from "./site.js";

const TOKEN = storedName("token");
const GUEST = storedName("guest");
const LAPSED = storedName("lapsed");
// A token from the address replaces the kept one only once the server has accepted it.
const OFFERED = storedName("offered-token");
const RETURN_TO = storedName("return-to");
const allTabs = storage("localStorage");
const thisTab = storage("sessionStorage");

/** Who the buyer is. All tabs of a browser are the same buyer. */
export class Account {
  /** @type {Word} */
  howToSignIn = "signInElsewhere";
  #linkRefused = false;
  /** The token that the client is using, unless that is a guest's. @type {string | undefined} */
  #inUse;

  /** @param {{guest?: boolean, login_url?: string}} config */
  constructor(config) {
    this.guest = Boolean(config.guest);
    this.loginURL = config.login_url;
    this.takeToken();
  }

  /** Takes a token that the shop's login has put in the address, and reports whether there was one. */
  takeToken() {
    const token = takeTokenFromAddress(thisTab.get(RETURN_TO) ?? "#/");
    if (!token) return false;
    thisTab.set(OFFERED, token);
    thisTab.set(RETURN_TO);
    this.#linkRefused = false;
    return true;
  }

  /** Whether a sign-in can be expected to succeed without the buyer doing anything. */
  get known() {
    return this.guest || this.#given() !== undefined;
  }

  /** What has gone wrong with signing in, until it is mended or dismissed. */
  get trouble() {
    if (this.#linkRefused) return "link";
    return allTabs.get(LAPSED) && !this.#given() ? "lapsed" : undefined;
  }

  dismissTrouble() {
    this.#linkRefused = false;
    allTabs.set(LAPSED);
  }

  async token() {
    this.#inUse = this.#given();
    return this.#inUse || !this.guest ? this.#inUse : guestToken();
  }

  tokenAccepted() {
    if (!this.#inUse || this.#inUse !== thisTab.get(OFFERED)) return;
    allTabs.set(LAPSED);
    allTabs.set(TOKEN, this.#inUse);
    thisTab.set(OFFERED);
  }

  /** Forgets the token, and reports whether there is another to try. */
  tokenRefused() {
    if (!this.#inUse) return false;
    if (this.#inUse === thisTab.get(OFFERED)) {
      thisTab.set(OFFERED);
      this.#linkRefused = true;
    } else if (this.#inUse === allTabs.get(TOKEN)) {
      allTabs.set(LAPSED, "yes");
      allTabs.set(TOKEN);
    }
    return this.known;
  }

  signOut() {
    this.dismissTrouble();
    thisTab.set(OFFERED);
    allTabs.set(TOKEN);
  }

  rememberPage() {
    thisTab.set(RETURN_TO, location.hash);
  }

  /** @param {() => void} listener called when another tab signs in or out */
  onChangeElsewhere(listener) {
    addEventListener("storage", ({ key, oldValue }) => (key === TOKEN || (key === GUEST && oldValue)) && listener());
  }

  #given() {
    return thisTab.get(OFFERED) ?? allTabs.get(TOKEN);
  }
}

/** Two tabs that open together must not become two guests. @returns {Promise<string>} */
export const guestToken = () => (navigator.locks ? navigator.locks.request(GUEST, signInGuest) : signInGuest());

/** @returns {Promise<string>} */
async function signInGuest() {
  const response = await callGateway("v1/demo/guest", { body: { user_id: allTabs.get(GUEST) } }).catch((error) => {
    if (error.code === "bad_request") allTabs.set(GUEST);
    throw error;
  });
  const { user_id, token } = await response.json();
  allTabs.set(GUEST, user_id);
  return token;
}
