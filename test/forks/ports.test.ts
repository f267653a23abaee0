// Whose a connection is has to be found out while it is open, and it may close at any moment of that search.
import { once } from "node:events";
import { createServer, Socket } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { SharedPorts } from "../../src/workspace/forks/ports.js";

const reply = { data: Buffer.alloc(0) };

/** Fork A has left a server. Runs a command of fork B, during which a client is connected to it. */
async function commandBeside(whileSearching) {
  const server = createServer((socket) => socket.resume()).listen(0, "127.0.0.1");
  onTestFinished(() => server.close());
  await once(server, "listening");
  const ports = new SharedPorts();
  await ports.watch(
    "A",
    async () => [process.pid],
    "serve",
    async () => reply,
  );
  const client = new Socket();
  let searches = 0;
  const pids = async () => {
    // The first search is for the server's owner.
    if (++searches > 1) await whileSearching(client);
    return [];
  };
  return ports.watch("B", pids, "test", async () => {
    client.connect(server.address().port, "127.0.0.1");
    onTestFinished(() => client.destroy());
    await once(client, "connect");
    return reply;
  });
}

test.runIf(process.platform === "linux")(
  "a connection that closes while its owner is sought may be the command's",
  async () => {
    await expect(commandBeside((client) => once(client.end(), "close"))).rejects.toThrow("it met the fork A");
  },
);

test.runIf(process.platform === "linux")("one that stays open in another process is not", async () => {
  expect(await commandBeside(() => {})).toBe(reply);
});
