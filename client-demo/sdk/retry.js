/** @import { CallOptions } from "./types.js" */
import { FlashgateError, hasCode, timedOut } from "./errors.js";

export const DEFAULT_TIMEOUT_MS = 30_000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/**
 * A random wait below a bound that doubles, so that a crowd that failed together does not return together.
 * @param {number} failures how many came before this one
 * @param {number} firstMs
 * @param {number} maxMs
 */
export function backoff(failures, firstMs, maxMs) {
  return Math.random() * Math.min(maxMs, firstMs * 2 ** failures);
}

/** The time that a piece of work may take. It stands in for AbortSignal.any and .reason, which React Native lacks. */
export class Scope {
  /** @type {FlashgateError | undefined} */
  error;
  /** Why the last attempt has to be repeated, for a time-out to tell. @type {FlashgateError | undefined} */
  lastFailure;
  /** The scope in which the attempts are made, if several calls share them. @type {Scope | undefined} */
  worker;
  /** @type {Set<(error: FlashgateError) => void>} */
  #listeners = new Set();

  /** @param {FlashgateError} error what everything that waits in this scope rejects with */
  end(error) {
    if (this.error) return;
    this.error = error;
    for (const listener of [...this.#listeners]) listener(error);
  }

  /** @param {(error: FlashgateError) => void} listener */
  onEnd(listener) {
    if (this.error) listener(this.error);
    else this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  /**
   * Waits for the promise, but no longer than the scope lasts.
   * @template T
   * @param {Promise<T>} promise
   * @returns {Promise<T>}
   */
  wait(promise) {
    return new Promise((resolve, reject) => {
      const stop = this.onEnd(reject);
      promise.then(resolve, reject).finally(stop);
    });
  }

  /**
   * @param {number} ms
   * @param {Promise<unknown>} [unless] ends the sleep early
   */
  async sleep(ms, unless) {
    let timer;
    const slept = new Promise((resolve) => {
      timer = setTimeout(resolve, ms);
      unless?.then(resolve, resolve);
    });
    try {
      await this.wait(slept);
    } finally {
      clearTimeout(timer);
    }
  }

  /**
   * Runs the work in a scope inside this one, which also ends at the time-out or the signal.
   * @template T
   * @param {CallOptions} options
   * @param {(scope: Scope) => Promise<T>} work
   */
  async run({ timeoutMs = DEFAULT_TIMEOUT_MS, signal }, work) {
    const scope = new Scope();
    const abort = () => scope.end(new FlashgateError("aborted", "the call was aborted", { cause: signal?.reason }));
    const timer = setTimeout(
      () => scope.end(timedOut(timeoutMs, (scope.worker ?? scope).lastFailure)),
      Math.min(timeoutMs, LONGEST_TIMER_MS),
    );
    const leave = this.onEnd((error) => scope.end(error));
    if (signal?.aborted) abort();
    signal?.addEventListener("abort", abort);
    try {
      if (scope.error) throw scope.error;
      return await scope.wait(work(scope));
    } finally {
      clearTimeout(timer);
      leave();
      signal?.removeEventListener("abort", abort);
    }
  }
}

/**
 * Repeats a request that is safe to repeat until it has a definite outcome or the scope ends.
 * @template T
 * @param {Scope} scope
 * @param {() => Promise<T>} attempt
 * @returns {Promise<T>}
 */
export async function persist(scope, attempt) {
  for (let failures = 0; ; failures++) {
    if (scope.error) throw scope.error;
    try {
      return await scope.wait(attempt());
    } catch (error) {
      if (!hasCode(error, "unavailable", "internal", "rate_limited")) throw error;
      scope.lastFailure = error;
      await scope.sleep((error.retryAfterMs ?? 0) + backoff(failures, 250, 4000));
    }
  }
}
