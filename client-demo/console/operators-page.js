/** @import { Schemas } from "../admin-api.js" */
/** @import { Page } from "./main.js" */
/** @import { Outcome } from "./outcomes.js" */
import { focusSoon, h } from "../shop/shared/dom.js";
import { field, icon } from "../shop/shared/widgets.js";
import { details, operatorLink, pageHead, panel, table, when, words } from "./parts.js";

/** @typedef {Schemas["Operator"]} Operator */

/** @type {Record<Schemas["Role"], string>} */
const ROLES = {
  viewer: "Reads everything, buyers’ addresses too, and changes nothing.",
  support: "Also acts on orders, payments, blocks and webhooks. A shop’s backend needs no more.",
  admin: "Also runs sales, erases buyers and manages operators.",
};

/** @param {Schemas["Role"]} chosen */
const roleField = (chosen) =>
  field(
    "Role",
    { tag: "select", name: "role" },
    Object.keys(ROLES).map((value) => h("option", { value, selected: value === chosen }, words(value))),
  );

/** @type {Page} */
export const operatorsPage = ({ api, work, me, redraw }) => {
  const list = work.poll(3000, async () => (await api.call("GET /operators", {})).operators);
  /** Tokens that were made on this visit, by name. The server cannot show them again. @type {Map<string, string>} */
  const tokens = new Map();

  /** @param {string} name */
  const isMe = (name) => name === me.value?.name;
  /** @param {string} name */
  const find = async (name) => (await list.read()).find((operator) => operator.name === name);

  /** @param {string} name @param {string} role @returns {Promise<Outcome | void>} */
  async function issue(name, role) {
    const made = await api.call("POST /operators", {}, { name, role: /** @type {Schemas["Role"]} */ (role) });
    if (isMe(name)) api.token = made.token;
    if (work.closed) return { tone: "warn", text: `You left before the token of ${name} came. Make a new one.` };
    tokens.set(name, made.token);
    await list.refresh();
    focusSoon(".token:last-of-type input");
  }

  const add = () =>
    work.ask({
      seen: undefined,
      question: () => ({
        title: "Add an operator",
        text: "The log shows this name beside all that they do.",
        fields: [field("Name", { name: "name", required: true, maxlength: 64 }), roleField("viewer")],
        yes: "Make the token",
      }),
      async run({ name, role }) {
        // The same name again would end that operator's token.
        if (await find(name.trim()))
          throw new Error(`${name} is an operator already. “New token” replaces their token`);
        return issue(name.trim(), role);
      },
    });

  /** @param {Operator} seen */
  const renew = (seen) =>
    work.ask({
      seen: /** @type {Operator | undefined} */ (seen),
      reread: () => find(seen.name),
      question: (operator) => ({
        title: `Give ${seen.name} a new token?`,
        text: ["The one made on ", when(operator?.created_at), " stops working. This is also how a role is changed."],
        fields: roleField((operator ?? seen).role),
        yes: "Replace the token",
        obstacle: !operator && `Someone else has removed ${seen.name}.`,
      }),
      run: ({ role }) => issue(seen.name, role),
    });

  /** @param {Operator} operator */
  const remove = ({ name }) =>
    work.ask({
      seen: undefined,
      question: () => ({
        title: `Remove ${name}?`,
        text: isMe(name)
          ? "This is you. Your token stops working, and you are signed out."
          : "Their token stops working on every node within 5 seconds. The log keeps what they did.",
        yes: "Remove the operator",
      }),
      async run() {
        await api.call("DELETE /operators/{name}", { name });
        tokens.delete(name);
        await list.refresh();
        return { text: `${name} is removed.`, holds: () => !list.value?.some((other) => other.name === name) };
      },
    });

  /** @param {[string, string]} entry */
  function tokenNote([name, token], /** @type {number} */ index) {
    const onfocus = (/** @type {{target: HTMLInputElement}} */ { target }) => target.select();
    const hint = "Copy it now. It is not stored, and cannot be shown again.";
    const onclick = () => {
      tokens.delete(name);
      redraw();
    };
    return h(
      "section.card.stack.token",
      { key: token },
      field(`The token of ${name}`, { name: `token-${index}`, value: token, readonly: true, onfocus, hint }),
      h("div.row", null, h("button.button", { type: "button", onclick }, "I have copied it")),
    );
  }

  /** @param {Operator[]} operators */
  const operatorTable = (operators) =>
    table(operators, "Nobody has a token of their own yet.", (operator) => operator.name, {
      Name: ({ name }) => [operatorLink(name), isMe(name) && h("span.hint", null, " you")],
      Role: ({ role }) => words(role),
      "Token made": (operator) => when(operator.created_at),
      Actions: (operator) =>
        h(
          "div.row",
          null,
          work.button("New token", () => renew(operator), { of: operator.name }),
          work.button("Remove", () => remove(operator), { of: operator.name, style: "danger" }),
        ),
    });

  return () => [
    pageHead("Operators", {
      below: "Each person or program gets a token of its own. The ADMIN_TOKEN setting is the admin named “admin”.",
      actions: work.button("Add an operator", add, { style: "primary", icon: icon("plus") }),
    }),
    tokens.size > 0 && h("div.stack", null, [...tokens].map(tokenNote)),
    panel("Team", false, list.show(operatorTable)),
    panel("Roles", false, details(Object.entries(ROLES).map(([role, text]) => [words(role), text]))),
  ];
};
