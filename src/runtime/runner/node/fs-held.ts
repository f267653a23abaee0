// What of node:fs is Node's own sees only the disk, so changes that the host holds are made before it runs.

import fs from "node:fs";
import type { Context } from "../../../sdk/context.js";
import { runtimeOperations } from "../../operations.js";
import { callSync } from "../channel.js";

type Functions = Record<string, (...args: unknown[]) => unknown>;

export function settleHeld({ local }: Context): void {
  if (local.isBehind) callSync(runtimeOperations.settleHeld, {});
}

/** Covers every function but `ours`, also those that a later Node adds. */
export function settleBeforeOthers(context: Context, ours: string[]): void {
  for (const functions of [fs, fs.promises] as unknown as Functions[]) {
    for (const name of Object.keys(functions)) {
      const isOurs = ours.includes(name.replace(/Sync$/, ""));
      if (isOurs || !/^[a-z]/.test(name) || typeof functions[name] !== "function") continue;
      const own = functions[name];
      functions[name] = new Proxy(own, {
        apply(target, self, args) {
          // A descriptor was opened by one of these, and the streams that a script logs to are descriptors too.
          if (typeof args[0] !== "number") settleHeld(context);
          return Reflect.apply(target, self, args);
        },
      });
    }
  }
}
