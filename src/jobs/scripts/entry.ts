import { isAbsolute, join, relative, sep, win32 } from "node:path";
import { CodeModeError, invalid } from "../../core/errors.js";
import { realOrNothing } from "../../core/files.js";
import { entryAt, isFolder } from "../disk.js";
import type { ScriptsProject } from "./project.js";

const form = 'An entry is a .mjs file named from sourceRoot, such as "task.mjs" or "nested/task.mjs".';
const missingHint = "Write it first: await write(`${(await scripts.project()).sourceRoot}/task.mjs`, code).";

/** What is wrong with an entry as it is written, if anything. */
function faultOf(entry: string): string | undefined {
  const parts = entry.split("/").filter((part) => part !== ".");
  if (entry.includes("\\")) return "must not contain a backslash";
  if (win32.isAbsolute(entry)) return "must not be an absolute path";
  if (parts.includes("..")) return 'must not contain ".."';
  if (parts[0] === "src" && parts.length > 1) return 'must not have the "src/" prefix';
  return entry.endsWith(".mjs") ? undefined : "must have the extension .mjs";
}

export function checkEntry(entry: string): void {
  const fault = faultOf(entry);
  if (fault) throw invalid(`the entry ${fault}.`, form);
}

/** The entry's absolute path. `project` is undefined for a session that has no job. */
export function locateEntry(project: ScriptsProject | undefined, entry: string): string {
  checkEntry(entry);
  const missing = (): Error => new CodeModeError("ENOENT", `sourceRoot has no file ${entry}.`, missingHint);
  if (!project || !entryAt(project.sourceRoot)) throw missing();
  const { sourceRoot } = project;
  if (!isFolder(sourceRoot)) throw invalid("sourceRoot has been replaced by a symbolic link or a file.", "Remove it.");
  let real = sourceRoot;
  for (const part of entry.split("/")) {
    const path = join(real, part);
    if (!entryAt(path)) throw missing();
    const target = realOrNothing(path);
    if (!target) throw invalid(`${part} is a broken symbolic link.`, form);
    const way = relative(sourceRoot, target);
    if (way.split(sep)[0] === ".." || isAbsolute(way))
      throw invalid(`${part} is a symbolic link that leads outside sourceRoot.`, form);
    real = target;
  }
  if (!entryAt(real)?.isFile()) throw invalid("the entry is not a regular file.", form);
  return join(sourceRoot, entry);
}
