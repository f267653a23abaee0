import * as z from "zod/mini";
import { environment, milliseconds, positive, text, word } from "../../core/validate.js";
import type { CommandReply } from "../host.js";
import type { InstallResult, Place, Service, ServiceCommand, ServiceOptions } from "../types/jobs.js";

type NoArguments = Record<string, never>;

/** What a named sandbox's own SDK asks of its host. */
export const sandboxOperations = ["fs.read", "fs.stat", "fs.write", "search.scan", "shell.run"] as const;

export interface JobOperations {
  "job.dir": [NoArguments, string];
  "job.cleanup": [NoArguments, undefined];
  "scripts.project": [NoArguments, { root: string; sourceRoot: string }];
  "scripts.install": [{ dependencies?: Record<string, string> }, InstallResult];
  "scripts.run": [
    { entry: string; argv?: string[]; timeout?: number },
    CommandReply & { command: string; logPath: string },
  ];
  "scripts.service.start": [({ entry: string } | ServiceCommand) & ServiceOptions, Service];
  "scripts.service.status": [{ id: string; wait?: number }, Service];
  "scripts.service.stop": [{ id: string }, Service];
  "scripts.service.list": [NoArguments, Service[]];
  "sandbox.create": [{ name: string; network?: boolean }, undefined];
  "sandbox.open": [{ name: string }, undefined];
  "sandbox.list": [NoArguments, string[]];
  "sandbox.delete": [{ name: string }, undefined];
  "sandbox.copy": [{ from: Place; to: Place; transaction?: number }, undefined];
  /** Bytes travel only at the top of a message, so the inner request's `data` is beside it. */
  "sandbox.call": [
    {
      name: string;
      operation: (typeof sandboxOperations)[number];
      request: Record<string, unknown>;
      data?: Uint8Array;
    },
    unknown,
  ];
}

// The SDK checks these to word its errors, and the host because it trusts no runner.
export const specs = z.record(z.string(), text);
export const argv = z.array(text.check(z.regex(/^[^\0]*$/, "free of NUL characters")));
export const wait = z.number().check(z.minimum(0));
export const serviceCommand = z.strictObject({ command: word, cwd: z.optional(word), env: z.optional(environment) });
export const ready = z.partial(
  z.strictObject({
    port: positive.check(z.maximum(65_535)),
    log: word.check(z.maxLength(1_000)),
    timeout: milliseconds,
  }),
);
export const sandboxPlace = z.strictObject({ sandbox: text, path: word });
