// The user's own Node and npm. The host itself may be Bun, or OpenCode.

import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { CodeModeError } from "../../core/errors.js";
import { homeFolder } from "../../core/home.js";
import type { Enforcer } from "../../sandbox/enforcer.js";
import { confine, runProgram } from "../../sandbox/launcher.js";
import { findProgram } from "../../sandbox/machine.js";
import { versionProfile } from "../../sandbox/profiles.js";

const oldestNode = 20;
const versions = new Map<string, string>();

/** A package's own programs are on PATH under npx, and one of those must never be handed npm's tokens. */
export const isPackageProgram = (path: string): boolean => /[\\/]node_modules[\\/]\.bin([\\/]|$)/.test(path);

function find(name: string): string {
  const path = findProgram(name, (found) => !isPackageProgram(found));
  if (path) return path;
  throw new CodeModeError(
    "UNSUPPORTED",
    `managed scripts need Node ${oldestNode} or later and npm, and ${name} is not on PATH.`,
    "Ask the user to install Node.js.",
  );
}

export function npmCommand(node: string): string[] {
  // On Windows, npm on PATH is a batch file that starts this.
  const script = join(dirname(node), "node_modules", "npm", "bin", "npm-cli.js");
  return process.platform === "win32" && existsSync(script) ? [node, script] : [find("npm")];
}

export async function findNode(enforcer: Enforcer | undefined): Promise<string> {
  const node = find("node");
  let version = versions.get(node);
  if (!version) {
    const { stdout, stderr } = await runProgram([node, "--version"], {
      confinement: confine(enforcer, () => versionProfile(node)),
      cwd: "/",
      env: { ...(process.env as Record<string, string>), HOME: homeFolder(), NODE_OPTIONS: "" },
      maxBytes: 8_192,
      timeLimit: 10_000,
    });
    version = stdout.toString().trim() || `not working (${stderr.trim().slice(0, 200)})`;
  }
  if (!(Number(/^v(\d+)\./.exec(version)?.[1]) >= oldestNode)) {
    const message = `managed scripts need Node ${oldestNode} or later, and ${node} is ${version}.`;
    throw new CodeModeError("UNSUPPORTED", message, "Ask the user to update Node.js.");
  }
  versions.set(node, version);
  return node;
}
