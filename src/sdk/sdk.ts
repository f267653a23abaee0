import type { AgentOptions } from "./agent/contract.js";
import type { Code } from "./code/contract.js";
import type { Db } from "./db/contract.js";
import type { Forks } from "./fork/contract.js";
import type { Fs } from "./fs/contract.js";
import type { Git } from "./git/contract.js";
import type { Job } from "./job/contract.js";
import type { Memory } from "./memory/contract.js";
import type { Sandboxes } from "./sandbox/contract.js";
import type { Scripts } from "./scripts/contract.js";
import type { Search } from "./search/contract.js";
import type { Shell } from "./shell/contract.js";

/** A script has each of these as a global, and all of them as `sdk`. */
export interface Sdk {
  fs: Fs;
  search: Search;
  bash: Shell;
  sh: Shell;
  $: Shell;
  git: Git;
  code: Code;
  /** Lasts from one run of a session to the next: data, Map, Set, Date, RegExp, bytes, and functions that use only globals. */
  // biome-ignore lint/suspicious/noExplicitAny: scripts keep what they like here
  state: Record<string, any>;
  read: Fs["read"];
  write: Fs["write"];
  edit: Fs["edit"];
  replace: Fs["replace"];
  patch: Fs["patch"];
  exists: Fs["exists"];
  glob: Search["glob"];
  grep: Search["grep"];
  exec: Shell["exec"];
  path: typeof import("node:path");
  crypto: typeof import("node:crypto");
  os: typeof import("node:os");
  fork: Forks;
  job: Job;
  scripts: Scripts;
  sandbox: Sandboxes;
  db: Db;
  memory: Memory;
  /** `tools.<server>.<name>(input)`: the embedding program's tools and those of MCP servers. */
  // biome-ignore lint/suspicious/noExplicitAny: each tool has its own types
  tools: Record<string, Record<string, (input?: any) => Promise<any>>>;
  /** A sub-agent's final answer; with a schema, a value that fits it. It sees only the prompt. Four work at a time, with the run's clock stopped. Not in a transaction or a fork. */
  // biome-ignore lint/suspicious/noExplicitAny: it is whatever the schema describes
  agent(prompt: string, options?: AgentOptions): Promise<any>;
  /** The raw texts passed beside the code. */
  inputs: string[];
  /** TypeScript declarations: of a namespace such as "git", or of the tools that fit some words. */
  help(topic?: string): Promise<string>;
  /** Shows the model a PNG, JPEG, GIF or WebP, from a path or bytes. */
  image(source: string | Uint8Array): Promise<void>;
  /** Where relative paths start, in arguments and results alike. */
  directory: string;
  /** The git worktree, or `directory` outside git. */
  worktree: string;
  /** The session's scratch folder. When confined, /tmp means this. */
  tmp: string;
  sessionID: string;
}
