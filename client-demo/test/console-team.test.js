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

  test("each role is offered only what it may do", async (t) => {
    const sale = await shopSale();
    const order = await demo.client(t, "ann").buy(sale.id);
    await demo.admin("POST", `/orders/${order.id}/paid`, { reference: "too little", amount: 1 });
    const reading = "Run audit, Export all";
    const page = await open(t, "#/");
    for (const [role, offers] of Object.entries({
      viewer: ["", reading, "", ""],
      support: ["", reading, "Mark as paid, Extend, Cancel order, Mark as sent back", "Mark as sent back"],
    })) {
      await page.goto(`${demo.adminURL}/#token=${await tokenOf(role, role)}`);
      await sees(page.locator(".who"), role);
      const pages = {
        "": sale.id,
        [`sales/${sale.id}`]: order.id,
        [`orders/${order.id}`]: "too little",
        refunds: order.id,
      };
      for (const [index, [hash, loaded]] of Object.entries(pages).entries()) {
        await page.goto(`${demo.adminURL}/#/${hash}`);
        await sees(page.locator("main"), loaded);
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
