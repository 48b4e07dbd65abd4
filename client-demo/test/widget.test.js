// The buy button on a shop's own page, and the shop's name and colour on the shop page.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { button, newProfile, PHONE, sees, startBrowser, wantUsable } from "./support/browser.js";
import { startHost } from "./support/host.js";
import { inMs, startDemo, tokenFor } from "./support/server.js";
import { buy, card, choose, dialog } from "./support/shop.js";
import { eventually, until } from "./support/wait.js";

const NAME = "Müller <b>& Söhne</b>, purveyors of very fine kettles";
let demo, browser, host;
before(async () => {
  [host, browser] = await Promise.all([startHost(), startBrowser()]);
  demo = await startDemo({
    FLASHGATE_ALLOWED_ORIGINS: host.url,
    FLASHGATE_SHOP_NAME: NAME,
    FLASHGATE_SHOP_COLOR: "#ffee00",
    FLASHGATE_SHOP_LOGO_URL: `${host.url}/logo.svg`,
  });
  host.gateway = demo.url;
  host.files["/logo.svg"] =
    '<svg xmlns="http://www.w3.org/2000/svg" width="60" height="20"><path d="M0 0h60v20z"/></svg>';
});
after(() => Promise.all([demo?.stop(), browser?.close(), host?.stop()]));

const tag = (sale, attributes = 'token-url="/token"') =>
  `<flashgate-buy sale="${sale.id}" ${attributes}></flashgate-buy>`;
const styleOf = (locator, name) => locator.evaluate((node, name) => getComputedStyle(node)[name], name);

async function open(t, url) {
  const profile = await newProfile(t, browser, { viewport: PHONE });
  await profile.addInitScript(() => {
    globalThis.heard = [];
    for (const name of ["flashgate-order", "flashgate-error"])
      addEventListener(name, ({ detail }) => globalThis.heard.push(detail.status ?? detail.code));
  });
  const page = await profile.newPage();
  page.sockets = 0;
  page.on("websocket", () => page.sockets++);
  await page.goto(url);
  page.heard = () => page.evaluate(() => [...new Set(globalThis.heard)]);
  return page;
}

test("the button takes a buyer from the countdown through the line to a paid order, under a strict policy", async (t) => {
  const variants = ["s", "m"].map((id) => ({ id, title: `Size ${id}`, stock: 1 }));
  const sale = await demo.sale({ variants, waitlist: true, postage: { DE: 500 }, starts_at: inMs(600_000) });
  host.user = "ann";
  const page = await open(t, host.page(tag(sale)));
  await sees(page.locator(".countdown"), "Starts in");
  await demo.edit(sale, { starts_at: inMs(-1000) });
  const first = await demo.client(t, "bob").buy(sale.id, { variantId: "m" });
  await choose(page, "Size m");
  await button(page, "Join the waitlist").click();
  await sees(card(page), "You are next in line");
  await button(page, "Give up my place").click();
  await sees(page.locator(".dialog :focus"), "Keep it");
  await wantUsable(page);
  await button(dialog(page), "Keep it").click();

  await demo.admin("POST", `/orders/${first.id}/cancel`);
  await sees(card(page), "Please save your address first");
  for (const label of ["Full name", "Phone", "Address"]) await page.getByLabel(label).fill("1");
  await page.getByLabel("Country").selectOption("DE");
  await button(page, "Save address").click();
  await button(page, "Pay $24.99").click();
  await page.getByRole("img", { name: "QR code for paying" }).waitFor();
  await wantUsable(page);
  const [till] = await Promise.all([
    page.context().waitForEvent("page"),
    page.getByRole("link", { name: "Open the payment page" }).click(),
  ]);
  await button(till, "Pay $24.99").click();
  await sees(card(page), "Paid. Thank you!");
  assert.deepEqual(await page.heard(), ["waiting", "confirmed", "paid"]);
  assert.equal((await demo.orders(sale)).find(({ status }) => status === "paid").user_id, "ann");
});

