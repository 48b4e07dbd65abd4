/** @import { Connection } from "./connection.js" */
import { monotonicNow } from "./monotonic.js";

const ROUND_TRIPS = 4;
const DOUBT_MS = 1000;
const DOUBT_AT_MOST_EVERY_MS = 10_000;
const STALE_AFTER_MS = 600_000;

/** The server's time, carried on by a monotonic clock, so that the device's date and changes to it do not matter. */
export class Clock {
  #connection;
  #onAdjust;
  #offset = Date.now() - monotonicNow();
  #measuredAt = -Infinity;
  #measuring = false;

  /**
   * @param {Connection} connection
   * @param {() => void} onAdjust
   */
  constructor(connection, onAdjust) {
    this.#connection = connection;
    this.#onAdjust = onAdjust;
  }

  now() {
    return monotonicNow() + this.#offset;
  }

  /** @param {string} time from a greeting: good enough to start with, and after the device has slept */
  greet(time) {
    const offset = Date.parse(time) - monotonicNow();
    const unknown = this.#measuredAt === -Infinity;
    if (unknown || offset - this.#offset > DOUBT_MS) this.#offset = offset;
    else if (this.#offset - offset < DOUBT_MS) return;
    this.#measuredAt = -Infinity;
  }

  /** @param {string} [time] from a push. One from the future means that the monotonic clock stood still. */
  check(time) {
    const age = monotonicNow() - this.#measuredAt;
    const behind = time !== undefined && Date.parse(time) - this.now() > DOUBT_MS;
    if (age > STALE_AFTER_MS || (behind && age > DOUBT_AT_MOST_EVERY_MS)) void this.measure();
  }

  /** Believes the quickest of several round trips, whose error is at most half its length. */
  async measure() {
    if (this.#measuring) return;
    this.#measuring = true;
    try {
      let quickest = Infinity;
      for (let i = 0; i < ROUND_TRIPS; i++) {
        const sent = monotonicNow();
        const reply = await this.#connection.request({ type: "time" });
        const trip = monotonicNow() - sent;
        if (trip >= quickest) continue;
        quickest = trip;
        this.#offset = Date.parse(reply.now) - (sent + trip / 2);
        this.#measuredAt = sent;
      }
      this.#onAdjust();
    } catch {
      // The next greeting or push starts another measurement.
    } finally {
      this.#measuring = false;
    }
  }
}
