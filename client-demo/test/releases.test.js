import assert from "node:assert/strict";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { pathToFileURL } from "node:url";
import WebSocket from "ws";
import { Flashgate } from "../sdk/index.js";
import { follow } from "./support/script.js";
import { inMs, removeDir, scratchDir, startDemo, tokenFor, unpackRelease1 } from "./support/server.js";
import { until } from "./support/wait.js";

let source, oldNode, newNode, OldFlashgate;
before(async () => {
  source = await scratchDir();
  const binary = await unpackRelease1(source);
  ({ Flashgate: OldFlashgate } = await import(pathToFileURL(join(source, "client-demo/sdk/index.js"))));
  [oldNode, newNode] = await Promise.all([startDemo(binary), startDemo()]);
});
after(() => Promise.all([oldNode?.stop(), newNode?.stop(), removeDir(source)]));

function connect(t, Client, node, user) {
  const client = new Client({ url: node.url, token: tokenFor(user), WebSocket });
  t.after(() => client.close());
  return client;
}

async function playSale(t, Client, node) {
  const sale = await node.sale({ stock: 1, waitlist: true, starts_at: inMs(1500), payment_provider: "shop" });
  const [ann, bo] = ["ann", "bo"].map((user) => connect(t, Client, node, user));
  const [annSees, boSees] = [follow(ann, sale.id), follow(bo, sale.id)];
  await until(() => annSees.view?.phase === "open");
  const first = await ann.buy(sale.id, { maxAmount: 1999 });
  assert.equal(first.status, "confirmed");
  await until(() => boSees.view?.phase === "sold_out");
  await assert.rejects(bo.buy(sale.id), { code: "sold_out" });
  const second = await bo.buy(sale.id, { wait: true });
  assert.equal(second.status, "waiting");

  assert.equal((await ann.cancel(first)).status, "cancelled");
  await until(() => boSees.view.orders[0].status === "confirmed");
  assert.equal((await bo.pay(second)).status, "open");
  const shipping = { name: "Bo", phone: "1", address: "Here" };
  assert.deepEqual((await bo.setShipping(second, shipping)).shipping, shipping);
  await node.admin("POST", `/orders/${second.id}/paid`, { reference: "till-1" });
  await until(() => boSees.view.orders[0].status === "paid");
  assert.ok((await bo.listOrders()).some(({ id }) => id === second.id));
  assert.ok((await bo.listSales()).some((item) => item.sale.id === sale.id));
}

describe("two releases together", { concurrency: true }, () => {
  test("release 1's client watches, buys, waits and pays on a new node", (t) => playSale(t, OldFlashgate, newNode));

  test("the new client does the same on a node of release 1", (t) => playSale(t, Flashgate, oldNode));

  test("release 1's client buys and pays in a sale with new rules", async (t) => {
    const sale = await newNode.sale({
      tags: ["day"],
      accept_late_payment: true,
      variants: [
        { id: "open", stock: 1 },
        { id: "held", stock: 1, requires_claim: "guest" },
      ],
    });
    const client = connect(t, OldFlashgate, newNode, "cy");
    const watched = follow(client, sale.id);
    await assert.rejects(client.buy(sale.id, { variantId: "held" }), { code: "not_eligible" });
    const order = await client.buy(sale.id, { variantId: "open" });
    await newNode.admin("POST", `/sales/${sale.id}/pause`, { freeze: true });
    await until(() => watched.view.phase === "paused");
    assert.match((await client.pay(order)).url, /^http/);
  });
});
