import { randomUUID } from "node:crypto";
import * as z from "zod/mini";
import { defaults, limits } from "../../core/limits.js";
import { shownPath } from "../../core/paths.js";
import { clip, oneLine, some } from "../../core/text.js";
import { milliseconds, word } from "../../core/validate.js";
import type { Job } from "../../jobs/job.js";
import { locateEntry } from "../../jobs/scripts/entry.js";
import { install } from "../../jobs/scripts/install.js";
import { checkSpecs } from "../../jobs/scripts/manifest.js";
import { findNode } from "../../jobs/scripts/programs.js";
import { scriptEnvironment, scriptsOf, setUpScripts, writeLog } from "../../jobs/scripts/project.js";
import { commandLine } from "../../policy/shell-words.js";
import { explainFailure } from "../../sandbox/explain.js";
import { npmrcPath } from "../../sandbox/user-settings.js";
import type { Reply, Request } from "../../sdk/host.js";
import { argv, specs } from "../../sdk/jobs/operations.js";
import type { Handlers } from "../handler.js";
import type { Scope } from "../scope.js";

export interface Program {
  job: Job;
  /** What the gate was asked for. */
  command: string;
  argv: string[];
  cwd: string;
  env?: Record<string, string>;
}

/** An entry as a program that has passed the gate. */
export async function admitEntry(scope: Scope, entry: string, args: string[] = []): Promise<Program> {
  const { site, session } = scope;
  const seen = site.jobs.peek(session);
  const file = locateEntry(seen && scriptsOf(seen), entry);
  const node = await findNode(scope.bwrap);
  // With the job's path in it, so that a rule for one of the project's own files does not fit.
  const command = commandLine(["node", shownPath(site.project, file), ...args]);
  await scope.access.command(command);
  const job = await site.jobs.open(session);
  const project = setUpScripts(job);
  const env = scriptEnvironment(project, site.project.worktree);
  return { job, command, argv: [node, locateEntry(project, entry), ...args], cwd: project.root, env };
}

async function run(
  scope: Scope,
  { entry, argv: args, timeout }: Request<"scripts.run">,
): Promise<Reply<"scripts.run">> {
  const { job, command, argv: line, cwd, env } = await admitEntry(scope, entry, args);
  const [setup] = await Promise.all([
    scope.site.sandbox.forCommands(scope.session.tmp, scope.access.writableFolders()),
    scope.recorder.beforeCommand(),
  ]);
  // A sandbox of its own, so that its end takes even the children that left its process group.
  const sandbox = { key: randomUUID(), setup: async () => setup };
  let left: string[] = [];
  const reply = await scope.commands.run(line, { label: command, cwd, env, timeout, sandbox }).finally(async () => {
    left = await scope.commands.endSandbox(sandbox.key);
  });
  const { data, split, exitCode, timedOut, durationMs } = reply;
  if (left.length > 0 && !timedOut) {
    const names = some(
      left.map((text) => oneLine(text, 60)),
      3,
    );
    scope.note(`Ended what ${entry} left running: ${names}. scripts.service.start() keeps a process running.`);
  }
  const profile = exitCode === 0 ? undefined : setup.confinement?.profile;
  const why =
    profile && explainFailure(profile, scope.site.project.worktree, "", Buffer.from(data.subarray(-4_000)).toString());
  if (why) scope.note(why);
  const ending = `\n[${timedOut ? "timed out, " : ""}exit code ${exitCode}, ${durationMs} ms]\n`;
  const parts = [`$ ${command}\n[stdout]\n`, data.subarray(0, split), "\n[stderr]\n", data.subarray(split), ending];
  const log = Buffer.concat(parts.map((part) => (typeof part === "string" ? Buffer.from(part) : part)));
  return { ...reply, command, logPath: writeLog(scriptsOf(job), entry.replace(/\.mjs$/, ""), log) };
}

async function installFor(
  scope: Scope,
  { dependencies = {} }: Request<"scripts.install">,
): Promise<Reply<"scripts.install">> {
  const { site, session, commands, bwrap, signal } = scope;
  const wanted = Object.entries(checkSpecs(dependencies)).map(([name, spec]) => `${name}@${spec}`);
  const command = commandLine(["npm", "install", ...wanted]);
  await findNode(bwrap);
  await scope.access.command(command);
  return install(site.project, setUpScripts(await site.jobs.open(session)), dependencies, {
    ...{ bwrap, signal, network: site.network, npmrc: npmrcPath() },
    timeLimit: () => commands.timeoutFor(scope.run ? undefined : defaults.maxTimeout),
    onNpm(exitCode, durationMs) {
      if (commands.records.length < limits.recordedCommands)
        commands.records.push({ command: clip(command, 10_000), exitCode, durationMs });
    },
  });
}

export const scriptHandlers: Handlers<"scripts.project" | "scripts.install" | "scripts.run"> = {
  "scripts.project": {
    schema: z.object({}),
    async run({ site, session }) {
      const { root, sourceRoot } = setUpScripts(await site.jobs.open(session), true);
      return { root, sourceRoot };
    },
  },
  "scripts.install": { schema: z.object({ dependencies: z.optional(specs) }), run: installFor },
  "scripts.run": { schema: z.object({ entry: word, argv: z.optional(argv), timeout: z.optional(milliseconds) }), run },
};
