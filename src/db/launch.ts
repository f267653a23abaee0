// How the reader of each kind of database is started.

import { createRequire } from "node:module";
import { basename, dirname, join } from "node:path";
import { lstatOrNothing } from "../core/files.js";
import { ancestorsOf } from "../core/paths.js";
import { identityOf } from "../core/pin.js";
import type { Enforcer } from "../sandbox/enforcer.js";
import { confine, type LaunchOptions } from "../sandbox/launcher.js";
import { sqliteFolder, sqliteProfile } from "../sandbox/profiles.js";
import { distFile, runtimeSwitches } from "../sandbox/runtime.js";
import { dbLimits } from "./limits.js";
import type { Request, ServerSource } from "./messages.js";

export interface ReaderPlan {
  source: Request["source"];
  /** Readers with the same key are interchangeable. */
  key: string;
  idleMs: number;
  launch: LaunchOptions;
}

/** PGHOST and its like are left out, so that the URL alone says where a query goes. */
const passedOn = /^(HOME|APPDATA|USER|USERNAME|SystemRoot|TZ|NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR))$/;

function environment(wanted: RegExp): Record<string, string> {
  const kept = Object.entries(process.env as Record<string, string>).filter(([name]) => wanted.test(name));
  return { ...Object.fromEntries(kept), ...runtimeSwitches };
}

/** A server's reader is not confined: it needs the network or a socket, and the certificates that the URL names. */
export function serverPlan(source: ServerSource, directory: string): ReaderPlan {
  const launch = { cwd: directory, env: environment(passedOn) };
  return { source, key: "server", idleMs: dbLimits.serverReaderIdleMs, launch };
}

/** `file` has no link in it. */
export function filePlan(file: string, enforcer: Enforcer | undefined): ReaderPlan {
  const driver = createRequire(distFile("index.js")).resolve("@photostructure/sqlite");
  // The outermost node_modules also has the driver's own dependencies, wherever the package manager has put them.
  const packages = ancestorsOf(driver).findLast((path) => basename(path) === "node_modules") ?? dirname(driver);
  const folder = dirname(file);
  const identity = identityOf(folder);
  const confinement = confine(enforcer, () => sqliteProfile(packages, folder, identity));
  const path = enforcer?.hasMounts ? join(sqliteFolder, basename(file)) : file;
  const hostPid = enforcer?.isolates ? undefined : process.pid;
  return {
    source: { engine: "sqlite", path, driver, isConfined: confinement !== undefined, hostPid },
    key: [identity, path, lstatOrNothing(file)?.ino, lstatOrNothing(`${file}-shm`)?.ino].join(),
    idleMs: dbLimits.fileReaderIdleMs,
    launch: { confinement, cwd: distFile(""), env: environment(/^(TZ|SystemRoot)$/) },
  };
}
