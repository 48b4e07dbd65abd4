import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { after, before, test } from "node:test";
import WebSocket from "ws";
import { button, newProfile, openSale, sees, startBrowser } from "./support/browser.js";
import { startProxy } from "./support/proxy.js";
import { ADMIN_TOKEN, startStores, tokenFor } from "./support/server.js";
import { until } from "./support/wait.js";

const CROWD = Number(process.env.CROWD ?? 500);
const PATIENCE_MS = 20_000 + CROWD * 15;

let stores, browser;
before(async () => ([stores, browser] = await Promise.all([startStores(), startBrowser()])));
after(() => Promise.all([stores?.stop(), browser?.close()]));

/** Plays the shop's own server. */
async function startShop(t, handler) {
  const shop = createServer(handler).listen(0, "127.0.0.1");
  await once(shop, "listening");
  t.after(() => shop.close().closeAllConnections());
  return `http://127.0.0.1:${shop.address().port}`;
}

test("a node that is killed and restarted in the middle of a purchase gives one order", async (t) => {
  const node = await stores.node(t);
  const sale = await node.sale({ per_user_limit: 5 });
  const proxy = await startProxy(t, node);
  const page = await openSale(await newProfile(t, browser), proxy, sale, "ann-lee");
  await sees(page.locator(".link-state"), "Live");
  proxy.loseReplies();
  await button(page, "Buy now").click();
  await until(async () => (await node.admin("GET", `/sales/${sale.id}/stats`)).state.remaining === 4);
  await node.kill();
  await sees(page.locator(".link-state"), "Reconnecting");
  await sees(page.locator("#buy"), "Placing your order");

  await node.start();
  await sees(page.locator(".order"), "It’s yours");
  await button(page, "Order another").waitFor();
  await sees(page.locator(".link-state"), "Live");
  assert.equal((await node.orders(sale)).length, 1);
  await node.wantCleanAudit(sale);
});

test("under serve, a buyer signs in at the shop, comes back to the sale and pays at the shop", async (t) => {
  const shop = await startShop(t, (_, response) => {
    response.writeHead(302, { Location: `${node.url}/#token=${tokenFor("member")}` }).end();
  });
  const node = await stores.node(t, { FLASHGATE_LOGIN_URL: `${shop}/login` });
  const sale = await node.sale();
  const page = await openSale(await newProfile(t, browser), node, sale);
  await page.getByRole("link", { name: "Sign in to buy" }).click();
  await button(page, "Buy now").click();
  assert.equal(page.url(), `${node.url}/#/sale/${sale.id}`);
  await button(page, "Pay $19.99").click();
  await sees(page.locator(".order"), "Pay in the shop’s own checkout");

  await button(page, "Sign out").click();
  await page.getByRole("link", { name: "Sign in to buy" }).waitFor();
  assert.equal(await page.locator(".order").count(), 0);

  await page.goto(`${node.url}/#token=${tokenFor("late", { seconds: -60 })}`);
  await sees(page.getByRole("alert"), "That sign-in link has expired");
  await page.getByRole("link", { name: "Sign in", exact: true }).waitFor();
});

test("the size outlasts signing in, and the order and a typed address outlast the token", async (t) => {
  const shop = await startShop(t, (_, response) => {
    response.writeHead(302, { Location: `${node.url}/#token=${tokenFor("typist")}` }).end();
  });
  const node = await stores.node(t, { FLASHGATE_LOGIN_URL: `${shop}/login` });
  const sale = await node.sale({ variants: ["S", "M"].map((title) => ({ id: title.toLowerCase(), title, stock: 1 })) });
  const page = await openSale(await newProfile(t, browser), node, sale);
  await page.getByRole("radio", { name: /^M/ }).check();
  await page.getByRole("link", { name: "Sign in to buy" }).click();
  await button(page, "Buy now").click();
  await sees(page.locator(".order"), /It’s yours[^]*M · Quantity 1/);
  await button(page, "Add shipping details").click();
  await page.getByLabel("Address").fill("1 River Ro");

  await page.evaluate((token) => localStorage.setItem("flashgate.token", token), tokenFor("typist", { seconds: 2 }));
  await page.reload();
  await sees(page.getByRole("alert"), /sign-in has expired[^]*are kept/);
  assert.match(await page.title(), /^Sign in again/);
  await page.getByRole("link", { name: "Sign in again" }).click();
  assert.equal(await page.getByLabel("Address").inputValue(), "1 River Ro");
  assert.equal(await page.getByRole("alert").count(), 0);
});

