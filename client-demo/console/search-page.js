/** @import { Page } from "./main.js" */
import { h, submitted } from "../shop/shared/dom.js";
import { field, icon } from "../shop/shared/widgets.js";
import { List } from "./list.js";
import { buyerLink, orderTable, pageHead, panel } from "./parts.js";

/** @type {Page} */
export const searchPage = ({ api, work }) => {
  const search = work.query.get("q") ?? "";
  const list = search
    ? new List(work, "after", 5000, (page) => api.call("GET /orders", { ...page, search }))
    : undefined;

  /** @param {SubmitEvent} event */
  function onsubmit(event) {
    const q = submitted(event).q.trim();
    if (q === search) void list?.source.restart();
    else location.hash = `#/orders?${new URLSearchParams({ q })}`;
  }

  const label = "User id, order id, payment id or payment reference";
  return () => [
    pageHead("Orders", { below: "Find what a buyer has ordered, and what became of it." }),
    h(
      "form.card.search",
      { role: "search", onsubmit },
      field(label, { name: "q", type: "search", value: search, required: true, maxlength: 255 }),
      h("button.button.primary", null, icon("search"), "Find"),
    ),
    list &&
      panel(
        `Found for ${search}`,
        h("p.small", null, "As a buyer: ", buyerLink(search)),
        ...list.show(({ orders }) =>
          orderTable(orders, "No orders. The whole id or reference must match, also in upper and lower case."),
        ),
      ),
  ];
};
