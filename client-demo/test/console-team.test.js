// The console for a team: operators and their roles, the log, and what only an admin may remove.
import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { button, sees, startBrowser, wantUsable } from "./support/browser.js";
import { answer, dialog, fill, openConsole, outcome } from "./support/console.js";
import { startDemo } from "./support/server.js";

let demo, browser;
before(async () => ([demo, browser] = await Promise.all([startDemo(), startBrowser()])));
after(() => Promise.all([demo?.stop(), browser?.close()]));

const open = (t, hash, options) => openConsole(t, browser, demo.adminURL, hash, options);
const tokenOf = async (name, role) => (await demo.admin("POST", "/operators", { name, role })).token;
const shopSale = (fields) => demo.sale({ payment_provider: "shop", ...fields });

describe("a team", { concurrency: 2 }, () => {
  test("an admin adds an operator, whose token works until it is removed", async (t) => {
    const page = await open(t, "#/operators");
    const add = async () => {
      await button(page, "Add an operator").click();
      await fill(page, { Name: "Mei Li" });
      await page.getByLabel("Role").selectOption("support");
      await answer(page, "Make the token");
    };
    await add();
    const token = await page.getByLabel("The token of Mei Li").inputValue();
    await wantUsable(page);
    await add();
    await sees(dialog(page), "Mei Li is an operator already");
    await answer(page, "Cancel");

    const theirs = await open(t, "#/operators", { token });
    await sees(theirs.locator(".shell"), /Mei Li\s+Support[^]*needs the role admin/);
    await button(page.getByRole("row", { name: "Mei Li" }), "Remove").click();
    await answer(page, "Remove the operator");
    await sees(outcome(page), "Mei Li is removed");
    await sees(theirs.getByRole("alert"), "Your token has been replaced or removed");
  });

  test("the log says who did what, on the sale's page, the order's and its own", async (t) => {
    const sale = await shopSale({ price: 500 });
    const order = await demo.client(t, "cy").buy(sale.id);
    const page = await open(t, `#/orders/${order.id}`, { token: await tokenOf("omar", "support") });
    const log = page.locator("section", { hasText: "Who did what" });
    await button(page, "Cancel order").click();
    await answer(page, "Cancel the order");
    await sees(log, /Cancelled the order\s+Status: confirmed → cancelled\s+omar/);
    await demo.admin("PUT", `/sales/${sale.id}`, { ...sale, price: 750 });
    await page.getByRole("link", { name: sale.title }).click();
    await sees(
      log,
      /Edited the sale\s+Price: \$5\.00 → \$7\.50\s+\S+\s+admin[^]*Cancelled the order[^]*Created the sale/,
    );

    await page.getByRole("link", { name: "Log" }).click();
    await sees(page.locator("table"), "Price: $5.00 → $7.50");
    await wantUsable(page);
    await fill(page, { Operator: "omar" });
    await button(page, "Filter").click();
    await sees(page.locator("tbody"), new RegExp(`^\\s*Cancelled the order[^]*${order.id}\\s+omar\\s+.*\\s*$`));
  });

  test("a buyer is blocked, and erased once nothing stands in the way", async (t) => {
    const user = "bot/1?&#";
    const [sale, other] = await Promise.all([shopSale(), shopSale()]);
    const bot = demo.client(t, user);
    const order = await bot.buy(sale.id);
    const page = await open(t, `#/orders/${order.id}`);
    await page.getByRole("link", { name: user }).click();
    await button(page, "Block").click();
    await answer(page, "Block the buyer");
    await sees(page.locator(".page-head"), "Blocked");
    await assert.rejects(bot.buy(other.id), { code: "not_eligible" });
    await wantUsable(page);
    await page.getByRole("link", { name: "Blocks" }).click();
    await button(page.getByRole("row", { name: user }), "Unblock").click();
    await answer(page, "Unblock the buyer");
    await page.getByRole("row", { name: user }).waitFor({ state: "detached" });

    await page.goBack();
    await button(page, "Erase").click();
    for (const [typed, refusal] of [
      ["bot", "not this buyer’s id"],
      [user, "which has not ended"],
    ]) {
      await dialog(page).getByRole("textbox").fill(typed);
      await answer(page, "Erase the buyer");
      await sees(dialog(page), refusal);
    }
    await demo.admin("POST", `/orders/${order.id}/cancel`);
    await demo.admin("POST", `/sales/${sale.id}/end`);
    await answer(page, "Erase the buyer");
    await sees(outcome(page), "erased from 1 order");
    assert.match((await demo.admin("GET", `/orders/${order.id}`)).user_id, /^erased-/);
  });

  test("an ended sale's buyers are erased, and the page says who is left and why", async (t) => {
    const sale = await shopSale({ pay_within_ms: 0 });
    const shipped = await demo.client(t, "fay").buy(sale.id);
    await demo.client(t, "gus").buy(sale.id);
    await demo.admin("POST", `/orders/${shipped.id}/fulfil`, { reference: "parcel" });
    await demo.admin("POST", `/sales/${sale.id}/end`);
    const page = await open(t, `#/sales/${sale.id}`);
    await button(page, "Erase buyers").click();
    await dialog(page).getByRole("textbox").fill("another");
    await answer(page, "Erase the buyers");
    await sees(dialog(page), "not this sale’s id");
    await dialog(page).getByRole("textbox").fill(sale.id);
    await answer(page, "Erase the buyers");
    await sees(outcome(page), "Erased 1 buyer. Left 1: 1 with an order to fulfil.");
    await page.getByRole("link", { name: "fay" }).waitFor({ state: "detached" });
    await sees(page.locator("main"), "Erased the sale’s buyers");
  });

  test("a buyer whose order is still to ship is erased only after a second question", async (t) => {
    const sale = await shopSale({ pay_within_ms: 0 });
    const order = await demo.client(t, "eve").buy(sale.id);
    await demo.admin("POST", `/sales/${sale.id}/end`);
    const page = await open(t, "#/buyer?id=eve");
    for (const [choice, owner] of [
      ["Keep the buyer", /^eve$/],
      ["Erase anyway", /^erased-/],
    ]) {
      await button(page, "Erase").click();
      await dialog(page).getByRole("textbox").fill("eve");
      await answer(page, "Erase the buyer");
      await sees(dialog(page), /Erase eve anyway\?[^]*is not fulfilled yet/);
      await answer(page, choice);
      await dialog(page).waitFor({ state: "detached" });
      assert.match((await demo.admin("GET", `/orders/${order.id}`)).user_id, owner);
    }
    await page.goto(`${demo.adminURL}/#/orders/${order.id}`);
    await sees(page.locator(".page-head"), /^(?![^]*(Fulfil|ship))[^]*Confirmed/);
  });

  test("a sale is deleted only while it has no order, and its id can be used again", async (t) => {
    const [raced, mistaken] = await Promise.all([shopSale(), shopSale()]);
    const page = await open(t, `#/sales/${raced.id}`);
    await button(page, "Delete").click();
    await demo.client(t, "di").buy(raced.id);
    await answer(page, "Delete the sale");
    await sees(dialog(page), "has an order, so it cannot be deleted");

    await page.goto(`${demo.adminURL}/#/sales/${mistaken.id}`);
    await button(page, "Delete").click();
    await answer(page, "Delete the sale");
    await sees(outcome(page), `(${mistaken.id}) is deleted`);
    await page.getByRole("link", { name: "New sale" }).click();
    await fill(page, { Title: "Again", Id: mistaken.id, Price: "1", Stock: "1" });
    await button(page, "Create sale").click();
    await sees(outcome(page), "is created");
  });

  test("each role is offered only what it may do", async (t) => {
    const sale = await shopSale();
    const order = await demo.client(t, "ann").buy(sale.id);
    await demo.admin("POST", `/orders/${order.id}/paid`, { reference: "too little", amount: 1 });
    const reading = "Run audit, Export all";
    const page = await open(t, "#/");
    for (const [role, offers] of Object.entries({
      viewer: ["", reading, "", "", "", ""],
      support: [
        "",
        "Run audit, Fulfil orders, Export all",
        "Mark as paid, Extend, Cancel order, Correct address, Mark as sent back",
        "Mark as sent back",
        "Block",
        "Block a buyer",
      ],
    })) {
      await page.goto(`${demo.adminURL}/#token=${await tokenOf(role, role)}`);
      await sees(page.locator(".who"), role);
      const pages = {
        "": sale.id,
        [`sales/${sale.id}`]: order.id,
        [`orders/${order.id}`]: "too little",
        refunds: order.id,
        "buyer?id=ann": order.id,
        blocks: "Blocked buyers",
      };
      for (const [index, [hash, loaded]] of Object.entries(pages).entries()) {
        await page.goto(`${demo.adminURL}/#/${hash}`);
        await sees(page.locator("main"), new RegExp(`^(?![^]*Loading)[^]*${loaded}`));
        assert.equal(
          (await page.locator("main .button").allInnerTexts()).join(", "),
          offers[index],
          `${role}: ${hash}`,
        );
      }
      assert.equal(await page.getByRole("link", { name: "Operators" }).count(), 0);
    }
  });
});

// It comes last, because it leaves a block behind.
test("blocking or erasing an id that has no order says so", async (t) => {
  await demo.client(t, "1084").buy((await shopSale()).id);
  const page = await open(t, "#/buyer?id='1084");
  await button(page, "Block").click();
  await answer(page, "Block the buyer");
  await sees(dialog(page), "Nobody was blocked. No order has the id '1084. An export adds the apostrophe");
  await answer(page, "Cancel");
  await button(page, "Erase").click();
  await dialog(page).getByRole("textbox").fill("'1084");
  await answer(page, "Erase the buyer");
  await sees(outcome(page).locator(".warn"), "Nothing was erased. No order has the id '1084");

  await page.goto(`${demo.adminURL}/#/buyer?id=newcomer`);
  await button(page, "Block").click();
  await answer(page, "Block the buyer");
  await sees(outcome(page).locator(".warn"), "newcomer is blocked. No order has the id newcomer");
  assert.deepEqual(
    (await demo.admin("GET", "/blocks")).blocks.map(({ user_id }) => user_id),
    ["newcomer"],
  );
});
