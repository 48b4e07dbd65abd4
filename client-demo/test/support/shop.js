// The parts of the shop page that many tests look at.
import assert from "node:assert/strict";
import { button, newProfile, PHONE, sees } from "./browser.js";
import { eventually, until } from "./wait.js";

export const card = (page) => page.locator(".order");
export const buyButton = (page) => page.locator("#buy");
export const remarks = (page) => page.locator(".dock");
export const dialog = (page) => page.getByRole("dialog");
export const choose = (page, name) => page.getByRole("radio", { name }).check();

/** Opens an address on a phone, with that token or as a guest. */
export async function visitOnPhone(t, browser, url, token) {
  const origins = token
    ? [{ origin: new URL(url).origin, localStorage: [{ name: "flashgate.token", value: token }] }]
    : [];
  const page = await (
    await newProfile(t, browser, { viewport: PHONE, storageState: { cookies: [], origins } })
  ).newPage();
  await page.goto(url);
  await page.getByText("Signed in as").waitFor();
  return page;
}

export async function buy(page) {
  await button(page, "Buy now").click();
  await sees(card(page), "It’s yours");
}

/** Waits until the element's text no longer matches the pattern. */
export function stopsSaying(locator, pattern) {
  return eventually(async () => assert.doesNotMatch((await locator.allInnerTexts()).join("\n"), pattern));
}

/** Makes the page's next call give up after a second in place of thirty. */
export function hurryNextTimeout(page) {
  return page.evaluate(() => {
    const real = setTimeout;
    globalThis.setTimeout = (action, ms) => {
      if (ms !== 30_000 || !new Error().stack.includes("retry.js")) return real(action, ms);
      globalThis.setTimeout = real;
      return real(action, 1000);
    };
  });
}

/** Stands between the page and its sockets. `hold` keeps the next request of a type back until it is released. */
export async function interceptRequests(page) {
  const holds = new Map();
  await page.routeWebSocket("**/v1/ws", (socket) => {
    const server = socket.connectToServer();
    socket.onMessage((frame) => {
      const { type } = JSON.parse(frame);
      const hand = holds.get(type);
      holds.delete(type);
      if (hand) hand(() => server.send(frame));
      else server.send(frame);
    });
  });
  await page.reload();
  return {
    hold(type) {
      let release;
      holds.set(type, (send) => (release = send));
      return until(() => release);
    },
  };
}
