import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { after, before, describe, test } from "node:test";
import { button, newProfile, openSale, sees, startBrowser, wantUsable } from "./support/browser.js";
import { answer, dialog, figure, fill, openConsole, outcome } from "./support/console.js";
import { ADMIN_TOKEN, inMs, startDemo } from "./support/server.js";
import { eventually, until } from "./support/wait.js";

let demo, browser;
before(async () => ([demo, browser] = await Promise.all([startDemo(), startBrowser()])));
after(() => Promise.all([demo?.stop(), browser?.close()]));

const stored = (sale) => demo.admin("GET", `/sales/${sale.id}`);
const open = (t, hash, options) => openConsole(t, browser, demo.adminURL, hash, options);

describe("the console", { concurrency: 2 }, () => {
  test("shows nothing without the token, and forgets it on signing out", async (t) => {
    const page = await (await newProfile(t, browser)).newPage();
    await page.goto(demo.adminURL);
    await page.getByLabel("Token").fill("wrong");
    await page.keyboard.press("Enter");
    await sees(page.getByRole("alert"), "not accepted");
    await wantUsable(page);
    await page.getByLabel("Token").fill(ADMIN_TOKEN);
    await page.keyboard.press("Enter");
    await sees(page.locator("h1"), "Sales");
    await page.reload();
    await button(page, "Sign out").click();
    await page.reload();
    await sees(page.locator("h1"), "Sign in");
  });

  test("creates a sale in local time, and says what is wrong beside the field", async (t) => {
    const taken = await demo.sale();
    const page = await open(t, "#/new-sale", { timezoneId: "America/New_York" });
    const fault = page.locator(".field:has([aria-invalid])");
    await fill(page, { Title: "Dates", Id: taken.id, Currency: "kwd", Price: "1.2345", Starts: "2035-03-11T02:30" });
    await fill(page, { "Seconds to pay": "0.5" });
    await button(page, "Add a variant").click();
    await fill(page, { "Variant id": "XL", Units: "7", "Own price": "2.5", Ends: "2035-01-01T00:00" });
    for (const [complaint, mend] of [
      [/^Price[^]*KWD has 3 decimal places/, { Price: "1.234" }],
      [/^Variant id[^]*Try “xl”/, { "Variant id": "box" }],
      [/^Starts[^]*clocks go forward/, { Starts: "2035-07-01T20:00" }],
      [/^Seconds to pay[^]*Give 1 to 2,592,000 seconds/, { "Seconds to pay": "60" }],
      [/^Id[^]*Another sale has this id/, { Id: "dates" }],
      [/^Ends[^]*“Ends” must be later than “Starts”/, { Ends: "2035-12-01T20:00" }],
    ]) {
      await button(page, "Create sale").click();
      await sees(fault, complaint);
      await fill(page, mend);
    }
    await sees(page.locator("#field-starts_at-hint"), "America/New_York, UTC-04:00");
    await wantUsable(page);
    await button(page, "Create sale").click();
    await sees(page.locator("h1"), "Dates");
    const { price, currency, variants, starts_at, ends_at } = await stored({ id: "dates" });
    assert.deepEqual(
      [price, currency, variants, starts_at, ends_at],
      [1234, "KWD", [{ id: "box", stock: 7, price: 2500 }], "2035-07-02T00:00:00.000Z", "2035-12-02T01:00:00.000Z"],
    );
    assert.equal((await stored(taken)).title, taken.title);
  });

  test("an edit changes only what was edited", async (t) => {
    const variants = [{ id: "a", stock: 3, metadata: { sku: "A" } }];
    const metadata = { sku: "LONG" };
    const draft = await demo.sale({ variants, metadata, draw_at: inMs(600_000), waitlist: true, pay_within_ms: 1500 });
    const sale = await demo.admin(
      "PUT",
      `/sales/${draft.id}`,
      JSON.stringify(draft).replace('"LONG"', "12345678901234567891"),
    );
    const page = await open(t, `#/sales/${sale.id}/edit`, { timezoneId: "Asia/Kolkata" });
    await fill(page, { Title: "Renamed" });
    await button(page, "Save changes").click();
    await sees(page.locator("h1"), "Renamed");
    assert.deepEqual(await stored(sale), { ...sale, title: "Renamed", version: sale.version + 1 });

    await page.getByRole("link", { name: "Edit" }).click();
    assert.match(await page.getByLabel("Metadata", { exact: true }).inputValue(), /12345678901234567891/);
  });

  test("sets up a members-first drop, and withdraws the variant that it cannot remove", async (t) => {
    const variants = ["s", "m", "l"].map((id) => ({ id, stock: 2 }));
    const sale = await demo.sale({ variants, waitlist: true });
    await demo.client(t, "ann").buy(sale.id, { variantId: "s" });
    const page = await open(t, `#/sales/${sale.id}/edit`, { timezoneId: "UTC" });
    const row = (number) => page.getByRole("group", { name: `Variant ${number}` });
    await fill(row(2), { "Held back for claim": "tier=gold", "Own metadata": '{"sku": "M"}' });
    await fill(page, { Tags: "shoes,  friday", "Claim for early access": "member" });
    await fill(page, { "Early access starts": "2035-01-01T00:00" });
    await page.getByLabel("Keep it off the public list").check();
    for (const number of [3, 1]) await button(row(number), "Remove this variant").click();
    await button(page, "Save changes").click();
    await sees(page.locator(".fault"), "“Early access starts” must be earlier than “Starts”");
    await fill(page, { "Early access starts": "2020-01-01T00:00" });
    await button(page, "Save changes").click();
    await sees(row(1), "has had orders, so it stays");
    await row(1).getByLabel("Withdrawn").check();
    await button(page, "Save changes").click();
    await sees(dialog(page), "Whoever waits for s loses their place");
    await answer(page, "Save anyway");
    await sees(page.locator("section", { hasText: "Sold to" }), /s\s+Withdrawn[^]*m\s+Buyers with tier=gold/);
    const now = await stored(sale);
    assert.deepEqual(
      [now.tags, now.unlisted, now.early_access],
      [["shoes", "friday"], true, { claim: "member", starts_at: "2020-01-01T00:00:00.000Z" }],
    );
    assert.deepEqual(now.variants, [
      { id: "s", stock: 2, withdrawn: true },
      { id: "m", stock: 2, requires_claim: "tier=gold", metadata: { sku: "M" } },
    ]);
  });

  test("asks before an edit that needs force, and the waiter whom it cancels is told why", async (t) => {
    const sale = await demo.sale({ draw_at: inMs(600_000) });
    const entrant = await openSale(await newProfile(t, browser), demo, sale, "bot");
    await button(entrant, "Enter the draw").click();
    await sees(entrant.locator(".order"), "You’re in the draw");
    const page = await open(t, `#/sales/${sale.id}/edit`);
    await fill(page, { "Required claim": "verified" });
    await button(page, "Save changes").click();
    await sees(dialog(page), /would cancel 1 waiting order/);
    await wantUsable(page);
    await answer(page, "Go back");
    assert.equal((await stored(sale)).requires_claim, undefined);

    await demo.client(t, "bot-2").buy(sale.id);
    await button(page, "Save changes").click();
    await sees(dialog(page), /would cancel 2 waiting orders/);
    await demo.client(t, "bot-3").buy(sale.id);
    await answer(page, "Save anyway");
    await sees(outcome(page), "is saved");
    await sees(entrant.locator(".order"), "The shop changed who may order this");
    assert.deepEqual(
      (await demo.orders(sale)).map(({ reason }) => reason),
      Array(3).fill("not_eligible"),
    );
  });

  test("pauses, resumes, changes stock, audits, exports and ends", async (t) => {
    const sale = await demo.sale({ per_user_limit: 3, currency: "KWD", price: 1234 });
    await demo.client(t, "ann").buy(sale.id, { quantity: 2 });
    await demo.client(t, "bo").buy(sale.id);
    const page = await open(t, `#/sales/${sale.id}`);
    await sees(figure(page, "Unpaid"), /^3$/);
    await button(page, "Pause").click();
    await until(async () => (await stored(sale)).paused);
    await button(page, "Resume").click();
    await answer(page, "Resume the sale");
    await sees(page.locator(".page-head .badge"), "Open");

    await button(page, "Change stock").click();
    await fill(page, { "Total stock": "1" });
    await answer(page, "Save stock");
    await sees(dialog(page), "“Stock” cannot be 1: orders hold 3 units");
    await fill(page, { "Total stock": "9" });
    await answer(page, "Save stock");
    await sees(outcome(page), "The stock is changed");
    await sees(figure(page, "Remaining"), /^6$/);
    await button(page, "Run audit").click();
    await page.getByText(/Every promise held at .*\d\d:\d\d/).waitFor();
    await wantUsable(page);

    const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Export all").click()]);
    assert.match(await readFile(await download.path(), "utf8"), /ann.*2\.468[^]*bo.*1\.234/);
    await page.getByLabel("Status of the orders").selectOption("paid");
    await page.getByText("No order is paid.").waitFor();

    await button(page, "End").click();
    await answer(page, "Keep the sale");
    await button(page, "End").click();
    assert.equal((await stored(sale)).ended_at, undefined);
    await answer(page, "End the sale");
    await sees(page.locator(".page-head .badge"), "Ended");
  });

  test("draws the report of a sale that was over before its page was opened", async (t) => {
    const variants = [
      { id: "s", title: "Small", stock: 1 },
      { id: "m", stock: 4 },
    ];
    const sale = await demo.sale({ variants, payment_provider: "shop" });
    const order = await demo.client(t, "ann").buy(sale.id, { variantId: "s" });
    for (const user of ["bo", "cy"]) await assert.rejects(demo.client(t, user).buy(sale.id, { variantId: "s" }));
    await demo.admin("POST", `/orders/${order.id}/paid`, { reference: "r" });
    await demo.admin("POST", `/sales/${sale.id}/end`);
    const page = await open(t, `#/sales/${sale.id}`);
    const report = page.locator("section", { hasText: "Report" });
    await sees(
      report,
      /Tried\s+3[^]*Won at once\s+1[^]*Refused\s+2[^]*\$19\.99[^]*Small\s+3\s+3\s+1\s+2\s+Sold out: 2/,
    );
    await page.getByRole("img", { name: "At the end 4 remaining, 0 unpaid, 1 paid" }).waitFor();
    await wantUsable(page);
  });

  test("finds a buyer's order, shows its history as text, refunds it and tracks the money owed", async (t) => {
    const html = "<img src=x onerror=alert(1)>";
    const sale = await demo.sale({ title: html, payment_provider: "shop", currency: "JPY", price: 500 });
    const user = `张&q=${html}`;
    const buyer = demo.client(t, user);
    const order = await buyer.buy(sale.id);
    await buyer.setShipping(order, { name: html, phone: "1", address: html });
    const page = await open(t, "#/orders");
    await page.getByRole("searchbox").fill(user);
    await button(page, "Find").click();
    await page.getByRole("link", { name: order.id }).click();
    await sees(page.locator(".details"), `${html}\n1\n${html}`);

    await button(page, "Mark as paid").click();
    await fill(page, { "Payment reference": "till-7" });
    await answer(page, "Record the payment");
    await button(page, "Refund").click();
    await sees(page.getByRole("dialog"), "Refund ¥500?");
    await page.getByLabel("Put the units back on sale").check();
    await answer(page, "Refund the order");
    await sees(page.locator(".history"), /Order confirmed[^]*Shipping details saved[^]*Order paid[^]*Order refunded/);
    assert.equal((await demo.admin("GET", `/orders/${order.id}`)).restocked, true);
    await wantUsable(page);

    await page.getByRole("link", { name: "Sales", exact: true }).click();
    await sees(figure(page, "Money owed"), "¥500");
    await sees(page.locator("nav"), /Refunds\s+1/);
    await sees(page.locator("table"), html);
    assert.equal(await page.locator("img").count(), 0);
    await page.getByRole("link", { name: "See refunds" }).click();
    await button(page.getByRole("row", { name: order.id }), "Mark as sent back").click();
    await answer(page, "Yes, it is sent");
    await sees(page.locator(".messages"), "¥500 is recorded as sent back");
    assert.equal((await demo.admin("GET", `/orders/${order.id}`)).payments[0].status, "refunded");
  });
});

