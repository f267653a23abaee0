import { syncBuiltinESMExports } from "node:module";
import os from "node:os";
import { join } from "node:path";
import { Readable } from "node:stream";
import { pathToFileURL } from "node:url";
import { invalid } from "../../core/errors.js";
import { nearest } from "../../core/suggest.js";
import type { Context } from "../../sdk/context.js";
import { assembleSdk } from "../../sdk/create.js";
import { createFetch } from "../../sdk/fetch/client.js";
import { followForks } from "../../sdk/fork/client.js";
import { createImage } from "../../sdk/image/client.js";
import type { Sdk } from "../../sdk/sdk.js";
import { createLoaders } from "./modules.js";
import { gateChildProcess } from "./node/child-process.js";
import { passingEnvironment, rememberEnvironment } from "./node/environment.js";
import { refuseInForks } from "./node/fork-refusals.js";
import { gateFs } from "./node/fs.js";
import { getState, setState } from "./state.js";

/** Names that other code looks for on any object, and must not find. */
const probed = /^(then|toJSON|inspect|href|length|type|nodeType|default|__.*|\$\$.*)$/;

/** Makes a call to a member that does not exist say which one was meant. */
function suggestMembers(name: string, namespace: object): void {
  const known = Object.keys(namespace);
  const refuse = (member: string): never => {
    const near = nearest(member, known);
    const elsewhere: Record<string, string> = {
      fs: ' For Node\'s own, import "node:fs".',
      git: ` For the rest, use git("${member}", …).`,
    };
    throw invalid(
      `${name}.${member} does not exist.`,
      `${near ? `Use await ${name}.${near}(…).` : `${name} has ${known.join(", ")}.`}${elsewhere[name] ?? ""}`,
    );
  };
  const get = (base: object, member: string | symbol, receiver: unknown): unknown => {
    if (typeof member !== "string" || member in base || probed.test(member)) return Reflect.get(base, member, receiver);
    return member === "promises" || member === "constants" ? refuse(member) : () => refuse(member);
  };
  Object.setPrototypeOf(namespace, new Proxy(Object.create(Object.getPrototypeOf(namespace)), { get }));
}

function define(target: object, name: string, value: unknown): void {
  Object.defineProperty(target, name, { value, writable: true, configurable: true });
}

/** Puts Node's own modules behind the gate. It reads nothing of the view, so it can be done before the run is known. */
export function gateNode(context: Context): void {
  const { view } = context.host;
  gateFs(context);
  refuseInForks(context);
  gateChildProcess(context);
  define(globalThis, "fetch", createFetch(context));
  define(os, "tmpdir", () => view.tmp);
  let stdin: Readable | undefined;
  Object.defineProperty(process, "stdin", { get: () => (stdin ??= Readable.from([])), configurable: true });
  syncBuiltinESMExports();
}

/** They are properties of the global object, so a script's own declarations simply hide them. */
export function installGlobals(context: Context, inputs: string[], scope: object): Sdk & { __filename: string } {
  const { directory } = context.host.view;
  rememberEnvironment();
  const sdk = { ...assembleSdk(passingEnvironment(context)), inputs, image: createImage(context) };
  for (const name of ["fs", "git", "search", "job", "scripts", "sandbox"] as const) suggestMembers(name, sdk[name]);
  for (const name of ["code", "db", "memory"] as const) suggestMembers(name, sdk[name]);
  suggestMembers("scripts.service", sdk.scripts.service);

  const module = { exports: {} };
  const loaders = createLoaders(context);
  Object.assign(loaders.require as object, { main: module });
  const filename = join(directory, "script.ts");
  const $meta = { url: pathToFileURL(filename).href, filename, dirname: directory, main: true };
  const asInNode = { ...loaders, module, exports: module.exports, $meta, __dirname: directory, __filename: filename };
  for (const [name, value] of Object.entries({ ...sdk, ...asInNode, sdk })) define(scope, name, value);
  for (const target of [scope, sdk]) {
    followForks(target, context);
    Object.defineProperty(target, "state", {
      get: getState,
      set: setState,
      enumerable: target === sdk,
      configurable: true,
    });
  }
  return scope as Sdk & { __filename: string };
}
