// A server is seldom one file. Where it lies outside the project, its sandbox has to show the rest of it too.
import { existsSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import { realOrNothing } from "../../core/files.js";
import { isInside } from "../../core/paths.js";
import { isShowable } from "../../sandbox/machine.js";
import type { Secret } from "../../sandbox/mounts.js";
import type { ServerChoice } from "./find.js";

/** The outermost node_modules that holds the file, which has its dependencies too, or its Python environment. */
function packagesAround(real: string): string | undefined {
  const environment = dirname(dirname(real));
  if (existsSync(join(environment, "pyvenv.cfg"))) return environment;
  return /^.*?\/node_modules(?=\/)/.exec(real)?.[0];
}

/** The choice's command line for a sandbox, and all that the sandbox has to show for it. */
export function withOwnPackage(
  { argv, programs, origin }: ServerChoice,
  root: string,
  hidden: Secret[],
): Pick<ServerChoice, "argv" | "programs"> {
  // For these, `programs` has all that they need.
  if (origin === "this package" || origin === "the project") return { argv, programs };
  const folders: string[] = [];
  const resolved = argv.map((word) => {
    // A link in the project could lead anywhere, so it brings nothing into sight.
    const real = isAbsolute(word) && !isInside(word, root) ? realOrNothing(word) : undefined;
    const folder = real && packagesAround(real);
    if (!folder || !isShowable(folder, hidden)) return word;
    folders.push(folder);
    // A link that is mounted by itself becomes a file, which would look for its package in the wrong place.
    return real;
  });
  return { argv: resolved, programs: [...folders, ...programs] };
}
