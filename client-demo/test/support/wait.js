import { setTimeout as sleep } from "node:timers/promises";

/** Repeats a check until it stops throwing, and returns its result. */
export async function eventually(check, timeoutMs = 20_000) {
  const start = performance.now();
  for (;;) {
    try {
      return await check();
    } catch (error) {
      const waited = performance.now() - start;
      if (waited > timeoutMs) throw error;
      // A long wait asks more rarely, which leaves the cores to the other tests.
      await sleep(Math.min(25 + waited / 8, 250));
    }
  }
}

/** Waits until the condition gives something truthy, and returns that. */
export function until(condition, timeoutMs) {
  return eventually(async () => {
    const found = await condition();
    if (!found) throw new Error(`never came true: ${condition}`);
    return found;
  }, timeoutMs);
}
