/** @import { Schemas } from "../admin-api.js" */
/** @import { Content } from "../shop/shared/dom.js" */
/** @import { Status } from "./api.js" */
/** @import { Source } from "./source.js" */
import { batched, byId, h, render, submitted } from "../shop/shared/dom.js";
import { field, icon, takeTokenFromAddress } from "../shop/shared/widgets.js";
import { alarms, failedWebhooks } from "./alarms.js";
import { Api } from "./api.js";
import { blocksPage } from "./blocks.js";
import { buyerPage } from "./buyer-page.js";
import { journalPage } from "./journal-page.js";
import { logPage } from "./log.js";
import { operatorsPage } from "./operators-page.js";
import { orderPage } from "./order-page.js";
import { Outcomes } from "./outcomes.js";
import { overviewPage } from "./overview-page.js";
import { count, pageHead, words } from "./parts.js";
import { refundsPage } from "./refunds-page.js";
import { forgetDrafts } from "./sale-draft.js";
import { saleFormPage } from "./sale-form.js";
import { salePage } from "./sale-page.js";
import { searchPage } from "./search-page.js";
import { sheetPage } from "./sheet-page.js";
import { webhooksPage } from "./webhooks-page.js";
import { Work } from "./work.js";

/** @typedef {Schemas["Role"]} Role */
/** @typedef {{work: Work, me: Source<Schemas["Operator"]>, status: Source<Status>}} Session */
/**
 * What every page is given.
 * @typedef {Session & {api: Api, may: (role: Role) => boolean, redraw: () => void}} Desk
 */
/** @typedef {(desk: Desk, id: string) => () => Content} Page starts its work and returns what draws it */

/** Each may do all that the one before it may. @type {Role[]} */
const ROLES = ["viewer", "support", "admin"];

