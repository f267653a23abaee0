// Starts every process of ours. What each may reach is in profiles.ts.

import { randomUUID } from "node:crypto";
import { existsSync, lstatSync, mkdirSync, symlinkSync, unlinkSync } from "node:fs";
import { dirname, join } from "node:path";
// On Windows npx and its like are batch files, which Node's own spawn neither finds nor starts.
import spawn from "cross-spawn";
import { lstatOrNothing, realOrNothing } from "../core/files.js";
import { asBuffer } from "../core/frames.js";
import { attempt, trace } from "../core/trace.js";
import type { Enforcer } from "./enforcer.js";
import { findProgram } from "./machine.js";
import { bwrapArguments, mountAt, type Profile } from "./mounts.js";
import { type LandlockRequest, passedPrefix } from "./path-rules/landlock-request.js";
import { rulesOf } from "./path-rules/rules.js";
import { seatbeltArguments } from "./path-rules/seatbelt.js";
import { ProcessTree } from "./process-tree.js";
import { treeMarker } from "./processes.js";
import { onlyOnPath, wholePathOf } from "./windows.js";

export interface Confinement {
  enforcer: Enforcer;
  profile: Profile;
  /** For a fork: the command line that enters its mount namespace, and for each of the host's folders, the fork's own. */
  fork?: { entry: string[]; sources: Map<string, string> };
  /** The mount namespace that has overlays on the caches. A fork's has the fork's own mounts too. */
  layers?: { entry: string[]; door: string };
}

export interface LaunchOptions {
  /** Without it the program runs unconfined, in a process group of its own. */
  confinement?: Confinement;
  cwd: string;
  /** The whole environment. */
  env: Record<string, string>;
}

/** `profile` is made only if there is an `enforcer` to enforce it. */
export function confine(enforcer: Enforcer | undefined, profile: () => Profile): Confinement | undefined {
  return enforcer ? { enforcer, profile: profile() } : undefined;
}

/** Removes any link on the way from `folder` down to `names`. */
function clearLinks(folder: string, names: string[]): void {
  let point = folder;
  for (const name of names) {
    point = join(point, name);
    const stat = lstatSync(point, { throwIfNoEntry: false });
    if (stat?.isSymbolicLink()) unlinkSync(point);
    if (!stat?.isDirectory()) break;
  }
}

/**
 * bwrap makes mount points inside folders of ours, such as the one that serves as /tmp, where a command may have left a
 * link. A link of our own there outlasts its sandbox, and bwrap fails on one that exists, so it is made here instead.
 */
function prepareMountPoints({ profile, layers }: Confinement): Profile {
  const mounts = profile.mounts.filter((mount) => {
    const outer = mountAt(profile.mounts, dirname(mount.path));
    if (outer?.kind !== "write" || !outer.source) return true;
    const names = mount.path.slice(outer.path.length + 1).split("/");
    const source = (layers?.door ?? "") + outer.source;
    clearLinks(source, mount.kind === "link" ? names.slice(0, -1) : names);
    if (mount.kind !== "link") return true;
    const point = join(source, ...names);
    attempt(`linking ${mount.path}`, () => {
      mkdirSync(dirname(point), { recursive: true });
      if (!lstatOrNothing(point)) symlinkSync(mount.source, point);
    });
    return false;
  });
  return { ...profile, mounts };
}

const identityCheck =
  '[ "$("$1" -c %d:%i -- "$2")" = "$3" ] || { echo "$2 was replaced as the sandbox started." >&2; exit 125; }; shift 3; exec "$@"';

/** bwrap follows links in a mount's source, so only a look from inside can tell what was mounted. */
function identityChecks({ mounts }: Profile): string[] {
  return mounts.flatMap((mount) => {
    if (!("identity" in mount) || !mount.identity) return [];
    const stat = ["/usr/bin/stat", "/bin/stat"].find(existsSync) ?? findProgram("stat") ?? "/usr/bin/stat";
    const program = join(realOrNothing(dirname(stat)) ?? dirname(stat), "stat");
    return ["/bin/sh", "-c", identityCheck, "sh", program, mount.path, mount.identity];
  });
}

/** Arguments can hold secrets, so they are only counted. */
export function traceProcess([program, ...args]: string[], cwd: string, confined: boolean): void {
  trace("process", { program, arguments: args.length, cwd, confined });
}

