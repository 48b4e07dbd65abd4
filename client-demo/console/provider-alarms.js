/** @import { ProviderStatus } from "./api.js" */
import { h } from "../shop/shared/dom.js";
import { count, when, words } from "./parts.js";

// Every buyer waits a moment for a page. `pay` itself waits this long.
const LONG_WAIT_MS = 3000;

/** @type {Record<string, {title: string, advice: string}>} */
const TROUBLES = {
  up: { title: "has a queue", advice: "Buyers who wait keep their units and get the time back." },
  down: {
    title: "is down",
    advice: "Buyers who wait keep their units for up to 30 minutes. Freeze a sale to stop everybody’s time to pay.",
  },
  refusing: {
    title: "is refusing payments",
    advice: "Refused buyers cannot pay, and their time runs on. Freeze the sale while you mend the cause.",
  },
};

/** What stands above every page while a provider keeps buyers from paying. @param {ProviderStatus[]} [providers] */
export function providerAlarms(providers = []) {
  const troubled = providers.filter(({ state, longest_wait_ms }) => state !== "up" || longest_wait_ms > LONG_WAIT_MS);
  return troubled.length > 0 && h("div.stack.tight", null, troubled.map(alarm));
}

/** @param {ProviderStatus} provider */
function alarm({ name, state, reason, since, waiting_count: waiting, longest_wait_ms: longestMs }) {
  const { title, advice } = TROUBLES[state] ?? { title: `is ${state}`, advice: "" };
  const buyers = waiting === 1 ? "1 buyer is" : `${count(waiting)} buyers are`;
  const longest = waiting > 0 && ` The longest wait is ${count(Math.round(longestMs / 1000))} s.`;
  return h(
    "div.note.provider-alarm.stack.tight",
    { key: name, class: state === "up" ? "warn" : "hot" },
    // The figures change at every poll, so a screen reader is told only the headline.
    h(
      "p",
      null,
      h("b", { role: "alert" }, `${words(name)} ${title}`),
      state !== "up" && since && [" since ", when(since)],
    ),
    reason && h("p", null, h("code", null, reason)),
    h("p", null, `${buyers} waiting for a payment page.`, longest),
    h("p", null, advice),
  );
}
