let lastDate = 0;
let setBackMs = 0;

/** Milliseconds that never run backwards. Mini-programs have no `performance`, so there the date stands in for it. */
export function monotonicNow() {
  if (typeof globalThis.performance?.now === "function") return performance.now();
  const date = Date.now();
  setBackMs += Math.max(0, lastDate - date);
  lastDate = date;
  return date + setBackMs;
}
