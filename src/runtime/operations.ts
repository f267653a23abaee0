import * as z from "zod/mini";
import { noInput, text, word } from "../core/validate.js";
import { operation, returns } from "../sdk/operation.js";

/** Calls that serve the runtime and not the SDK. */
export const runtimeOperations = {
  loadModule: operation({
    name: "module.load",
    input: z.strictObject({ specifier: word, kind: z.enum(["import", "require"]) }),
    /** A file for the runtime's own loader, or a bundle of it in `data`. */
    output: returns<{ path: string; data?: Uint8Array }>(),
    // Which files it reads is found while bundling, and each is judged then.
    needs: () => [],
  }),
  /** Does nothing itself. As before any operation that sees only the disk, the pending changes are made first. */
  applyPending: operation({ name: "pending.apply", input: noInput, output: returns<void>(), needs: () => [] }),
  loadState: operation({
    name: "state.load",
    input: noInput,
    output: returns<{ data: Uint8Array }>(),
    needs: () => [],
    reach: "files",
  }),
  checkState: operation({
    name: "state.check",
    input: z.strictObject({ sources: z.array(text).check(z.maxLength(10_000)) }),
    /** For each function's source: why it cannot be kept, or null. */
    output: returns<(string | null)[]>(),
    needs: () => [],
    reach: "files",
  }),
};
