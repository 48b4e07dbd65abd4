// The page of the demo payment provider. All that it says is read from the order.
/** @import { Order } from "../sdk/types.js" */
/** @import { Word } from "./words.js" */
import { Account } from "./account.js";
import { brandMark, nameOfShop, takeBrand } from "./brand.js";
import { Load } from "./load.js";
import { byId, focusSoon, h, render } from "./shared/dom.js";
import { icon } from "./shared/widgets.js";
import { callGateway, fetchConfig, ROOT } from "./site.js";
import { locale, money, t } from "./words.js";

const REFRESH_MS = 3000;

const link = Object.fromEntries(new URLSearchParams(location.search));
const complete = [link.payment, link.order, link.sale].every((id) => /^[\w-]+$/.test(id ?? ""));
/** @type {string | undefined} */
let token;
let sending = false;
let sendFailed = false;
const config = new Load(draw, fetchConfig);
const order = complete ? new Load(draw, fetchOrder, REFRESH_MS) : undefined;

/** @returns {Promise<Order | null>} null if there is no such order */
async function fetchOrder() {
  try {
    // The demo signs anyone in, so the phone that scans the code can read the order as its buyer.
    token ??= link.user
      ? (await (await callGateway("v1/demo/guest", { body: { user_id: link.user } })).json()).token
      : await new Account({ guest: true }).token();
    return await (await callGateway(`v1/sales/${link.sale}/orders/${link.order}`, { token })).json();
  } catch (/** @type {any} */ error) {
    if (error.code === "not_found" || error.code === "bad_request") return null;
    token = undefined;
    throw error;
  }
}

/** @param {number} amount @param {string} currency */
async function pay(amount, currency) {
  if (sending) return;
  [sending, sendFailed] = [true, false];
  draw();
  const body = { payment_id: link.payment, amount, currency };
  await callGateway("v1/payments/demo/notify", { body }).catch(() => (sendFailed = true));
  await order?.again();
  sending = false;
  draw();
  focusSoon("h1");
}

/** @param {Order} order @param {string} paymentStatus @returns {[Word, Word]} the heading and the text */
function outcomeOf({ status }, paymentStatus) {
  if (paymentStatus === "paid") return ["tillDone", "tillDoneText"];
  if (paymentStatus === "refund_due" || paymentStatus === "refunded") return ["tillReturned", "tillReturnedText"];
  if (status === "expired") return ["tillClosed", "tillExpired"];
  if (status === "cancelled") return ["tillClosed", "tillCancelled"];
  if (status !== "confirmed") return ["tillClosed", "tillPaidElsewhere"];
  return paymentStatus === "open" ? ["till", "tillText"] : ["tillClosed", "tillLapsed"];
}

function till() {
  const title = h("h1", { tabindex: -1 }, t("till"));
  if (!order) return [title, h("p.note.hot", { role: "alert" }, t("tillBadLink"))];
  if (order.value === undefined) return [title, order.placeholder()];
  const payment = order.value?.payments?.find(({ id }) => id === link.payment);
  if (!order.value || !payment) return [title, h("p.note.hot", { role: "alert" }, t("tillUnknown"))];

  const { currency } = order.value;
  const amount = money(payment.amount, currency);
  const [heading, text] = outcomeOf(order.value, payment.status);
  const due = heading === "till";
  const onclick = () => pay(payment.amount, currency);
  return [
    heading === "tillDone" && h("div.done", null, icon("check")),
    h("h1", { tabindex: -1 }, t(heading)),
    h("p.amount", null, amount),
    h("p.hint", null, `${t("order")} `, h("code", null, link.order)),
    h("p.note", { role: "status" }, t(text)),
    due && h("button.button.primary.big", { onclick, "aria-disabled": sending }, t("pay", { amount })),
    due && (sendFailed ? h("p.note.hot", { role: "alert" }, t("error.timeout")) : order.note(t("listStale"))),
  ];
}

function draw() {
  document.documentElement.lang = locale();
  document.title = `${t("till")} · ${nameOfShop(config.value ?? {})}`;
  takeBrand(config.value ?? {});
  const back = `${ROOT.pathname}#/${complete ? `sale/${link.sale}` : ""}`;
  render(
    byId("app"),
    h(
      "main.card.till.stack",
      null,
      h("p.brand", null, brandMark(config.value ?? {})),
      till(),
      h("a.button", { href: back }, t("backToShop")),
    ),
  );
}

draw();
