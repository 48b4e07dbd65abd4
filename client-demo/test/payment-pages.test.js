// The shop page and the console while a provider is slow, down or refusing, and while a sale is frozen.
import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { devices } from "playwright-core";
import { button, newProfile, openSale, sees, startBrowser, wantUsable } from "./support/browser.js";
import { startAlipay, startStripe } from "./support/providers.js";
import { ADMIN_TOKEN, startStores } from "./support/server.js";

let stores, browser, stripe, alipay, node;
const stops = [];
before(async () => {
  [stores, browser, stripe, alipay] = await Promise.all([startStores(), startBrowser(), startStripe(), startAlipay()]);
  node = await startNode({ after: (stop) => stops.push(stop) }, "qr,mobile_web");
});
after(async () => {
  await Promise.all(stops.map((stop) => stop()));
  await Promise.all([stores, stripe, alipay].map((each) => each?.stop()).concat(browser?.close()));
});

const startNode = (t, methods) => stores.node(t, { ...stripe.env, ...alipay.env, FLASHGATE_ALIPAY_METHODS: methods });
const card = (page) => page.locator(".order");
const payButton = (page) => page.getByRole("button", { name: /^Pay \S+$/ });
const payLink = (page) => page.getByRole("link", { name: "Open the payment page" });
const answer = (page, name) => button(page.getByRole("dialog"), name).click();
const stored = (order) => node.admin("GET", `/orders/${order.id}`);
const pastDeadline = (order) => sleep(Math.max(0, Date.parse(order.pay_by) + 1200 - Date.now()));
const visit = async (t, sale, user, options) => openSale(await newProfile(t, browser, options), node, sale, user);

async function buy(page, sale) {
  await button(page, "Buy now").click();
  await sees(card(page), "It’s yours");
  return (await node.orders(sale)).at(-1);
}

async function openConsole(t, hash) {
  const page = await (await newProfile(t, browser)).newPage();
  await page.goto(`${node.adminURL}/#token=${ADMIN_TOKEN}`);
  await page.locator(".shell").waitFor();
  await page.goto(`${node.adminURL}/${hash}`);
  return page;
}

// These share the stand-in's mode and the provider's state, so they take turns.
describe("with Stripe", () => {
  test("an outage costs the buyer no time, outlasts a reload, and shows on the console", async (t) => {
    const sale = await node.sale({ payment_provider: "stripe", pay_within_ms: 6000 });
    const [page, desk] = await Promise.all([visit(t, sale, "patient"), openConsole(t, "#/refunds")]);
    stripe.mode = "down";
    t.after(() => (stripe.mode = "up"));
    const order = await buy(page, sale);
    await payButton(page).click();
    await sees(card(page), "Preparing your payment");
    await sees(desk.locator(".provider-alarm"), /Stripe is down[^]*503[^]*1 buyer is waiting/);
    await wantUsable(desk);
    await desk.goto(`${node.adminURL}/#/orders/${order.id}`);
    await sees(desk.locator("main"), /Stripe is down[^]*waiting for a payment page, and gets the time back/);

    await page.reload();
    await pastDeadline(order);
    await sees(card(page), "Preparing your payment");
    assert.doesNotMatch(await card(page).innerText(), /left to pay|Time is up/);
    await wantUsable(page);
    await button(page, "中文").click();
    await sees(card(page), "正在准备付款");
    await button(page, "English").click();

    stripe.mode = "up";
    await sees(card(page), /00:0\d left to pay[^]*Open the payment page/);
    await sees(page.locator("#announcer"), "Your payment page is ready");
    await desk.locator(".provider-alarm").waitFor({ state: "detached" });
  });

  test("a buyer who waits can give an address and cancel", async (t) => {
    const sale = await node.sale({ payment_provider: "stripe" });
    const page = await visit(t, sale, "leaver");
    stripe.mode = "down";
    t.after(() => (stripe.mode = "up"));
    await buy(page, sale);
    await payButton(page).click();
    await sees(card(page), "Preparing your payment");
    await button(page, "Add shipping details").click();
    for (const label of ["Full name", "Phone", "Address"]) await page.getByLabel(label).fill("1");
    await button(page, "Save address").click();
    await sees(card(page), /Preparing your payment[^]*Ships to/);
    await button(page, "Cancel order").click();
    await answer(page, "Cancel order");
    await sees(card(page), "Cancelled");
    assert.doesNotMatch(await card(page).innerText(), /Preparing|has changed/);
  });

  test("a page that has lapsed gives way to Pay, and to a new page", async (t) => {
    const sale = await node.sale({ payment_provider: "stripe" });
    const page = await visit(t, sale, "dawdler");
    const order = await buy(page, sale);
    await payButton(page).click();
    const first = await payLink(page).getAttribute("href");
    await stripe.lapse(node, (await stored(order)).payments[0].id);
    await sees(card(page), "The last payment page has closed");
    await wantUsable(page);
    await payButton(page).click();
    assert.notEqual(await payLink(page).getAttribute("href"), first);
    assert.doesNotMatch(await card(page).innerText(), /has closed/);
  });

  test("a refusal reaches a buyer who has reloaded, and its reason only the operator", async (t) => {
    const sale = await node.sale({ payment_provider: "stripe" });
    const [page, desk] = await Promise.all([visit(t, sale, "refused"), openConsole(t, "#/")]);
    stripe.mode = "down";
    t.after(() => (stripe.mode = "up"));
    await buy(page, sale);
    await payButton(page).click();
    await sees(card(page), "Preparing your payment");
    await page.reload();
    await sees(card(page), "Preparing your payment");
    stripe.mode = "refusing";
    await sees(page.getByRole("alert"), "has refused to open this payment");
    assert.doesNotMatch(await card(page).innerText(), /Preparing|live charges/);
    await wantUsable(page);
    await sees(desk.locator(".provider-alarm"), /Stripe is refusing payments[^]*cannot make live charges/);
    await wantUsable(desk);
  });
});

