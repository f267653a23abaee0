import { readFileSync, renameSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { digest } from "../core/encoding.js";
import { savePrivately } from "../core/files.js";
import { encodeFrame, FrameReader } from "../core/frames.js";
import { type Project, shortHash } from "../core/project.js";
import { attempt } from "../core/trace.js";

const format = 1;
const nothing = Buffer.alloc(0);

interface Head {
  format: number;
  sessionID: string;
  /** Of the body, which is the worker's own text and is never parsed here. */
  hash: string;
}

function parse(data: Buffer): { head?: Partial<Head>; body?: Buffer } {
  let found = {};
  const reader = new FrameReader({ head: data.length, body: data.length }, (head, body) => (found = { head, body }));
  attempt("reading saved state", () => reader.push(data));
  return found;
}

/** One session's `state`, as bytes. Saved state is read afresh by each run, because another process may resume the session. */
export class StateStore {
  readonly #file: string;
  /** All there is without `persistState`, and otherwise what could not be saved. */
  #inMemory: Buffer | undefined;

  constructor(
    project: Project,
    private readonly sessionID: string,
    private readonly persists: boolean,
  ) {
    this.#file = join(project.records, "state", `${shortHash(sessionID)}.state`);
  }

  load(note: (text: string) => void): Buffer {
    if (this.#inMemory || !this.persists || !statSync(this.#file, { throwIfNoEntry: false }))
      return this.#inMemory ?? nothing;
    const { head, body } = parse(readFileSync(this.#file));
    if (head?.format === format && body && head.hash === digest(body)) return body;
    const aside = `${this.#file}.${Date.now()}.aside`;
    renameSync(this.#file, aside);
    note(
      `state starts empty: its file ${(head?.format ?? 0) > format ? "is of a newer format" : "is damaged"}, and was set aside as ${aside}.`,
    );
    return nothing;
  }

  save(body: Buffer, note: (text: string) => void): void {
    this.#inMemory = Buffer.from(body);
    if (!this.persists) return;
    try {
      if (body.length === 0) rmSync(this.#file, { force: true });
      else
        savePrivately(
          this.#file,
          encodeFrame({ format, sessionID: this.sessionID, hash: digest(body) } satisfies Head, body),
        );
      this.#inMemory = undefined;
    } catch (error) {
      note(`state is kept in memory only, because it could not be saved (${(error as NodeJS.ErrnoException).code}).`);
    }
  }

  erase(): void {
    this.#inMemory = undefined;
    if (this.persists) rmSync(this.#file, { force: true });
  }
}
