import * as z from "zod/mini";
import { CodeModeError } from "../../core/errors.js";
import { bytes, check, flag, natural, text, word } from "../../core/validate.js";
import { sandboxSetup } from "../../jobs/sandboxes/setup.js";
import {
  checkName,
  createSandbox,
  deleteSandbox,
  findSandbox,
  makeFolders,
  type NamedSandbox,
  sandboxNames,
} from "../../jobs/sandboxes/store.js";
import type { CommandSetup } from "../../sandbox/command-setup.js";
import type { CommandReply, CommandRequest, Operation, Request } from "../../sdk/host.js";
import { sandboxOperations, sandboxPlace } from "../../sdk/jobs/operations.js";
import type { Place } from "../../sdk/types/jobs.js";
import { commandSchema, locateFolder, shellArgv } from "../commands/shell.js";
import { changeHandlers } from "../files/changes.js";
import { readHandlers } from "../files/reads.js";
import { searchHandlers } from "../files/search.js";
import type { Handler, Handlers } from "../handler.js";
import type { Scope } from "../scope.js";
import { copyBetween, type End, projectEnd } from "./sandbox-copy.js";
import { sandboxSpace } from "./sandbox-space.js";

const fileHandlers = { ...readHandlers, ...changeHandlers, ...searchHandlers };

async function requireBwrap({ site }: Scope): Promise<string> {
  const { bwrap, why } = await site.confining();
  if (bwrap) return bwrap;
  const remedy = site.options.sandbox?.mode === "off" ? ' Set it to "auto" to use them.' : "";
  throw new CodeModeError(
    "UNSUPPORTED",
    `sandboxes need bwrap: ${why}${remedy}`,
    "Tell the user, or experiment in tmp.",
  );
}

/** The name is looked for before the job is taken, so that a wrong one makes nothing. */
async function open(scope: Scope, name: string): Promise<NamedSandbox> {
  const { site, session } = scope;
  await requireBwrap(scope);
  findSandbox(site.jobs.peek(session), name);
  const box = findSandbox(await site.jobs.open(session), name);
  makeFolders(box);
  return box;
}

async function create(scope: Scope, { name, network }: Request<"sandbox.create">): Promise<undefined> {
  const { site, session } = scope;
  await requireBwrap(scope);
  checkName(name);
  if (network && !site.network)
    throw new CodeModeError("DENIED", "sandbox.network is off.", "Tell the user if the network is needed.");
  const box = createSandbox(await site.jobs.open(session), name, network ?? false);
  if (network !== undefined && box.network !== network)
    scope.note(`The sandbox ${name} already exists, with network: ${box.network}. Delete it first to change that.`);
}

async function bash(scope: Scope, box: NamedSandbox, request: CommandRequest): Promise<CommandReply> {
  const { command, cwd = ".", env, timeout, maxBuffer, data } = request;
  const { site, access } = scope;
  const { seesProject } = access;
  const space = sandboxSpace(site.project, box);
  locateFolder(space, cwd);
  await access.command(command, { env });
  const start = space.inside(cwd);
  if (!seesProject && `${start} ${command}`.includes("/workspace"))
    scope.note("/workspace is empty for commands, because the rules restrict reading. sandbox.copy() brings files in.");
  const setup = async (): Promise<CommandSetup> =>
    sandboxSetup(site.project, box, { bwrap: await requireBwrap(scope), seesProject, network: site.network });
  const sandbox = { key: box.folder, setup };
  return scope.commands.run(shellArgv(command), {
    label: command,
    cwd: start,
    env,
    timeout,
    maxBuffer,
    input: data,
    sandbox,
  });
}

async function call(scope: Scope, { name, operation, request, data }: Request<"sandbox.call">): Promise<unknown> {
  const box = await open(scope, name);
  const whole = { ...request, data };
  if (operation === "shell.run") return bash(scope, box, check(commandSchema, whole, "options"));
  const handler = fileHandlers[operation] as Handler<Operation>;
  return handler.run(scope, check(handler.schema, whole, "options"), sandboxSpace(scope.site.project, box));
}

async function endOf(scope: Scope, place: Place): Promise<End> {
  if (typeof place === "string") return projectEnd(scope, place);
  return { path: place.path, space: sandboxSpace(scope.site.project, await open(scope, place.sandbox)) };
}

const named = z.object({ name: text });
const place = z.union([word, sandboxPlace], "a path or { sandbox, path }");

export const sandboxHandlers: Handlers<`sandbox.${"create" | "open" | "list" | "delete" | "copy" | "call"}`> = {
  "sandbox.create": { schema: z.extend(named, { network: z.optional(flag) }), run: create },
  "sandbox.open": { schema: named, run: async (scope, { name }) => void (await open(scope, name)) },
  "sandbox.list": {
    schema: z.object({}),
    async run(scope) {
      await requireBwrap(scope);
      return sandboxNames(scope.site.jobs.peek(scope.session));
    },
  },
  "sandbox.delete": {
    schema: named,
    async run(scope, { name }) {
      const { site, session, commands } = scope;
      await requireBwrap(scope);
      await commands.endSandbox(findSandbox(site.jobs.peek(session), name).folder);
      const job = await site.jobs.open(session);
      await deleteSandbox(job, findSandbox(job, name));
    },
  },
  "sandbox.copy": {
    schema: z.object({ from: place, to: place, transaction: z.optional(natural) }),
    async run(scope, { from, to, transaction }) {
      await requireBwrap(scope);
      return copyBetween(scope, await endOf(scope, from), await endOf(scope, to), transaction);
    },
  },
  "sandbox.call": {
    schema: z.extend(named, {
      operation: z.enum(sandboxOperations),
      request: z.record(z.string(), z.unknown()),
      data: z.optional(bytes),
    }),
    run: call,
  },
};
