// Runs the user's formatters as commands of the run, so that they are confined and their changes are undone with it.

import { subtle } from "node:crypto";
import { extname } from "node:path";
import { toFailure } from "../../core/errors.js";
import { lstatOrNothing } from "../../core/files.js";
import { shownPath } from "../../core/paths.js";
import { yieldIfDue } from "../../core/queues.js";
import { count, oneLine, some } from "../../core/text.js";
import { traceIgnored } from "../../core/trace.js";
import type { Call } from "../../sdk/handler.js";
import type { Formatter, Formatting } from "./duties.js";

type Services = Pick<Call, "project" | "workspace" | "commands" | "note" | "signal">;

/** What one formatter may take, and how long more are started. One that has started is not cut short by the second. */
const formattingMs = 30_000;
const atOnce = 4;
const keptOutputBytes = 4_096;

/** Resolves to why it failed, if it did. */
async function runFormatter(formatter: Formatter, file: string, services: Services): Promise<string | undefined> {
  const { workspace, commands, signal } = services;
  const argv = formatter.command.map((word) => word.replaceAll("$FILE", () => file));
  const label = argv.join(" ");
  const { exitCode, timedOut, data } = await commands.run(argv, workspace.layout.commandPlace(undefined, label), {
    label,
    env: formatter.environment,
    timeout: formattingMs,
    untilDeadline: true,
    maxBuffer: keptOutputBytes,
    signal,
  });
  if (timedOut) return `it took more than ${formattingMs / 1_000} s.`;
  if (exitCode !== 0) return `exit code ${exitCode}. ${oneLine(Buffer.from(data).toString(), 200)}`;
}

class Pass {
  readonly #changed: string[] = [];
  readonly #left: string[] = [];
  /** By formatter. `why` is that of its first file. */
  readonly #failures = new Map<string, { files: string[]; why: string }>();
  readonly #deadline = performance.now() + formattingMs;

  constructor(
    private readonly formatting: Formatting,
    private readonly services: Services,
  ) {}

  /** Undefined where no plain file is, as after a move. */
  async #digestOf(file: string): Promise<string | undefined> {
    if (!lstatOrNothing(file)?.isFile()) return undefined;
    const { workspace } = this.services;
    try {
      const data = await workspace.read(workspace.layout.locate(file, "read", true));
      // It is made off the host's thread.
      return Buffer.from(await subtle.digest("SHA-256", data as Uint8Array<ArrayBuffer>)).toString("hex");
    } catch (error) {
      return traceIgnored("reading a file around its formatter", error);
    }
  }

  async format(file: string): Promise<void> {
    const { formatters, stopsAtFirst } = this.formatting;
    await yieldIfDue();
    const shown = shownPath(this.services.project, file);
    if (this.services.signal.aborted || performance.now() > this.#deadline) {
      this.#left.push(shown);
      return;
    }
    const before = await this.#digestOf(file);
    if (before === undefined) return;
    for (const formatter of formatters.filter(({ extensions }) => extensions.includes(extname(file)))) {
      const why = await runFormatter(formatter, file, this.services).catch((error) => toFailure(error).message);
      if (why !== undefined) this.#addFailure(formatter.name, shown, why);
      else if (stopsAtFirst) break;
    }
    if ((await this.#digestOf(file)) !== before) this.#changed.push(shown);
  }

  #addFailure(name: string, file: string, why: string): void {
    const failure = this.#failures.get(name) ?? { files: [], why };
    failure.files.push(file);
    this.#failures.set(name, failure);
  }

  report(): void {
    const { note } = this.services;
    if (this.#changed.length > 0) note(`The user's formatter then changed ${some(this.#changed.sort())}.`);
    for (const [name, { files, why }] of this.#failures) {
      note(`The formatter ${name} failed on ${some(files, 3)}: ${why}`.trimEnd());
    }
    if (this.#left.length > 0) {
      note(`Formatting stopped with ${count(this.#left.length, "file")} left: ${some(this.#left, 3)}.`);
    }
  }
}

/** `files` are absolute. The gate is not asked: the commands are the user's own, and OpenCode asks nothing for them. */
export async function formatFiles(files: string[], formatting: Formatting, services: Services): Promise<void> {
  const known = new Set(formatting.formatters.flatMap(({ extensions }) => extensions));
  const wanted = files.filter((file) => known.has(extname(file)));
  const pass = new Pass(formatting, services);
  const queue = wanted.values();
  const work = async (): Promise<void> => {
    for (const file of queue) await pass.format(file);
  };
  await Promise.all(Array.from({ length: atOnce }, work));
  pass.report();
}
