// The machine's TCP sockets, as Linux lists them. Elsewhere there are none to be seen.

import { readlinkSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { namesOf } from "../../core/files.js";
import { readProc } from "../../core/liveness.js";
import { inSlices } from "../../core/queues.js";
import { attempt, ignoring } from "../../core/trace.js";

export interface LocalSocket {
  port: number;
  peerPort: number;
  isListening: boolean;
  /** "0" once its process has closed it. It stays in the list for a minute more. */
  inode: string;
}

const listeningState = "0A";

/** Those that listen, and those that connect this machine with itself. */
export async function localSockets(): Promise<LocalSocket[]> {
  if (process.platform !== "linux") return [];
  const sockets: LocalSocket[] = [];
  for (const table of ["/proc/net/tcp", "/proc/net/tcp6"]) {
    const text = (await readFile(table, "latin1").catch(ignoring(`reading ${table}`))) ?? "";
    await inSlices(text.split("\n").slice(1, -1), (line) => {
      const [, local = "", peer = "", state, , , , , , inode = "0"] = line.trim().split(/\s+/);
      const [address, port = ""] = local.split(":");
      const [peerAddress, peerPort = ""] = peer.split(":");
      const isListening = state === listeningState;
      if (!isListening && address !== peerAddress) return;
      sockets.push({ port: Number.parseInt(port, 16), peerPort: Number.parseInt(peerPort, 16), isListening, inode });
    });
  }
  return sockets;
}

/** The inodes of the sockets that these processes have open. */
export async function socketsOf(pids: number[]): Promise<Set<string>> {
  const inodes = new Set<string>();
  for (const pid of pids) {
    const descriptors = attempt("listing a process's files", () => namesOf(`/proc/${pid}/fd`)) ?? [];
    await inSlices(descriptors, (fd) => {
      const target = attempt("looking at a process's file", () => readlinkSync(`/proc/${pid}/fd/${fd}`));
      if (target?.startsWith("socket:[")) inodes.add(target.slice("socket:[".length, -1));
    });
  }
  return inodes;
}

/** From here on lie the ports that the system hands to a server which asks for any. */
export const firstAutomaticPort = (): number =>
  Number.parseInt(readProc("sys/net/ipv4/ip_local_port_range"), 10) || 32_768;
