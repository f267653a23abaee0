import * as z from "zod/mini";
import { invalid } from "../../core/errors.js";
import { check, milliseconds, optionsOf, word } from "../../core/validate.js";
import type { Context } from "../context.js";
import { commandResult, reportOutcome } from "../shell/shell.js";
import type { Scripts } from "../types/jobs.js";
import { argv, ready, serviceCommand, specs, wait } from "./operations.js";

const runOptions = optionsOf({ argv, timeout: milliseconds });
const startOptions = optionsOf({ argv, ready });
const statusOptions = optionsOf({ wait });

export function refuseArguments(given: unknown[], hint?: string): void {
  if (given.some((value) => value !== undefined)) throw invalid("it takes no argument.", hint);
}

function createService({ host, calls }: Context): Scripts["service"] {
  return {
    start: calls.define("scripts.service.start", (what, given) => {
      const isEntry = typeof what !== "object" || what === null;
      const subject = isEntry ? { entry: check(word, what, "entry") } : check(serviceCommand, what, "what");
      return host.call("scripts.service.start", { ...subject, ...check(startOptions, given, "options") });
    }),
    status: calls.define("scripts.service.status", (id, given) =>
      host.call("scripts.service.status", { id: check(word, id, "id"), ...check(statusOptions, given, "options") }),
    ),
    stop: calls.define("scripts.service.stop", (id) =>
      host.call("scripts.service.stop", { id: check(word, id, "id") }),
    ),
    list: calls.define("scripts.service.list", (...given: unknown[]) => {
      refuseArguments(given);
      return host.call("scripts.service.list", {});
    }),
  };
}

export function createScripts(context: Context): Scripts {
  const { host, calls } = context;
  return {
    project: calls.define("scripts.project", (...given: unknown[]) => {
      refuseArguments(given, "The source root is fixed.");
      return host.call("scripts.project", {});
    }),
    install: calls.define("scripts.install", (given, ...more: unknown[]) => {
      if (typeof given === "string" || Array.isArray(given) || more.some((value) => value !== undefined))
        throw invalid("it takes one object, of names and versions.", 'Write scripts.install({ name: "latest" }).');
      return host.call("scripts.install", { dependencies: check(z.optional(specs), given, "dependencies") });
    }),
    run: calls.define("scripts.run", async (entry, given) => {
      const request = { entry: check(word, entry, "entry"), ...check(runOptions, given, "options") };
      const isChecked = calls.transaction !== undefined;
      const { command, logPath, ...reply } = await host.call("scripts.run", request);
      const result = { ...commandResult(command, reply), logPath };
      // The whole command line is mostly the job's path, so a note names the entry.
      reportOutcome(context, { ...result, command: `node ${entry}` }, isChecked);
      return result;
    }),
    service: createService(context),
  };
}
