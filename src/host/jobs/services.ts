import * as z from "zod/mini";
import { CodeModeError, invalid } from "../../core/errors.js";
import { clip } from "../../core/text.js";
import { word } from "../../core/validate.js";
import { setUpScripts } from "../../jobs/scripts/project.js";
import type { Request } from "../../sdk/host.js";
import { argv, ready, serviceCommand, wait } from "../../sdk/jobs/operations.js";
import type { Service, ServiceCommand } from "../../sdk/types/jobs.js";
import { locateFolder, shellArgv } from "../commands/shell.js";
import type { Handlers } from "../handler.js";
import type { Scope } from "../scope.js";
import { admitEntry, type Program } from "./scripts.js";

async function admitCommand(scope: Scope, { command, cwd: given, env }: ServiceCommand): Promise<Program> {
  const cwd = given === undefined ? undefined : locateFolder(scope.space, given);
  await scope.access.command(command, { env, cwd });
  const job = await scope.site.jobs.open(scope.session);
  setUpScripts(job);
  return { job, command, argv: shellArgv(command), cwd: cwd?.real ?? scope.site.project.directory, env };
}

/** A name with a space can be an entry, but not one that starts like "node server.mjs". */
const looksLikeCommand = (entry: string): boolean =>
  entry.endsWith(".mjs") ? /^(node|bun|deno|npx|tsx) /.test(entry) : /\s/.test(entry) || !/\.\w+$/.test(entry);

function refuseUnusable({ site }: Scope, request: Request<"scripts.service.start">): void {
  if (process.platform !== "linux")
    throw new CodeModeError("UNSUPPORTED", "services run only on Linux.", 'bash("server &") lasts until the run ends.');
  if ("entry" in request && looksLikeCommand(request.entry)) {
    const hint = `To run a command, pass { command: ${JSON.stringify(clip(request.entry, 200))} }.`;
    throw invalid("a string names a .mjs entry under sourceRoot, not a command.", hint);
  }
  if ("command" in request && request.argv?.length)
    throw invalid("argv is for an entry.", "Put the arguments in the command.");
  const { port, log, timeout } = request.ready ?? {};
  if (timeout !== undefined && port === undefined && log === undefined)
    throw invalid("ready has nothing to wait for.", "Give ready.port or ready.log.");
  if (port !== undefined && !site.network)
    throw invalid("ready.port cannot be reached, because sandbox.network is off.", "Wait for ready.log.");
}

async function start(scope: Scope, request: Request<"scripts.service.start">): Promise<Service> {
  refuseUnusable(scope, request);
  const { job, ...program } = await ("entry" in request
    ? admitEntry(scope, request.entry, request.argv)
    : admitCommand(scope, request));
  const [setup] = await Promise.all([
    scope.site.sandbox.forCommands(scope.session.tmp, scope.access.writableFolders()),
    scope.recorder.beforeCommand(),
  ]);
  const awaited = { ...request.ready, timeout: scope.commands.timeoutFor(request.ready?.timeout) };
  return scope.site.jobs.services.start(job, { ...program, setup, sessionID: scope.session.id }, awaited, scope.signal);
}

const options = { argv: z.optional(argv), ready: z.optional(ready) };

export const serviceHandlers: Handlers<`scripts.service.${"start" | "status" | "stop" | "list"}`> = {
  "scripts.service.start": {
    schema: z.union(
      [z.object({ entry: word, ...options }), z.extend(serviceCommand, options)],
      "an entry or a command",
    ),
    run: start,
  },
  "scripts.service.status": {
    schema: z.object({ id: word, wait: z.optional(wait) }),
    run: ({ site: { jobs }, session, commands, signal }, { id, wait: ms }) =>
      jobs.services.status(jobs.peek(session), session.id, id, ms && commands.timeoutFor(ms), signal),
  },
  "scripts.service.stop": {
    schema: z.object({ id: word }),
    run: ({ site: { jobs }, session }, { id }) => jobs.services.stop(jobs.peek(session), session.id, id),
  },
  "scripts.service.list": {
    schema: z.object({}),
    run: async ({ site: { jobs }, session }) => jobs.services.list(jobs.peek(session), session.id),
  },
};
