import type { ChildProcess } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync, lstatSync, unlinkSync } from "node:fs";
import { constants } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { execa, type Options } from "execa";
import pidtree from "pidtree";
import { Capture } from "./capture.js";
import { findProgram, realOrNothing } from "./machine.js";
import {
  childrenOf,
  isAlive,
  listsChildren,
  markedWith,
  residentBytes,
  signalGroup,
  signalProcess,
  treeMarker,
} from "./processes.js";
import { bwrapArguments, mountAt, type Profile } from "./profile.js";

export interface Confinement {
  bwrap: string;
  profile: Profile;
}

export interface LaunchOptions {
  /** Without it the program runs unconfined, in a process group of its own. */
  confinement?: Confinement;
  cwd: string;
  /** The whole environment. */
  env: Record<string, string>;
}

/** bwrap makes mount points inside folders of ours, such as the one that serves as /tmp, where a command may have left a link. */
function clearMountPoints({ mounts }: Profile): void {
  for (const { path } of mounts) {
    const outer = mountAt(mounts, dirname(path));
    if (outer?.kind !== "write" || !outer.source) continue;
    let point = outer.source;
    for (const name of path.slice(outer.path.length + 1).split("/")) {
      point = join(point, name);
      const stat = lstatSync(point, { throwIfNoEntry: false });
      if (stat?.isSymbolicLink()) unlinkSync(point);
      if (!stat?.isDirectory()) break;
    }
  }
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

/** `argv`, inside bwrap if it is to be confined. */
export function commandLine(argv: string[], { confinement, cwd }: Omit<LaunchOptions, "env">): string[] {
  if (!confinement) return argv;
  clearMountPoints(confinement.profile);
  return [
    confinement.bwrap,
    ...bwrapArguments(confinement.profile, cwd),
    ...identityChecks(confinement.profile),
    ...argv,
  ];
}

/** A program that we started, with all that it starts in turn. */
export class ProcessTree {
  readonly child: ChildProcess;
  /** The exit code: 128 + n after signal n, 127 if it could not start. */
  readonly exited: Promise<number>;
  readonly confined: boolean;
  startError: Error | undefined;
  readonly #marker = randomUUID();
  #running = true;
  #ending: Promise<void> | undefined;

  constructor(argv: string[], options: LaunchOptions, stdio: ("pipe" | "ignore" | number)[]) {
    this.confined = options.confinement !== undefined;
    const [program = "", ...args] = commandLine(argv, options);
    const child = execa(program, args, {
      cwd: this.confined ? "/" : options.cwd,
      env: this.confined ? options.env : { ...options.env, [treeMarker]: this.#marker },
      extendEnv: false,
      // Also takes the terminal away, so that a sandbox cannot type into it.
      detached: process.platform !== "win32",
      stdio: stdio as unknown as Options["stdio"],
      buffer: false,
      reject: false,
      cleanup: false,
    });
    this.child = child as unknown as ChildProcess;
    for (const stream of this.child.stdio) stream?.on("error", () => {});
    this.exited = new Promise<number>((resolve) => {
      child.once("exit", (code, signal) => resolve(code ?? 128 + (signal ? constants.signals[signal] : 0)));
      void child.then((result) => {
        if (child.pid === undefined) this.startError = new Error(result.originalMessage);
        resolve(result.exitCode ?? 127);
      });
    }).finally(() => {
      this.#running = false;
    });
  }

  get running(): boolean {
    return this.#running;
  }

  /** The program and its descendants, parents first. bwrap's own two processes are left out. */
  async pids(): Promise<number[]> {
    const root = this.child.pid;
    if (!root || !this.#running) return [];
    const found = [root];
    if (listsChildren) for (const pid of found) found.push(...childrenOf(pid));
    else found.push(...(await pidtree(root).catch(() => [])));
    return found.slice(this.confined ? 2 : 0);
  }

  /** Like `pids`, with those that have left an unconfined tree. */
  async members(): Promise<number[]> {
    const strays = this.confined ? [] : markedWith(this.#marker);
    return [...new Set([...(await this.pids()), ...strays])].filter(isAlive);
  }

  /** Resident bytes of the tree, less its first `skip` processes. */
  async memory(skip = 0): Promise<number> {
    return residentBytes((await this.pids()).slice(skip));
  }

  /** Whether the tree keeps this program alive. */
  hold(held: boolean): void {
    for (const handle of [this.child, ...this.child.stdio] as Partial<Pick<ChildProcess, "ref" | "unref">>[]) {
      if (held) handle?.ref?.();
      else handle?.unref?.();
    }
  }

  /** Kills the whole tree, and resolves once it has gone. */
  end(): Promise<void> {
    this.#ending ??= this.#kill();
    return this.#ending;
  }

  async #kill(): Promise<void> {
    this.hold(true);
    const root = this.child.pid;
    // A sandbox's first process is the last in it to go.
    let doomed = this.confined ? (root && this.#running ? childrenOf(root) : []) : await this.members();
    if (root && this.#running) signalGroup(root, "SIGKILL");
    for (let tries = 0; doomed.length > 0 && tries < 2_000; tries++) {
      if (!this.confined) for (const pid of doomed) signalProcess(pid, "SIGKILL");
      await sleep(1);
      doomed = [...doomed, ...(this.confined ? [] : markedWith(this.#marker))].filter(isAlive);
    }
    await this.exited;
    for (const stream of this.child.stdio) stream?.destroy();
  }
}

export interface ProgramOutput {
  exitCode: number;
  stdout: Buffer;
  stderr: string;
  truncated: boolean;
}

/** Runs one program to its end, in a sandbox of its own, keeping at most `maxBytes` of its output. `timeLimit` cuts it short. */
export async function runProgram(
  argv: string[],
  options: LaunchOptions & { maxBytes: number; signal?: AbortSignal; timeLimit?: number },
): Promise<ProgramOutput> {
  options.signal?.throwIfAborted();
  const tree = new ProcessTree(argv, options, ["ignore", "pipe", "pipe"]);
  const stdout = new Capture(options.maxBytes);
  const stderr = new Capture(8_192);
  const stop = (): void => void tree.end();
  tree.child.stdout?.on("data", (chunk: Buffer) => stdout.push(chunk));
  tree.child.stderr?.on("data", (chunk: Buffer) => stderr.push(chunk));
  options.signal?.addEventListener("abort", stop);
  const timer = options.timeLimit ? setTimeout(stop, options.timeLimit) : undefined;
  if (tree.child.pid !== undefined) await new Promise((resolve) => tree.child.once("close", resolve));
  const exitCode = await tree.exited;
  clearTimeout(timer);
  options.signal?.removeEventListener("abort", stop);
  options.signal?.throwIfAborted();
  return {
    exitCode,
    stdout: stdout.bytes(),
    stderr: tree.startError?.message ?? stderr.bytes().toString(),
    truncated: stdout.truncated,
  };
}
