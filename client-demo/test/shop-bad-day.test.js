// The shop page while prices change, answers get lost and others act at the same time.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { after, before, describe, test } from "node:test";
import { button, newProfile, openSale, PHONE, sees, startBrowser, wantUsable } from "./support/browser.js";
import { startProxy } from "./support/proxy.js";
import { inMs, startDemo, tokenFor } from "./support/server.js";
import {
  buy,
  buyButton,
  card,
  choose,
  dialog,
  hurryNextTimeout,
  interceptRequests,
  remarks,
  stopsSaying,
  visitOnPhone,
} from "./support/shop.js";
import { serveUnderPrefix } from "./support/under-prefix.js";
import { until } from "./support/wait.js";

let demo, browser;
before(async () => ([demo, browser] = await Promise.all([startDemo(), startBrowser()])));
after(() => Promise.all([demo?.stop(), browser?.close()]));

const current = (sale) => demo.admin("GET", `/sales/${sale.id}`);
const amounts = async (sale) => (await demo.orders(sale)).map(({ amount, currency }) => `${amount} ${currency}`);
const payLink = (page) => page.getByRole("link", { name: "Open the payment page" });

const visit = (t, site, path, user) => visitOnPhone(t, browser, `${site.url}/#/${path}`, user && tokenFor(user));
const visitSale = (t, sale, user, site = demo) => visit(t, site, `sale/${sale.id}`, user);

