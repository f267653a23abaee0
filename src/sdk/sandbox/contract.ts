import * as z from "zod/mini";
import { flag, noInput, optionsOf, text, word } from "../../core/validate.js";
import type { Fs } from "../fs/contract.js";
import { operation, planned, returns } from "../operation.js";
import type { Search } from "../search/contract.js";
import type { Shell } from "../shell/contract.js";

/** Places to experiment that cannot change the project. They last as long as the job. A name is up to 64 of a-z, 0-9, _ and -. */
export interface Sandboxes {
  /** Gives the existing one if the name is taken. There is no network unless you ask. */
  create(name: string, options?: { network?: boolean }): Promise<Sandbox>;
  open(name: string): Promise<Sandbox>;
  list(): Promise<string[]>;
  delete(name: string): Promise<void>;
  /** A file or a folder, less .agents/jobs. `to` is the new path itself: copy(".", { sandbox: "trial", path: "app" }). */
  copy(from: Place, to: Place): Promise<void>;
}

/** A string is a path in the project. */
export type Place = string | { sandbox: string; path: string };

/** Relative paths start at /sandbox. That, /home and /tmp are writable; /workspace is the project, read-only. */
export interface Sandbox {
  name: string;
  bash: Shell;
  read: Fs["read"];
  write: Fs["write"];
  edit: Fs["edit"];
  glob: Search["glob"];
  grep: Search["grep"];
}

export const sandboxPlace = z.strictObject({ sandbox: text, path: word });
const place = z.union([word, sandboxPlace], "a path or { sandbox, path }");
const named = z.strictObject({ name: text });

export const sandboxOperations = {
  create: operation({
    name: "sandbox.create",
    input: z.extend(named, { options: optionsOf({ network: flag }) }),
    output: returns<void>(),
    needs: () => [],
  }),
  open: operation({ name: "sandbox.open", input: named, output: returns<void>(), needs: () => [] }),
  list: operation({ name: "sandbox.list", input: noInput, output: returns<string[]>(), needs: () => [] }),
  delete: operation({ name: "sandbox.delete", input: named, output: returns<void>(), needs: () => [] }),
  copy: operation({
    name: "sandbox.copy",
    input: z.strictObject({ from: place, to: place }),
    output: returns<void>(),
    needs: planned,
    changes: true,
  }),
};
