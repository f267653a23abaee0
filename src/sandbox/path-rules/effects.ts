// Whether an enforcer without mounts works here, found from what it really refuses and allows.

import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { oneLine } from "../../core/text.js";
import type { Enforcer } from "../enforcer.js";
import { runProgram } from "../launcher.js";
import { findProgram } from "../machine.js";
import { effectsProfile } from "../profiles.js";
import { runtimeProgram, runtimeSwitches } from "../runtime.js";

/** Prints what it could do. */
const trial = `const fs = require("fs");
const done = [];
const attempt = (name, work) => { try { work(); done.push(name); } catch {} };
attempt("read", () => fs.readFileSync("shown"));
attempt("write", () => fs.writeFileSync("open/new", ""));
attempt("read a hidden file", () => fs.readFileSync("hidden"));
attempt("write to a read-only file", () => fs.writeFileSync("shown", ""));
const finish = () => { fs.writeSync(1, done.join(", ")); process.exit(0); };
require("net").createServer().on("error", finish).listen(0, "127.0.0.1", () => finish(done.push("listen")));`;

async function faultIn(folder: string, enforcer: Enforcer): Promise<string | undefined> {
  mkdirSync(join(folder, "open"));
  for (const name of ["shown", "hidden"]) writeFileSync(join(folder, name), "");
  const git = findProgram("git");
  const options = {
    confinement: { enforcer, profile: effectsProfile(folder, git) },
    cwd: folder,
    env: { ...runtimeSwitches, PATH: process.env.PATH ?? "", GIT_CONFIG_GLOBAL: "/dev/null" },
    maxBytes: 8_192,
    timeLimit: 30_000,
  };
  const [runtime, version] = await Promise.all([
    runProgram([...runtimeProgram(), "-e", trial], options),
    git ? runProgram([git, "--version"], options) : undefined,
  ]);
  const failed = [runtime, version].find((output) => output && output.exitCode !== 0);
  if (failed) return oneLine(/Error: (.*)/.exec(failed.stderr)?.[1] ?? failed.stderr, 200) || "a program failed";
  const done = runtime.stdout.toString();
  return done === "read, write" ? undefined : `a program under it could ${done || "do nothing"}`;
}

/** Undefined where it works. */
export async function faultOf(enforcer: Enforcer): Promise<string | undefined> {
  let folder: string | undefined;
  try {
    folder = realpathSync(mkdtempSync(join(tmpdir(), "code-mode-probe-")));
    return await faultIn(folder, enforcer);
  } catch (error) {
    return (error as Error).message;
  } finally {
    if (folder) rmSync(folder, { recursive: true, force: true });
  }
}
