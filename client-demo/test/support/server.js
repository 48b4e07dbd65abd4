// Runs the real binary on loopback.
import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { createHmac } from "node:crypto";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import WebSocket from "ws";
import { Flashgate } from "../../sdk/index.js";
import { eventually, until } from "./wait.js";

export const ADMIN_TOKEN = "the-admin-token-of-the-browser-tests";
const JWT_SECRET = "a-secret-of-thirty-two-bytes-or-more";
const REPOSITORY = join(import.meta.dirname, "../../..");

export const run = promisify(execFile);
export const inMs = (ms) => new Date(Date.now() + ms).toISOString();
export const scratchDir = () => mkdtemp(join(tmpdir(), "flashgate-web-"));
export const removeDir = (dir) => rm(dir, { recursive: true, force: true });

export function tokenFor(user, { seconds = 3600, ...claims } = {}) {
  const part = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");
  const exp = Math.ceil(Date.now() / 1000 + seconds);
  const signed = `${part({ alg: "HS256", typ: "JWT" })}.${part({ sub: user, exp, ...claims })}`;
  return `${signed}.${createHmac("sha256", JWT_SECRET).update(signed).digest("base64url")}`;
}

/** Ports below the range of outgoing sockets, which could otherwise take one while its server is down. */
export async function freeAddress() {
  for (;;) {
    const port = 20_000 + Math.floor(Math.random() * 12_000);
    const probe = createServer().listen(port, "127.0.0.1");
    const free = await once(probe, "listening").catch((error) => error.code !== "EADDRINUSE" && Promise.reject(error));
    if (!free) continue;
    await once(probe.close(), "close");
    return `127.0.0.1:${port}`;
  }
}

export function startProcess(command, args, env) {
  const clean = Object.entries(process.env).filter(([name]) => !name.startsWith("FLASHGATE_"));
  const child = spawn(command, args, { env: { ...Object.fromEntries(clean), ...env } });
  const started = { output: "", running: true };
  const exited = once(child, "exit").finally(() => (started.running = false));
  const stopWithUs = () => child.kill();
  process.once("exit", stopWithUs);
  for (const stream of [child.stdout, child.stderr]) {
    stream.on("data", (chunk) => (started.output = (started.output + chunk).slice(-20_000)));
  }
  started.stop = async (signal) => {
    process.off("exit", stopWithUs);
    child.kill(signal);
    await exited;
  };
  return started;
}

let sales = 0;

class Server {
  constructor(command, env) {
    this.command = command;
    this.env = env;
    this.binary = process.env.FLASHGATE_BIN;
  }

  async start() {
    assert.ok(this.binary, "set FLASHGATE_BIN to the binary: go build -o flashgate .");
    this.listen ??= await freeAddress();
    this.adminListen ??= await freeAddress();
    this.url = `http://${this.listen}`;
    this.adminURL = `http://${this.adminListen}`;
    this.process = startProcess(this.binary, [this.command], {
      FLASHGATE_LISTEN: this.listen,
      FLASHGATE_ADMIN_LISTEN: this.adminListen,
      FLASHGATE_ADMIN_TOKEN: ADMIN_TOKEN,
      FLASHGATE_JWT_SECRET: JWT_SECRET,
      ...this.env,
    });
    const ready = () =>
      fetch(`${this.url}/readyz`).then(
        ({ ok }) => ok,
        () => false,
      );
    await until(async () => !this.process.running || (await ready()), 60_000);
    assert.ok(this.process.running, `the server did not start:\n${this.process.output}`);
    return this;
  }

  kill() {
    return this.process.stop("SIGKILL");
  }

  async admin(method, path, body) {
    const response = await fetch(`${this.adminURL}/v1/admin${path}`, {
      method,
      headers: { Authorization: `Bearer ${ADMIN_TOKEN}`, "Content-Type": "application/json" },
      body: typeof body === "string" ? body : JSON.stringify(body),
    });
    const text = await response.text();
    assert.ok(response.ok, `${method} ${path}: ${response.status} ${text}`);
    return text && response.headers.get("Content-Type").includes("json") ? JSON.parse(text) : text;
  }

  /** Makes a sale that is open now, unless the fields say otherwise. */
  sale(fields = {}) {
    return this.admin("PUT", `/sales/sale-${++sales}`, {
      title: `Sale ${sales}`,
      price: 1999,
      currency: "USD",
      stock: fields.variants ? undefined : 5,
      starts_at: inMs(-60_000),
      ends_at: inMs(3600_000),
      payment_provider: this.command === "demo" ? "demo" : "shop",
      ...fields,
    });
  }

  async edit({ id }, change, query = "") {
    return this.admin("PUT", `/sales/${id}${query}`, { ...(await this.admin("GET", `/sales/${id}`)), ...change });
  }

  async orders(sale) {
    const orders = [];
    for (let after = ""; after !== undefined;) {
      const page = await this.admin("GET", `/sales/${sale.id}/orders?limit=1000${after && `&after=${after}`}`);
      orders.push(...page.orders);
      after = page.next;
    }
    return orders;
  }

  wantCleanAudit(sale) {
    return eventually(async () =>
      assert.deepEqual((await this.admin("GET", `/sales/${sale.id}/audit`)).violations, []),
    );
  }

  /** A client under Node, closed with the test. */
  client(t, user, options) {
    const client = new Flashgate({ url: this.url, token: user && tokenFor(user), WebSocket, ...options });
    t.after(() => client.close());
    return client;
  }
}

/** A stand-in for a relay of the beacon, with the settings that make a node use it. */
export async function startRelay() {
  assert.ok(process.env.RELAY_BIN, "set RELAY_BIN to the binary: go build ./test/beacontest/relay");
  const relay = startProcess(process.env.RELAY_BIN, []);
  const [url, chain] = await until(() => relay.output.endsWith("\n") && relay.output.trim().split(" "));
  return { stop: relay.stop, settings: { FLASHGATE_DRAND_URL: url, FLASHGATE_DRAND_CHAIN: chain } };
}

/** Stopping it audits every sale. */
export async function startDemo(settings) {
  const dir = await scratchDir();
  const demo = await new Server("demo", { FLASHGATE_DATA_DIR: dir, ...settings }).start();
  demo.stop = async () => {
    try {
      for (const sale of (await demo.admin("GET", "/sales?limit=1000")).sales) await demo.wantCleanAudit(sale);
    } finally {
      await demo.kill().then(() => removeDir(dir));
    }
  };
  return demo;
}

/** Writes the latest release's source into the folder. */
export async function unpackRelease(dir) {
  await run("go", ["run", "./test/releases/unpack", dir], { cwd: REPOSITORY });
}

/** Starts a real Redis and Postgres. `node` starts a `serve` on them. */
export async function startStores() {
  const dir = await scratchDir();
  const wrapper = join(dir, "devstores");
  await run("go", ["build", "-o", wrapper, "./test/testenv/devstores"], { cwd: REPOSITORY });
  const stores = startProcess(wrapper, ["sleep", "900"]);
  await until(() => !stores.running || /FLASHGATE_DATABASE_URL=.*'/.test(stores.output), 60_000);
  assert.ok(stores.running, `the stores did not start:\n${stores.output}`);
  const urls = Object.fromEntries([...stores.output.matchAll(/export '(\w+)=(.*)'/g)].map((match) => match.slice(1)));
  return {
    async node(t, env) {
      const node = await new Server("serve", { ...urls, FLASHGATE_SHOP_PAGE: "true", ...env }).start();
      t.after(() => node.kill());
      return node;
    },
    stop: () => stores.stop("SIGTERM").then(() => removeDir(dir)),
  };
}