test("buttons share a socket, take a theme and the page's language, and shrug off its styles", async (t) => {
  const variants = ["adult", "child"].map((id) => ({ id, stock: 5 }));
  const [hall, draw] = [
    await demo.sale({ variants, max_items: 2, per_user_limit: 4 }),
    await demo.sale({ draw_at: inMs(600_000) }),
  ];
  const css = `html { font-size: 4px } main { color-scheme: dark; --ink: red; --brand: red; --radius: 50% }
    * { font: italic 9px/3 cursive !important; letter-spacing: 1em !important; color: lime !important; text-transform: uppercase }
    button, .button, form { display: none !important } flashgate-buy { --flashgate-accent: navy; --flashgate-radius: 2px }`;
  const token = `token="${tokenFor("cy")}"`;
  const page = await open(t, host.page(tag(hall, token) + tag(draw, ""), { css, lang: "zh-Hans" }));
  const [first, second] = [page.locator("flashgate-buy").first(), page.locator("flashgate-buy").last()];
  await first.getByLabel("adult").fill("2");
  await first.getByLabel("child").fill("1");
  const buyButton = first.locator("#buy");
  await sees(buyButton, /^\p{Script=Han}+ · US\$59\.97$/u);
  const looks = await Promise.all(
    ["backgroundColor", "color", "fontSize", "fontStyle", "letterSpacing", "borderRadius"].map((name) =>
      styleOf(buyButton, name),
    ),
  );
  assert.deepEqual(looks, ["rgb(0, 0, 128)", "rgb(255, 255, 255)", "16.8px", "normal", "normal", "2px"]);
  assert.equal(await styleOf(first.locator(".title"), "color"), "rgb(243, 242, 239)");
  await buyButton.click();
  await second.locator("#buy").click();
  await first.locator("[data-status=confirmed]").waitFor();
  await second.locator("[data-status=waiting]").waitFor();
  assert.equal(page.sockets, 1);
  assert.deepEqual(
    [...(await demo.orders(hall)), ...(await demo.orders(draw))].map((o) => `${o.user_id} ${o.quantity}`),
    ["cy 3", "cy 1"],
  );
});

test("the button asks for a sign-in, takes a token later, and forgets the last buyer's orders", async (t) => {
  const sale = await demo.sale();
  host.user = undefined;
  const page = await open(t, host.page(tag(sale, 'token-url="/token" login-url="/login"')));
  assert.equal(await page.getByRole("link", { name: "Sign in to buy" }).getAttribute("href"), "/login");
  const hand = (token) =>
    page.locator("flashgate-buy").evaluate((node, token) => void (node.token = () => token), token);
  await hand(tokenFor("dee", { seconds: -3600 }));
  await sees(page.getByRole("alert"), "Your sign-in has expired");
  assert.deepEqual(await page.heard(), ["unauthorized"]);
  await hand(tokenFor("dee"));
  await buy(page);
  await hand(tokenFor("eve"));
  await eventually(async () => assert.equal(await card(page).count(), 0));
  await page.locator("flashgate-buy").evaluate((node) => node.setAttribute("sale", "no-such"));
  await sees(page.locator(".note"), "This sale is not here");
});

test("the button says so when its origin is not allowed", async (t) => {
  const stranger = Object.assign(await startHost(), { gateway: demo.url });
  t.after(stranger.stop);
  const page = await open(t, stranger.page(tag(await demo.sale())));
  await sees(page.getByRole("alert"), `The shop must add ${stranger.url} to its setting ALLOWED_ORIGINS`);
  assert.deepEqual([await page.heard(), page.sockets], [["origin_not_allowed"], 0]);
});

test("the shop page has the shop's name and logo, and can be read in any colour", async (t) => {
  const sale = await demo.sale();
  const page = await open(t, `${demo.url}/#/sale/${sale.id}`);
  await until(async () => (await page.title()) === `${sale.title} · ${NAME}`);
  await sees(page.locator(".brand"), NAME);
  await until(() => page.locator(".logo").evaluate((logo) => logo.naturalWidth > 0));
  await button(page, "Buy now").waitFor();
  assert.equal(await styleOf(page.locator("#buy"), "backgroundColor"), "rgb(255, 238, 0)");
  await wantUsable(page);
  for (const colour of ["#ffffff", "#000000", "#777777", "#0000ff"]) {
    await page.evaluate(
      async (colour) => (await import("/shop/brand.js")).paint(document.documentElement, colour),
      colour,
    );
    await wantUsable(page);
  }
});
