import * as z from "zod/mini";
import { limits } from "../core/limits.js";
import { bytes, check, text, word } from "../core/validate.js";
import { pack, unpack } from "../core/values.js";
import type { Context } from "./context.js";
import { readBytes } from "./files/reading.js";
import type { Sdk } from "./types/sdk.js";

/** Inputs and results are packed in `data`. */
export interface ToolOperations {
  "tools.call": [{ server: string; name: string; data: Uint8Array }, { data: Uint8Array }];
  help: [{ topic: string }, string];
  image: [{ data: Uint8Array }, undefined];
}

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
      return unpack((await host.call("tools.call", { server, name, data: pack(input) })).data);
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

export function createHelp({ host, calls }: Context): Sdk["help"] {
  return calls.define("help", (topic = "") => host.call("help", { topic: check(text, topic, "topic") }));
}

const imageSource = z.union([word, bytes], "a path or a Uint8Array");

export function createImage(context: Context): Sdk["image"] {
  // One byte past the limit is enough for the host to refuse it.
  const most = limits.imageBytes + 1;
  return context.calls.define("image", async (given) => {
    const source = check(imageSource, given, "source");
    const data = typeof source === "string" ? await readBytes(context, source, 0, most) : source.subarray(0, most);
    await context.host.call("image", { data });
  });
}
