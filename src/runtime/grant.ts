import { dirname } from "node:path";
import { CodeModeError } from "../core/errors.js";
import { lstatOrNothing } from "../core/files.js";
import type { Target } from "../core/paths.js";
import { mapInSlices } from "../core/queues.js";
import { traceIgnored } from "../core/trace.js";
import type { Access } from "../policy/access.js";
import type { Need } from "../policy/needs.js";
import { commandLine } from "../policy/shell-words.js";
import { statOf } from "../workspace/change-set/entry.js";
import type { Layout } from "../workspace/layout.js";
import { missing } from "../workspace/refusals.js";

/** The folder that a command is to start in. */
function locateFolder(layout: Layout, cwd: string): Target {
  const target = layout.locate(cwd, "read", true);
  const stat = statOf(target.real);
  if (stat?.isDirectory()) return target;
  if (stat) throw new CodeModeError("ENOTDIR", `cwd ${cwd} is not a folder.`);
  throw new CodeModeError("ENOENT", `cwd ${cwd} does not exist.`, missing(target).hint);
}

const isFolder = ({ real }: Target): boolean => lstatOrNothing(real)?.isDirectory() === true;

/** The folder that a command's argument is, or is in. */
function argumentFolder(layout: Layout, path: string): Target[] {
  try {
    const target = layout.locate(path, "change", true);
    return [isFolder(target) || target.zone !== "outside" ? target : layout.locate(dirname(path), "change", true)];
  } catch (error) {
    // Such as a named sandbox's own /etc, which is no place on the host.
    traceIgnored("locating a command's argument", error);
    return [];
  }
}

/** Resolves one need in its workspace, and has the gate decide it. */
export async function grant(need: Need, layout: Layout, access: Access): Promise<Target | undefined> {
  if (need.kind === "use") {
    await access.simple(need.permission, need.pattern, need.metadata, need.always);
    return undefined;
  }
  if (need.kind === "run") {
    const { command, env } = need;
    const cwd = need.cwd === undefined ? undefined : locateFolder(layout, need.cwd);
    const line = typeof command === "string" ? command : commandLine(command);
    const folders = await mapInSlices(access.outsideArguments(line, cwd?.real), (path) => argumentFolder(layout, path));
    await access.command(line, { env, cwd, folders: folders.flat() });
    return cwd;
  }
  if (need.kind === "search") {
    const { path, permission, pattern } = need;
    const target = layout.locate(path, "read", true);
    await access.reach(target, lstatOrNothing(target.real)?.isDirectory() !== false);
    if (target.zone !== "scratch") await access.simple(permission, pattern, { pattern, path });
    return target;
  }
  const target = layout.locate(need.path, need.intent, need.follow);
  if (need.kind === "read") await access.read([target], need.enters);
  if (need.kind === "reach") await access.reach(target, need.enters && isFolder(target));
  return target;
}
