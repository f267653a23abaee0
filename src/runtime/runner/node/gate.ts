import { syncBuiltinESMExports } from "node:module";
import os from "node:os";
import { Readable } from "node:stream";
import type { Context } from "../../../sdk/context.js";
import { createFetch } from "../../../sdk/fetch/client.js";
import { gateChildProcess } from "./child-process.js";
import { refuseInForks } from "./fork-refusals.js";
import { gateFs } from "./fs.js";

/** Puts Node's own modules behind the gate. It reads nothing of the view, so it can be done before the run is known. */
export function gateNode(context: Context): void {
  const { view } = context.host;
  gateFs(context);
  refuseInForks(context);
  gateChildProcess(context);
  Object.defineProperty(globalThis, "fetch", { value: createFetch(context), writable: true, configurable: true });
  os.tmpdir = () => view.tmp;
  let stdin: Readable | undefined;
  Object.defineProperty(process, "stdin", { get: () => (stdin ??= Readable.from([])), configurable: true });
  syncBuiltinESMExports();
}
