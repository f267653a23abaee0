import crypto from "node:crypto";
import { syncBuiltinESMExports } from "node:module";
import os from "node:os";
import { Readable } from "node:stream";
import type { Context } from "../../../sdk/context.js";
import { createFetch } from "../../../sdk/fetch/client.js";
import { gateChildProcess } from "./child-process.js";
import { refuseInForks } from "./fork-refusals.js";
import { gateFs } from "./fs.js";

/** An assignment would fail where the runtime has only a getter. */
function replace(owner: object, name: string, value: unknown): void {
  Object.defineProperty(owner, name, { value, writable: true, configurable: true });
}

/** Puts Node's own modules behind the gate. It reads nothing of the view, so it can be done before the run is known. */
export function gateNode(context: Context): void {
  const { view } = context.host;
  gateFs(context);
  refuseInForks(context);
  gateChildProcess(context);
  replace(globalThis, "fetch", createFetch(context));
  // Not before the module has loaded: some versions of Bun build it from the global of that name.
  replace(globalThis, "crypto", crypto);
  replace(os, "tmpdir", () => view.tmp);
  let stdin: Readable | undefined;
  Object.defineProperty(process, "stdin", { get: () => (stdin ??= Readable.from([])), configurable: true });
  syncBuiltinESMExports();
}
