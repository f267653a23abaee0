// The language servers that one host has running. The rest of this folder is loaded when a script first needs it.
import { KeyedQueue } from "../../core/queues.js";
import type { ProcessTree } from "../../sandbox/process-tree.js";
import type { LanguageServer } from "./server.js";
import type { LanguageServerOption } from "./settings.js";

/** A server is never shared: it remembers the files that its session opened, and sees one workspace. */
export interface ServerOwner {
  sessionID: string;
  /** The `key` of the workspace's `commandPlace`. */
  workspace: string;
}

interface PooledServer extends ServerOwner {
  server: LanguageServer;
  idleTimer?: NodeJS.Timeout;
}

const idleMs = 10 * 60_000;
/** Each takes hundreds of megabytes. */
const mostIdle = 4;

export class LanguageServers {
  /** Least recently used first. */
  readonly #kept = new Map<string, PooledServer>();
  readonly #turns = new KeyedQueue();
  readonly #ending = new Set<ProcessTree>();

  constructor(readonly option?: Record<string, LanguageServerOption>) {}

  /** A server does one call at a time, since each may show it texts that are not on disk. */
  inTurn<T>(key: string, work: (running: LanguageServer | undefined) => Promise<T>): Promise<T> {
    return this.#turns.inTurn(key, () => {
      const kept = this.#kept.get(key);
      if (kept) {
        clearTimeout(kept.idleTimer);
        kept.idleTimer = undefined;
        kept.server.connection.process.keepHostAlive(true);
      }
      return work(kept?.server).finally(() => this.#markIdle(key));
    });
  }

  serverOf(key: string): LanguageServer | undefined {
    return this.#kept.get(key)?.server;
  }

  /** Adds a server, and ends the one that had this key. */
  keep(key: string, owner: ServerOwner, server: LanguageServer): void {
    void this.end(key);
    this.#kept.set(key, { ...owner, server });
  }

  /** Marks the server as idle and as the most recently used, and ends the oldest idle ones. */
  #markIdle(key: string): void {
    const kept = this.#kept.get(key);
    if (!kept) return;
    this.#kept.delete(key);
    this.#kept.set(key, kept);
    kept.server.connection.process.keepHostAlive(false);
    kept.idleTimer = setTimeout(() => this.end(key), idleMs).unref();
    const idle = [...this.#kept].filter(([, { idleTimer }]) => idleTimer);
    for (const [oldest] of idle.slice(0, -mostIdle)) void this.end(oldest);
  }

  async end(key: string): Promise<void> {
    const kept = this.#kept.get(key);
    if (!kept) return;
    this.#kept.delete(key);
    clearTimeout(kept.idleTimer);
    const { connection } = kept.server;
    this.#ending.add(connection.process);
    await connection.end();
    this.#ending.delete(connection.process);
  }

  /** Ends the servers of a session, of one of its workspaces, or with no argument all. Resolves once they have gone. */
  async endAll({ sessionID, workspace }: Partial<ServerOwner> = {}): Promise<void> {
    for (const [key, kept] of this.#kept) {
      if (kept.sessionID === (sessionID ?? kept.sessionID) && kept.workspace === (workspace ?? kept.workspace))
        void this.end(key);
    }
    await Promise.all(Array.from(this.#ending, (process) => process.end()));
  }
}
