// The console takes sheets, lets no slip pass, and claims only what is so.
import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { after, before, describe, test } from "node:test";
import { button, sees, startBrowser, wantUsable } from "./support/browser.js";
import { answer, dialog, figure, fill, loseAnswer, openConsole, outcome } from "./support/console.js";
import { inMs, startDemo } from "./support/server.js";

let demo, browser;
before(async () => ([demo, browser] = await Promise.all([startDemo(), startBrowser()])));
after(() => Promise.all([demo?.stop(), browser?.close()]));

const open = (t, hash, options) => openConsole(t, browser, demo.adminURL, hash, options);
const panel = (page, title) => page.locator("section", { has: page.getByRole("heading", { name: title }) });
const tagged = async (tag) =>
  (await demo.admin("GET", "/sales?limit=1000")).sales.filter(({ tags }) => tags?.includes(tag));

async function preview(page, text) {
  await page
    .getByLabel("Sheet", { exact: true })
    .setInputFiles({ name: "day.csv", mimeType: "text/csv", buffer: Buffer.from(text) });
  await button(page, "Preview").click();
}

describe("the console", { concurrency: 2 }, () => {
  test("a sheet shows what it would make, change and prune, and one bad row changes nothing", async (t) => {
    const [gone, kept] = [await demo.sale({ tags: ["spring"] }), await demo.sale({ tags: ["spring"] })];
    await demo.client(t, "ann").buy(kept.id);
    const page = await open(t, "#/", { timezoneId: "America/New_York" });
    await page.getByRole("link", { name: "Apply a sheet" }).click();
    const [download] = await Promise.all([
      page.waitForEvent("download"),
      page.getByRole("link", { name: "Download a sample" }).click(),
    ]);
    const sample = await readFile(await download.path(), "utf8");
    await page.getByLabel("Time zone").selectOption("Asia/Shanghai");
    await fill(page, { "Tag to prune": "spring" });
    await preview(page, sample.replace("84.00", '"1,299"'));
    await sees(page.getByRole("alert"), /Nothing was changed[^]*row 5, column D \(price\): "1,299" is ambiguous/);

    await preview(page, sample);
    await sees(
      panel(page, "To make (2)"),
      /Glass kettle[^]*€24\.90\s+200\s+Mar 1, 2030, 09:00:00 GMT\+8[^]*Size 41: 40\s+Size 42: 60\s+Size 43: 25/,
    );
    await sees(panel(page, "To delete (1)"), gone.title);
    await sees(panel(page, "kept for their orders (1)"), kept.title);
    await wantUsable(page);
    assert.equal((await tagged("spring")).length, 2);
    await button(page, "Apply").click();
    const late = await demo.sale({ tags: ["spring"] });
    await answer(page, "Apply the sheet");
    await sees(dialog(page), /2 to delete[^]*This changed while you were deciding/);
    await demo.client(t, "bob").buy(late.id);
    await answer(page, "Apply the sheet");
    await sees(dialog(page), "1 to delete");
    await answer(page, "Apply the sheet");
    await sees(outcome(page), "2 sales made, 0 changed and 1 deleted");
    assert.equal((await demo.admin("GET", "/sales/kettle")).starts_at, "2030-03-01T01:00:00.000Z");
    assert.deepEqual(
      (await tagged("spring")).map(({ id }) => id).sort(),
      ["kettle", "runner", kept.id, late.id].sort(),
    );

    await demo.edit({ id: "kettle" }, { stock: 300, starts_at: inMs(-1000) });
    await page.goto(`${demo.adminURL}/#/sheet`);
    await page.getByLabel("Time zone").selectOption("Asia/Shanghai");
    await preview(page, sample);
    await sees(page.locator("#preview"), /To change \(1\)[^]*Stock: 300 → 200[^]*1 sale would stay the same/);
    await button(page, "Apply").click();
    await sees(dialog(page), /Row 2 \(kettle\): .*stock/);
    await answer(page, "Apply anyway");
    await sees(outcome(page), "0 sales made, 1 changed");
  });

  test("a start in the past is asked about, and a freeze says that the end keeps running", async (t) => {
    const page = await open(t, "#/new-sale");
    await fill(page, { Title: "Early", Id: "early", Price: "1", Stock: "1", Starts: "2020-01-01T09:00" });
    await button(page, "Create sale").click();
    await sees(dialog(page), "opens the sale to buyers at once");
    await answer(page, "Save anyway");
    await button(page, "Freeze").click();
    await sees(dialog(page), "The sale’s end does not move");
  });

  test("an extension whose answer is lost adds its time once, and a used reference is objected to", async (t) => {
    const sale = await demo.sale({
      payment_provider: "shop",
      variants: [
        { id: "s", title: "Small", stock: 2 },
        { id: "m", stock: 1 },
      ],
    });
    const [order, other] = await Promise.all(
      ["cy", "dee"].map((user) => demo.client(t, user).buy(sale.id, { variantId: "s" })),
    );
    await demo.admin("POST", `/orders/${other.id}/paid`, { reference: "transfer-7" });
    const page = await open(t, `#/orders/${order.id}`);
    await loseAnswer(page, "/extend");
    await button(page, "Extend").click();
    await answer(page, "Extend the time");
    await sees(dialog(page), "may or may not have been made");
    await answer(page, "Extend the time");
    await sees(outcome(page), "The time to pay is extended");
    const stored = () => demo.admin("GET", `/orders/${order.id}`);
    assert.equal(Date.parse((await stored()).pay_by) - Date.parse(order.pay_by), 600_000);

    await button(page, "Mark as paid").click();
    await fill(dialog(page), { "Payment reference": "transfer-7" });
    await answer(page, "Record the payment");
    await sees(dialog(page), `The order ${other.id} of dee has this reference already`);
    assert.equal((await stored()).status, "confirmed");
    await fill(dialog(page), { "Payment reference": "transfer-8" });
    await answer(page, "Record the payment");
    await sees(outcome(page), "The payment is recorded");

    await demo.edit(sale, { variants: sale.variants.map((size) => ({ ...size, withdrawn: size.id === "s" })) });
    await page.reload();
    await page.getByRole("link", { name: sale.title }).first().waitFor();
    await button(page, "Refund").click();
    await dialog(page).getByRole("checkbox").check();
    await answer(page, "Refund the order");
    await sees(outcome(page), /back in the stock\. Nobody can buy returned units of Small, which is withdrawn/);
    for (const hash of [`#/log?target=${sale.id}`, `#/sales/${sale.id}`]) {
      await page.goto(`${demo.adminURL}/${hash}`);
      await sees(
        page.locator("table").last(),
        /Refunded the order[^]*Restock: yes[^]*Amount: \$19\.99\s+Reference: transfer-8[^]*Created the sale/,
      );
    }
  });

  test("an erased buyer's id leaves the page, search says that case matters, and unknown revenue is no zero", async (t) => {
    const sale = await demo.sale({ pay_within_ms: 0 });
    const order = await demo.client(t, "Forget-Me").buy(sale.id);
    await demo.admin("POST", `/orders/${order.id}/fulfil`, { reference: "parcel" });
    const page = await open(t, `#/sales/${sale.id}`);
    await sees(figure(page, "Sold"), /^1$/);
    await sees(figure(page, "Revenue"), /^—$/);
    await page.goto(`${demo.adminURL}/#/orders?q=forget-me`);
    await sees(page.locator("main"), "upper and lower case");

    await demo.admin("POST", `/sales/${sale.id}/end`);
    await page.goto(`${demo.adminURL}/#/buyer?id=Forget-Me`);
    await button(page, "Erase").click();
    await fill(dialog(page), { "Type the user id to confirm": "Forget-Me" });
    await answer(page, "Erase the buyer");
    await sees(outcome(page), "The buyer is erased from 1 order");
    assert.doesNotMatch(page.url() + (await page.title()) + (await page.locator("body").innerText()), /Forget-Me/);
    await page.goBack();
    assert.doesNotMatch(page.url(), /Forget-Me/);
  });
});
