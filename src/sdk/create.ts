import path from "node:path";
import { once } from "../core/once.js";
import type { Context } from "./context.js";
import type { View } from "./host.js";
import {
  createAgent,
  createCode,
  createDb,
  createForks,
  createFs,
  createGit,
  createHelp,
  createImage,
  createJob,
  createMemory,
  createSandboxes,
  createScripts,
  createSearch,
  createShell,
  createTools,
  nodeCrypto,
  nodeOs,
} from "./parts.js";
import type { Sdk } from "./sdk.js";

/** The SDK over any host, less the members that only a run has. */
type Members = Omit<Sdk, "inputs" | "state">;
export type Makers = { [Name in keyof Members]: () => Members[Name] };

/** Nothing is made before it is asked for, so a script pays only for the namespaces that it uses. */
export function sdkMakers(view: View, context: () => Context): Makers {
  const lazy = <T extends object>(create: (context: Context) => T): (() => T) => once(() => create(context()));
  // The short names are copies, which stay as they are if a script changes the namespace.
  const withCopy = <T extends object>(create: (context: Context) => T): (() => { whole: T; copy: T }) =>
    lazy((made) => {
      const whole = create(made);
      return { whole, copy: { ...whole } };
    });
  const [fs, search, shell] = [withCopy(createFs), withCopy(createSearch), withCopy(createShell)];
  const bash = (): Sdk["bash"] => shell().whole;
  return {
    fs: () => fs().whole,
    search: () => search().whole,
    ...{ bash, sh: bash, $: bash },
    git: lazy(createGit),
    read: () => fs().copy.read,
    write: () => fs().copy.write,
    edit: () => fs().copy.edit,
    replace: () => fs().copy.replace,
    patch: () => fs().copy.patch,
    exists: () => fs().copy.exists,
    glob: () => search().copy.glob,
    grep: () => search().copy.grep,
    exec: () => shell().copy.exec,
    code: lazy(createCode),
    job: lazy(createJob),
    scripts: lazy(createScripts),
    sandbox: lazy(createSandboxes),
    tools: lazy(createTools),
    help: lazy(createHelp),
    agent: lazy(createAgent),
    db: lazy(createDb),
    memory: lazy(createMemory),
    fork: lazy(createForks),
    image: lazy(createImage),
    path: () => path,
    crypto: nodeCrypto,
    os: lazy(({ host }) => nodeOs(() => host.view.tmp)),
    directory: () => view.directory,
    worktree: () => view.worktree,
    tmp: () => view.tmp,
    sessionID: () => view.sessionID,
  };
}

export function assembleSdk(context: Context): Members {
  const makers = Object.entries(sdkMakers(context.host.view, () => context));
  return Object.fromEntries(makers.map(([name, make]) => [name, make()])) as Members;
}
