import { createHash } from "node:crypto";
import { readdirSync } from "node:fs";
import { join } from "node:path";

/** The host's own records of the project at `root`, or a path in them. */
export function recordsOf(root, ...parts) {
  const hash = createHash("sha256").update(root).digest("hex").slice(0, 16);
  return join(process.env.HOME, ".local/state/opencode-code-mode", hash, ...parts);
}

export const filesIn = (folder) => readdirSync(folder).map((name) => join(folder, name));
