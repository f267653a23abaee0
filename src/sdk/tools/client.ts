import { pack, unpack } from "../../core/values.js";
import type { Context } from "../context.js";
import type { Sdk } from "../sdk.js";
import { toolOperations } from "./contract.js";
import { inexactIntegerNote } from "./integers.js";

/** What `await` and JSON.stringify look for on any object, and must not find. */
const probed = new Set(["then", "toJSON"]);

/** An object with the `known` members that also answers to any other name: only the host can tell which exist. */
function openEnded<T>(known: string[], member: (name: string) => T): Record<string, T> {
  return new Proxy(Object.fromEntries(known.map((name) => [name, member(name)])), {
    get: (target, name) =>
      typeof name === "symbol" || name in target || probed.has(name) ? Reflect.get(target, name) : member(name),
  });
}

export function createTools({ host, calls }: Context): Sdk["tools"] {
  const known = new Map(Object.entries(host.view.tools ?? {}));
  const tool = (server: string, name: string): ((input?: unknown) => Promise<unknown>) =>
    calls.define(`tools.${server}.${name}`, async (input?: unknown) => {
      const result = unpack((await host.call(toolOperations.call, { server, name, data: pack(input) })).data);
      // Only an MCP server's values have come through JSON.
      const inexact = !known.get(server) && inexactIntegerNote(result);
      if (inexact) host.note(`tools.${server}.${name}(): ${inexact}`);
      return result;
    });
  return openEnded([...known.keys()], (server) => {
    const names = known.get(server);
    const namespace = openEnded(names ?? [], (name) => tool(server, name));
    if (names) return namespace;
    return new Proxy(namespace, {
      ownKeys() {
        host.note(`The keys of tools.${server} are not known in advance: help("${server}") lists its tools.`);
        return [];
      },
    });
  });
}
