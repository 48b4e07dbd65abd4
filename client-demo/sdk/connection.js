/** @import { Options, Status } from "./types.js" */
/** @import { Scope } from "./retry.js" */
import { Emitter } from "./emitter.js";
import { FlashgateError, fromWire } from "./errors.js";
import { monotonicNow } from "./monotonic.js";
import { backoff } from "./retry.js";

const HELLO_WITHIN_MS = 10_000;
const REPLY_WITHIN_MS = 10_000;
const PROBE_WITHIN_MS = 5000;
// Somebody is looking at the screen, and a needless reconnect costs less than a stale order.
const WAKE_PROBE_WITHIN_MS = 1200;
// A node that greets and then closes must not reset the backoff.
const STABLE_AFTER_MS = 10_000;

/** @typedef {{type: string} & Record<string, any>} Frame */
/** @typedef {ReturnType<typeof setTimeout> | undefined} Timer */

/** @typedef {{status: Status, push: Frame}} ConnectionEvents */

/**
 * One socket at a time: pairs replies with requests, notices silence, and reconnects.
 * @extends {Emitter<ConnectionEvents>}
 */
export class Connection extends Emitter {
  /** @type {Status} */
  status = "connecting";
  /** Changes whenever a socket is given up, and with it the sign-in and the watches that it carried. */
  generation = 0;

  #url;
  #Socket;
  #firstMs;
  #maxMs;
  /** @type {WebSocket | undefined} */
  #socket;
  /** @type {Map<string, (reply: Frame) => void>} */
  #pending = new Map();
  #lastId = 0;
  #failures = 0;
  #greetedAt = 0;
  #heartbeatMs = 25_000;
  /** The one thing that happens next unless a frame comes: a reconnect, a probe, or giving up. @type {Timer} */
  #timer;
  #probeEndsAt = Infinity;

  /**
   * @param {string} url
   * @param {Options} options
   */
  constructor(url, { WebSocket: Socket = globalThis.WebSocket, reconnect = {} }) {
    super();
    if (!Socket) throw new TypeError('there is no global WebSocket: pass one, such as that of the "ws" package');
    this.#url = url;
    this.#Socket = Socket;
    this.#firstMs = reconnect.firstMs ?? 2000;
    this.#maxMs = reconnect.maxMs ?? 20_000;
  }

  open() {
    const socket = /** @type {WebSocket} */ (new this.#Socket(this.#url));
    this.#socket = socket;
    socket.onmessage = (event) => socket === this.#socket && this.#receive(event.data);
    socket.onclose = socket.onerror = () => socket === this.#socket && this.#reconnectLater();
    this.#after(HELLO_WITHIN_MS, () => this.#reconnectLater());
  }

  reconnectNow() {
    if (this.status === "closed") return;
    this.#drop();
    this.open();
    this.#lost();
  }

  /** Finds out quickly whether the socket still works, and skips any backoff. */
  wake() {
    if (this.status === "online") this.#probe(WAKE_PROBE_WITHIN_MS, () => this.reconnectNow());
    else this.reconnectNow();
  }

  close() {
    this.#drop();
    this.#setStatus("closed");
  }

  /** @param {Scope} scope */
  async online(scope) {
    while (this.status !== "online") {
      let stop = () => {};
      await scope.wait(new Promise((resolve) => (stop = this.on("status", resolve)))).finally(stop);
    }
  }

  /**
   * Sends once. A lost connection or a missing reply is `unavailable`: the outcome is unknown.
   * @param {Frame} request
   * @returns {Promise<Frame>}
   */
  request(request) {
    return new Promise((resolve, reject) => {
      if (this.status !== "online" || !this.#socket) throw new FlashgateError("unavailable", "not connected");
      const id = String(++this.#lastId);
      this.#socket.send(JSON.stringify({ ...request, id }));
      const timer = setTimeout(() => {
        this.#pending.get(id)?.(unavailable("the server did not answer"));
        if (request.type !== "time") this.#probe(PROBE_WITHIN_MS, () => this.#reconnectLater());
      }, REPLY_WITHIN_MS);
      this.#pending.set(id, (reply) => {
        clearTimeout(timer);
        this.#pending.delete(id);
        if (reply.type === "ok") resolve(reply);
        else reject(fromWire(/** @type {any} */ (reply)));
      });
    });
  }

  /** @param {unknown} data */
  #receive(data) {
    const frame = parse(data);
    if (!frame) return;
    if (frame.type === "hello") {
      this.#heartbeatMs = frame.heartbeat_ms ?? this.#heartbeatMs;
      this.#greetedAt = monotonicNow();
    }
    // Silence leads to a probe, not straight to a reconnect: a throttled timer can fire before waiting frames are read.
    this.#after(this.#heartbeatMs * 1.2, () => this.#probe(PROBE_WITHIN_MS, () => this.#reconnectLater()));
    if (frame.type === "ok" || frame.type === "error") this.#pending.get(frame.id)?.(frame);
    else this.emit("push", frame);
    if (frame.type === "hello" && this.#socket) this.#setStatus("online");
  }

  /**
   * @param {number} withinMs
   * @param {() => void} giveUp called unless some frame arrives in time
   */
  #probe(withinMs, giveUp) {
    const endsAt = monotonicNow() + withinMs;
    if (this.status !== "online" || this.#probeEndsAt <= endsAt) return;
    this.#after(withinMs, giveUp);
    this.#probeEndsAt = endsAt;
    this.request({ type: "time" }).catch(() => {});
  }

  #reconnectLater() {
    if (this.status === "online" && monotonicNow() - this.#greetedAt > STABLE_AFTER_MS) this.#failures = 0;
    this.#drop();
    this.#after(backoff(this.#failures++, this.#firstMs, this.#maxMs), () => this.open());
    this.#lost();
  }

  #lost() {
    if (this.status === "online") this.#setStatus("reconnecting");
  }

  #drop() {
    const socket = this.#socket;
    this.#socket = undefined;
    this.generation++;
    clearTimeout(this.#timer);
    socket?.close();
    for (const settle of [...this.#pending.values()]) settle(unavailable("the connection was lost"));
  }

  /**
   * @param {number} ms
   * @param {() => void} action
   */
  #after(ms, action) {
    clearTimeout(this.#timer);
    this.#probeEndsAt = Infinity;
    this.#timer = setTimeout(action, ms);
  }

  /** @param {Status} status */
  #setStatus(status) {
    if (status === this.status) return;
    this.status = status;
    this.emit("status", status);
  }
}

/** @param {string} message */
function unavailable(message) {
  return { type: "error", code: "unavailable", message };
}

/**
 * @param {unknown} data
 * @returns {Frame | undefined}
 */
function parse(data) {
  try {
    return JSON.parse(String(data)) ?? undefined;
  } catch {
    return undefined;
  }
}
