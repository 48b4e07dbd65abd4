/** @import { Content } from "../shop/shared/dom.js" */
/** @import { Status } from "./api.js" */
import { batched, byId, h, render, submitted } from "../shop/shared/dom.js";
import { field, icon, takeTokenFromAddress } from "../shop/shared/widgets.js";
import { Api } from "./api.js";
import { orderPage } from "./order-page.js";
import { overviewPage } from "./overview-page.js";
import { providerAlarms } from "./provider-alarms.js";
import { refundsPage, webhooksPage } from "./queue-pages.js";
import { saleFormPage } from "./sale-form.js";
import { salePage } from "./sale-page.js";
import { searchPage } from "./search-page.js";
import { Work } from "./work.js";

/** @typedef {{api: Api, work: Work, status: () => Status, redraw: () => void}} Desk what every page is given */
/** @typedef {(desk: Desk, argument: string) => () => Content} Page starts its work and returns what draws it */

/** @type {[RegExp, Page][]} */
const ROUTES = [
  [/^#\/new-sale$/, saleFormPage],
  [/^#\/sales\/([\w-]+)\/edit$/, saleFormPage],
  [/^#\/sales\/([\w-]+)$/, salePage],
  [/^#\/orders\/([\w-]+)$/, orderPage],
  [/^#\/orders(\?.*)?$/, searchPage],
  [/^#\/refunds$/, refundsPage],
  [/^#\/webhooks$/, webhooksPage],
];

const redraw = batched(draw);
const api = new Api(() => signOut("That token was not accepted."));
let session = new Work(redraw);
let work = new Work(redraw);
let refusal = "";
/** @type {Status | undefined} */
let status;
/** @type {(() => Content) | undefined} */
let drawPage;

/** @param {string | undefined} token */
function signIn(token) {
  signOut("");
  if (!token) return;
  // A header cannot carry other characters, and fetch would report them as a failure of the network.
  if (!/^[ -~]+$/.test(token)) return signOut("That token was not accepted.");
  api.token = token;
  session = new Work(redraw);
  void session.poll(2000, async () => {
    const latest = await api.get("/status");
    if (api.token !== token) return;
    status = latest;
    if (!drawPage) openPage();
  });
}

/** @param {string} why */
function signOut(why) {
  session.close();
  work.close();
  api.token = status = drawPage = undefined;
  refusal = why;
  redraw();
}

function openPage() {
  const first = status;
  if (!first) return;
  work.close();
  work = new Work(redraw);
  const [pattern, page] = ROUTES.find(([pattern]) => pattern.test(location.hash)) ?? [/^/, overviewPage];
  drawPage = page({ api, work, redraw, status: () => status ?? first }, pattern.exec(location.hash)?.[1] ?? "");
}

function draw() {
  if (!status || !drawPage) render(byId("app"), gate());
  else {
    const main = h(
      "main.stack",
      { tabindex: -1, key: location.hash },
      providerAlarms(status.payment_providers),
      !work.failed && session.failed && session.messages(),
      drawPage(),
    );
    render(byId("app"), h("div.shell", null, sidebar(status), main));
  }
  document.title = `${document.querySelector("h1")?.textContent ?? "Loading"} · Flashgate console`;
}

function gate() {
  if (api.token) return h("main.gate", null, session.placeholder());
  const onsubmit = (/** @type {SubmitEvent} */ event) => signIn(submitted(event).token.trim());
  const hint = "The ADMIN_TOKEN setting. This tab keeps it until it closes.";
  return h(
    "main.gate",
    null,
    h(
      "form.card.stack",
      { onsubmit },
      h("p.brand", null, icon("bolt"), "Flashgate"),
      h("h1", null, "Sign in"),
      field("Admin token", { name: "token", type: "password", required: true, autofocus: true, hint }),
      refusal && h("p.note.hot", { role: "alert" }, refusal),
      h("button.button.primary", null, "Open the console"),
    ),
  );
}

/** @param {Status} status */
function sidebar({ version, demo, owed, webhooks_given_up }) {
  const section = /^#\/(orders|refunds|webhooks)/.exec(location.hash)?.[0] ?? "#/";
  /** @param {string} href @param {string} text @param {number} [alarms] */
  const link = (href, text, alarms) =>
    h(
      "a",
      { href, "aria-current": section === href && "page" },
      text,
      Boolean(alarms) && h("span.badge.hot", null, alarms),
    );
  const owedPayments = owed.reduce((sum, { payments }) => sum + payments, 0);
  return h(
    "header.sidebar",
    null,
    h("a.brand", { href: "#/" }, icon("bolt"), "Flashgate"),
    h(
      "nav",
      { "aria-label": "Main" },
      link("#/", "Sales"),
      link("#/orders", "Orders"),
      link("#/refunds", "Refunds", owedPayments),
      link("#/webhooks", "Webhooks", webhooks_given_up),
    ),
    h(
      "div.row.apart.account",
      null,
      h("span.version", { title: version }, demo ? "Demo" : version),
      h("button.button.quiet", { onclick: () => signOut("") }, "Sign out"),
    ),
  );
}

addEventListener("hashchange", () => {
  const token = takeTokenFromAddress("#/");
  if (token) return signIn(token);
  openPage();
  draw();
  scrollTo(0, 0);
  document.querySelector("main")?.focus({ preventScroll: true });
});
signIn(takeTokenFromAddress("#/") ?? api.token);
