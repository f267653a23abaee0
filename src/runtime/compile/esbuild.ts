import { createRequire } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";
import type * as Esbuild from "esbuild";
import { isAlive } from "../../core/liveness.js";
import { ignoring } from "../../core/trace.js";
import { childrenOf } from "../../sandbox/processes.js";
import { distFile } from "../../sandbox/runtime.js";

let service: { api: typeof Esbuild; pids: number[] } | undefined;
let users = 0;

/** A copy of the module of our own, so that stopping its process cannot disturb a program that also uses esbuild. */
function startService(): NonNullable<typeof service> {
  const require = createRequire(distFile("index.js"));
  const file = require.resolve("esbuild");
  const theirs = require.cache[file];
  delete require.cache[file];
  const api: typeof Esbuild = require(file);
  if (theirs) require.cache[file] = theirs;
  else delete require.cache[file];
  const others = childrenOf(process.pid);
  api.transform("", { loader: "ts" }).catch(ignoring("starting esbuild"));
  return { api, pids: childrenOf(process.pid).filter((pid) => !others.includes(pid)) };
}

/** A share in the one esbuild process, which ends when the last share is released. */
export class EsbuildShare {
  #isInUse = false;

  get api(): typeof Esbuild {
    return this.start();
  }

  /** Starts the process, unless it is running. */
  start(): typeof Esbuild {
    if (!this.#isInUse) users++;
    this.#isInUse = true;
    // Something may have killed it, such as Ctrl-C in the host's terminal.
    if (!service?.pids.every(isAlive)) service = startService();
    return service.api;
  }

  async release(): Promise<void> {
    if (!this.#isInUse) return;
    this.#isInUse = false;
    if (--users > 0 || !service) return;
    const { api, pids } = service;
    service = undefined;
    await api.stop();
    for (let waited = 0; waited < 1_000 && pids.some(isAlive); waited++) await sleep(1);
  }
}
