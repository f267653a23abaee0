import { join } from "node:path";
import { once } from "../../core/once.js";
import type { Context } from "../../sdk/context.js";
import { sdkMakers } from "../../sdk/create.js";
import { followForks } from "../../sdk/fork/following.js";
import type { View } from "../../sdk/host.js";
import { createLoaders, importMetaOf } from "./modules.js";
import { passingEnvironment } from "./node/environment.js";
import { getState, setState } from "./state.js";
import { suggestMembers } from "./suggest-members.js";

export interface Surroundings {
  view: View;
  context: Context;
  inputs(): string[];
}

type Makers = Record<string, () => unknown>;

export const scriptFile = ({ directory }: View): string => join(directory, "script.ts");

const namespaces = ["fs", "git", "search", "job", "scripts", "sandbox", "code", "db", "memory"] as const;

/** A property that is made when it is first read, and is an ordinary one from then on. */
function defineLazy(target: object, name: string, make: () => unknown, enumerable: boolean): void {
  const set = (value: unknown): void => {
    // This fails on a frozen target, whose getter then stays.
    Reflect.defineProperty(target, name, { value, writable: true, configurable: true, enumerable });
  };
  const get = (): unknown => {
    const value = make();
    set(value);
    return value;
  };
  Object.defineProperty(target, name, { get, set, configurable: true, enumerable });
}

function sdkMembers({ view, context }: Surroundings): Makers {
  const makers = sdkMakers(view, passingEnvironment(context));
  const suggesting = namespaces.map((name) => {
    const make = (): object => {
      const namespace = makers[name]();
      suggestMembers(name, namespace);
      if (name === "scripts") suggestMembers("scripts.service", makers.scripts().service);
      return namespace;
    };
    return [name, once(make)];
  });
  return { ...makers, ...Object.fromEntries(suggesting) };
}

/** What a module has in Node. */
function moduleMembers({ context, view }: Surroundings): Makers {
  const exports = {};
  const module = { exports };
  const loaders = once(() => createLoaders(context));
  return {
    $mport: () => loaders().$mport,
    require: () => Object.assign(loaders().require as object, { main: module }),
    module: () => module,
    exports: () => exports,
    $meta: () => importMetaOf(scriptFile(view)),
    __dirname: () => view.directory,
    __filename: () => scriptFile(view),
  };
}

/**
 * Makes the SDK's members properties of the global object, so a script's own declarations simply hide them.
 * Nothing is read from `view` here, so this can be done before the script is known.
 */
export function installGlobals(around: Surroundings): void {
  const { view, context, inputs } = around;
  const members = { ...sdkMembers(around), inputs };
  const sdk = {};
  for (const [name, make] of Object.entries(members)) defineLazy(sdk, name, make, true);
  const asInNode = moduleMembers(around);
  // `gateNode` sets `crypto`.
  const { crypto: _crypto, ...globals }: Makers = { ...members, ...asInNode, sdk: () => sdk };
  for (const [name, make] of Object.entries(globals)) defineLazy(globalThis, name, make, false);
  for (const target of [globalThis, sdk]) {
    followForks(target, view, context.calls);
    Object.defineProperty(target, "state", {
      get: getState,
      set: setState,
      enumerable: target === sdk,
      configurable: true,
    });
  }
}
