// Starts one program. On Bun, node:child_process would add a fifth to a short command, so Bun's own call is used.
import { spawn } from "node:child_process";
import { asBuffer } from "../../core/frames.js";

export interface Launch {
  argv: string[];
  cwd: string;
  env: Record<string, string>;
  /** Descriptors, or what to do without one. */
  stdio: [number | "ignore", number | "pipe", number | "pipe"];
}

export interface Watcher {
  onOutput(stream: "stdout" | "stderr", chunk: Buffer): void;
  onExit(code: number | null, signal: NodeJS.Signals | null): void;
  /** It has exited, and both of its streams have ended. */
  onClose(): void;
  onError(error: NodeJS.ErrnoException): void;
}

interface BunProcess extends Record<"stdout" | "stderr", ReadableStream<Uint8Array> | number | undefined> {
  pid: number;
  exited: Promise<unknown>;
  exitCode: number | null;
  signalCode: NodeJS.Signals | null;
}
type BunSpawn = (argv: string[], options: object) => BunProcess;

const bunSpawn = (globalThis as { Bun?: { spawn: BunSpawn } }).Bun?.spawn;
const streams = ["stdout", "stderr"] as const;
const apart = { detached: process.platform !== "win32", windowsHide: true };

function launchOnNode({ argv: [program = "", ...args], ...options }: Launch, watcher: Watcher): number | undefined {
  const child = spawn(program, args, { ...options, ...apart });
  child.on("error", watcher.onError);
  if (child.pid === undefined) return undefined;
  for (const name of streams) child[name]?.on("data", (chunk: Buffer) => watcher.onOutput(name, chunk));
  child.on("exit", watcher.onExit).on("close", watcher.onClose);
  return child.pid;
}

function launchOnBun(start: BunSpawn, { argv, ...options }: Launch, watcher: Watcher): number {
  const child = start(argv, { ...options, ...apart });
  const drain = async (name: (typeof streams)[number]): Promise<void> => {
    const stream = child[name];
    if (typeof stream !== "object") return;
    for await (const chunk of stream) watcher.onOutput(name, asBuffer(chunk));
  };
  const exited = child.exited.then(() => watcher.onExit(child.exitCode, child.signalCode));
  void Promise.allSettled([exited, ...streams.map(drain)]).then(watcher.onClose);
  return child.pid;
}

/** The process's id. If it cannot start, this throws, or gives undefined and `onError` follows. */
export function launch(given: Launch, watcher: Watcher): number | undefined {
  return bunSpawn && process.platform === "linux"
    ? launchOnBun(bunSpawn, given, watcher)
    : launchOnNode(given, watcher);
}
