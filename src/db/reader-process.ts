import { CodeModeError } from "../core/errors.js";
import { inMiB, limits } from "../core/limits.js";
import { settlesWithin } from "../core/queues.js";
import { Requester } from "../core/requests/requester.js";
import { oneLine } from "../core/text.js";
import { ignoring } from "../core/trace.js";
import { Capture } from "../sandbox/capture.js";
import { startProcess } from "../sandbox/launcher.js";
import type { ProcessTree } from "../sandbox/process-tree.js";
import { hasProc, listingMs } from "../sandbox/processes.js";
import { runtimeCommand } from "../sandbox/runtime.js";
import type { ReaderPlan } from "./launch.js";
import { dbLimits } from "./limits.js";
import type { ReaderMethods, Request } from "./messages.js";

const memorySampleMs = hasProc ? 100 : listingMs;

const tooMuchMemory = (): CodeModeError =>
  new CodeModeError(
    "LIMIT",
    `the query took more than ${inMiB(dbLimits.readerBytes)} of memory.`,
    "Select, sort or group less at once.",
  );

/** The host's end of one reader, which answers one request at a time. */
export class ReaderProcess {
  readonly key: string;
  readonly #tree: ProcessTree;
  readonly #talksToServers: boolean;
  readonly #requester: Requester<ReaderMethods>;
  #asked = 0;
  #ending: Promise<void> | undefined;

  constructor({ key, source, launch }: ReaderPlan) {
    this.key = key;
    this.#talksToServers = source.engine !== "sqlite";
    this.#tree = startProcess(runtimeCommand("db-reader.cjs"), launch, ["pipe", "pipe", "pipe"]);
    this.#requester = new Requester(this.#tree.child, {
      limits: { head: limits.messageBytes, body: limits.fileBytes },
      onViolation: (error) => this.#fail(error),
    });
    const complaint = new Capture(1_000);
    // A server's driver may quote the URL as it crashes.
    this.#tree.child.stderr?.on("data", (chunk: Buffer) => this.#talksToServers || complaint.push(chunk));
    void this.#tree.exited.then((code) => {
      const words = oneLine(complaint.bytes().toString(), 300);
      const message = `the process that reads databases exited with code ${code}${words ? `: ${words}` : "."}`;
      this.#fail(
        this.#tree.startError ?? new CodeModeError("EFAILED", message, "This call changed nothing. Try again."),
      );
    });
  }

  get isUsable(): boolean {
    return this.#tree.running && !this.#ending && this.#asked < dbLimits.queriesOfOneReader;
  }

  /** After an abort it rejects only once the query has ended, on its server too. */
  async ask(request: Request, signal: AbortSignal): Promise<Buffer> {
    this.#asked++;
    // SQLite cannot be interrupted, so a cancel ends the whole reader.
    const abort = (): void => this.#fail(signal.reason);
    signal.addEventListener("abort", abort);
    const sampler = setInterval(() => this.#checkMemory().catch(ignoring("measuring a reader")), memorySampleMs);
    this.#tree.keepHostAlive(true);
    try {
      return (await this.#requester.request("ask", request)).rows;
    } finally {
      clearInterval(sampler);
      signal.removeEventListener("abort", abort);
      if (this.#ending) await this.#ending;
      else this.#tree.keepHostAlive(false);
    }
  }

  async #checkMemory(): Promise<void> {
    if ((await this.#tree.memory()) > dbLimits.readerBytes) this.#fail(tooMuchMemory());
  }

  #fail(error: unknown): void {
    void this.end();
    this.#requester.close(error);
  }

  end(): Promise<void> {
    this.#ending ??= this.#stop();
    return this.#ending;
  }

  async #stop(): Promise<void> {
    if (this.#talksToServers) {
      // A server goes on with a query whose client has died, so the reader is given time to stop it.
      this.#tree.keepHostAlive(true);
      this.#tree.child.stdin?.end();
      await settlesWithin(this.#tree.exited, dbLimits.connectMs);
    }
    await this.#tree.end();
  }
}
