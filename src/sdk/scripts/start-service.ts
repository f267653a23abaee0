import { CodeModeError, invalid } from "../../core/errors.js";
import { clip } from "../../core/text.js";
import { setUpScripts } from "../../jobs/scripts/project.js";
import { mayRun } from "../../policy/needs.js";
import type { Allowances } from "../../sandbox/profiles.js";
import { shellArgv } from "../../sandbox/shell.js";
import type { Call, Plan } from "../handler.js";
import type { InputOf } from "../operation.js";
import { refuseBlockedService } from "../shell/leave.js";
import type { Service, ServiceOptions, scriptOperations } from "./contract.js";
import type { Program } from "./entry.js";
import { planEntry } from "./entry.js";

type ServiceRequest = InputOf<typeof scriptOperations.startService>;
type Starting = Pick<
  Call,
  "project" | "workspace" | "jobs" | "session" | "commands" | "sandbox" | "enforcer" | "signal"
>;

/** A name with a space can be an entry, but not one that starts like "node server.mjs". */
const looksLikeCommand = (entry: string): boolean =>
  entry.endsWith(".mjs") ? /^(node|bun|deno|npx|tsx) /.test(entry) : /\s/.test(entry) || !/\.\w+$/.test(entry);

function refuseUnusable({ what, options: { argv, ready } = {} }: ServiceRequest, { network }: Allowances): void {
  if (process.platform !== "linux")
    throw new CodeModeError("UNSUPPORTED", "services run only on Linux.", 'bash("server &") lasts until the run ends.');
  if (typeof what === "string" && looksLikeCommand(what)) {
    const hint = `To run a command, pass { command: ${JSON.stringify(clip(what, 200))} }.`;
    throw invalid("a string names a .mjs entry under sourceRoot, not a command.", hint);
  }
  if (typeof what !== "string" && argv?.length)
    throw invalid("argv is for an entry.", "Put the arguments in the command.");
  const { port, log, timeout } = ready ?? {};
  if (timeout !== undefined && port === undefined && log === undefined)
    throw invalid("ready has nothing to wait for.", "Give ready.port or ready.log.");
  if (port !== undefined && !network)
    throw invalid("ready.port cannot be reached, because sandbox.network is off.", "Wait for ready.log.");
}

async function start(
  command: string,
  { job, ...program }: Program,
  ready: ServiceOptions["ready"],
  call: Starting,
): Promise<Service> {
  const { workspace, jobs, session, commands, signal } = call;
  const place = workspace.layout.commandPlace(undefined, command);
  await refuseBlockedService(command, program.env, { ...place, cwd: program.cwd }, call);
  const [setup] = await Promise.all([place.setup(), place.before?.(signal, command)]);
  // A service outlives the run, so its end is never heard of.
  place.onStart?.(command, program.cwd);
  const awaited = { ...ready, timeout: commands.timeoutFor(ready?.timeout) };
  return jobs.services.start(job, { ...program, command, setup, sessionID: session.id }, awaited, signal);
}

export async function planService(request: ServiceRequest, call: Starting): Promise<Plan<Service>> {
  refuseUnusable(request, call.sandbox.allowances);
  const { what, options: { argv = [], ready } = {} } = request;
  if (typeof what === "string") {
    const { command, open } = await planEntry(what, argv, call);
    return { needs: [mayRun(command)], run: async () => start(command, await open(), ready, call) };
  }
  const { command, env } = what;
  return {
    needs: [mayRun(command, what)],
    async run([cwd]) {
      const job = await call.jobs.open(call.session);
      setUpScripts(job);
      return start(
        command,
        { job, argv: shellArgv(command), cwd: cwd?.real ?? call.project.directory, env },
        ready,
        call,
      );
    },
  };
}