describe("the shop page on a bad day", { concurrency: 2 }, () => {
  test("an order has the total that its button showed, and a rise is asked about", async (t) => {
    const variants = [
      { id: "none", stock: 0, price: 100 },
      { id: "s", title: "S", stock: 5 },
      { id: "xl", title: "XL", stock: 5, price: 5000 },
    ];
    const sale = await demo.sale({ price: 1000, list_price: 2000, per_user_limit: 9, variants });
    const page = await visitSale(t, sale);
    await sees(page.locator(".offer"), /50% off[^]*From\s+\$10.00/);
    await choose(page, /XL \$50.00/);
    await page.getByLabel("Quantity").fill("2");
    await sees(buyButton(page), "Buy now · $100.00");
    await choose(page, /^S/);

    await buyButton(page).hover();
    await page.mouse.down();
    await demo.edit(sale, { price: 9900, list_price: undefined });
    await sees(buyButton(page), "$198.00");
    await page.mouse.up();
    await sees(dialog(page), new RegExp(`Order ${sale.title}, S × 2[^]*from \\$10.00 to \\$99.00`));
    await demo.edit(sale, { price: 900, currency: "EUR" });
    await dialog(page).waitFor({ state: "detached" });
    await sees(remarks(page), "from $10.00 to €9.00");
    assert.deepEqual(await amounts(sale), []);

    await button(page, "OK").click();
    await buy(page);
    assert.deepEqual(await amounts(sale), ["1800 EUR"]);
  });

  test("one intent makes one order, and the page says when it has made none", async (t) => {
    const sale = await demo.sale({ per_user_limit: 4 });
    const proxy = await startProxy(t, demo);
    const page = await visitSale(t, sale, "unlucky", proxy);
    await buyButton(page).waitFor();
    proxy.silence();
    await hurryNextTimeout(page);
    await button(page, "Buy now").click();
    await sees(remarks(page), "got no answer");
    await page.reload();
    await sees(remarks(page), `${sale.title} × 1 got no answer and has not turned up`);
    assert.deepEqual(await amounts(sale), []);

    proxy.loseReplies();
    await hurryNextTimeout(page);
    await button(page, "Try again").click();
    await until(async () => (await amounts(sale)).length === 1);
    await sees(remarks(page), "got no answer");
    proxy.cutSockets();
    await sees(card(page), "It’s yours");
    assert.doesNotMatch(await remarks(page).innerText(), /no answer|Try again/);

    await buyButton(page).focus();
    // Each Enter opens the question or declines it.
    for (let i = 0; i < 5; i++) await page.keyboard.press("Enter");
    await page.keyboard.press("Escape");
    await page.locator("dialog").waitFor({ state: "detached" });
    await buyButton(page).click();
    await sees(dialog(page), "You already have an order");
    await button(dialog(page), "Order another").hover();
    await page.mouse.down({ clickCount: 3 });
    await page.mouse.up({ clickCount: 3 });
    assert.deepEqual(await amounts(sale), ["1999 USD"]);
    await button(dialog(page), "Order another").click();
    await until(async () => (await amounts(sale)).length === 2);
  });

  test("a refusal goes with its cause, and finds a buyer who has left the page", async (t) => {
    const sale = await demo.sale({ stock: 1 });
    const page = await visitSale(t, sale);
    const network = await interceptRequests(page);
    /** Presses Buy, and lets the request arrive only after something else has happened. */
    async function overtakenBy(event) {
      const [release] = await Promise.all([network.hold("buy"), button(page, "Buy now").click()]);
      const result = await event();
      release();
      return result;
    }
    const rival = demo.client(t, "rival");
    const taken = await overtakenBy(() => rival.buy(sale.id));
    await sees(remarks(page), "Someone else got the last one");
    await rival.cancel(taken);
    await sees(page.locator(".stock"), "1 of 1 left");
    assert.doesNotMatch(await remarks(page).innerText(), /Someone else/);

    await overtakenBy(async () => {
      await page.getByRole("link", { name: "My orders" }).click();
      await demo.admin("POST", `/sales/${sale.id}/pause`);
    });
    await sees(page.getByRole("alert"), `Your order for ${sale.title} was not placed`);
    await page.getByRole("link", { name: "Open the sale" }).click();
    await sees(remarks(page), "This sale is paused");
    await demo.admin("POST", `/sales/${sale.id}/resume`);
    await sees(page.locator(".phase"), "On sale now");
    assert.doesNotMatch(await remarks(page).innerText(), /paused|not placed/);
  });

  test("a buyer is told of their own price, their turn, who cancelled, and their last try", async (t) => {
    const sale = await demo.sale({ stock: 1, waitlist: true, per_user_limit: 2, max_orders_per_user: 2 });
    const holder = demo.client(t, "holder");
    const held = await holder.buy(sale.id);
    const page = await visitSale(t, sale);
    await page.getByLabel("Quantity").fill("2");
    await sees(remarks(page), "more than can come free");
    await button(page, "Join the waitlist").click();
    await sees(card(page), "You are waiting for 2 units, but fewer than that can come free");
    assert.doesNotMatch(await card(page).innerText(), /next in line/);
    await demo.edit(sale, { price: 1000 });
    await sees(card(page), "If your turn came now, the items would cost $20.00");
    await until(async () => (await page.title()).startsWith("No. 1 in line"));

    await page.getByRole("link", { name: "Sales" }).click();
    await demo.edit(sale, { stock: 2 });
    await holder.cancel(held);
    await until(async () => (await page.title()).startsWith("Your turn to pay"));
    await page.goBack();
    await button(page, "Cancel order").click();
    await button(dialog(page), "Cancel order").click();
    await sees(card(page), "You cancelled this order");
    await sees(remarks(page), "This is your last try");
    await buy(page);
    await demo.admin("POST", `/orders/${(await demo.orders(sale)).at(-1).id}/cancel`);
    await sees(card(page), "The shop cancelled this order");
  });

  test("a draw's loser is told so, although the rank fails to load, and so is one whose draw is called off", async (t) => {
    const calledOff = await demo.sale({ draw_at: inMs(600_000) });
    const entrant = demo.client(t, "loser");
    await entrant.buy(calledOff.id);
    const page = await visitSale(t, calledOff, "loser");
    await sees(card(page), "You’re in the draw");
    await demo.admin("POST", `/sales/${calledOff.id}/end`);
    await sees(card(page), "The draw was called off");
    await sees(page.locator(".about"), "There is no draw");
    assert.doesNotMatch(await page.locator(".about").innerText(), /Check the draw|Decided by a draw/);

    await page.route("**/draw?*", (route) => route.fulfill({ status: 404, body: "" }));
    const lost = await demo.sale({ stock: 0, draw_at: inMs(4000) });
    const entry = await entrant.buy(lost.id);
    await page.goto(`${demo.url}/#/sale/${lost.id}`);
    await sees(card(page), /You were not drawn[^]*You stay on the waitlist/);
    await sees(page.locator(".mine"), "Your rank in the draw has not loaded");
    await page.unrouteAll();
    await sees(page.locator(".rank"), "number 1 of 1");
    const ticket = createHash("sha256")
      .update(`${(await current(lost)).draw_seed}:${entry.id}`)
      .digest("hex");
    assert.match(await page.locator(".proof").textContent(), new RegExp(ticket));
  });

  test("giving up a place never cancels a unit that is won meanwhile", async (t) => {
    const sale = await demo.sale({ stock: 0, waitlist: true, per_user_limit: 2 });
    const page = await visitSale(t, sale);
    const network = await interceptRequests(page);
    const waiter = page.locator("[data-status=waiting]");
    await page.getByRole("link", { name: "My orders" }).click();
    await page.goBack();
    await button(page, "Join the waitlist").click();
    await button(page, "Give up my place").click();
    await sees(dialog(page), `Give up your place for ${sale.title} × 1?`);
    await page.goForward();
    await dialog(page).waitFor({ state: "detached" });
    await page.goBack();

    await button(page, "Give up my place").click();
    await demo.edit(sale, { stock: 1 });
    await dialog(page).waitFor({ state: "detached" });
    await sees(card(page), /It’s yours[^]*Your turn came in the meantime, so nothing was cancelled/);

    await button(page, "Join the waitlist").click();
    await button(dialog(page), "Join the waitlist").click();
    await button(waiter, "Give up my place").click();
    const [release] = await Promise.all([network.hold("cancel"), button(dialog(page), "Give up my place").click()]);
    await demo.edit(sale, { stock: 2 });
    await waiter.waitFor({ state: "detached" });
    release();
    await sees(card(page).first(), /It’s yours[^]*nothing was cancelled/);
    assert.deepEqual(
      (await demo.orders(sale)).map(({ status }) => status),
      ["confirmed", "confirmed"],
    );
  });

  test("no action waits for another, and nothing typed is lost", async (t) => {
    const sale = await demo.sale();
    const page = await visitSale(t, sale);
    const network = await interceptRequests(page);
    await buy(page);
    await button(page, "Add shipping details").click();
    await page.getByLabel("Full name").fill("Ann");
    await page.getByLabel("Address").fill("1 Rivr Road");
    await page.getByLabel("Phone").fill(" ");
    await page.reload();
    await button(page, "中文").click();
    await button(page, "保存地址").click();
    await sees(page.locator(".shipping"), "请填写此项");
    await page.getByLabel("手机号").fill("1\u0007");
    await button(page, "保存地址").click();
    await sees(page.getByRole("alert"), /^[^a-z]+$/i);
    await button(page, "English").click();

    const slow = [];
    await page.route("**/shipping", (route) => slow.push(route), { times: 1 });
    await page.getByLabel("Phone").fill("1");
    await button(page, "Save address").click();
    await until(() => slow.length);
    await page.getByLabel("Address").fill("1 River Road");
    await button(page, "Save address").click();
    await slow[0].continue();
    await sees(page.locator(".address"), "Ann · 1\n1 River Road");

    await Promise.all([network.hold("pay"), button(page, "Pay $19.99").click()]);
    await button(page, "Cancel order").click();
    await button(dialog(page), "Cancel order").click();
    await sees(card(page), "You cancelled this order");
    assert.equal(await page.getByRole("alert").count(), 0);
  });

  test("the demo's payment page, on another device, says what became of the order", async (t) => {
    const sale = await demo.sale({ per_user_limit: 3 });
    const buyer = demo.client(t, "scanner");
    const till = await (await newProfile(t, browser)).newPage();
    const order = await buyer.buy(sale.id);
    const { url } = await buyer.pay(order);
    await till.goto(url.replace(order.id, "01JGZ3AAAAAAAAAAAAAAAAAAAA"));
    await sees(till.getByRole("alert"), "There is no such payment");

    await till.route("**/notify", (route) => buyer.cancel(order).then(() => route.continue()));
    await till.goto(url);
    await button(till, "Pay $19.99").click();
    await sees(till.locator("h1"), "The money goes back to you");

    const second = await buyer.buy(sale.id);
    await till.goto((await buyer.pay(second)).url);
    await buyer.cancel(second);
    await sees(till.locator("main"), /Nothing to pay here[^]*The order was cancelled/);
    assert.equal(await till.getByRole("button").count(), 0);
  });

  test("a script, the config, the socket and the QR code each fail, say so, and come after all", async (t) => {
    const sale = await demo.sale();
    const proxy = await startProxy(t, demo);
    const page = await (await newProfile(t, browser)).newPage();
    const broken = new Set(["buy-form.js", "config.json", "qr"]);
    await page.route(/(buy-form.js|config.json|qr)$/, (route) =>
      broken.has(route.request().url().split("/").at(-1)) ? route.fulfill({ status: 404 }) : route.continue(),
    );
    proxy.blockSockets();
    await page.goto(`${proxy.url}/#/sale/${sale.id}`);
    await sees(page.locator("#app"), "could not be loaded");
    broken.delete("buy-form.js");
    await sees(page.locator(".trouble"), "has not loaded yet");
    broken.delete("config.json");
    await sees(page.locator(".trouble"), "your network may be blocking it");
    proxy.blockSockets(false);
    await page.evaluate(() => document.querySelector(".trouble button")?.click());
    await buy(page);
    await button(page, "Pay $19.99").click();
    await sees(card(page), "The QR code has not loaded");
    await payLink(page).waitFor();
    await wantUsable(page);
    broken.delete("qr");
    await page.getByAltText("QR code for paying").waitFor();
  });

  test("on a phone, all that a purchase needs is on the first screen and stays in its place", async (t) => {
    const variants = ["40", "41", "42", "43"].map((id) => ({ id, title: `EU ${id}`, stock: 1 }));
    const fields = { title: "Trail runner, first edition, in moss and ember", list_price: 129_900, variants };
    const sale = await demo.sale({ ...fields, starts_at: inMs(600_000), per_user_limit: 2 });
    const proxy = await startProxy(t, demo);
    const page = await visit(t, proxy, `sale/${sale.id}?utm_source=mail`, "thumb");
    const places = (...parts) => Promise.all(parts.map((part) => page.locator(part).boundingBox()));
    const all = () => places("#buy", ".price", ".countdown", ".stock", ".sizes");
    const [dock] = await places(".dock");
    const first = await all();
    assert.ok(dock.y + dock.height <= PHONE.height);
    for (const { y, height } of first.slice(1)) assert.ok(y > 0 && y + height <= dock.y, `${y} + ${height}`);

    await demo.edit(sale, { starts_at: inMs(0) });
    await button(page, "Choose an option").click();
    await sees(remarks(page), "Choose an option first");
    await demo.client(t, "quicker").buy(sale.id, { variantId: "40" });
    await sees(page.locator(".stock"), "3 of 4 left");
    proxy.blockSockets();
    proxy.cutSockets();
    await sees(remarks(page), "Connection lost");
    assert.deepEqual(await all(), first);
    proxy.blockSockets(false);
    await page.evaluate(() => dispatchEvent(new Event("online")));
    await stopsSaying(remarks(page), /Connection lost/);
    await choose(page, "EU 42");
    await buy(page);
    assert.deepEqual(await places("#buy"), [first[0]]);
    assert.equal(await page.locator(".order code").evaluate((code) => getComputedStyle(code).fontSize), "14px");

    await page.goto(`${proxy.url}/#token=${tokenFor("other", { seconds: -60 })}`);
    await sees(page.getByRole("alert"), "You are still signed in as thumb");
    await page.goto(`${proxy.url}/#/sale/${sale.id}`);
    await card(page).waitFor();
    await page.evaluate(() => document.documentElement.style.setProperty("font-size", "200%"));
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), PHONE.width);
  });

  test("the page, its pictures and its payment work under a path prefix", async (t) => {
    const sale = await demo.sale({ image_url: "/shop/img/sneakers.svg" });
    const site = await serveUnderPrefix(t, demo.listen);
    const page = await openSale(await newProfile(t, browser), site, sale, "prefixed");
    await until(() => page.locator("img.picture").evaluate((image) => image.naturalWidth));
    await buy(page);
    await button(page, "Pay $19.99").click();
    await page.getByAltText("QR code for paying").waitFor();
    // The link starts with FLASHGATE_PUBLIC_URL, which would have the prefix.
    await page.goto((await payLink(page).getAttribute("href")).replace(demo.url, site.url));
    await button(page, "Pay $19.99").click();
    await sees(page.locator("h1"), "Payment received");
    await page.getByRole("link", { name: "Back to the shop" }).click();
    await sees(card(page), "Paid");
    assert.deepEqual(site.strays, []);
  });
});