test("one button shows a newcomer a sell-out on the chart", async (t) => {
  const demo = await startDemo();
  t.after(demo.stop);
  demo.client(t);
  const page = await (await newProfile(t, browser)).newPage();
  await page.goto(`${demo.adminURL}/#token=${ADMIN_TOKEN}`);
  await sees(figure(page, "Connections"), /^[1-9]/);
  assert.ok(!page.url().includes("token"));
  const pressed = performance.now();
  await button(page, "Send in a crowd").click();
  const chart = page.getByRole("img", { name: /^Units over time/ });
  const soldOut = / 0 remaining, \d+ unpaid, [1-9]\d* paid/;
  await eventually(async () => assert.match(await chart.getAttribute("aria-label"), soldOut), 90_000);
  t.diagnostic(`sold out ${Math.round(performance.now() - pressed)} ms after the button`);
  await sees(page.locator(".page-head"), "Sold out");
  // The axis ends at a round number, a little above the stock.
  assert.match(await chart.locator(".remaining polyline").getAttribute("points"), /^0\.0,\d\.\d .*,100\.0$/);

  // Pressed again, it has no unsold sample left, and makes a sale of its own.
  await page.getByRole("link", { name: "Sales" }).first().click();
  await sees(page.locator("table"), "Sold out");
  await wantUsable(page);
  await button(page, "Send in a crowd").click();
  await sees(page.locator(".page-head"), /one more drop/);
});