describe("paying", { concurrency: 2 }, () => {
  test("a freeze stops the time on both pages, Pay works past the deadline, and Resume gives the time back", async (t) => {
    const sale = await node.sale({ pay_within_ms: 6000, pay_url: `${stripe.url}/checkout/{order_id}` });
    const [page, desk] = await Promise.all([visit(t, sale, "frozen"), openConsole(t, `#/sales/${sale.id}`)]);
    await button(desk, "Freeze").click();
    await sees(desk.getByRole("dialog"), new RegExp(`Freeze “${sale.title}”[^]*time to pay stops`));
    await wantUsable(desk);
    const order = await buy(page, sale);
    await answer(desk, "Freeze the sale");
    await sees(desk.locator(".page-head"), /Paused\s+Frozen/);
    const { frozen_at } = await node.admin("GET", `/sales/${sale.id}`);
    const left = `00:0${Math.ceil((Date.parse(order.pay_by) - Date.parse(frozen_at)) / 1000)}`;
    const stopped = new RegExp(`Your time to pay has stopped\\s+You keep the ${left}`);
    await sees(card(page), stopped);
    await wantUsable(page);
    await wantUsable(desk);

    await page.getByRole("link", { name: "My orders" }).click();
    await page.reload();
    await pastDeadline(order);
    await payButton(page).click();
    await payLink(page).waitFor();
    await sees(card(page), stopped);

    await button(desk, "Resume").click();
    await answer(desk, "Resume the sale");
    await sees(card(page), /00:0\d left to pay/);
    await sees(desk.locator(".page-head .badge"), /^Open$/);
  });

  test("an edit leaves a sale frozen, and a sale that has ended can be frozen and resumed", async (t) => {
    const sale = await node.sale();
    await node.client(t, "ann").buy(sale.id);
    const { frozen_at } = await node.admin("POST", `/sales/${sale.id}/pause`, { freeze: true });
    const desk = await openConsole(t, "#/");
    await sees(desk.locator("tr", { has: desk.getByText(sale.title, { exact: true }) }), "Frozen");
    await desk.goto(`${node.adminURL}/#/sales/${sale.id}`);
    for (const accept of [true, false]) {
      await desk.getByRole("link", { name: "Edit" }).click();
      const box = desk.getByLabel("Accept late payment");
      assert.equal(await box.isChecked(), !accept);
      await box.setChecked(accept);
      await button(desk, "Save changes").click();
      await sees(desk.locator(".details"), accept ? "Accepted if the units are free" : "Owed back");
    }
    await button(desk, "Change stock").click();
    await desk.getByLabel("Total stock").fill("6");
    await answer(desk, "Save stock");
    await sees(desk.locator(".messages"), "The stock is changed");
    assert.equal((await node.admin("GET", `/sales/${sale.id}`)).frozen_at, frozen_at);

    await node.admin("POST", `/sales/${sale.id}/end`);
    await sees(desk.locator(".page-head"), /Ended\s+Frozen/);
    await button(desk, "Resume").click();
    await sees(desk.getByRole("dialog"), "The sale stays ended");
    await answer(desk, "Resume the sale");
    await sees(desk.locator(".page-head .badge"), /^Ended$/);
    await button(desk, "Freeze").click();
    await answer(desk, "Freeze the sale");
    await sees(desk.locator(".page-head"), /Ended\s+Frozen/);
  });

  test("Extend gives one buyer more time", async (t) => {
    const sale = await node.sale({ variants: [{ id: "m", title: "Medium", stock: 1 }] });
    const page = await visit(t, sale, "asker");
    const order = await buy(page, sale);
    const desk = await openConsole(t, `#/orders/${order.id}`);
    await sees(desk.locator(".details"), "Medium (m)");
    await button(desk, "Extend").click();
    await desk.getByLabel("Minutes to add").fill("20");
    await wantUsable(desk);
    await answer(desk, "Extend the time");
    await sees(card(page), /2[45]:\d\d left to pay/);
    await sees(desk.locator(".history"), "Time to pay extended");
    assert.equal(Date.parse((await stored(order)).pay_by) - Date.parse(order.pay_by), 20 * 60_000);
  });

  for (const [accept_late_payment, warning, outcome, buyerSees] of [
    [true, "becomes paid if", /^The payment is recorded\.$/, "Paid. Thank you!"],
    [false, "accepts no late payment", "is owed back", "$19.99 is being returned"],
  ]) {
    test(`money for an expired order is recorded, with accept_late_payment ${accept_late_payment}`, async (t) => {
      const sale = await node.sale({ accept_late_payment, pay_within_ms: 1000 });
      const page = await visit(t, sale, "latecomer");
      await button(page, "Buy now").click();
      await sees(card(page), "Not paid in time");
      const [order] = await node.orders(sale);
      const desk = await openConsole(t, `#/orders/${order.id}`);
      await button(desk, "Record late payment").click();
      await sees(desk.getByRole("dialog"), warning);
      await desk.getByLabel("Payment reference").fill(order.id);
      await wantUsable(desk);
      await answer(desk, "Record the payment");
      await sees(desk.locator(".messages"), outcome);
      await sees(card(page), buyerSees);
      await node.wantCleanAudit(sale);
    });
  }

  test("a free order has no payment step, unless the shop's checkout may charge postage", async (t) => {
    const free = await node.sale({ price: 0 });
    const page = await visit(t, free, "thrifty");
    await buy(page, free);
    await sees(page.locator(".facts"), "Nothing to pay on this page");
    assert.doesNotMatch(await card(page).innerText(), /pay/i);
    await wantUsable(page);

    const posted = await node.sale({ price: 0, pay_url: `${stripe.url}/checkout/{order_id}` });
    const other = await openSale(page.context(), node, posted);
    await buy(other, posted);
    await button(other, "Continue to checkout").click();
    await payLink(other).waitFor();
  });

  test("Alipay gives a phone its page and a desktop a QR code, and either can take over", async (t) => {
    const sale = await node.sale({ payment_provider: "alipay", currency: "CNY" });
    const { userAgent } = devices["Pixel 7"];
    const [phone, desktop] = await Promise.all([visit(t, sale, "both", { userAgent }), visit(t, sale, "both")]);
    await buy(phone, sale);
    await payButton(phone).click();
    assert.match(await payLink(phone).getAttribute("href"), /alipay\.trade\.wap\.pay/);
    assert.equal(await phone.locator(".qr").count(), 0);
    await wantUsable(phone);

    await button(desktop, "Show a QR code instead").click();
    await desktop.getByAltText("QR code for paying").waitFor();
    await button(phone, "Pay on this device instead").waitFor();
    assert.match(await payLink(phone).getAttribute("href"), /\/qr\//);
    await wantUsable(phone);
  });

  test("without qr, a desktop gets Alipay's page too", async (t) => {
    const other = await startNode(t, "mobile_web");
    const sale = await other.sale({ payment_provider: "alipay", currency: "CNY" });
    const page = await openSale(await newProfile(t, browser), other, sale, "desk-bound");
    await buy(page, sale);
    await payButton(page).click();
    assert.match(await payLink(page).getAttribute("href"), /alipay\.trade\.wap\.pay/);
  });
});
