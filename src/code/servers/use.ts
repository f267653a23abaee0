// The one way to a server: the permission for its command, a process that is ready and up to date, and a deadline.

import { setMaxListeners } from "node:events";
import { join, relative } from "node:path";
import { CodeModeError } from "../../core/errors.js";
import { untilAbort } from "../../core/queues.js";
import { scriptsOf } from "../../jobs/scripts/project.js";
import { commandLine } from "../../policy/shell-words.js";
import type { ServerCall } from "./call.js";
import type { ServerChoice } from "./find.js";
import { isInstalled, missingError, noServerError, serversFor } from "./find.js";
import { Inquiry } from "./inquiry.js";
import { python, servedLanguageOf } from "./languages.js";
import { installPyright } from "./own-pyright.js";
import { LanguageServer } from "./server.js";
import { changesBetween, isSetting, takeStamps } from "./stamps.js";
import { startServer } from "./start.js";
import type { Tree } from "./tree.js";

/** How long a server may take outside a run, where there is no deadline. */
const defaultTimeoutMs = 120_000;
/** The share of a run's remaining time that a server gets, so that the script hears why it failed. */
const shareOfRun = 0.9;

/** The servers for `path`, best first. With `mayInstall`, the last may be one that is not installed yet. */
export async function choicesFor(
  call: ServerCall,
  tree: Tree,
  path: string,
  mayInstall = false,
): Promise<ServerChoice[]> {
  const { languageServers, lspSetting, jobs, session, project } = call;
  const job = servedLanguageOf(path) === python ? jobs.peek(session) : undefined;
  const choices = await serversFor(tree, path, {
    option: languageServers.option,
    ofHost: lspSetting,
    jobPackages: job && join(tree.root, relative(project.worktree, scriptsOf(job).packages)),
    caches: project.caches,
  });
  return choices.filter(({ isAbsent }) => mayInstall || !isAbsent);
}

export const identityOf = ({ argv, root, env, initialization }: ServerChoice): string =>
  JSON.stringify([argv, root, env, initialization]);

function lateError({ name }: ServerChoice, ms: number, isEnded: boolean): CodeModeError {
  const message = `the language server ${name} did not answer within ${Math.ceil(ms / 1000)} s`;
  if (isEnded)
    return new CodeModeError(
      "LIMIT",
      `${message}, again, so it was ended.`,
      "This call changed nothing. Tell the user.",
    );
  const hint =
    "This call changed nothing. It may still be loading the project: call again, in a run with a longer timeout.";
  return new CodeModeError("LIMIT", `${message}.`, hint);
}

async function useOne<T>(
  call: ServerCall,
  tree: Tree,
  choice: ServerChoice,
  work: (inquiry: Inquiry) => Promise<T>,
): Promise<T> {
  if (!isInstalled(tree, choice)) throw missingError(choice);
  await untilAbort(call.access.command(commandLine(choice.command), { env: choice.env }), call.signal);
  if (choice.isAbsent) await installPyright(call);
  const pool = call.languageServers;
  const owner = { sessionID: call.session.id, workspace: tree.place.key };
  const key = JSON.stringify(owner) + identityOf(choice);

  async function upToDate(running: LanguageServer | undefined, signal: AbortSignal): Promise<LanguageServer> {
    const stamps = await takeStamps(tree, choice, signal);
    if (running?.connection.isAlive) {
      const changes = await changesBetween(running.stamps, stamps);
      if (![...changes.keys()].some((path) => isSetting(choice, path))) {
        await running.ready(signal);
        await running.tell(changes, stamps, tree, signal);
        return running;
      }
    }
    const server = new LanguageServer(choice, await startServer(call, tree, choice), tree, stamps);
    pool.keep(key, owner, server);
    await server.ready(signal);
    return server;
  }

  const turn = pool.inTurn(key, async (running) => {
    call.signal.throwIfAborted();
    const ms = call.remainingMs ? call.remainingMs() * shareOfRun : defaultTimeoutMs;
    const deadline = new AbortController();
    const wasLate = running?.connection.isAlive === true && running.wasLate;
    const timer = setTimeout(() => deadline.abort(lateError(choice, ms, wasLate)), ms);
    const signal = AbortSignal.any([call.signal, deadline.signal]);
    setMaxListeners(0, signal);
    try {
      return await work(new Inquiry(await upToDate(running, signal), tree, signal));
    } catch (error) {
      const isUnfit = !signal.aborted && pool.serverOf(key)?.isUsable === false;
      if (isUnfit || (deadline.signal.aborted && wasLate)) await pool.end(key);
      throw error;
    } finally {
      clearTimeout(timer);
      const server = pool.serverOf(key);
      if (server) server.wasLate = deadline.signal.aborted;
    }
  });
  return untilAbort(turn, call.signal);
}

const passedOver = Symbol("passed over");

/** Runs `work` with the first server for `path` that can find references, which a linter cannot, or else with the last. */
export async function useServer<T>(
  call: ServerCall,
  tree: Tree,
  path: string,
  work: (inquiry: Inquiry) => Promise<T>,
  mayInstall = true,
): Promise<T> {
  const choices = await choicesFor(call, tree, path, mayInstall);
  for (const choice of choices) {
    const isFit = ({ server }: Inquiry): boolean =>
      choice === choices.at(-1) || Boolean(server.capabilities.referencesProvider);
    const result = await useOne(call, tree, choice, async (inquiry) => (isFit(inquiry) ? work(inquiry) : passedOver));
    if (result !== passedOver) return result;
  }
  throw noServerError(path);
}
