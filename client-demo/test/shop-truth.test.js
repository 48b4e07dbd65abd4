// The shop page tells a buyer what they must know, asks before it orders, and claims only what is so.
import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { button, sees, startBrowser, wantUsable } from "./support/browser.js";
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
import { until } from "./support/wait.js";

let demo, browser;
before(async () => ([demo, browser] = await Promise.all([startDemo(), startBrowser()])));
after(() => Promise.all([demo?.stop(), browser?.close()]));

const visit = (t, sale, user, site = demo) =>
  visitOnPhone(t, browser, `${site.url}/#/sale/${sale.id}`, user && tokenFor(user));
const news = (page) => page.locator(".news");
const sizes = (...stocks) => stocks.map((stock, i) => ({ id: "sml"[i], title: `Size ${"sml"[i]}`, stock }));
const withdrawSmall = (sale) =>
  demo.edit(sale, { variants: sale.variants.map((size) => ({ ...size, withdrawn: size.id === "s" })) }, "?force=true");
const isInSight = (locator) =>
  locator.evaluate(
    (node) => node.getBoundingClientRect().top >= 0 && node.getBoundingClientRect().bottom <= innerHeight,
  );

describe("the shop page never misleads", { concurrency: 2 }, () => {
  test("a turn finds its buyer on another sale, on the reloaded list and further down the page", async (t) => {
    const [sale, other] = [
      await demo.sale({ stock: 1, waitlist: true, description: "Long.\n".repeat(80) }),
      await demo.sale(),
    ];
    const held = await demo.client(t, "holder").buy(sale.id);
    const page = await visit(t, sale, "waiter");
    await button(page, "Join the waitlist").click();
    await sees(card(page), "You are next in line");
    await demo.admin("POST", `/sales/${sale.id}/pause`, { freeze: true });
    await sees(card(page), /the line stands still\. You keep your place/);
    await demo.admin("POST", `/sales/${sale.id}/resume`);
    await stopsSaying(card(page), /stands still/);

    await page.goto(`${demo.url}/#/sale/${other.id}`);
    await page.reload();
    await until(async () => (await page.title()) === `No. 1 in line · ${sale.title} · Flashgate`);
    await demo.admin("POST", `/orders/${held.id}/cancel`);
    await sees(news(page), `Your turn to pay for ${sale.title}`);
    assert.equal(await page.title(), `Your turn to pay! · ${sale.title} · Flashgate`);
    await page.goto(`${demo.url}/#/`);
    await page.reload();
    await sees(news(page), `Your turn to pay for ${sale.title}`);
    assert.ok(await isInSight(news(page)));
    await wantUsable(page);

    await page.getByRole("link", { name: "Go and pay" }).click();
    await sees(card(page), "Pay to keep it");
    await news(page).waitFor({ state: "detached" });
    await page.evaluate(() => scrollTo(0, 1e6));
    await sees(news(page), "Your turn to pay");
    await page.getByRole("link", { name: "Go and pay" }).click();
    await news(page).waitFor({ state: "detached" });
  });

  test("a place that was lost while the page was closed is told once, though there is a later order", async (t) => {
    const sale = await demo.sale({ variants: sizes(1, 1), waitlist: true, per_user_limit: 2, pay_within_ms: 0 });
    await demo.client(t, "holder").buy(sale.id, { variantId: "s" });
    const page = await visit(t, sale, "loser");
    await choose(page, "Size s");
    await button(page, "Join the waitlist").click();
    await sees(card(page), "next in line");
    await page.goto("about:blank");
    await demo.client(t, "loser").buy(sale.id, { variantId: "m" });
    await withdrawSmall(sale);
    await page.goto(`${demo.url}/#/`);
    await sees(news(page), `Your order for ${sale.title} was cancelled`);
    await page.getByRole("link", { name: "See the order" }).click();
    await sees(card(page), /It’s yours[^]*The shop withdrew this option/);
    await page.locator("[data-status=cancelled]").evaluate((node) => node.scrollIntoView());
    await news(page).waitFor({ state: "detached" });
    await page.reload();
    await sees(card(page), "It’s yours");
    assert.deepEqual([await card(page).count(), await news(page).count()], [1, 0]);
  });

  test("a sign-in that does not come is told, and so is the purchase that it held up", async (t) => {
    const page = await visit(t, await demo.sale(), "locked-out");
    await page.routeWebSocket("**/v1/ws", (socket) => {
      const server = socket.connectToServer();
      socket.onMessage((frame) => {
        const { type, id } = JSON.parse(frame);
        if (type !== "auth") return server.send(frame);
        socket.send(
          JSON.stringify({ type: "error", id, code: "unavailable", message: "no keys", retry_after_ms: 200 }),
        );
      });
    });
    await page.reload();
    await button(page, "Buy now").waitFor();
    await hurryNextTimeout(page);
    await button(page, "Buy now").click();
    await sees(remarks(page), /Nothing was ordered, because signing in has not worked[^]*Signing in has failed/);
  });

  test("a repeat is asked about beside another order, and after a rise that a reload came between", async (t) => {
    const sale = await demo.sale({ per_user_limit: 3 });
    const proxy = await startProxy(t, demo);
    const page = await visit(t, sale, "repeater", proxy);
    await buyButton(page).waitFor();
    proxy.silence();
    await hurryNextTimeout(page);
    await button(page, "Buy now").click();
    await button(page, "Try again").waitFor();
    await demo.edit(sale, { price: 2999 });
    await page.reload();
    await sees(remarks(page), /from \$19\.99 to \$29\.99[^]*got no answer/);
    assert.doesNotMatch(await remarks(page).innerText(), /the same|Try again/);
    await button(page, "Buy now").click();
    await sees(dialog(page), "The price has changed");
    await demo.client(t, "repeater").buy(sale.id);
    await dialog(page).waitFor({ state: "detached" });
    await button(page, "OK").click();
    await button(page, "Order another").click();
    await sees(dialog(page), "You already have an order");
    assert.equal((await demo.orders(sale)).length, 1);
  });

  test("a rise that overtakes an order says that nothing was ordered, and long prices stay whole", async (t) => {
    const variants = sizes(5, 5, 5).map((size, i) => ({ ...size, price: 12_345_678_900 + i }));
    const sale = await demo.sale({ currency: "IDR", per_user_limit: 2, variants });
    const page = await visit(t, sale);
    const network = await interceptRequests(page);
    await choose(page, "Size s");
    await button(page, "Buy now").waitFor();
    const lineCounts = await page.locator(".own-price, .price strong, #buy .amount").evaluateAll((nodes) =>
      nodes.map((node) => {
        const text = new Range();
        text.selectNodeContents(node);
        return text.getClientRects().length;
      }),
    );
    assert.deepEqual(lineCounts, [1, 1, 1, 1, 1]);
    const [release] = await Promise.all([network.hold("buy"), button(page, "Buy now").click()]);
    await demo.edit(sale, { variants: variants.map((size) => ({ ...size, price: size.price + 100 })) });
    release();
    await sees(remarks(page), /The price has changed .* Nothing was ordered\./);
    await wantUsable(page);
  });

  test("only units that the visitor could get may return, and nobody counts down to an empty sale", async (t) => {
    const sale = await demo.sale({ variants: sizes(1, 1) });
    await demo.client(t, "small").buy(sale.id, { variantId: "s" });
    const medium = await demo.client(t, "medium").buy(sale.id, { variantId: "m" });
    await demo.admin("POST", `/orders/${medium.id}/paid`, { reference: medium.id });
    const page = await visit(t, sale);
    await sees(page.locator(".stock"), "some may return");
    await withdrawSmall(sale);
    await sees(page.locator(".stock"), "All gone");

    const presale = await demo.sale({
      stock: 1,
      starts_at: inMs(600_000),
      early_access: { claim: "member", starts_at: inMs(-1000) },
    });
    await page.goto(`${demo.url}/#/sale/${presale.id}`);
    await sees(page.locator(".countdown"), "Starts in");
    const order = await demo.client(t, undefined, { token: tokenFor("member", { member: true }) }).buy(presale.id);
    await sees(page.locator(".offer"), /All held[^]*Starts in[^]*What they do not pay for in time comes back/);
    await demo.admin("POST", `/orders/${order.id}/paid`, { reference: order.id });
    await sees(page.locator(".offer"), "have taken all the stock");
    assert.doesNotMatch(await page.locator(".offer").innerText(), /Starts in|Coming soon|Not started/);
  });

  test("an address that was typed for another order is marked as not saved", async (t) => {
    const sale = await demo.sale({ postage: { "*": 100 } });
    const page = await visit(t, sale);
    await buy(page);
    await page.getByLabel("Address").fill("1 River Road");
    await page.reload();
    await sees(card(page), "You typed this address earlier and did not save it");
    await page.goto(`${demo.url}/#/sale/${(await demo.sale()).id}`);
    await buy(page);
    await sees(card(page), "You typed this address for another order");
    assert.equal(await page.getByLabel("Address").inputValue(), "1 River Road");
  });

  test("a place in line moves up although the line's length does not change", async (t) => {
    const sale = await demo.sale({ stock: 1, waitlist: true });
    await demo.client(t, "holder").buy(sale.id);
    const ahead = await demo.client(t, "ahead").buy(sale.id, { wait: true });
    const page = await visit(t, sale, "behind");
    await page.clock.install();
    // The two changes cancel out, so the page may get no new state.
    await page.routeWebSocket("**/v1/ws", (socket) =>
      socket.connectToServer().onMessage((frame) => JSON.parse(frame).type === "state" || socket.send(frame)),
    );
    await page.reload();
    await button(page, "Join the waitlist").click();
    await sees(card(page), "You are number 2 in line");
    await demo.admin("POST", `/orders/${ahead.id}/cancel`);
    await demo.client(t, "last").buy(sale.id, { wait: true });
    await page.clock.runFor(19_000);
    await sees(card(page), "You are next in line");
  });
});
