// Without mounts a hidden file and a read-only one both give "permission denied", so the rules have to tell which it was.

import { dirname, resolve } from "node:path";
import { eventualPath, lstatOrNothing } from "../../core/files.js";
import { accessAt, hiddenBelow, type PathRules } from "./rules.js";

export const refusedLine = /^.*(permission denied|operation not permitted|EACCES|EPERM).*$/gim;

export interface Refusal {
  /** "split" is a writable folder that holds something hidden, so that its own entries cannot come or go. */
  kind: "hidden" | "read-only" | "split";
  path: string;
}

/** The one of `paths` that the rules best explain. One that is not absolute is taken from `cwd`. */
export function refusalAmong(rules: PathRules, paths: string[], cwd: string): Refusal | undefined {
  const refusals = paths.flatMap((given): Refusal[] => {
    const path = eventualPath(resolve(cwd, given));
    const access = accessAt(rules, path);
    if (/^\/(dev|proc)\//.test(path)) return [];
    if (!access && lstatOrNothing(path)?.isFile()) return [{ kind: "hidden", path }];
    if (access !== "write") return [{ kind: "read-only", path }];
    return hiddenBelow(rules, dirname(path)).length > 0 ? [{ kind: "split", path: dirname(path) }] : [];
  });
  // The file that a message is about comes last in it.
  return refusals.find(({ kind }) => kind === "hidden") ?? refusals.at(-1);
}
