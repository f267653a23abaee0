// How this copy of the package got here, which decides how a config or a person can name it later.

import { existsSync, readFileSync } from "node:fs";
import { join, sep } from "node:path";
import { realOrNothing } from "../core/files.js";
import { xdgFolder } from "../core/home.js";
import { isInside } from "../core/paths.js";
import { packageName } from "../plugin/opencode/config-files.js";
import type { PackageCopy } from "../plugin/opencode/install.js";
import { quote } from "../policy/shell-words.js";
import { findProgram } from "../sandbox/machine.js";
import { distFile, packageRoot } from "../sandbox/runtime.js";

/** Where npx, bunx, pnpm dlx and yarn dlx unpack a package for one use. */
const passingFolder = /^(_npx|bunx-.*|dlx|dlx-\d+)$/;

/** A package manager notes what it was asked for in the package.json beside `node_modules`. A global install has none. */
function source(): PackageCopy["source"] {
  const [owner = "", inside] = packageRoot.split(`${sep}node_modules${sep}`);
  if (inside === undefined) return "files";
  const manifest = join(owner, "package.json");
  if (!existsSync(manifest)) return "unknown";
  const { dependencies, devDependencies } = JSON.parse(readFileSync(manifest, "utf8"));
  const wanted: string | undefined = { ...devDependencies, ...dependencies }[packageName];
  if (wanted === undefined) return "unknown";
  // A version, a range or a tag has neither sign. A URL, a path or a git host's short form has one.
  return /[:/]/.test(wanted) ? "files" : "registry";
}

export function thisCopy(): PackageCopy {
  const cache = realOrNothing(xdgFolder("CACHE"));
  const isPassing = packageRoot.split(sep).some((name) => passingFolder.test(name));
  return { source: source(), isInCache: isPassing || (cache !== undefined && isInside(packageRoot, cache)) };
}

/** What a person types to start this copy again. */
export function ownCommand(): string {
  // npx puts node_modules/.bin on PATH for this one command only.
  const isOurs = (path: string): boolean =>
    !path.includes(join("node_modules", ".bin")) && realOrNothing(path) === distFile("cli.js");
  if (findProgram("code-mode", isOurs)) return "code-mode";
  return source() === "registry" ? `npx ${packageName}` : `node ${quote(distFile("cli.js"))}`;
}
