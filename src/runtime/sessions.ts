import { limits } from "../core/limits.js";
import type { Project } from "../core/project.js";
import { openSession, type SessionBasics } from "./scratch.js";
import { StateStore } from "./state-store.js";

export interface Session extends SessionBasics {
  state: StateStore;
  /** Aborts the runs that have begun or are waiting. */
  ending: AbortController;
  hasHeardUnconfined: boolean;
}

/** The sessions in memory, least recently used first. Each does one thing at a time. */
export class Sessions {
  readonly #entries = new Map<string, { session: Session; queue: Promise<unknown>; waiting: number }>();

  constructor(
    private readonly project: Project,
    private readonly persists: boolean,
  ) {}

  /** Runs `work` after the session's earlier work. `ended` aborts if the session is ended before it has finished. */
  inTurn<T>(id: string, work: (session: Session, ended: AbortSignal) => Promise<T>): Promise<T> {
    const entry = this.#entries.get(id) ?? { session: this.#open(id), queue: Promise.resolve(), waiting: 0 };
    this.#entries.delete(id);
    this.#entries.set(id, entry);
    entry.waiting++;
    const { signal } = entry.session.ending;
    const turn = entry.queue
      .then(() => work(entry.session, signal))
      .finally(() => {
        entry.waiting--;
        this.#evict();
      });
    entry.queue = Promise.allSettled([turn]);
    return turn;
  }

  #open(id: string): Session {
    const state = new StateStore(this.project, id, this.persists);
    return { ...openSession(this.project, id), state, ending: new AbortController(), hasHeardUnconfined: false };
  }

  #evict(): void {
    if (this.#entries.size <= limits.idleSessions) return;
    const idle = [...this.#entries].filter(([, { waiting }]) => waiting === 0);
    for (const [id] of idle.slice(0, Math.max(0, idle.length - limits.idleSessions))) this.#entries.delete(id);
  }

  /** Aborts the session's runs. Later ones start as usual. */
  abort(id: string): void {
    const session = this.#entries.get(id)?.session;
    session?.ending.abort();
    if (session) session.ending = new AbortController();
  }

  async abortAll(): Promise<void> {
    for (const id of this.#entries.keys()) this.abort(id);
    await Promise.all(Array.from(this.#entries.values(), ({ queue }) => queue));
  }
}
