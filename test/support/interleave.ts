// For tests in which something happens in the middle of a run: another writer, a kill, or a look at the disk.
import { spawn } from "node:child_process";
import { existsSync, readFileSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { expect, onTestFinished } from "vitest";
import { descendants, processes } from "./fixtures.js";
import { cli } from "./machine.js";
import { git } from "./project.js";

/** Looks about every millisecond. The bound only ends a test that has already failed. */
export async function waitUntil(what, isReached) {
  for (const end = Date.now() + 30_000; Date.now() < end; await delay(1)) {
    if (isReached()) return;
  }
  throw new Error(`gave up waiting until ${what}`);
}

/** A line of a script that waits for the test. Its markers are in `tmp`, so they are no change to the project. */
export const scriptWaits = `
  await write(tmp + "/waiting", "");
  for (let n = 0; n < 9000 && (await exists(tmp + "/waiting")); n++) await new Promise((go) => setTimeout(go, 5));`;

/** The same, as a command. */
export const commandWaits =
  "touch $TMPDIR/waiting; for n in {1..4500}; do [ -e $TMPDIR/waiting ] || break; sleep 0.01; done";

/** Starts a run and resolves once it waits. `next()` lets it go on until it waits again, and `finish()` to its end. */
export async function runUntilWaiting(host, code, options = {}) {
  const marker = join(await host.value("tmp", { sessionID: options.sessionID }), "waiting");
  let ended: { output: string } | undefined;
  const running = host.run(code, options).then((run) => {
    ended = run;
    return run;
  });
  async function reachWait() {
    await waitUntil("the run waits", () => ended || existsSync(marker));
    if (ended) throw new Error(`the run ended without waiting: ${ended.output}`);
  }
  await reachWait();
  return {
    next() {
      rmSync(marker);
      return reachWait();
    },
    finish() {
      rmSync(marker);
      return running;
    },
  };
}

/** The ids that notes, or the command line's output, offer for undoing. */
export function offeredIds(said) {
  const offers = [said]
    .flat()
    .join("\n")
    .matchAll(/(?:fs\.undo\("|(?:code-mode|cli\.js) undo )([\w-]*\d[\w-]*)/g);
  return [...new Set(Array.from(offers, ([, id]) => id))];
}

/** Takes each undo on offer, calls `look`, and takes that undo back. Gives what `look` saw each time. */
export async function followOffers(host, said, look) {
  const seen = [];
  for (const id of offeredIds(said)) {
    const followed = await host.run(`fs.undo("${id}")`, { sessionID: "follower" });
    expect(followed.status, followed.output).toBe("ok");
    seen.push(look());
    if (followed.result.restored.length > 0) {
      await host.value(`fs.undo("${followed.runId}")`, { sessionID: "follower" });
    }
  }
  return seen;
}

export const isWriter = ({ command }) => /writer\.cjs|code-mode-writer/.test(command);

/** The command line in a process group of its own. `ended` resolves to its exit code. */
export function startHost(args, cwd) {
  const child = spawn(process.execPath, [cli, ...args], { cwd, detached: true, stdio: "ignore" });
  const ended = new Promise((resolve) => child.on("exit", resolve));
  const isRunning = () => child.pid > 1 && child.exitCode === null && child.signalCode === null;
  function killGroup() {
    if (isRunning()) process.kill(-child.pid, "SIGKILL");
  }
  onTestFinished(killGroup);

  /** Kills the group at a moment, and resolves once all that the host had started has gone as well. */
  async function killWhen(isMoment, { withWriter = false, runsCommands = false } = {}) {
    const started = new Map();
    await waitUntil("the moment to kill the host", () => {
      const isDue = isMoment() || !isRunning();
      // Orphans cannot be traced to the host, so they are listed first. Listing is slow and would delay the kill, so
      // it stops at the writer if nothing else changes files.
      if (isRunning() && (runsCommands || ![...started.values()].some(isWriter))) {
        for (const found of descendants(child.pid)) started.set(found.pid, found);
      }
      return isDue;
    });
    const writer = [...started.values()].find(isWriter);
    const killsWriter = withWriter && writer && isRunning();
    killGroup();
    if (killsWriter) killIfAlive(writer.pid);
    await ended;
    await waitUntil("the host's processes have gone", () => !processes().some(({ pid }) => started.has(pid)));
    return { hadWriter: writer !== undefined };
  }
  return { ended, killWhen };
}

function killIfAlive(pid) {
  try {
    process.kill(pid, "SIGKILL");
  } catch (error) {
    if (error.code !== "ESRCH") throw error;
  }
}

/** Files named `<prefix><n>`, for `folder` and `put`. */
export function numbered(prefix, count, contentOf) {
  return Object.fromEntries(Array.from({ length: count }, (_, n) => [`${prefix}${n}`, contentOf(n)]));
}

/** Commits a folder whose files were last touched long ago, so that git trusts its index about them. */
export function commitAged(root, names) {
  for (const name of names) utimesSync(join(root, name), 1e9, 1e9);
  git(root, "init", "-q");
  git(root, "add", "-A");
  git(root, "commit", "-q", "-m", "first");
}

/** The bytes that this process and all below it, living or ended, have written so far. */
export function bytesWritten() {
  let total = 0;
  for (const { pid } of [process, ...descendants()]) {
    try {
      total += Number(/^wchar: (\d+)/m.exec(readFileSync(`/proc/${pid}/io`, "utf8"))[1]);
    } catch (error) {
      // One that has just ended is counted in its parent, and a sandbox's own first process may be closed to us.
      if (pid === process.pid) throw error;
    }
  }
  return total;
}

/** Creates a file whose name is Latin-1, and so not UTF-8. Gives its path, as bytes. */
export function putLatin1Name(parent) {
  const path = Buffer.concat([Buffer.from(`${parent}/`), Buffer.from("caf\xe9", "latin1")]);
  writeFileSync(path, "only copy");
  return path;
}
