// The edits that a script makes in one turn go to the host together. Each still succeeds or fails by itself.
import { fromFailure } from "../../core/errors.js";
import { limits } from "../../core/limits.js";
import type { Context } from "../context.js";
import type { InputOf, OutputOf } from "../operation.js";
import type { BatchedFile } from "./batch.js";
import { packBatch } from "./batch.js";
import { fsOperations } from "./contract.js";
import type { LineSample } from "./shown-lines.js";

/** A larger edit gains nothing from company, and many of them would not fit in one call. */
const mostBytes = 64 * 1024;
const mostSampledLines = 16;

interface Waiting {
  file: BatchedFile;
  sample?: LineSample;
  resolve(): void;
  reject(error: unknown): void;
}

export class GatheredEdits {
  #waiting: Waiting[] = [];
  #transaction: number | undefined;
  #isGathering = false;

  constructor(private readonly context: Context) {}

  /** Undefined if the edit is to be a call of its own, as the first of a turn is, so that a lone one never waits. */
  add(file: BatchedFile, sample?: LineSample): Promise<void> | undefined {
    if (!this.#isGathering) {
      this.#isGathering = true;
      void Promise.resolve().then(() => {
        this.#isGathering = false;
        this.#send();
      });
      return undefined;
    }
    if ((file.data?.length ?? 0) > mostBytes || (sample?.total ?? 0) > mostSampledLines) return undefined;
    const { calls, local } = this.context;
    const { transaction } = calls;
    local.onCall(fsOperations.editEach);
    if (transaction !== this.#transaction || this.#waiting.length === limits.editsInCall) this.#send();
    this.#transaction = transaction;
    if (this.#waiting.length === 0) calls.sendLater(() => this.#send());
    return new Promise((resolve, reject) => this.#waiting.push({ file, sample, resolve, reject }));
  }

  #send(): void {
    const waiting = this.#waiting;
    if (waiting.length === 0) return;
    this.#waiting = [];
    this.#call(waiting).then(
      (failures) => {
        for (const [index, failure] of failures) waiting[index]?.reject(fromFailure(failure));
        for (const { resolve } of waiting) resolve();
      },
      (error) => {
        for (const { reject } of waiting) reject(error);
      },
    );
  }

  /** Not `host.call`, whose envelope is that of whoever happens to be running. */
  async #call(waiting: Waiting[]): Promise<OutputOf<typeof fsOperations.editEach>> {
    const input: InputOf<typeof fsOperations.editEach> = {
      data: packBatch(waiting.map(({ file }) => file)),
      samples: waiting.flatMap(({ sample }, index) => (sample ? { index, sample: sample.toSent() } : [])),
    };
    const envelope = { transaction: this.#transaction };
    return (await this.context.connection.send(fsOperations.editEach.name, input, envelope)) as never;
  }
}
