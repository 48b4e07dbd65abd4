import { once } from "node:events";
import { createServer } from "node:http";
import { tokenFor } from "./server.js";

/**
 * A shop's own site, on another origin, under a strict policy. It serves what is put into `files`, and at /token a token
 * for `user`.
 */
export async function startHost() {
  const host = { files: {}, user: undefined, gateway: "" };
  const server = createServer(({ url }, response) => {
    if (url === "/token") return response.writeHead(host.user ? 200 : 401).end(host.user && tokenFor(host.user));
    const { gateway } = host;
    const policy =
      `default-src 'none'; script-src 'self' ${gateway}; style-src 'self' ${gateway}; img-src blob:; ` +
      `connect-src 'self' ${gateway} ${gateway.replace("http", "ws")}; require-trusted-types-for 'script'`;
    const type = { css: "text/css", svg: "image/svg+xml" }[url.split(".")[1]] ?? "text/html; charset=utf-8";
    response.writeHead(200, { "Content-Type": type, "Content-Security-Policy": policy }).end(host.files[url]);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  let pages = 0;
  return Object.assign(host, {
    url: `http://127.0.0.1:${server.address().port}`,
    stop: () => server.close().closeAllConnections(),
    /** Returns the address of a page with that body. */
    page(body, { css = "", lang = "en" } = {}) {
      const path = `/page-${++pages}`;
      host.files[`${path}.css`] = css;
      host.files[path] =
        `<!doctype html><html lang="${lang}"><title>A shop</title><meta name="viewport" content="width=device-width">` +
        `<link rel="stylesheet" href="${path}.css"><main><h1>A shop</h1>${body}</main>` +
        `<script type="module" src="${host.gateway}/sdk/widget.js"></script>`;
      return host.url + path;
    },
  });
}
