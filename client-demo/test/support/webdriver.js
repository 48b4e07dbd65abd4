// Just enough of WebDriver for the browsers that a distribution ships. Playwright drives only its own builds of them.
import assert from "node:assert/strict";
import { freeAddress, startProcess } from "./server.js";
import { eventually, until } from "./wait.js";

const ELEMENT = "element-6066-11e4-a52e-4f735466cecf";

/** Runs in the page: the first element with that text, also inside a buy button. */
function find(selector, text) {
  const roots = [document, ...[...document.querySelectorAll("flashgate-buy")].flatMap((node) => node.shadowRoot ?? [])];
  const found = roots
    .flatMap((root) => [...root.querySelectorAll(selector)])
    .find((node) => node.innerText.includes(text));
  found?.scrollIntoView({ block: "center" });
  return found;
}

async function startDisplay(t) {
  const server = startProcess("Xvfb", ["-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1280x900x24"]);
  t.after(() => server.stop());
  return `:${await until(() => /^(\d+)$/m.exec(server.output)?.[1])}`;
}

const BROWSERS = {
  Firefox: async () => ({
    command: "geckodriver",
    // Every other host is sent to a closed port, so that the browser's own services call nobody.
    capabilities: {
      "moz:firefoxOptions": { args: ["-headless"] },
      proxy: { proxyType: "manual", httpProxy: await freeAddress(), sslProxy: await freeAddress() },
    },
  }),
  WebKit: async (t) => ({ command: "WebKitWebDriver", capabilities: {}, env: { DISPLAY: await startDisplay(t) } }),
};

export const browserNames = Object.keys(BROWSERS);

export async function drive(t, name) {
  // The browser must go before its display does.
  const started = {};
  t.after(async () => {
    if (started.session) await call("DELETE", "");
    await started.driver?.stop();
  });
  const [{ command, capabilities, env }, address] = [await BROWSERS[name](t), await freeAddress()];
  started.driver = startProcess(command, [`--port=${address.split(":")[1]}`], env);
  async function call(method, path, body) {
    const url = `http://${address}/session${started.session ? `/${started.session}` : ""}${path}`;
    const response = await fetch(url, {
      method,
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(body),
    });
    const { value } = await response.json();
    assert.ok(response.ok, `${path}: ${JSON.stringify(value)}\n${started.driver.output}`);
    return value;
  }
  await eventually(() => fetch(`http://${address}/status`));
  started.session = (await call("POST", "", { capabilities: { alwaysMatch: capabilities } })).sessionId;

  async function element(selector, text = "") {
    const found = await call("POST", "/execute/sync", {
      script: `return (${find})(...arguments)`,
      args: [selector, text],
    });
    assert.ok(found, `no ${selector} says "${text}"`);
    return `/element/${found[ELEMENT]}`;
  }
  return {
    open: (url) => call("POST", "/url", { url }),
    sees: (selector, text) => eventually(() => element(selector, text)),
    click: (selector, text) => eventually(async () => call("POST", `${await element(selector, text)}/click`, {})),
    type: (selector, text) => eventually(async () => call("POST", `${await element(selector)}/value`, { text })),
    property: (selector, name) => eventually(async () => call("GET", `${await element(selector)}/property/${name}`)),
  };
}
