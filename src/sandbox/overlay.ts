// Mounts overlays in a mount namespace of their own, which one idle process holds open until its input closes.

import { once } from "node:events";
import { chmodSync, mkdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { mountPointsIn } from "../core/mount-points.js";
import { oneLine } from "../core/text.js";
import { attempt, traceIgnored } from "../core/trace.js";
import { Capture } from "./capture.js";
import type { Enforcer } from "./enforcer.js";
import { runProgram, startProcess } from "./launcher.js";
import { findProgram } from "./machine.js";
import type { ProcessTree } from "./process-tree.js";
import { probeProfile } from "./profiles.js";

export interface OverlayLayer {
  /** The topmost first. */
  lowers: string[];
  /** For the upper folder and the kernel's own. Only one mount may use it at a time. */
  folder: string;
  mountPoint: string;
}

export interface Overlay {
  holder: ProcessTree;
  /** Put before a path, it leads the host into the namespace. */
  door: string;
  /** Put before a command line, it starts the program there. */
  entry: string[];
  /** Has the overlays forget the names that they have looked up, but for those in use, and so show the lower folders anew. */
  forgetNames(): Promise<void>;
}

export const upperFolder = ({ folder }: Pick<OverlayLayer, "folder">): string => join(folder, "upper");

const isRoot = (): boolean => process.geteuid?.() === 0;
const workFolder = ({ folder }: OverlayLayer): string => join(folder, "work");

/** Mounting again with no change of options empties the kernel's cache of names. */
const holdOpen = `mount=$1; shift; echo $$
while read _; do
  for point; do "$mount" -n -i -c -t overlay -o remount overlay "$point" >&2 & done
  wait; echo
done`;
/** The names are relative, because the options of `mount` cannot hold every path. */
const mountEach = `mount=$1; shift
while [ "$1" != -- ]; do
  cd "$1" && "$mount" -t overlay -o "userxattr,lowerdir=$2,upperdir=upper,workdir=work" overlay "$3" || exit
  shift 3
done
shift; exec "$@"`;

function requireProgram(name: string): string {
  const program = findProgram(name);
  if (!program) throw new Error(`${name} is not on PATH`);
  return program;
}

function holdingCommand(layers: OverlayLayer[]): string[] {
  const points = layers.map(({ mountPoint }) => mountPoint);
  return ["/bin/sh", "-c", holdOpen, "sh", findProgram("mount") ?? "/bin/mount", ...points];
}

/** Gives each lower folder a short name in the layer's folder, and lists those as `mount` wants them. */
function linkLowers({ folder, lowers }: OverlayLayer): string {
  const names: string[] = [];
  for (const lower of lowers) {
    const name = `lower-${names.length}`;
    rmSync(join(folder, name), { force: true });
    symlinkSync(lower, join(folder, name));
    names.push(name);
  }
  return names.join(":");
}

/** bwrap can mount one from 0.11 on, and AppArmor may leave it the only program that can. */
const holders = {
  bwrap: (layers: OverlayLayer[], { program }: Enforcer): string[] => [
    ...[...program, ...(isRoot() ? [] : ["--unshare-user", "--cap-add", "CAP_SYS_ADMIN"]), "--dev-bind", "/", "/"],
    ...layers.flatMap((layer) => [
      ...layer.lowers.toReversed().flatMap((lower) => ["--overlay-src", lower]),
      ...["--overlay", upperFolder(layer), workFolder(layer), layer.mountPoint],
    ]),
    ...holdingCommand(layers),
  ],
  unshare: (layers: OverlayLayer[]): string[] => [
    ...[requireProgram("unshare"), ...(isRoot() ? [] : ["--map-current-user", "--keep-caps"])],
    ...["--mount", "--propagation", "slave"],
    ...["/bin/sh", "-c", mountEach, "sh", requireProgram("mount")],
    ...layers.flatMap((layer) => [layer.folder, linkLowers(layer), layer.mountPoint]),
    ...["--", ...holdingCommand(layers)],
  ],
};

type Way = keyof typeof holders;

/** An overlay would show it as an empty folder. */
function refuseInnerMounts(layers: OverlayLayer[]): void {
  const [inner] = layers.flatMap(({ lowers }) => lowers).flatMap((lower) => mountPointsIn(lower) ?? []);
  if (inner) throw new Error(`${inner} is a mount point`);
}

/** The holder answers each line with one byte, in order. */
function remounterOf(holder: ProcessTree): () => Promise<void> {
  const waiting: (() => void)[] = [];
  function answer(count: number): void {
    for (const resolve of waiting.splice(0, count)) resolve();
  }
  holder.child.stdout?.on("data", (chunk: Buffer) => answer(chunk.length));
  void holder.exited.then(() => answer(waiting.length));
  return async () => {
    if (!holder.running) return;
    holder.keepHostAlive(true);
    holder.child.stdin?.write("\n");
    await new Promise<void>((resolve) => waiting.push(resolve));
    if (waiting.length === 0) holder.keepHostAlive(false);
  };
}

async function startHolder(argv: string[]): Promise<Overlay> {
  const nsenter = requireProgram("nsenter");
  const holder = startProcess(argv, { cwd: "/", env: { LC_ALL: "C" } }, ["pipe", "pipe", "pipe"]);
  const { stdout, stderr } = holder.child;
  const complaint = new Capture(1_000);
  stderr?.on("data", (chunk: Buffer) => complaint.push(chunk));
  const printed = stdout && (await Promise.race([once(stdout, "data"), once(holder.child, "close")]));
  if (!Buffer.isBuffer(printed?.[0])) throw holder.startError ?? new Error(oneLine(complaint.bytes().toString(), 120));
  const pid = printed[0].toString().trim();
  holder.keepHostAlive(false);
  const user = isRoot() ? [] : ["--user", "--preserve-credentials"];
  const entry = [nsenter, "--target", pid, ...user, "--mount", "--"];
  return { holder, door: `/proc/${pid}/root`, entry, forgetNames: remounterOf(holder) };
}

async function requireEntry({ holder, entry }: Overlay, enforcer: Enforcer): Promise<void> {
  const confinement = { enforcer, profile: probeProfile(), fork: { entry, sources: new Map() } };
  const options = { confinement, cwd: "/", env: {}, maxBytes: 8_192, timeLimit: 10_000 };
  const { exitCode, stderr } = await runProgram(["/bin/sh", "-c", ":"], options);
  if (exitCode === 0) return;
  await holder.end();
  throw new Error(oneLine(stderr, 120) || `nsenter exited with code ${exitCode}`);
}

/** Resolves once the overlay's folders can be removed. End the processes in it first. */
export async function unmount(overlay: Overlay | undefined): Promise<void> {
  overlay?.holder.keepHostAlive(true);
  overlay?.holder.child.stdin?.end();
  await overlay?.holder.exited;
}

/** Finds out how this machine mounts an overlay by mounting one. */
export class Overlays {
  #proven: Way | undefined;

  /** Rejects with the reason where none can be had. `within` enters the namespace that the new one starts as a copy of. */
  async mount(layers: OverlayLayer[], enforcer: Enforcer, within: string[] = []): Promise<Overlay> {
    if (!enforcer.hasMounts) throw new Error("the sandbox has no mounts");
    refuseInnerMounts(layers);
    for (const layer of layers) {
      for (const folder of [upperFolder(layer), workFolder(layer), layer.mountPoint])
        mkdirSync(folder, { recursive: true });
    }
    const start = async (way: Way): Promise<Overlay> => {
      const overlay = await startHolder([...within, ...holders[way](layers, enforcer)]);
      if (!this.#proven) await requireEntry(overlay, enforcer);
      this.#proven = way;
      // The kernel makes this one with no permissions, and then `rm -r` cannot remove it.
      for (const layer of layers)
        attempt("opening a work folder", () => chmodSync(join(workFolder(layer), "work"), 0o700));
      return overlay;
    };
    if (this.#proven) return start(this.#proven);
    return start("bwrap").catch((error) => {
      traceIgnored("mounting an overlay with bwrap", error);
      return start("unshare");
    });
  }
}
