// Early access, held-back and withdrawn variants, and a day's timetable, in the client and on the shop page.
import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { button, PHONE, sees, startBrowser, wantUsable } from "./support/browser.js";
import { follow } from "./support/script.js";
import { inMs, startDemo, tokenFor } from "./support/server.js";
import { buy, buyButton, card, choose, remarks, visitOnPhone } from "./support/shop.js";
import { until } from "./support/wait.js";

const HOUR = 3600_000;
const GOLD = { account: { tiers: ["gold"] } };
const IS_GOLD = "account.tiers=gold";

let demo, browser;
before(async () => ([demo, browser] = await Promise.all([startDemo(), startBrowser()])));
after(() => Promise.all([demo?.stop(), browser?.close()]));

const edit = async (sale, change) =>
  demo.admin("PUT", `/sales/${sale.id}`, { ...(await demo.admin("GET", `/sales/${sale.id}`)), ...change });
const clientOf = (t, user, claims) => demo.client(t, "", { token: tokenFor(user, claims) });
const visit = (t, path, user, claims) => visitOnPhone(t, browser, `${demo.url}/#/${path}`, tokenFor(user, claims));

describe("drops", { concurrency: 2 }, () => {
  test("each visitor counts down to their own opening", async (t) => {
    const early_access = { claim: IS_GOLD, starts_at: inMs(HOUR / 6) };
    const sale = await demo.sale({ starts_at: inMs(2 * HOUR), ends_at: inMs(3 * HOUR), early_access, tags: ["gold"] });
    const path = `sale/${sale.id}`;
    const [member, other] = await Promise.all([visit(t, path, "member", GOLD), visit(t, path, "other")]);
    await sees(member.locator(".countdown"), /Early access in[^]*00\s*:\s*(09|10)\s*:/);
    await sees(other.locator(".countdown"), /Starts in[^]*(01\s*:\s*59|02\s*:\s*00)\s*:/);

    await edit(sale, { early_access: { claim: IS_GOLD, starts_at: inMs(1000) } });
    await buy(member);
    await sees(member.locator(".phase"), "Early access");
    await sees(other.locator(".offer"), /Coming soon[^]*4 of 5 left[^]*Eligible customers have early access/);
    assert.ok(await button(other, "Not started yet").isDisabled());
    for (const [page, shelf] of [
      [member, ".now"],
      [other, ".coming"],
    ]) {
      await page.goto(`${demo.url}/#/?tag=gold`);
      await sees(page.locator(shelf), sale.title);
    }
  });

  test("no button offers what is held back for others, withdrawn, or closed to the visitor", async (t) => {
    const variants = [
      { id: "plain", stock: 1 },
      { id: "guests", stock: 3, price: 100, requires_claim: IS_GOLD },
      { id: "spare", stock: 0 },
    ];
    const sale = await demo.sale({ variants, waitlist: true, per_user_limit: 2 });
    const page = await visit(t, `sale/${sale.id}`, "outsider");
    await sees(page.locator(".offer"), /\$19.99[^]*1 of 1 left[^]*Reserved/);
    assert.doesNotMatch(await page.locator(".price").innerText(), /From/);
    assert.ok(await page.getByRole("radio", { name: "guests" }).isDisabled());
    await choose(page, "spare");
    await button(page, "Join the waitlist").click();
    await sees(card(page), "You’re on the waitlist");

    variants[2].withdrawn = true;
    await edit(sale, { variants });
    await sees(card(page), "The shop withdrew this option");
    assert.ok(await button(page, "Not on sale").isDisabled());
    await wantUsable(page);
    await edit(sale, { requires_claim: "invited" });
    assert.ok(await button(page, "For eligible customers").isDisabled());

    const guest = clientOf(t, "guest", { ...GOLD, invited: true });
    const watched = follow(guest, sale.id);
    assert.equal((await guest.buy(sale.id, { variantId: "guests" })).amount, 100);
    await until(() => watched.view?.variantIds.join() === "plain,guests");
  });

  test("the client refuses another currency, and tells which limit is reached", async (t) => {
    const sale = await demo.sale({ per_user_limit: 1, max_orders_per_user: 1 });
    const client = clientOf(t, "keen");
    await assert.rejects(client.buy(sale.id, { maxAmount: 1999, currency: "JPY" }), { code: "price_changed" });
    await assert.rejects(client.buy(sale.id, { quantity: 2 }), { code: "limit_reached", reason: "units" });
    await client.cancel(await client.buy(sale.id, { currency: "USD" }));
    await assert.rejects(client.buy(sale.id), { code: "limit_reached", reason: "orders" });
    const page = await visit(t, `sale/${sale.id}`, "keen");
    await sees(buyButton(page), "You have no tries left");
  });

  test("a blocked buyer hears why the order failed, and loses the place in line with a word", async (t) => {
    const [line, sale] = [await demo.sale({ stock: 0, waitlist: true }), await demo.sale()];
    await clientOf(t, "bot").buy(line.id, { wait: true });
    const page = await visit(t, `sale/${line.id}`, "bot");
    await demo.admin("PUT", "/blocks/bot");
    await sees(card(page), /Cancelled[^]*was not allowed to order at that time/);
    await page.goto(`${demo.url}/#/sale/${sale.id}`);
    await button(page, "Buy now").click();
    await sees(remarks(page), "Your account is not eligible");
  });

  test("of forty hourly sales the open one comes first, all in view are live, and Back finds the place", async (t) => {
    const slot = (hour) => ({ starts_at: inMs(hour * HOUR - 60_000), ends_at: inMs((hour + 1) * HOUR), tags: ["day"] });
    const sales = [];
    for (let hour = 39; hour >= 0; hour--) sales.unshift(await demo.sale({ ...slot(hour), title: `Hour ${hour}` }));
    const listed = await clientOf(t, "reader").listSales({ tag: "day", sort: "starts_at" });
    assert.deepEqual(
      listed.map(({ sale }) => sale.id),
      sales.map(({ id }) => id),
    );

    const page = await visit(t, "orders", "browser");
    // The list stays as it is now, so only a watch can bring news.
    await page.route("**/v1/sales?*", (route) => route.fulfill({ json: { items: listed } }));
    await page.getByRole("link", { name: "Sales", exact: true }).click();
    await page.getByRole("link", { name: "day", exact: true }).click();
    await sees(page.locator(".now h3"), /^Hour 0$/);
    await sees(page.locator(".coming h3"), /^Hour 1\nHour 2\n/);
    await button(page, "Show more").click();
    const tile = page.locator(".tile", { hasText: "Hour 33" });
    await tile.scrollIntoViewIfNeeded();
    await edit(sales[33], { stock: 77 });
    await sees(tile, "77 on offer");

    const place = await page.evaluate(() => scrollY);
    assert.ok(place > PHONE.height);
    await tile.getByRole("link").click();
    await sees(page.locator("h1"), "Hour 33");
    assert.equal(await page.evaluate(() => scrollY), 0);
    await page.goBack();
    await tile.waitFor();
    assert.equal(await page.evaluate(() => scrollY), place);
  });
});
