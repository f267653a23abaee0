import { Calls } from "./calls.js";
import { LocalFiles } from "./files/local.js";
import type { Host, Operation } from "./host.js";

/** What each part of the SDK is built from. */
export interface Context {
  host: Host;
  calls: Calls;
  local: LocalFiles;
}

const keepsLinks = new Set<Operation>(["fs.read", "fs.write", "fs.stat"]);

/** Pass the `calls` of an existing SDK to make a second one, such as a sandbox's, that the same run waits for. */
export function contextOf(host: Host, calls = new Calls()): Context {
  const local = new LocalFiles(host.view);
  const call: Host["call"] = (name, request) => {
    const reply = host.call(name, request);
    return keepsLinks.has(name) ? reply : reply.finally(() => local.forget());
  };
  return { host: { view: host.view, note: (text) => host.note(text), call }, calls, local };
}
