// The console while a colleague acts, a hand slips or the network fails.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer, request } from "node:http";
import { after, before, describe, test } from "node:test";
import { button, sees, startBrowser, wantUsable } from "./support/browser.js";
import { answer, dialog, figure, fill, loseAnswer, openConsole, outcome, overtake } from "./support/console.js";
import { inMs, startDemo } from "./support/server.js";
import { until } from "./support/wait.js";

let demo, browser, receiver;
before(async () => {
  const receive = (_, response) => response.writeHead(receiver.status ?? 200).end();
  [demo, browser, receiver] = await Promise.all([startDemo(), startBrowser(), serve(receive)]);
  await demo.kill();
  demo.env.FLASHGATE_WEBHOOK_URL = receiver.url;
  demo.env.FLASHGATE_WEBHOOK_SECRET = `whsec_${btoa("a webhook secret for tests")}`;
  await demo.start();
});
after(() => Promise.all([demo?.stop(), browser?.close(), receiver?.stop()]));

async function serve(handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  return { url: `http://127.0.0.1:${server.address().port}`, stop: () => server.close().closeAllConnections() };
}

const open = (t, hash, options) => openConsole(t, browser, demo.adminURL, hash, options);
const stored = (sale) => demo.admin("GET", `/sales/${sale.id}`);
const act = (order, verb, body) => demo.admin("POST", `/orders/${order.id}/${verb}`, body);
const storedOrder = (order) => demo.admin("GET", `/orders/${order.id}`);
const shopSale = (fields) => demo.sale({ payment_provider: "shop", ...fields });
const value = (page, label) => page.getByLabel(label, { exact: true }).inputValue();

