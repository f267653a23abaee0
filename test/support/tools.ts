import { join } from "node:path";
import { packageRoot } from "./machine.js";

export const pixel = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
  "base64",
);

/** The protocol's own filesystem server, over one folder. */
export const referenceServer = (folder) => ({
  type: "local",
  command: [
    process.execPath,
    join(packageRoot, "test/hosts/node_modules/@modelcontextprotocol/server-filesystem/dist/index.js"),
    folder,
  ],
});

export const testServer = (environment) => ({
  type: "local",
  command: [process.execPath, join(packageRoot, "test/support/mcp-server.mjs")],
  environment,
});
