import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { pendingPayment, timeToPayMs } from "../sdk/index.js";
import { follow, iso, order, refuse, startScript } from "./support/script.js";
import { until } from "./support/wait.js";

const REF = { id: "A", sale_id: "s" };
const PENDING = { id: "P", provider: "alipay", status: "open" };
const READY = { ...PENDING, url: "https://pay.example/P" };
const CLOSED = { ...PENDING, status: "closed" };
const PAID = { ...READY, status: "paid" };

/** A gateway with one unpaid order, whose `pay` keeps its turn until `.reply` is set. */
async function startQueue(t, payments = [PENDING]) {
  const queue = await startScript(
    t,
    {
      pay: () => queue.reply ?? refuse("unavailable"),
      watch: () => ({ sale: queue.sale, state: queue.state(), orders: [queue.order] }),
    },
    { heartbeatMs: 3600_000 },
  );
  queue.order = order({ payments });
  queue.store = (fields) => (queue.order = { ...queue.order, ...fields, version: queue.order.version + 1 });
  queue.change = (fields) => queue.push({ type: "order", order: queue.store(fields) });
  return queue;
}

/** Calls `pay`, and waits until it has said that the page is being prepared. */
async function startWaiting(client, options) {
  const call = { told: 0 };
  call.result = client.pay(REF, { ...options, onPreparing: () => call.told++ });
  call.result.catch(() => {}).then(() => (call.settled = true));
  await until(() => call.told);
  return call;
}

describe("pay", { concurrency: true }, () => {
  test("sends a method only if it is given one", async (t) => {
    const queue = await startQueue(t);
    queue.reply = { payment: READY };
    const client = queue.client();
    assert.deepEqual(await client.pay(REF), READY);
    await client.pay(REF, { method: "mobile_web" });
    assert.deepEqual(
      queue.sent("pay").map(({ method }) => method),
      [undefined, "mobile_web"],
    );
    assert.deepEqual(queue.sent("watch"), []);
  });

  test("waits quietly for the pushed page, also of a payment that replaces its own", async (t) => {
    const queue = await startQueue(t);
    const call = await startWaiting(queue.client());
    queue.change({ payments: [CLOSED, { ...PENDING, id: "Q" }] });
    await sleep(1500);
    // A second request may leave before the snapshot shows the turn.
    assert.ok(queue.sent("pay").length <= 2);
    queue.change({ payments: [CLOSED, { ...READY, id: "Q" }] });
    assert.equal((await call.result).id, "Q");
    assert.equal(call.told, 1);
    await until(() => queue.sent("unwatch").length);
  });

  test("finds the page that became ready while the socket was down", async (t) => {
    const queue = await startQueue(t);
    const call = await startWaiting(queue.client());
    queue.store({ payments: [READY] });
    queue.sockets[0].terminate();
    assert.deepEqual(await call.result, READY);
    assert.ok(queue.sent("pay").length <= 2);
  });

  test("asks why its payment was closed, and rejects with the refusal", async (t) => {
    const queue = await startQueue(t);
    const call = await startWaiting(queue.client());
    queue.reply = refuse("payment_refused");
    queue.change({ payments: [CLOSED] });
    await until(() => call.settled, 4000);
    await assert.rejects(call.result, { code: "payment_refused" });
  });

  for (const status of ["expired", "cancelled"]) {
    test(`rejects when the order is ${status} meanwhile`, async (t) => {
      const queue = await startQueue(t);
      const call = await startWaiting(queue.client());
      queue.change({ status, payments: [CLOSED] });
      await assert.rejects(call.result, (error) => error.code === "wrong_status" && error.order.status === status);
    });
  }

  test("resolves when the order is paid some other way meanwhile", async (t) => {
    const queue = await startQueue(t);
    const call = await startWaiting(queue.client());
    queue.change({ status: "paid", payments: [CLOSED, { id: "S", provider: "shop", status: "paid" }] });
    assert.equal((await call.result).id, "S");
  });

  test("believes an expired order that has turned paid", async (t) => {
    const queue = await startQueue(t);
    queue.store({ status: "expired", payments: [CLOSED] });
    const client = queue.client();
    const watched = follow(client, "s");
    await until(() => watched.view?.orders.length);
    queue.reply = { payment: PAID };
    assert.deepEqual(await client.pay(REF), PAID);
    queue.change({ status: "paid", payments: [PAID] });
    await until(() => watched.view.orders[0].status === "paid");
  });

  test("does not take the page of the method that it is replacing", async (t) => {
    const queue = await startQueue(t, [READY]);
    const client = queue.client();
    const result = client.pay(REF, { method: "mobile_web" });
    await until(() => client.orders().length);
    queue.change({ payments: [CLOSED, { ...READY, id: "Q", method: "mobile_web" }] });
    assert.equal((await result).id, "Q");
  });

  test("keeps to the caller's time-out and signal, and then sends no more", async (t) => {
    const queue = await startQueue(t);
    const client = queue.client();
    await assert.rejects(client.pay(REF, { timeoutMs: 500 }), { code: "timeout" });
    const leave = new AbortController();
    const call = await startWaiting(client, { signal: leave.signal });
    leave.abort();
    await assert.rejects(call.result, { code: "aborted" });
    await sleep(200);
    const sent = queue.sent("pay").length;
    queue.change({ payments: [CLOSED] });
    await sleep(500);
    assert.equal(queue.sent("pay").length, sent);
  });
});