/** The last step, which is all that differs between the enforcers. */
function enforcerArguments(confinement: Confinement, cwd: string, descriptors: number): string[] {
  const { enforcer, profile, fork } = confinement;
  if (enforcer.name === "bwrap")
    return [...bwrapArguments(prepareMountPoints(confinement), cwd, fork?.sources), ...identityChecks(profile)];
  const rules = rulesOf(profile, fork?.sources);
  if (enforcer.name === "Seatbelt") return seatbeltArguments(rules);
  return [JSON.stringify({ ...rules, descriptors } satisfies LandlockRequest)];
}

/** `argv`, under its enforcer if it is to be confined. The program inherits that many `descriptors`. */
export function launchLine(
  argv: string[],
  { confinement, cwd }: Omit<LaunchOptions, "env">,
  descriptors = 3,
): string[] {
  traceProcess(argv, cwd, confinement !== undefined);
  if (!confinement) return argv;
  return [
    ...(confinement.layers?.entry ?? confinement.fork?.entry ?? []),
    ...confinement.enforcer.program,
    ...enforcerArguments(confinement, cwd, descriptors),
    ...argv,
  ];
}

/** The folder and the environment to start that line with. */
function launchSetting({ confinement, cwd, env }: LaunchOptions): Omit<LaunchOptions, "confinement"> {
  // With mounts the folder may exist only inside.
  if (confinement?.enforcer.hasMounts) return { cwd: "/", env };
  if (confinement?.enforcer.name !== "Landlock") return { cwd, env: { ...env, ...onlyOnPath } };
  return { cwd, env: Object.fromEntries(Object.entries(env).map(([name, value]) => [passedPrefix + name, value])) };
}

/** A session of its own also takes the terminal away, so that a sandbox cannot type into it. */
const apart = { detached: process.platform !== "win32", windowsHide: true };

/** Starts a program that is talked to over its streams, and that ends with all that it has started. */
export function startProcess(argv: string[], options: LaunchOptions, stdio: ("pipe" | "ignore")[]): ProcessTree {
  const isIsolated = options.confinement?.enforcer.isolates === true;
  const marker = randomUUID();
  const env = isIsolated ? options.env : { ...options.env, [treeMarker]: marker };
  const [program = "", ...args] = launchLine(argv, options, stdio.length);
  const child = spawn(wholePathOf(program, env), args, { ...apart, ...launchSetting({ ...options, env }), stdio });
  return new ProcessTree(child, isIsolated, marker);
}

export interface ProgramOptions extends LaunchOptions {
  /** Of each output stream. A program that prints more is cut off. */
  maxBytes: number;
  input?: string | Uint8Array;
  timeLimit?: number;
  signal?: AbortSignal;
}

export interface ProgramOutput {
  /** 124 after a timeout, 127 if it could not start. */
  exitCode: number;
  stdout: Buffer;
  stderr: string;
  truncated: boolean;
}

/** Runs one program to its end, in a sandbox of its own. */
export async function runProgram(argv: string[], options: ProgramOptions): Promise<ProgramOutput> {
  const { input, signal } = options;
  // The writer has this file too, and most of its runs start no program.
  const { execa } = await import("execa");
  signal?.throwIfAborted();
  const [program = "", ...args] = launchLine(argv, options);
  const result = await execa(wholePathOf(program, options.env), args, {
    ...apart,
    ...(input === undefined ? { stdin: "ignore" } : { input }),
    ...launchSetting(options),
    extendEnv: false,
    encoding: "buffer",
    stripFinalNewline: false,
    maxBuffer: options.maxBytes,
    timeout: options.timeLimit,
    cancelSignal: signal,
    killSignal: "SIGKILL",
    reject: false,
    cleanup: false,
  });
  signal?.throwIfAborted();
  const stdout = asBuffer(result.stdout ?? Buffer.alloc(0));
  const stderr = asBuffer(result.stderr ?? Buffer.alloc(0));
  return {
    exitCode: result.timedOut ? 124 : (result.exitCode ?? (result.signal ? 137 : 127)),
    stdout,
    stderr: stderr.toString() || (result.originalMessage ?? ""),
    truncated: result.isMaxBuffer,
  };
}