describe("on a bad day", { concurrency: 2 }, () => {
  test("the figures, the list and the export agree, and Back keeps the filter", async (t) => {
    const sale = await shopSale({ variants: [{ id: "xl", title: "Extra large", stock: 5, price: 5000 }] });
    const [kept, returned] = await Promise.all(
      ["keeper", "returner"].map((user) => demo.client(t, user).buy(sale.id, { variantId: "xl" })),
    );
    for (const order of [kept, returned]) await act(order, "paid", { reference: order.id });
    await act(returned, "refund", { restock: false });
    const page = await open(t, `#/sales/${sale.id}`);
    await sees(figure(page, "Refunded"), /^1$/);
    await sees(figure(page, "Paid"), /^1$/);
    await sees(page.getByRole("row", { name: "Extra large xl" }), /\$50\.00\s+5\s+3/);

    await page.getByLabel("Status of the orders").selectOption("paid");
    const listed = (order) => page.getByRole("row", { name: order.user_id }).getByRole("link", { name: order.id });
    await listed(kept).click();
    await sees(page.locator("h1"), "Order");
    await page.goBack();
    const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Export paid").click()]);
    const csv = await readFile(await download.path(), "utf8");
    assert.deepEqual([csv.includes("keeper"), csv.includes("returner")], [true, false]);
    assert.equal(await value(page, "Status of the orders"), "paid");
    await listed(kept).waitFor();
    assert.equal(await listed(returned).count(), 0);

    const { payments } = await act(kept, "paid", { reference: "TILL-9" });
    await page.getByRole("link", { name: "Orders" }).click();
    for (const text of [kept.id.toLowerCase(), payments[0].id, "TILL-9 "]) {
      await page.getByRole("searchbox").fill(text);
      await button(page, "Find").click();
      await sees(page.locator("section"), new RegExp(`Found for ${text.trim()}[^]*${kept.id}`));
    }
  });

  test("a slip does no harm, and no message outlives its cause", async (t) => {
    const sale = await demo.sale();
    const page = await open(t, "#/");
    await page.goto(`${demo.adminURL}/#/sales/${sale.id}`);
    await button(page, "Pause").click();
    // The second click of a double click, after the button has changed under it.
    await button(page, "Resume").dispatchEvent("click", { detail: 2 });
    await sees(outcome(page), "is paused");
    assert.equal(await dialog(page).count(), 0);
    assert.equal((await stored(sale)).paused, true);
    await demo.admin("POST", `/sales/${sale.id}/resume`);
    await sees(outcome(page), /^$/);

    await button(page, "End").click();
    await sees(dialog(page), `End “${sale.title}” (${sale.id})?`);
    await page.goBack();
    await dialog(page).waitFor({ state: "detached" });

    await page.goto(`${demo.adminURL}/#/sales/${sale.id}/edit`);
    await fill(page, { Starts: "2020-01-01T00:00", Ends: "2020-01-02T00:00" });
    await button(page, "Save changes").click();
    await sees(dialog(page), "saving ends the sale for good");
    await answer(page, "Go back");
    assert.equal((await stored(sale)).ends_at, sale.ends_at);
  });

  test("what has changed under a question is asked again, with what was typed", async (t) => {
    const sale = await shopSale();
    const order = await demo.client(t, "ann").buy(sale.id);
    const page = await open(t, `#/orders/${order.id}`);
    await button(page, "Mark as paid").click();
    await fill(page, { "Payment reference": "till-7 " });
    await act(order, "cancel");
    await answer(page, "Record the payment");
    await sees(dialog(page), /is cancelled, so the money will be owed back[^]*changed while you were deciding/);
    assert.equal((await storedOrder(order)).payments, undefined);
    await wantUsable(page);

    await loseAnswer(page, "/paid");
    await answer(page, "Record the payment");
    await sees(dialog(page), "may or may not have been made");
    await fill(page, { "Payment reference": "till-7" });
    await answer(page, "Record the payment");
    await sees(outcome(page), "till-7 was recorded before");
    assert.equal((await storedOrder(order)).payments.length, 1);

    await page.goto(`${demo.adminURL}/#/sales/${sale.id}`);
    await button(page, "Change stock").click();
    await fill(page, { "Total stock": "6" });
    await demo.edit(sale, { stock: 50 });
    await answer(page, "Save stock");
    await sees(dialog(page), /Now 50[^]*changed while you were deciding/);
    assert.deepEqual([await value(page, "Total stock"), (await stored(sale)).stock], ["6", 50]);
  });

  test("an outcome is read from the server's answer", async (t) => {
    const sale = await shopSale();
    const order = await demo.client(t, "bo").buy(sale.id);
    const page = await open(t, `#/orders/${order.id}`);
    await overtake(page, "/paid", () => act(order, "paid", { reference: "colleague" }));
    await button(page, "Mark as paid").click();
    await fill(page, { "Payment reference": "mine" });
    await answer(page, "Record the payment");
    await sees(outcome(page), "had just been paid another way, so this money is owed back");

    await overtake(page, "/refund", () => act(order, "refund", { restock: false }));
    await button(page, "Refund").click();
    await page.getByLabel("Put the units back on sale").check();
    await answer(page, "Refund the order");
    await sees(outcome(page), /refunded already.*stay off sale/);
  });

  test("a load that fails says so and recovers, and a slow action holds up no other", async (t) => {
    const sale = await demo.sale();
    const page = await open(t, "#/refunds");
    await page.route("**/orders?*", (route) => route.abort());
    await page.goto(`${demo.adminURL}/#/sales/${sale.id}`);
    await sees(page.locator(".page-head .badge"), "Open");
    await page.route("**/stats", (route) => route.fulfill({ status: 502, body: "Bad gateway" }));
    await sees(page.locator(".trouble"), /Not live.*HTTP 502. This is from .*\d\d:\d\d[^]*Not loaded/);
    assert.equal(await page.locator(".page-head .badge").count(), 0);
    await wantUsable(page);
    await page.unrouteAll();
    await until(async () => (await page.locator(".trouble").count()) === 0);

    const held = new Promise((resolve) => page.route("**/audit", resolve));
    await button(page, "Run audit").click();
    await held;
    await button(page, "Pause").click();
    await sees(outcome(page), "is paused");
    await page.getByRole("link", { name: "Refunds" }).click();
    await (await held).continue();
    await sees(outcome(page), `The audit of ${sale.id} found no broken promise`);
  });

  test("a form outlasts a reload, a colleague's pause and a colleague's edit", async (t) => {
    const sale = await demo.sale({ variants: [{ id: "a", stock: 1 }] });
    const page = await open(t, `#/sales/${sale.id}/edit`);
    await fill(page, { Title: "Mine", Description: "Long words" });
    await page.reload();
    await sees(page.locator("form"), "what you typed earlier");
    const variants = [...sale.variants, { id: "b", stock: 2 }];
    await demo.edit(sale, { title: "Theirs", price: 500, variants });
    await button(page, "Save changes").click();
    await sees(page.locator("form"), /set this to “Theirs”[^]*changed this from “19.99”/);
    assert.equal((await stored(sale)).title, "Theirs");
    await wantUsable(page);

    await demo.admin("POST", `/sales/${sale.id}/pause`);
    await button(page, "Save changes").click();
    await sees(outcome(page), "is saved");
    const now = await stored(sale);
    assert.deepEqual(
      [now.title, now.description, now.price, now.variants, now.paused],
      ["Mine", "Long words", 500, variants, true],
    );
  });

  test("a creation whose answer is lost is repeated safely, in the hour that comes twice", async (t) => {
    const page = await open(t, "#/new-sale", { timezoneId: "America/New_York" });
    await fill(page, { Title: "Twice", Id: "twice", Price: "1", Stock: "1" });
    await fill(page, { Starts: "2035-11-04T01:30", Ends: "2035-11-05T00:00" });
    await sees(page.locator("#field-starts_at-hint"), "UTC-04:00");
    await page.getByLabel("Take the second").check();
    await loseAnswer(page, "/sales/twice");
    await button(page, "Create sale").click();
    await sees(outcome(page), "may or may not have been made");
    await button(page, "Create sale").click();
    await sees(outcome(page), "is created");
    const { starts_at, version } = await stored({ id: "twice" });
    assert.deepEqual([starts_at, version], ["2035-11-04T06:30:00.000Z", 1]);
    await page.getByRole("link", { name: "Edit" }).click();
    await sees(page.locator("#field-starts_at-hint"), "UTC-05:00");

    await page.goto(`${demo.adminURL}/#/new-sale`);
    await fill(page, { Title: "Second", Id: "contested", Price: "1", Stock: "1" });
    const first = { title: "First", price: 1, currency: "USD", stock: 1, starts_at: inMs(0), ends_at: inMs(3600_000) };
    await overtake(page, "/sales/contested", () => demo.admin("PUT", "/sales/contested", first));
    await button(page, "Create sale").click();
    await sees(outcome(page), "Someone else");
    assert.equal((await stored({ id: "contested" })).title, "First");
  });
});

test("behind a path prefix, failing webhooks raise an alarm, name their event and are all sent again", async (t) => {
  const proxy = await serve((incoming, response) => {
    const { url, method, headers } = incoming;
    if (!url.startsWith("/flash/")) return response.writeHead(404).end();
    const relay = (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers));
    incoming.pipe(request(demo.adminURL + url.slice("/flash".length), { method, headers }, relay));
  });
  t.after(proxy.stop);
  receiver.status = 500;
  const order = await demo.client(t, "cy").buy((await demo.sale()).id);
  const page = await openConsole(t, browser, `${proxy.url}/flash`, "#/");
  await sees(page.locator(".alarm"), "Webhooks are failing");
  await page.getByRole("link", { name: "See why" }).click();
  await sees(page.getByRole("row", { name: order.id }), /order\.confirmed[^]*\d s[^]*answered 500/);
  await wantUsable(page);
  await overtake(page, "/retry", async () => (receiver.status = 200));
  await button(page, "Send all now").click();
  await page.locator(".alarm").waitFor({ state: "detached" });
});
