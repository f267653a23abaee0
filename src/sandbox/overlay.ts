// Mounts overlays in a mount namespace of their own, which one idle process holds open until its input closes.

import { once } from "node:events";
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { readProc } from "../core/liveness.js";
import { isInside } from "../core/paths.js";
import { oneLine } from "../core/text.js";
import { traceIgnored } from "../core/trace.js";
import { Capture } from "./capture.js";
import { runProgram, startProcess } from "./launcher.js";
import { findProgram } from "./machine.js";
import type { ProcessTree } from "./process-tree.js";
import { probeProfile } from "./profiles.js";

export interface OverlayLayer {
  lower: string;
  /** A new folder, for the upper one and the kernel's own. */
  folder: string;
  mountPoint: string;
}

export interface Overlay {
  holder: ProcessTree;
  /** Put before a path, it leads the host into the namespace. */
  door: string;
  /** Put before a command line, it starts the program there. */
  entry: string[];
  /** Has the first overlay forget the names that it has looked up, but for those in use. One call at a time. */
  forgetNames(): Promise<void>;
}

export const upperFolder = ({ folder }: Pick<OverlayLayer, "folder">): string => join(folder, "upper");

const isRoot = (): boolean => process.geteuid?.() === 0;
/** For each line it remounts, which drops the names that the kernel has kept. Only the holder has the right to. */
const waitForInput = 'echo $$; while read _; do "$MOUNT" -o remount "$POINT"; echo; done';
/** The names are relative, because the options of `mount` cannot hold every path. */
const mountEach = `mount=$1; shift
while [ $# -gt 0 ]; do
  cd "$1" && "$mount" -t overlay -o userxattr,lowerdir=lower,upperdir=upper,workdir=work overlay "$2" || exit
  shift 2
done
${waitForInput}`;

function requireProgram(name: string): string {
  const program = findProgram(name);
  if (!program) throw new Error(`${name} is not on PATH`);
  return program;
}

/** bwrap can mount one from 0.11 on, and AppArmor may leave it the only program that can. */
const holders = {
  bwrap: (layers: OverlayLayer[], bwrap: string): string[] => [
    ...[bwrap, ...(isRoot() ? [] : ["--unshare-user", "--cap-add", "CAP_SYS_ADMIN"]), "--dev-bind", "/", "/"],
    ...layers.flatMap((layer) => [
      ...["--overlay-src", layer.lower],
      ...["--overlay", upperFolder(layer), join(layer.folder, "work"), layer.mountPoint],
    ]),
    ...["/bin/sh", "-c", waitForInput],
  ],
  unshare: (layers: OverlayLayer[]): string[] => [
    ...[requireProgram("unshare"), ...(isRoot() ? [] : ["--map-current-user", "--keep-caps"]), "--mount"],
    ...["/bin/sh", "-c", mountEach, "sh", requireProgram("mount")],
    ...layers.flatMap(({ folder, mountPoint }) => [folder, mountPoint]),
  ],
};

type Way = keyof typeof holders;

/** An overlay would show it as an empty folder. */
function refuseInnerMounts(layers: OverlayLayer[]): void {
  const unescaped = (path: string): string =>
    path.replace(/\\([0-7]{3})/g, (_, code) => String.fromCharCode(Number.parseInt(code, 8)));
  const points = readProc("self/mountinfo")
    .split("\n")
    .map((line) => unescaped(line.split(" ")[4] ?? ""));
  const inner = points.find((point) => layers.some(({ lower }) => point !== lower && isInside(point, lower)));
  if (inner) throw new Error(`${inner} is a mount point`);
}

async function startHolder(argv: string[], layers: OverlayLayer[]): Promise<Overlay> {
  const nsenter = requireProgram("nsenter");
  const env = { LC_ALL: "C", MOUNT: findProgram("mount") ?? "mount", POINT: layers[0]?.mountPoint ?? "" };
  const holder = startProcess(argv, { cwd: "/", env }, ["pipe", "pipe", "pipe"]);
  const { stdout, stderr } = holder.child;
  const complaint = new Capture(1_000);
  stderr?.on("data", (chunk: Buffer) => complaint.push(chunk));
  const printed = stdout && (await Promise.race([once(stdout, "data"), once(holder.child, "close")]));
  if (!Buffer.isBuffer(printed?.[0])) throw holder.startError ?? new Error(oneLine(complaint.bytes().toString(), 120));
  const pid = printed[0].toString().trim();
  holder.keepHostAlive(false);
  const user = isRoot() ? [] : ["--user", "--preserve-credentials"];
  const entry = [nsenter, "--target", pid, ...user, "--mount", "--"];
  return { holder, door: `/proc/${pid}/root`, entry, forgetNames: () => remount(holder) };
}

async function remount(holder: ProcessTree): Promise<void> {
  const { stdin, stdout } = holder.child;
  holder.keepHostAlive(true);
  stdin?.write("\n");
  await Promise.race([stdout && once(stdout, "data"), holder.exited]);
  holder.keepHostAlive(false);
}

async function requireEntry({ holder, entry }: Overlay, bwrap: string): Promise<void> {
  const confinement = { bwrap, profile: probeProfile(), fork: { entry, sources: new Map() } };
  const options = { confinement, cwd: "/", env: {}, maxBytes: 8_192, timeLimit: 10_000 };
  const { exitCode, stderr } = await runProgram(["/bin/sh", "-c", ":"], options);
  if (exitCode === 0) return;
  await holder.end();
  throw new Error(oneLine(stderr, 120) || `nsenter exited with code ${exitCode}`);
}

/** Finds out how this machine mounts an overlay by mounting one. */
export class Overlays {
  #proven: Way | undefined;

  /** Rejects with the reason where none can be had. */
  async mount(layers: OverlayLayer[], bwrap: string): Promise<Overlay> {
    refuseInnerMounts(layers);
    for (const layer of layers) {
      for (const folder of [upperFolder(layer), join(layer.folder, "work"), layer.mountPoint])
        mkdirSync(folder, { recursive: true });
      symlinkSync(layer.lower, join(layer.folder, "lower"));
    }
    if (this.#proven) return startHolder(holders[this.#proven](layers, bwrap), layers);
    const prove = async (way: Way): Promise<Overlay> => {
      const overlay = await startHolder(holders[way](layers, bwrap), layers);
      await requireEntry(overlay, bwrap);
      this.#proven = way;
      return overlay;
    };
    return prove("bwrap").catch((error) => {
      traceIgnored("mounting an overlay with bwrap", error);
      return prove("unshare");
    });
  }
}
