import { button, newProfile } from "./browser.js";
import { ADMIN_TOKEN } from "./server.js";

/** Signs in, and opens the page at that hash. */
export async function openConsole(t, browser, url, hash, { token = ADMIN_TOKEN, ...options } = {}) {
  const page = await (await newProfile(t, browser, options)).newPage();
  await page.goto(`${url}/#token=${token}`);
  await page.locator(".shell").waitFor();
  await page.goto(`${url}/${hash}`);
  return page;
}

export const figure = (page, name) =>
  page.locator(".figure", { has: page.getByText(name, { exact: true }) }).locator("dt + dd");
export const dialog = (page) => page.getByRole("dialog");
export const outcome = (page) => page.locator(".messages");
export const answer = (page, name) => button(dialog(page), name).click();

export async function fill(scope, values) {
  for (const [label, value] of Object.entries(values)) await scope.getByLabel(label, { exact: true }).fill(value);
}

/** Handles the page's next change whose address ends so. Reads pass. */
async function interceptChange(page, ending, handle) {
  const handler = async (route) => {
    if (route.request().method() === "GET" || handler.used) return route.fallback();
    handler.used = true;
    await handle(route);
  };
  await page.route(`**${ending}`, handler);
}

/** Lets something else happen after the page has checked for the last time, and before its change arrives. */
export const overtake = (page, ending, meanwhile) =>
  interceptChange(page, ending, (route) => meanwhile().then(() => route.continue()));

/** The next change arrives, and its answer does not. */
export const loseAnswer = (page, ending) =>
  interceptChange(page, ending, (route) => route.fetch().then(() => route.abort()));
