import { once } from "node:events";
import { createServer, request } from "node:http";
import { connect } from "node:net";

/** Serves a listener under `/flash/` and nothing else, as a reverse proxy does. `strays` has the other requests. */
export async function serveUnderPrefix(t, listen) {
  const [host, port] = listen.split(":");
  const strays = [];
  const sockets = new Set();
  const pathOf = ({ url }) => (url.startsWith("/flash/") ? url.slice("/flash".length) : void strays.push(url));
  const proxy = createServer((incoming, response) => {
    const { method, headers } = incoming;
    const path = pathOf(incoming);
    if (!path) return response.writeHead(404).end();
    const forward = (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers));
    incoming.pipe(request({ host, port, method, headers, path }, forward).on("error", () => response.destroy()));
  });
  proxy.on("upgrade", (incoming, socket) => {
    const path = pathOf(incoming);
    if (!path) return socket.destroy();
    const upstream = connect(port, host);
    for (const side of [socket, upstream]) sockets.add(side.on("error", () => {}));
    const headers = Object.entries(incoming.headers).map(([name, value]) => `${name}: ${value}\r\n`);
    upstream.write(`GET ${path} HTTP/1.1\r\n${headers.join("")}\r\n`);
    socket.pipe(upstream).pipe(socket);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  t.after(() => {
    proxy.close().closeAllConnections();
    for (const socket of sockets) socket.destroy();
  });
  return { url: `http://127.0.0.1:${proxy.address().port}/flash`, strays };
}
