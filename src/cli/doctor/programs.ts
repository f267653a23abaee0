import { limits } from "../../core/limits.js";
import { ignoring } from "../../core/trace.js";
import type { ProgramOutput } from "../../sandbox/launcher.js";
import { runProgram } from "../../sandbox/launcher.js";
import { probeEnforcer } from "../../sandbox/probe.js";
import { astGrepPath, ripgrepPath } from "../../sandbox/runtime.js";
import type { Finding } from "./finding.js";

/** Runs one of the user's own programs, as they would. */
export function runAsUser(argv: string[], cwd = process.cwd()): Promise<ProgramOutput> {
  const env = { ...(process.env as Record<string, string>), PWD: cwd };
  return runProgram(argv, { cwd, env, maxBytes: limits.fileBytes, timeLimit: 120_000 });
}

/** The version that a program prints, or undefined if it does not run. */
export async function versionOf(program: string): Promise<string | undefined> {
  const { exitCode, stdout } = await runAsUser([program, "--version"]);
  return exitCode === 0 ? /\d+\.\d+\S*/.exec(stdout.toString())?.[0] : undefined;
}

async function node(): Promise<Finding> {
  const version = await versionOf("node");
  if (version && Number.parseInt(version, 10) >= 20) return { check: "node", status: "ok", detail: version };
  const detail = `${version ? `${version} is too old` : "not on PATH"}, so managed scripts cannot run`;
  return { check: "node", status: "warning", detail, remedy: "Install Node 20 or later and put it on PATH." };
}

async function sandbox(): Promise<Finding> {
  const check = "bwrap";
  const { enforcer, lack } = await probeEnforcer(process.platform === "darwin");
  if (!lack) return { check, status: "ok", detail: `${enforcer.name} confines runs` };
  const { cause, remedy } = lack;
  if (!enforcer) return { check, status: "warning", detail: `${cause}, so runs are not confined`, remedy };
  const when = process.platform === "darwin" ? ' only where sandbox.mode is "required"' : "";
  const detail = `${enforcer.name} confines runs${when}. It has no named sandboxes, and leaves Unix sockets open: ${cause}`;
  return { check, status: "warning", detail, remedy };
}

const installAgain = "Install this package again on this machine, without --omit=optional.";

async function ripgrep(): Promise<Finding> {
  // Finding the binary throws where its package was left out.
  const version = await Promise.resolve().then(ripgrepPath).then(versionOf, ignoring("looking for ripgrep"));
  if (version) return { check: "ripgrep", status: "ok", detail: version };
  return {
    check: "ripgrep",
    status: "problem",
    detail: "the bundled binary does not run, so searches fail",
    remedy: installAgain,
  };
}

async function astGrep(): Promise<Finding> {
  const version = await Promise.resolve().then(astGrepPath).then(versionOf, ignoring("looking for ast-grep"));
  if (version) return { check: "ast-grep", status: "ok", detail: version };
  const detail = "the bundled binary does not run, so code calls fail";
  return { check: "ast-grep", status: "warning", detail, remedy: installAgain };
}

async function onPath(check: string, loss: string): Promise<Finding> {
  const version = await versionOf(check);
  if (version) return { check, status: "ok", detail: version };
  return {
    check,
    status: "warning",
    detail: `not on PATH, so ${loss}`,
    remedy: `Install ${check} and put it on PATH.`,
  };
}

export function checkPrograms(): Promise<Finding[]> {
  return Promise.all([
    node(),
    sandbox(),
    ripgrep(),
    astGrep(),
    onPath("git", "git calls fail and what commands change cannot be undone"),
    onPath("npm", "scripts.install fails"),
  ]);
}
