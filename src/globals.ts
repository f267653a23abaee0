// Types for a script kept in a file: /// <reference types="opencode-code-mode/globals" />
import type { Sdk } from "./sdk/sdk.js";

declare global {
  /** Every other global again, and Node's `crypto`, whose name the standard library's declarations have taken. */
  const sdk: Sdk;
  const fs: Sdk["fs"];
  const search: Sdk["search"];
  const bash: Sdk["bash"];
  const sh: Sdk["sh"];
  const $: Sdk["$"];
  const exec: Sdk["exec"];
  const git: Sdk["git"];
  const code: Sdk["code"];
  const state: Sdk["state"];
  const read: Sdk["read"];
  const write: Sdk["write"];
  const edit: Sdk["edit"];
  const replace: Sdk["replace"];
  const patch: Sdk["patch"];
  const exists: Sdk["exists"];
  const glob: Sdk["glob"];
  const grep: Sdk["grep"];
  const path: Sdk["path"];
  const os: Sdk["os"];
  const fork: Sdk["fork"];
  const job: Sdk["job"];
  const scripts: Sdk["scripts"];
  const sandbox: Sdk["sandbox"];
  const db: Sdk["db"];
  const memory: Sdk["memory"];
  const tools: Sdk["tools"];
  const agent: Sdk["agent"];
  const inputs: Sdk["inputs"];
  const help: Sdk["help"];
  const image: Sdk["image"];
  const directory: Sdk["directory"];
  const worktree: Sdk["worktree"];
  const tmp: Sdk["tmp"];
  const sessionID: Sdk["sessionID"];
}