test("the console shows a webhook that the shop refuses, and sends it again", async (t) => {
  let status = 500;
  const shop = await startShop(t, (_, response) => response.writeHead(status).end());
  const secret = `whsec_${btoa("a secret of thirty-two bytes....")}`;
  const node = await stores.node(t, { FLASHGATE_WEBHOOK_URL: shop, FLASHGATE_WEBHOOK_SECRET: secret });
  const sale = await node.sale();
  await node.client(t, "ann").buy(sale.id);
  const page = await (await newProfile(t, browser)).newPage();
  await page.goto(`${node.adminURL}/#token=${ADMIN_TOKEN}`);
  await page.getByRole("link", { name: "Webhooks" }).click();
  const row = page.getByRole("row", { name: sale.id });
  await sees(row, "500");
  await button(row, "Send now").click();
  await sees(page.locator(".messages"), "Queued 1 webhook again");
  status = 200;
  await row.waitFor({ state: "detached" });
});

test(`when a node with ${CROWD} clients is killed, they return spread out, to the same orders and places`, async (t) => {
  const [doomed, survivor] = [await stores.node(t), await stores.node(t)];
  const sale = await survivor.sale({ stock: CROWD / 10, waitlist: true, pay_within_ms: 3600_000 });
  // The load balancer: it sends everyone to one node until that one dies.
  let target = doomed;
  const returns = [];
  const toldBySurvivor = new Map();
  class Balanced extends WebSocket {
    constructor() {
      super(`ws://${target.listen}/v1/ws`);
      if (target !== survivor) return;
      returns.push(performance.now());
      this.on("message", (frame) => {
        const orders = frame.includes('"orders":[{') && JSON.parse(frame).orders;
        if (orders) toldBySurvivor.set(orders[0].user_id, { orders });
      });
    }
  }

  const buyers = [];
  while (buyers.length < CROWD) {
    const wave = Array.from({ length: Math.min(250, CROWD - buyers.length) }, async (_, i) => {
      const buyer = { client: doomed.client(t, `buyer-${buyers.length + i}`, { WebSocket: Balanced }) };
      await buyer.client.buy(sale.id, { wait: true, timeoutMs: PATIENCE_MS });
      return buyer;
    });
    buyers.push(...(await Promise.all(wave)));
  }
  // Watching begins after the rush, or this one process would have to read every change once for each of the crowd.
  for (const buyer of buyers) buyer.client.watch(sale.id, (view) => (buyer.view = view));
  const standing = ({ view }) => view.orders.map(({ id, status, ahead }) => ({ id, status, ahead }));
  await until(
    () => buyers.every(({ view }) => view?.orders[0]?.status === "confirmed" || view?.orders[0]?.ahead >= 0),
    PATIENCE_MS,
  );
  const before = buyers.map(standing);
  const places = before.flatMap(([{ ahead }]) => ahead ?? []).sort((a, b) => a - b);
  assert.deepEqual(places, [...Array(CROWD * 0.9).keys()]);

  target = survivor;
  const killedAt = performance.now();
  await doomed.kill();
  // Only a client that has a snapshot from the survivor, or is subscribed there, can know the new title.
  await survivor.admin("PUT", `/sales/${sale.id}`, { ...sale, title: "After" });
  await until(() => toldBySurvivor.size === CROWD, PATIENCE_MS);
  await until(
    () => buyers.every(({ view, client }) => view.sale.title === "After" && client.status === "online"),
    PATIENCE_MS,
  );
  const backMs = performance.now() - killedAt;
  assert.deepEqual(buyers.map(standing), before);
  assert.deepEqual(
    buyers.map(({ client }) => standing({ view: toldBySurvivor.get(client.userId) })),
    before,
  );
  const statuses = (orders) => Object.fromEntries(orders.map(({ id, status }) => [id, status]));
  assert.deepEqual(statuses(await survivor.orders(sale)), statuses(before.flat()));
  await survivor.wantCleanAudit(sale);

  const middleMs = returns[Math.floor(CROWD * 0.9)] - returns[Math.floor(CROWD * 0.1)];
  assert.ok(middleMs > 1000, `the middle 80% came back within ${middleMs} ms`);
  t.diagnostic(
    `the middle 80% came back over ${Math.round(middleMs)} ms; all were in step after ${Math.round(backMs)} ms`,
  );
});
