import { dirname, join, sep } from "node:path";
import { CodeModeError } from "../../core/errors.js";
import type { Target } from "../../core/paths.js";
import { below, shownPath } from "../../core/paths.js";
import { inSlices } from "../../core/queues.js";
import { some } from "../../core/text.js";
import { exchangeLayout, sandboxLayout } from "../../jobs/sandboxes/layout.js";
import {
  checkName,
  createSandbox,
  deleteSandbox,
  findSandbox,
  makeFolders,
  sandboxNames,
} from "../../jobs/sandboxes/store.js";
import { mayReach } from "../../policy/needs.js";
import type { Enforcer } from "../../sandbox/enforcer.js";
import type { SandboxPlan } from "../../sandbox/plan.js";
import type { Member, Workspace } from "../../workspace/workspace.js";
import type { Call } from "../handler.js";
import { serve } from "../handler.js";
import type { Place } from "./contract.js";
import { sandboxOperations } from "./contract.js";

type Opening = Pick<Call, "project" | "workspace" | "jobs" | "session" | "sandbox" | "access" | "note">;

/** The second is where an older tool kept its sandboxes. */
const neverCopied = ["jobs", "sandboxes"].map((name) => join(sep, ".agents", name));

async function requireBwrap(sandbox: SandboxPlan): Promise<Enforcer> {
  const { enforcer, why } = await sandbox.confining();
  if (enforcer?.hasMounts) return enforcer;
  const remedy = sandbox.options.mode === "off" ? ' Set it to "auto" to use them.' : "";
  throw new CodeModeError(
    "UNSUPPORTED",
    `sandboxes need bwrap: ${why}${remedy}`,
    "Tell the user, or experiment in tmp.",
  );
}

/** The name is looked for before the job is taken, so that a wrong one makes nothing. */
export async function openSandbox(
  name: string,
  { project, workspace, jobs, session, sandbox, access, note }: Opening,
): Promise<Workspace> {
  const enforcer = await requireBwrap(sandbox);
  findSandbox(jobs.peek(session), name);
  const box = findSandbox(await jobs.open(session), name);
  makeFolders(box);
  const permissions = { enforcer, seesProject: access.seesProject, network: sandbox.allowances.network };
  return workspace.withLayout(sandboxLayout(project, box, permissions, note));
}

async function endOf(place: Place, call: Opening): Promise<{ workspace: Workspace; path: string }> {
  const { project, workspace } = call;
  if (typeof place === "string")
    return { workspace: workspace.withLayout(exchangeLayout(project, workspace.layout)), path: place };
  return { workspace: await openSandbox(place.sandbox, call), path: place.path };
}

/** As in a search, one .env in a folder does not keep the rest from being used. */
async function readableMembers(root: Target, members: Member[], { project, access, note }: Opening): Promise<Member[]> {
  if (root.zone === "scratch") return members;
  const asksForAll = access.gate.policy("read")[0].action === "ask";
  const kept = new Set([root.real]);
  const paths = members.map(([name]) => below(root.real, name));
  await access.reviewReads(paths);
  await inSlices(paths.toReversed(), (path) => {
    if (kept.has(path) || access.mayRead(path, asksForAll)) kept.add(path).add(dirname(path));
  });
  const topmost = paths.filter((path) => !kept.has(path) && kept.has(dirname(path)));
  const leftOut = new Set(topmost.map((path) => shownPath(project, path).replace(/(?<=\.git\/objects)\/.*/, "")));
  if (leftOut.size > 0)
    note(`The copy left out what the read rules do not allow outright: ${some([...leftOut].sort())}.`);
  return members.filter((_, index) => kept.has(paths[index] as string));
}

export const sandboxHandlers = serve(sandboxOperations, {
  async create({ name, options: { network } = {} }, { sandbox, jobs, session, note }) {
    await requireBwrap(sandbox);
    checkName(name);
    if (network) sandbox.refuseWithoutNetwork();
    const box = createSandbox(await jobs.open(session), name, network ?? false);
    if (network !== undefined && box.network !== network)
      note(`The sandbox ${name} already exists, with network: ${box.network}. Delete it first to change that.`);
  },
  async open({ name }, call) {
    await openSandbox(name, call);
  },
  async list(_, { sandbox, jobs, session }) {
    await requireBwrap(sandbox);
    return sandboxNames(jobs.peek(session));
  },
  async delete({ name }, { sandbox, jobs, session, commands }) {
    await requireBwrap(sandbox);
    await commands.endSandbox(findSandbox(jobs.peek(session), name).folder);
    const job = await jobs.open(session);
    await deleteSandbox(job, findSandbox(job, name));
  },
  async copy(places, call) {
    await requireBwrap(call.sandbox);
    const from = await endOf(places.from, call);
    const to = await endOf(places.to, call);
    return {
      needs: [mayReach(from.path)],
      workspace: from.workspace,
      async run([found]) {
        const source = found as Target;
        const target = to.workspace.layout.locate(to.path, "change", true);
        const select = (members: Member[]): Promise<Member[]> => readableMembers(source, members, call);
        const options = { parents: true, folders: true, existing: "replace", skipped: neverCopied, select } as const;
        await to.workspace.apply({ kind: "copy", from: source, to: target, ...options }, call);
      },
    };
  },
});