describe("pay, with its long waits at a 25th", () => {
  function hurry(t) {
    const real = setTimeout;
    // The connection's own limits stay, or a busy machine would miss them.
    const scaled = (ms) => (ms > 5000 && ms !== 10_000 ? ms / 25 : ms);
    t.mock.method(globalThis, "setTimeout", (action, ms) => real(action, scaled(ms)));
  }

  test("outlasts the usual time-out, and gets by a rare repeat what was never pushed", async (t) => {
    hurry(t);
    const queue = await startQueue(t);
    const call = await startWaiting(queue.client());
    await sleep(60_000 / 25);
    assert.equal(call.settled, undefined);
    assert.ok(queue.sent("pay").length <= 5, `${queue.sent("pay").length} requests in a minute`);
    queue.reply = { payment: READY };
    assert.deepEqual(await call.result, READY);
  });

  test("times out as usual while the order shows no turn", async (t) => {
    hurry(t);
    const queue = await startQueue(t, [{ id: "S", provider: "shop", status: "open" }]);
    queue.reply = refuse("unavailable", { message: "this node has no settings for stripe" });
    await assert.rejects(queue.client().pay(REF, { onPreparing: assert.fail }), (error) => {
      assert.deepEqual([error.code, error.cause.code], ["timeout", "unavailable"]);
      return error.message.includes("no settings for stripe");
    });
  });

  test("follows the method that the buyer chose later on another device", async (t) => {
    hurry(t);
    const queue = await startQueue(t);
    const call = await startWaiting(queue.client(), { method: "qr" });
    queue.change({ payments: [CLOSED, { ...PENDING, id: "Q", method: "mobile_web" }] });
    await until(() => queue.sent("pay").at(-1).method === "mobile_web");
    queue.change({ payments: [CLOSED, { ...READY, id: "Q", method: "mobile_web" }] });
    assert.equal((await call.result).method, "mobile_web");
  });
});

test("only an unpaid order's open payment without a page is pending", () => {
  const pending = (status, ...payments) => pendingPayment(order({ status, payments }));
  assert.equal(pending("confirmed", CLOSED, PENDING), PENDING);
  assert.equal(pending("confirmed", READY), undefined);
  assert.equal(pending("confirmed", { ...PENDING, provider: "shop" }), undefined);
  assert.equal(pending("expired", PENDING), undefined);
});

test("the time to pay stands still in a frozen sale", () => {
  const unpaid = order({ pay_by: iso(5000) });
  assert.equal(timeToPayMs(unpaid, {}, 1000), 4000);
  assert.equal(timeToPayMs(unpaid, undefined, 9000), 0);
  assert.equal(timeToPayMs(unpaid, { frozen_at: iso(2000) }, 9000), 3000);
  assert.equal(timeToPayMs(order({}), {}, 0), undefined);
  assert.equal(timeToPayMs({ ...unpaid, status: "paid" }, {}, 0), undefined);
});
