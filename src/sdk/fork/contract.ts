import * as z from "zod/mini";
import { flag, noInput, optionsOf, word } from "../../core/validate.js";
import type { ForkPaths } from "../../workspace/workspace.js";
import type { Code } from "../code/contract.js";
import type { Fs } from "../fs/contract.js";
import type { Git } from "../git/contract.js";
import { operation, returns } from "../operation.js";
import type { Search } from "../search/contract.js";
import type { Shell } from "../shell/contract.js";

export interface Forks {
  /**
   * A private view of the whole project as it is now, with its dependencies and uncommitted work. In `body` the globals act on the
   * fork, and `value` is what it returned. Its processes end with it. If it throws, the fork is discarded. Returned, a fork prints its changes.
   * Eight bodies run at once. Imports, jobs, undo and transactions are refused in one; the network and tools are real.
   */
  <T>(body: (fork: Fork) => Promise<T>, options?: ForkOptions): Promise<Fork & { value: T }>;
  (options?: ForkOptions): Promise<Fork>;
  /** A fork lasts until it is applied or discarded, or its session or host ends. A session keeps 32 that have changes. */
  open(id: string): Promise<Fork>;
  list(): Promise<string[]>;
}
export interface ForkOptions {
  /** `false` gives its commands a loopback of their own, so that servers in several forks can use one port. */
  network?: boolean;
}
export interface ForkChange {
  path: string;
  kind: "created" | "modified" | "deleted";
  added: number;
  removed: number;
}
export interface Fork {
  id: string;
  /** What changed in the fork since it began, by the SDK or by commands. Files that git ignores are left out. */
  changes(): Promise<ForkChange[]>;
  diff(): Promise<string>;
  /**
   * Makes those changes in the project, all or none, under the `edit` rules and as part of the run's undo.
   * CONFLICT names the files that have changed in the project meanwhile and cannot be merged.
   * `left` names the ignored files and folders that stay behind, unless `paths` names them.
   * With `paths` only those are applied: [".", "dist"] is everything, and the ignored dist.
   */
  apply(options?: { paths?: string[] }): Promise<{ files: string[]; left: string[] }>;
  discard(): Promise<void>;
  fs: Fs;
  search: Search;
  bash: Shell;
  sh: Shell;
  $: Shell;
  git: Git;
  code: Code;
  read: Fs["read"];
  write: Fs["write"];
  edit: Fs["edit"];
  replace: Fs["replace"];
  patch: Fs["patch"];
  exists: Fs["exists"];
  glob: Search["glob"];
  grep: Search["grep"];
  exec: Shell["exec"];
}

const named = z.strictObject({ id: word });
const opened = returns<ForkPaths>();

export const forkOperations = {
  create: operation({
    name: "fork.create",
    input: z.strictObject({ options: optionsOf({ network: flag }) }),
    output: opened,
    needs: () => [],
  }),
  /** Its body has returned. */
  release: operation({ name: "fork.release", input: named, output: returns<void>(), needs: () => [] }),
  open: operation({ name: "fork.open", input: named, output: opened, needs: () => [] }),
  list: operation({ name: "fork.list", input: noInput, output: returns<string[]>(), needs: () => [] }),
  changes: operation({ name: "fork.changes", input: named, output: returns<ForkChange[]>(), needs: () => [] }),
  diff: operation({ name: "fork.diff", input: named, output: returns<{ data: Uint8Array }>(), needs: () => [] }),
  apply: operation({
    name: "fork.apply",
    input: z.extend(named, { options: optionsOf({ paths: z.array(word).check(z.minLength(1), z.maxLength(10_000)) }) }),
    output: returns<{ files: string[]; left: string[] }>(),
    // The workspace asks about each file of the change set.
    needs: () => [],
    changes: true,
  }),
  discard: operation({ name: "fork.discard", input: named, output: returns<void>(), needs: () => [] }),
};
