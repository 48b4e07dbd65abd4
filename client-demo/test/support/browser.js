import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import axe from "axe-core";
import { chromium } from "playwright-core";
import { tokenFor } from "./server.js";
import { eventually } from "./wait.js";

export const PHONE = { width: 360, height: 640 };
export const DESKTOP = { width: 1280, height: 800 };

export function startBrowser() {
  // The same places as .ci/tools. The headless shell opens a page three times as fast.
  const installed = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome", "google-chrome-stable"]
    .flatMap((name) => process.env.PATH.split(delimiter).map((dir) => join(dir, name)))
    .concat("/Applications/Google Chrome.app/Contents/MacOS/Google Chrome")
    .find(existsSync);
  const executablePath = process.env.CHROME_BIN || installed;
  assert.ok(executablePath, "put chromium on PATH, or name it in CHROME_BIN");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/** A browser profile of its own. The test fails if a script throws, the policy blocks something or another host is called. */
export async function newProfile(t, browser, options) {
  const profile = await browser.newContext({ viewport: DESKTOP, locale: "en-US", reducedMotion: "reduce", ...options });
  profile.setDefaultTimeout(20_000);
  profile.faults = [];
  profile.on("weberror", (error) => profile.faults.push(error.error().stack));
  profile.on(
    "console",
    (line) => /Content.Security.Policy|Trusted/.test(line.text()) && profile.faults.push(line.text()),
  );
  profile.on("request", (request) => {
    if (!/^(blob:)?http:\/\/127\.0\.0\.1:|^data:/.test(request.url())) profile.faults.push(`called ${request.url()}`);
  });
  t.after(async () => {
    await profile.close();
    assert.deepEqual(profile.faults, []);
  });
  return profile;
}

/** Opens a sale: as that user, by way of the login's `#token=`, or else as whoever the profile already is. */
export async function openSale(profile, site, sale, user) {
  const page = await profile.newPage();
  if (user) {
    await page.goto(`${site.url}/#token=${tokenFor(user)}`);
    await page.getByText(user).waitFor();
  }
  await page.goto(`${site.url}/#/sale/${sale.id}`);
  await page.locator(".offer").waitFor();
  return page;
}

/** The button with this name, which a total may follow. */
export function button(scope, name) {
  return scope.getByRole("button", { name: new RegExp(`^${name.replace(/[$()*+./?[\\\]^{|}]/g, "\\$&")}( · .*)?$`) });
}

/** Waits until the element's text contains the string or matches the pattern. */
export function sees(locator, wanted) {
  return eventually(async () => {
    const text = (await locator.allInnerTexts()).join("\n").replaceAll("\u00a0", " ");
    assert.ok(wanted.test?.(text) ?? text.includes(wanted), `wanted ${wanted} in ${locator}, saw: ${text}`);
  });
}

/** No finding of axe in light or dark, and nothing wider than the window. */
export async function wantUsable(page) {
  if (!(await page.evaluate(() => "axe" in globalThis))) await page.evaluate(axe.source);
  const isDark = await page.evaluate(() => matchMedia("(prefers-color-scheme: dark)").matches);
  // Only the colours differ between the two schemes.
  for (const [dark, runOnly] of [[!isDark, ["color-contrast", "link-in-text-block"]], [isDark]]) {
    await page.emulateMedia({ colorScheme: dark ? "dark" : "light" });
    const options = { resultTypes: ["violations"], preload: false, ...(runOnly && { runOnly }) };
    const { violations } = await page.evaluate((options) => globalThis.axe.run(options), options);
    const findings = violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html}`));
    assert.deepEqual(findings, [], `${page.url()}, dark: ${dark}`);
  }
  for (const viewport of [PHONE, DESKTOP]) {
    await page.setViewportSize(viewport);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), viewport.width, page.url());
  }
}
