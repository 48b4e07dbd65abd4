// The buyer's main path in Firefox and WebKit. `make test-browsers` runs it.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { startHost } from "../support/host.js";
import { inMs, startDemo, tokenFor } from "../support/server.js";
import { browserNames, drive } from "../support/webdriver.js";
import { until } from "../support/wait.js";

let demo, host;
before(async () => {
  host = await startHost();
  demo = await startDemo({ FLASHGATE_ALLOWED_ORIGINS: host.url, FLASHGATE_SHOP_COLOR: "#0a7d55" });
  Object.assign(host, { gateway: demo.url, user: "ann" });
});
after(() => Promise.all([demo?.stop(), host?.stop()]));

const PLACES = {
  "the shop page": async (page, sale) => {
    await page.open(`${demo.url}/#token=${tokenFor("ann")}`);
    await page.sees("footer", "Signed in as ann");
    return `${demo.url}/#/sale/${sale.id}`;
  },
  "the buy button": (_, sale) => host.page(`<flashgate-buy sale="${sale.id}" token-url="/token"></flashgate-buy>`),
};

for (const name of browserNames) {
  for (const [place, addressOf] of Object.entries(PLACES)) {
    test(`${name}, ${place}: from the countdown through the line to a paid order with an address`, async (t) => {
      const page = await drive(t, name);
      const variants = ["s", "m"].map((id) => ({ id, title: `Size ${id}`, stock: 1 }));
      const sale = await demo.sale({ variants, waitlist: true, starts_at: inMs(600_000) });
      const address = await addressOf(page, sale);
      await page.open(address);
      await page.sees(".countdown", "Starts in");
      await demo.edit(sale, { starts_at: inMs(-1000) });
      const first = await demo.client(t, "bob").buy(sale.id, { variantId: "m" });
      await page.click(".size", "Size m");
      await page.click("#buy", "Join the waitlist");
      await page.sees(".order", "You are next in line");
      await page.click("button", "Give up my place");
      await page.click(".dialog button", "Keep it");
      await demo.admin("POST", `/orders/${first.id}/cancel`);

      await page.click("button", "Pay $19.99");
      await until(() => page.property("img.qr", "naturalWidth"));
      await page.open(await page.property(".paying a", "href"));
      await page.click("button", "Pay $19.99");
      await page.sees("h1", "Payment received");
      await page.open(address);
      await page.sees(".order", "Paid. Thank you!");
      for (const field of ["name", "phone", "address"]) await page.type(`[name=${field}]`, "12");
      await page.click("button", "Save address");
      await page.sees(".order", "Ships to");
      const { user_id, variant_id, shipping } = (await demo.orders(sale)).find(({ status }) => status === "paid");
      assert.deepEqual([user_id, variant_id, shipping.address], ["ann", "m", "12"]);
    });
  }
}
