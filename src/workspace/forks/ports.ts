// Forks share the real network, so one fork's test can reach another's server, and pass on the wrong code. Such a
// command throws. Linux lists every connection, but forgets whose it was once it has closed, so the rest is inferred.

import { CodeModeError } from "../../core/errors.js";
import { ignoring } from "../../core/trace.js";
import type { CommandReply } from "../../sandbox/commands.js";
import type { LocalSocket } from "./sockets.js";
import { firstAutomaticPort, localSockets, socketsOf } from "./sockets.js";

export const addressInUse = /EADDRINUSE|address already in use/i;
export const ownLoopbackHint =
  "With fork(body, { network: false }), which needs bwrap, each fork has a loopback of its own. Or give each its own port, or run the bodies one after another.";

const lookEveryMs = 200;
/** Of each end of a command's output. */
const searchedBytes = 100_000;

/** A fork that has processes on the real network. */
interface Sharer {
  id: string;
  pids(): Promise<number[]>;
  commands: Set<string>;
  /** How many commands it has begun, and how many of those have ended. */
  begun: number;
  ended: number;
}

/** A connection to another fork's server. Often it is known neither to be the command's nor to be someone else's. */
interface Connection {
  port: number;
  isOwn: boolean;
  isForeign: boolean;
}

/** What has been seen while one command ran. Connections go by `nameOf`. */
interface Sightings {
  /** The other forks' servers, by port. */
  servers: Map<number, Sharer>;
  ownPorts: Set<number>;
  earlier: Set<string>;
  /** Those that are new, and so may be the command's. */
  connections: Map<string, Connection>;
}

const nameOf = ({ port, peerPort }: LocalSocket): string => [port, peerPort].sort().join(" ");
const namesPort = (text: string, port: number): boolean => new RegExp(`\\b${port}\\b`).test(text);

function endsOf({ data }: CommandReply): string {
  return Buffer.concat([data.subarray(0, searchedBytes), data.subarray(-searchedBytes)]).toString();
}

/** One for all the forks of a project. */
export class SharedPorts {
  readonly #sharers = new Map<string, Sharer>();
  /** By inode: whose each listening socket is. Undefined for one that is no fork's. */
  #listeners = new Map<string, Sharer | undefined>();

  /** The fork's processes have ended. */
  leave(id: string): void {
    this.#sharers.delete(id);
  }

  /** Runs one of the fork's commands, and throws if it has met another fork on a port. */
  async watch(
    id: string,
    pids: Sharer["pids"],
    command: string,
    run: () => Promise<CommandReply>,
  ): Promise<CommandReply> {
    const own = this.#sharers.get(id) ?? { id, pids, commands: new Set(), begun: 0, ended: 0 };
    this.#sharers.set(id, own);
    own.pids = pids;
    own.commands.add(command);
    const endedBefore = new Map(Array.from(this.#sharers.values(), (sharer) => [sharer, sharer.ended]));
    const earlier = this.#sharers.size > 1 ? await localSockets() : [];
    const seen: Sightings = {
      servers: new Map(),
      ownPorts: new Set(),
      earlier: new Set(earlier.map(nameOf)),
      connections: new Map(),
    };
    const look = (): Promise<unknown> => this.#look(own, seen).catch(ignoring("looking at the forks' ports"));
    const timer = setInterval(look, lookEveryMs).unref();
    own.begun++;
    const reply = await run().finally(() => {
      own.ended++;
      clearInterval(timer);
    });
    await look();

    for (const [port, other] of seen.servers) {
      const wasIdle = other.begun === endedBefore.get(other);
      if (seen.ownPorts.has(port) || !hasMet({ port, other, wasIdle, command, reply }, seen)) continue;
      const message = `it met the fork ${other.id} on port ${port}, where that fork's server has that fork's code.`;
      throw new CodeModeError("EADDRINUSE", message, ownLoopbackHint);
    }
    return reply;
  }

  async #look(own: Sharer, seen: Sightings): Promise<void> {
    if (this.#sharers.size < 2 && seen.servers.size === 0) return;
    const sockets = await localSockets();
    const listening = sockets.filter(({ isListening }) => isListening);
    const owners = await this.#ownersOf(listening);
    for (const { port, inode } of listening) {
      const owner = owners.get(inode);
      if (owner === own) seen.ownPorts.add(port);
      else if (owner) seen.servers.set(port, owner);
    }

    const openClients: { inode: string; connection: Connection }[] = [];
    for (const socket of sockets) {
      const port = [socket.peerPort, socket.port].find((each) => seen.servers.has(each));
      const name = nameOf(socket);
      if (port === undefined || socket.isListening || seen.earlier.has(name)) continue;
      const connection = seen.connections.get(name) ?? { port, isOwn: false, isForeign: false };
      seen.connections.set(name, connection);
      const { inode, peerPort } = socket;
      if (port === peerPort && inode !== "0") openClients.push({ inode, connection });
    }
    if (openClients.length === 0) return;

    const held = await socketsOf(await own.pids());
    // A connection that closed during that search may well have been the command's.
    const stillOpen = new Set((await localSockets()).map(({ inode }) => inode));
    for (const { inode, connection } of openClients) {
      if (held.has(inode)) connection.isOwn = true;
      else if (stillOpen.has(inode)) connection.isForeign = true;
    }
  }

  /** The processes are searched only when a server is new. */
  async #ownersOf(listening: LocalSocket[]): Promise<Map<string, Sharer | undefined>> {
    const known = this.#listeners;
    const owners = new Map(listening.map(({ inode }) => [inode, known.get(inode)]));
    const fresh = listening.filter(({ inode }) => !known.has(inode));
    for (const sharer of fresh.length > 0 ? [...this.#sharers.values()] : []) {
      const held = await socketsOf(await sharer.pids());
      for (const { inode } of fresh) if (held.has(inode)) owners.set(inode, sharer);
    }
    this.#listeners = owners;
    return owners;
  }
}

interface Suspicion {
  port: number;
  other: Sharer;
  /** Whether the other fork ran no command meanwhile. */
  wasIdle: boolean;
  command: string;
  reply: CommandReply;
}

function hasMet({ port, other, wasIdle, command, reply }: Suspicion, seen: Sightings): boolean {
  const connections = [...seen.connections.values()].filter((connection) => connection.port === port);
  if (connections.some(({ isOwn }) => isOwn)) return true;
  const wasUsed = connections.some(({ isForeign }) => !isForeign);
  if (wasUsed && wasIdle) return true;

  // Two forks never meet on a port that the system picked.
  const output = endsOf(reply);
  const isChosen = port < firstAutomaticPort() || namesPort(command, port) || namesPort(output, port);
  if (isChosen && addressInUse.test(output)) return true;
  const isAimedAtIt = namesPort(command, port) || other.commands.has(command);
  return isChosen && wasUsed && isAimedAtIt && seen.ownPorts.size === 0;
}
