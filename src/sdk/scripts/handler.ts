import { randomUUID } from "node:crypto";
import { oneLine, some } from "../../core/text.js";
import { install, installCommand, installSetup } from "../../jobs/scripts/install.js";
import { checkSpecs } from "../../jobs/scripts/manifest.js";
import { scriptsOf, setUpScripts, writeLog } from "../../jobs/scripts/project.js";
import { mayRun } from "../../policy/needs.js";
import type { Call } from "../handler.js";
import { serve } from "../handler.js";
import type { OutputOf } from "../operation.js";
import { scriptOperations } from "./contract.js";
import type { PlannedEntry } from "./entry.js";
import { planEntry } from "./entry.js";
import { planService } from "./start-service.js";

type Running = Pick<Call, "workspace" | "commands" | "signal" | "note">;

async function runEntry(
  entry: string,
  planned: PlannedEntry,
  timeout: number | undefined,
  call: Running,
): Promise<OutputOf<typeof scriptOperations.run>> {
  const { workspace, commands, signal, note } = call;
  const { command } = planned;
  const { job, argv, cwd, env } = await planned.open();
  // A sandbox of its own, so that its end takes even the children that left its process group.
  const place = { ...workspace.layout.commandPlace(undefined, command), key: randomUUID(), cwd };
  let left: string[] = [];
  const reply = await commands.run(argv, place, { label: command, env, timeout, signal }).finally(async () => {
    left = await commands.endSandbox(place.key);
  });
  const { data, split, exitCode, timedOut, durationMs } = reply;
  if (left.length > 0 && !timedOut) {
    const names = left.map((text) => oneLine(text, 60));
    note(`Ended what ${entry} left running: ${some(names, 3)}. scripts.service.start() keeps a process running.`);
  }
  const ending = `\n[${timedOut ? "timed out, " : ""}exit code ${exitCode}, ${durationMs} ms]\n`;
  const parts = [`$ ${command}\n[stdout]\n`, data.subarray(0, split), "\n[stderr]\n", data.subarray(split), ending];
  const log = Buffer.concat(parts.map((part) => (typeof part === "string" ? Buffer.from(part) : part)));
  return { ...reply, command, logPath: writeLog(scriptsOf(job), entry.replace(/\.mjs$/, ""), log) };
}

export const scriptHandlers = serve(scriptOperations, {
  async project(_, { jobs, session }) {
    const { root, sourceRoot } = setUpScripts(await jobs.open(session), true);
    return { root, sourceRoot };
  },
  async install({ dependencies = {} }, call) {
    const { project, jobs, session } = call;
    const command = installCommand(checkSpecs(dependencies));
    const setup = await installSetup(call, command);
    return {
      needs: [mayRun(command)],
      run: async () => install(project, setUpScripts(await jobs.open(session)), dependencies, setup),
    };
  },
  async run({ entry, options: { argv = [], timeout } = {} }, call) {
    const planned = await planEntry(entry, argv, call);
    return { needs: [mayRun(planned.command)], run: () => runEntry(entry, planned, timeout, call) };
  },
  startService: planService,
  serviceStatus({ id, options: { wait } = {} }, { jobs, session, commands, signal }) {
    return jobs.services.status(jobs.peek(session), session.id, id, wait && commands.timeoutFor(wait), signal);
  },
  serviceLogs: async ({ id }, { jobs, session }) => ({ data: jobs.services.logs(jobs.peek(session), session.id, id) }),
  stopService: ({ id }, { jobs, session }) => jobs.services.stop(jobs.peek(session), session.id, id),
  listServices: async (_, { jobs, session }) => jobs.services.list(jobs.peek(session), session.id),
});
