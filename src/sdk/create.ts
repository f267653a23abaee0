import crypto from "node:crypto";
import os from "node:os";
import path from "node:path";
import { createAgent } from "./agent/client.js";
import { createCode } from "./code/client.js";
import type { Context } from "./context.js";
import { createDb } from "./db/client.js";
import { createForks } from "./fork/client.js";
import { createFs } from "./fs/client.js";
import { createGit } from "./git/client.js";
import { createHelp } from "./help/client.js";
import { createJob } from "./job/client.js";
import { createMemory } from "./memory/client.js";
import { createSandboxes } from "./sandbox/client.js";
import { createScripts } from "./scripts/client.js";
import type { Sdk } from "./sdk.js";
import { createSearch } from "./search/client.js";
import { createShell } from "./shell/client.js";
import { createTools } from "./tools/client.js";

/** The SDK over any host, less the members that only a run has. */
export function assembleSdk(context: Context): Omit<Sdk, "inputs" | "image" | "state"> {
  const { directory, worktree, tmp, sessionID } = context.host.view;
  const fs = createFs(context);
  const search = createSearch(context);
  const bash = createShell(context);
  const { read, write, edit, replace, patch, exists } = fs;
  return {
    ...{ fs, search, bash, sh: bash, $: bash, git: createGit(context) },
    ...{ read, write, edit, replace, patch, exists, ...search, exec: bash.exec },
    code: createCode(context),
    ...{ job: createJob(context), scripts: createScripts(context), sandbox: createSandboxes(context) },
    ...{ tools: createTools(context), help: createHelp(context) },
    agent: createAgent(context),
    ...{ db: createDb(context), memory: createMemory(context) },
    fork: createForks(context),
    ...{ path, crypto, os: { ...os, tmpdir: () => context.host.view.tmp } },
    ...{ directory, worktree, tmp, sessionID },
  };
}
