// The three things that a fork can be. Each test says which it gets, so that no machine tests one of them twice.
import { chmodSync, existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { open, setEnv } from "../support/fixtures.js";
import { needs } from "../support/machine.js";
import { folder } from "../support/project.js";

export const kinds = ["overlay", "copy", "unconfined copy"];
export const confinedKinds = kinds.slice(0, 2);
/** What this system gives by default, the likeliest first. They are for the promises that need no confinement. */
export const usualKinds = process.platform === "linux" ? confinedKinds : ["unconfined copy"];
export const [usualKind] = usualKinds;

const notes = { copy: /whole copy, which is slower/, "unconfined copy": /whole copy at another path/ };

/** The options under which a fork is of this kind. */
export function optionsFor(context, kind) {
  if (kind === "unconfined copy") return { sandbox: { mode: "off" } };
  needs(context, "bwrap");
  if (kind === "overlay") needs(context, "nsenter", "unshare");
  if (kind === "copy") {
    // As where the system lets nothing enter a namespace.
    const programs = folder({ nsenter: "#!/bin/sh\necho 'nsenter: Operation not permitted' >&2\nexit 1\n" });
    chmodSync(join(programs, "nsenter"), 0o755);
    setEnv({ PATH: `${programs}:${process.env.PATH}` });
  }
  return { sandbox: { mode: "required" } };
}

/** `open`, whose runs fail the test if they get another kind of fork. */
export function openWith(context, kind, project, options = {}) {
  const sandbox = { ...optionsFor(context, kind).sandbox, ...options.sandbox };
  const codeMode = open(project, { ...options, sandbox });
  async function run(code, runOptions) {
    const result = await codeMode.run(code, runOptions);
    const said = result.notes.filter((note) => /whole copy/.test(note));
    expect(said.filter((note) => !notes[kind]?.test(note))).toEqual([]);
    return result;
  }
  async function value(code, runOptions) {
    const result = await run(code, runOptions);
    expect(result.status, result.output).toBe("ok");
    return result.result;
  }
  return { ...codeMode, run, value };
}

/** The folders of all forks, of any project, in the test's home folder. */
export function forkFolders() {
  const caches = join(process.env.HOME, ".cache/opencode-code-mode");
  const all = existsSync(caches) ? readdirSync(caches).map((name) => join(caches, name, "forks")) : [];
  return all.filter(existsSync).flatMap((forks) => readdirSync(forks).map((name) => join(forks, name)));
}
