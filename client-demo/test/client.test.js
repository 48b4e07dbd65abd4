import assert from "node:assert/strict";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { follow } from "./support/script.js";
import { inMs, removeDir, run, scratchDir, startDemo, tokenFor } from "./support/server.js";
import { until } from "./support/wait.js";

const WEB = join(import.meta.dirname, "..");
let demo;
before(async () => (demo = await startDemo()));
after(() => demo?.stop());

describe("the client under Node, against the demo", { concurrency: true }, () => {
  test("the packed client installs elsewhere, checks against its types and buys", async (t) => {
    const cwd = await scratchDir();
    t.after(() => removeDir(cwd));
    const sale = await demo.sale();
    const packed = await run("npm", ["pack", "--pack-destination", cwd], { cwd: join(WEB, "sdk") });
    await writeFile(join(cwd, "package.json"), '{"type":"module"}');
    await run("npm", ["install", "--offline", "--no-audit", "--no-fund", `./${packed.stdout.trim()}`], { cwd });
    await writeFile(
      join(cwd, "buy.ts"),
      `import { Flashgate, formatMoney, type Order } from "flashgate-client";
      const client = new Flashgate({ url: "${demo.url}", token: "${tokenFor("packer")}" });
      const order: Order = await client.buy("${sale.id}", { quantity: 1 });
      // @ts-expect-error The types are not "any".
      const wrong: number = order.id;
      console.log(order.status, formatMoney(order.amount, order.currency, "en-US"));
      client.close();`,
    );
    await run(join(WEB, "node_modules/.bin/tsc"), ["--strict", "--module", "nodenext", "buy.ts"], { cwd });
    // The process ends by itself only if close() leaves no timer or socket behind.
    const { stdout } = await run(process.execPath, ["--experimental-websocket", "buy.js"], { cwd, timeout: 25_000 });
    assert.equal(stdout, "confirmed $19.99\n");
  });

  test("it buys and lists where there is no performance or AbortController, as in a mini-program", async () => {
    const sale = await demo.sale();
    const program = `import WebSocket from "ws";
      import { get } from "node:http";
      import { json } from "node:stream/consumers";
      for (const name of ["performance", "AbortController", "crypto"]) delete globalThis[name];
      const fetch = (url) => new Promise((done) => get(url, (body) => done({ ok: true, json: () => json(body) })));
      const { Flashgate } = await import("./sdk/index.js");
      const client = new Flashgate({ url: "${demo.url}", token: "${tokenFor("mini")}", WebSocket, fetch });
      const { status } = await client.buy("${sale.id}");
      const { state } = await client.getSale("${sale.id}");
      console.log([status, state.remaining, Math.abs(client.now() - Date.now()) < 10_000].join(" "));
      client.close();`;
    const { stdout } = await run(process.execPath, ["--input-type=module", "-e", program], { cwd: WEB });
    assert.equal(stdout, "confirmed 4 true\n");
  });

  test("refusals carry the server's codes", async (t) => {
    const client = demo.client(t, "ann");
    const sale = await demo.sale({ stock: 2, per_user_limit: 5 });
    await assert.rejects(client.buy(sale.id, { quantity: 3 }), { code: "insufficient_stock", remaining: 2 });
    await assert.rejects(client.buy(sale.id, { maxAmount: 1998 }), { code: "price_changed" });
    await assert.rejects(client.buy("no-such-sale"), { code: "not_found" });
    await assert.rejects(client.getSale("no-such-sale"), { code: "not_found" });
    await assert.rejects(client.buy((await demo.sale({ starts_at: inMs(60_000) })).id), { code: "not_started" });
    await assert.rejects(client.buy((await demo.sale({ requires_claim: "member" })).id), { code: "not_eligible" });
    await assert.rejects(demo.client(t).buy(sale.id), { code: "unauthorized" });
    await assert.rejects(demo.client(t, "", { token: "garbage" }).buy(sale.id), { code: "unauthorized" });
    await client.buy(sale.id, { key: "mine" });
    await assert.rejects(client.buy(sale.id, { key: "mine", quantity: 2 }), { code: "key_reused" });
    assert.equal(client.orders(sale.id).length, 1);
  });

  test("a purchase in the instant that the countdown ends is not too early", async (t) => {
    const sale = await demo.sale({ starts_at: inMs(2000) });
    const client = demo.client(t, "early");
    const watched = follow(client, sale.id);
    await until(() => watched.view && client.now() > Date.parse(sale.starts_at) - 300);
    assert.equal((await client.buy(sale.id)).status, "confirmed");
  });

  test("an expired token is replaced through the callback, and pushes go on", async (t) => {
    const sale = await demo.sale();
    let asked = 0;
    const client = demo.client(t, "", { token: async () => tokenFor("bo", { seconds: ++asked === 1 ? 1 : 3600 }) });
    const watched = follow(client, sale.id);
    const order = await client.buy(sale.id);
    await until(() => asked === 2);
    await demo.admin("POST", `/orders/${order.id}/paid`, { reference: "bo-1" });
    await until(() => watched.view.orders[0].status === "paid");
    const shipping = { name: "Bo", phone: "1", address: "Here" };
    assert.deepEqual((await client.setShipping(order, shipping)).shipping, shipping);
    assert.equal(asked, 2);
  });

  test("a callback that comes back with another user leaves nothing of the first", async (t) => {
    const sale = await demo.sale();
    let token = tokenFor("cy", { seconds: 3 });
    const client = demo.client(t, "", { token: () => token });
    await client.buy(sale.id);
    token = tokenFor("di");
    await until(() => client.userId === "di");
    assert.deepEqual(await client.listOrders(), []);
  });

  test("more calls than the rate limit allows all go through", async (t) => {
    const sale = await demo.sale({ stock: 20, per_user_limit: 20 });
    const client = demo.client(t, "ed");
    const orders = await Promise.all(Array.from({ length: 14 }, (_, i) => client.buy(sale.id, { key: `k${i}` })));
    assert.equal((await client.cancel(orders[0])).status, "cancelled");
    assert.equal((await demo.orders(sale)).length, 14);
  });
});
