import { stripVTControlCharacters } from "node:util";
import { invalid } from "../../core/errors.js";
import { asBuffer } from "../../core/frames.js";
import { check, refuseArguments, word } from "../../core/validate.js";
import type { Context } from "../context.js";
import { commandResult, reportOutcome } from "../shell/client.js";
import type { Scripts } from "./contract.js";
import { scriptOperations, serviceCommand } from "./contract.js";

function createService({ host, calls }: Context): Scripts["service"] {
  return {
    start: calls.define("scripts.service.start", (given, options) => {
      const isEntry = typeof given !== "object" || given === null;
      const what = isEntry ? check(word, given, "entry") : check(serviceCommand, given, "what");
      return host.call(scriptOperations.startService, { what, options });
    }),
    status: calls.define("scripts.service.status", (id, options) =>
      host.call(scriptOperations.serviceStatus, { id, options }),
    ),
    logs: calls.define("scripts.service.logs", async (id) => {
      const { data } = await host.call(scriptOperations.serviceLogs, { id });
      return stripVTControlCharacters(asBuffer(data).toString());
    }),
    stop: calls.define("scripts.service.stop", (id) => host.call(scriptOperations.stopService, { id })),
    list: calls.define("scripts.service.list", (...given: unknown[]) => {
      refuseArguments(given);
      return host.call(scriptOperations.listServices, {});
    }),
  };
}

export function createScripts(context: Context): Scripts {
  const { host, calls } = context;
  return {
    project: calls.define("scripts.project", (...given: unknown[]) => {
      refuseArguments(given, "The source root is fixed.");
      return host.call(scriptOperations.project, {});
    }),
    install: calls.define("scripts.install", (given, ...more: unknown[]) => {
      if (typeof given === "string" || Array.isArray(given) || more.some((value) => value !== undefined))
        throw invalid("it takes one object, of names and versions.", 'Write scripts.install({ name: "latest" }).');
      return host.call(scriptOperations.install, { dependencies: given });
    }),
    run: calls.define("scripts.run", async (entry, options) => {
      const isChecked = calls.transaction !== undefined;
      const { command, logPath, ...reply } = await host.call(scriptOperations.run, { entry, options });
      const result = Object.assign(commandResult(command, reply), { logPath });
      // The whole command line is mostly the job's path, so a note names the entry.
      reportOutcome(context, { ...result, command: `node ${entry}` }, isChecked, reply);
      return result;
    }),
    service: createService(context),
  };
}
