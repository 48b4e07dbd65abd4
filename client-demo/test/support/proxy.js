import { once } from "node:events";
import { connect, createServer } from "node:net";

/** A TCP proxy before a server, on which the network can go wrong. */
export async function startProxy(t, server) {
  const [host, port] = server.listen.split(":");
  const links = new Set();
  let blocked = false;
  const listener = createServer((client) => {
    const upstream = connect(port, host);
    const link = { client, upstream, up: true, down: true };
    links.add(link);
    client.once("data", (head) => {
      link.isSocket = head.includes("/v1/ws");
      if (!link.isSocket || !blocked) return;
      link.up = false;
      client.destroy();
    });
    client.on("data", (chunk) => link.up && upstream.write(chunk));
    upstream.on("data", (chunk) => link.down && client.write(chunk));
    client.on("close", () => upstream.destroy());
    upstream.on("close", () => link.up && client.end());
    for (const side of [client, upstream]) side.on("error", () => {});
  }).listen(0, "127.0.0.1");
  await once(listener, "listening");
  t.after(() => {
    listener.close();
    for (const { client } of links) client.destroy();
  });
  const breakSockets = (fault) => links.forEach((link) => link.isSocket && Object.assign(link, fault));
  return {
    url: `http://127.0.0.1:${listener.address().port}`,
    /** Requests on the open WebSockets still arrive, but nothing comes back. */
    loseReplies: () => breakSockets({ down: false }),
    /** The open WebSockets carry nothing more, not even their closing. */
    silence: () => breakSockets({ up: false, down: false }),
    /** Refuses new WebSockets, as some company networks do, or allows them again. */
    blockSockets: (block = true) => (blocked = block),
    /** Closes the open WebSockets. */
    cutSockets: () => links.forEach((link) => link.isSocket && link.client.destroy()),
  };
}
