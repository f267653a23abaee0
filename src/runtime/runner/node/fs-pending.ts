// The functions of node:fs that we do not replace see only the disk, so pending changes are applied before they run.

import fs from "node:fs";
import type { Context } from "../../../sdk/context.js";
import { runtimeOperations } from "../../operations.js";
import { callSync } from "../channel.js";

type Functions = Record<string, (...args: unknown[]) => unknown>;

export function applyPending({ local }: Context): void {
  if (local.isBehind) callSync(runtimeOperations.applyPending, {});
}

/** Covers every function but `ours`, also those that a later Node adds. */
export function applyPendingBeforeOthers(context: Context, ours: string[]): void {
  for (const functions of [fs, fs.promises] as unknown as Functions[]) {
    for (const name of Object.keys(functions)) {
      const isOurs = ours.includes(name.replace(/Sync$/, ""));
      if (isOurs || !/^[a-z]/.test(name) || typeof functions[name] !== "function") continue;
      const own = functions[name];
      functions[name] = new Proxy(own, {
        apply(target, self, args) {
          // A descriptor was opened by one of these, and the streams that a script logs to are descriptors too.
          if (typeof args[0] !== "number") applyPending(context);
          return Reflect.apply(target, self, args);
        },
      });
    }
  }
}