/** @type {[RegExp, Page, needs?: Role][]} */
const ROUTES = [
  [/^#\/new-sale$/, saleFormPage, "admin"],
  [/^#\/sheet$/, sheetPage, "admin"],
  [/^#\/sales\/([\w-]+)\/edit$/, saleFormPage, "admin"],
  [/^#\/sales\/([\w-]+)$/, salePage],
  [/^#\/orders\/([\w-]+)$/, orderPage],
  [/^#\/orders$/, searchPage],
  [/^#\/buyer$/, buyerPage],
  [/^#\/blocks$/, blocksPage],
  [/^#\/log$/, logPage],
  [/^#\/refunds$/, refundsPage],
  [/^#\/journal$/, journalPage],
  [/^#\/webhooks$/, webhooksPage],
  [/^#\/operators$/, operatorsPage, "admin"],
];

const NOT_ACCEPTED = "That token was not accepted.";

const redraw = batched(draw);
const api = new Api(() => signOut(session?.me.value ? "Your token has been replaced or removed." : NOT_ACCEPTED));
const outcomes = new Outcomes(redraw);
let refusal = "";
/** @type {Session | undefined} */
let session;
/** @type {{work: Work, draw: () => Content} | undefined} */
let page;

/** @param {string | undefined} token */
function signIn(token) {
  signOut("");
  if (!token) return;
  // A header cannot carry other characters, and fetch would report them as a failure of the network.
  if (!/^[ -~]+$/.test(token)) return signOut(NOT_ACCEPTED);
  api.token = token;
  const work = new Work(redraw, outcomes);
  const me = work.poll(5000, () => api.call("GET /me", {}));
  session = { work, me, status: work.poll(2000, () => api.call("GET /status", { partial: true })) };
}

/** @param {Role} role */
const may = (role) => ROLES.indexOf(session?.me.value?.role ?? "viewer") >= ROLES.indexOf(role);

/** Drafts stay, so that a token that is replaced costs nobody a form. @param {string} why */
function signOut(why) {
  session?.work.close();
  closePage();
  api.token = session = undefined;
  refusal = why;
}

function leaveForGood() {
  forgetDrafts();
  signOut("");
}

function closePage() {
  page?.work.close();
  page = undefined;
  outcomes.clear();
}

/** @param {Session} session */
function openPage(session) {
  const [path] = location.hash.split("?");
  const [pattern, open, needs = "viewer"] = ROUTES.find(([pattern]) => pattern.test(path)) ?? [/^/, overviewPage];
  const work = new Work(redraw, outcomes);
  const draw = may(needs)
    ? open({ ...session, work, api, may, redraw }, pattern.exec(path)?.[1] ?? "")
    : () => pageHead("Not for your role", { below: `This page needs the role ${needs}.` });
  // The key gives each visit elements of its own, so nothing that was typed on one page shows on the next.
  return { work, draw: () => h("div.stack", { key: work }, draw()) };
}

function draw() {
  if (!session?.me.value) render(byId("app"), gate());
  else {
    const { me, status } = session;
    page ??= openPage(session);
    const main = h(
      "main.stack",
      { tabindex: -1 },
      Boolean(status.trouble) && status.note(),
      status.value && alarms(status.value),
      page.draw(),
      outcomes.draw(),
    );
    render(byId("app"), h("div.shell", null, sidebar(me.value, status.value), main));
  }
  document.title = `${document.querySelector("h1")?.textContent ?? "Loading"} · Flashgate console`;
}

function gate() {
  if (session) {
    const leave = h("button.button", { onclick: leaveForGood }, "Sign out");
    return h(
      "main.gate.stack",
      null,
      h("h1", null, "Flashgate"),
      session.me.note(),
      Boolean(session.me.trouble) && leave,
    );
  }
  const onsubmit = (/** @type {SubmitEvent} */ event) => signIn(submitted(event).token.trim());
  const hint = "Your own token, or the ADMIN_TOKEN setting. This tab keeps it until it closes.";
  return h(
    "main.gate",
    null,
    h(
      "form.card.stack",
      { onsubmit },
      h("p.brand", null, icon("bolt"), "Flashgate"),
      h("h1", null, "Sign in"),
      field("Token", { name: "token", type: "password", required: true, autofocus: true, hint }),
      refusal && h("p.note.hot", { role: "alert" }, refusal),
      h("button.button.primary", null, "Open the console"),
    ),
  );
}

/** @param {Schemas["Operator"] | undefined} me @param {Status} [status] */
function sidebar(me, status) {
  const section =
    /^#\/(orders|refunds|journal|webhooks|blocks|log|operators)/.exec(
      location.hash.replace("#/buyer", "#/orders"),
    )?.[0] ?? "#/";
  /** @param {string} href @param {string} text @param {number} [waiting] */
  const link = (href, text, waiting = 0) =>
    h(
      "a",
      { href, "aria-current": section === href && "page" },
      text,
      waiting > 0 && h("span.badge.hot", null, count(waiting)),
    );
  const owedPayments = status?.owed?.reduce((sum, { payment_count }) => sum + payment_count, 0);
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
      link("#/journal", "Journal"),
      link("#/webhooks", "Webhooks", status && failedWebhooks(status)),
      link("#/blocks", "Blocks"),
      link("#/log", "Log"),
      may("admin") && link("#/operators", "Operators"),
    ),
    h(
      "div.row.apart.account",
      null,
      h("p.who", null, h("b", null, me?.name), me && me.name !== me.role && h("span", null, words(me.role))),
      h("button.button.quiet", { onclick: leaveForGood }, "Sign out"),
    ),
    status && h("p.version", { title: status.program_version }, status.program_version, status.demo && " · demo"),
  );
}

addEventListener("hashchange", () => {
  const token = takeTokenFromAddress("#/");
  if (token) return signIn(token);
  closePage();
  draw();
  scrollTo(0, 0);
  document.querySelector("main")?.focus({ preventScroll: true });
});
signIn(takeTokenFromAddress("#/") ?? api.token);
