import crypto from "node:crypto";
import os from "node:os";
import path from "node:path";
import { once } from "../core/once.js";
import { createAgent } from "./agent/client.js";
import { createCode } from "./code/client.js";
import type { Context } from "./context.js";
import { createDb } from "./db/client.js";
import { createForks } from "./fork/client.js";
import { createFs } from "./fs/client.js";
import { createGit } from "./git/client.js";
import { createHelp } from "./help/client.js";
import type { View } from "./host.js";
import { createImage } from "./image/client.js";
import { createJob } from "./job/client.js";
import { createMemory } from "./memory/client.js";
import { createSandboxes } from "./sandbox/client.js";
import { createScripts } from "./scripts/client.js";
import type { Sdk } from "./sdk.js";
import { createSearch } from "./search/client.js";
import { createShell } from "./shell/client.js";
import { createTools } from "./tools/client.js";

/** The SDK over any host, less the members that only a run has. */
type Members = Omit<Sdk, "inputs" | "state">;
export type Makers = { [Name in keyof Members]: () => Members[Name] };

/** Each member is made when it is first asked for, because a worker sets up its globals before it knows `view`. */
export function sdkMakers(view: View, context: Context): Makers {
  const lazy = <T extends object>(create: (context: Context) => T): (() => T) => once(() => create(context));
  // The short names are copies, which stay as they are if a script changes the namespace.
  const withCopy = <T extends object>(create: (context: Context) => T): (() => { whole: T; copy: T }) =>
    lazy((made) => {
      const whole = create(made);
      return { whole, copy: { ...whole } };
    });
  const fs = withCopy(createFs);
  const search = withCopy(createSearch);
  const shell = withCopy(createShell);
  const bash = (): Sdk["bash"] => shell().whole;
  return {
    fs: () => fs().whole,
    search: () => search().whole,
    bash,
    sh: bash,
    $: bash,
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
    crypto: () => crypto,
    os: lazy(({ host }) => ({ ...os, tmpdir: () => host.view.tmp })),
    directory: () => view.directory,
    worktree: () => view.worktree,
    tmp: () => view.tmp,
    sessionID: () => view.sessionID,
  };
}

export function assembleSdk(context: Context): Members {
  const makers = Object.entries(sdkMakers(context.host.view, context));
  return Object.fromEntries(makers.map(([name, make]) => [name, make()])) as Members;
}
