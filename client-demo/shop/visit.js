// What the shop page and the buy buttons of a page have once: the settings, the client and what it has to tell.
/** @import { Surface } from "./surface.js" */
/** @import { Word } from "./words.js" */
import { Flashgate } from "../sdk/index.js";
import { News } from "./news.js";
import { Notices } from "./notices.js";
import { ROOT } from "./site.js";

/**
 * @typedef {object} Config
 * @property {boolean} [guest]
 * @property {string} [login_url]
 * @property {string[]} [alipay_methods]
 * @property {string} [name]
 * @property {string} [logo_url]
 * @property {string} [color]
 */

/**
 * @typedef {object} SignIn who the buyer is
 * @property {boolean} known a sign-in can be expected to succeed without the buyer doing anything
 * @property {"link" | "lapsed" | undefined} trouble
 * @property {string | undefined} loginURL
 * @property {Word} howToSignIn shown where there is no login to link to
 * @property {() => Promise<string | undefined>} token
 * @property {() => void} tokenAccepted
 * @property {() => boolean} tokenRefused reports whether there is another to try
 * @property {() => void} dismissTrouble
 * @property {() => void} rememberPage
 */

/** @typedef {{config: Config, client: Flashgate, account: SignIn, notices: Notices, news: News}} Visit */

/**
 * What every page is given. `announce` tells a screen reader.
 * @typedef {Visit & {surface: Surface, redraw: () => void, announce: (text: string) => void}} Shop
 */

/**
 * @param {Config} config
 * @param {SignIn} account
 * @param {() => void} redraw
 * @returns {Visit}
 */
export function startVisit(config, account, redraw) {
  const client = new Flashgate({ url: ROOT.href, token: () => account.token() });
  const [notices, news] = [new Notices(), new News(client)];
  client.on("status", redraw);
  client.on("order", redraw);
  client.on("user", (userId) => {
    if (userId) account.tokenAccepted();
    notices.signInFailed = false;
    notices.forgetFailures();
    redraw();
  });
  client.on("error", (error) => {
    if (error.saleId) notices.purchaseFailed(client, { id: error.saleId }, error);
    else if (error.code === "unavailable") notices.signInFailed = true;
    else if (error.code === "unauthorized" && account.tokenRefused()) client.refreshToken();
    redraw();
  });
  // The time left to pay runs on where no sale's countdown does.
  setInterval(redraw, 1000);
  return { config, client, account, notices, news };
}
