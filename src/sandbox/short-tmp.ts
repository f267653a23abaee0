// A socket's path holds about 100 bytes, and programs such as Python's multiprocessing put sockets in TMPDIR.

import { existsSync, lstatSync, mkdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { namesOf } from "../core/files.js";
import { shortHash } from "../core/project.js";
import { attempt } from "../core/trace.js";

function linkTo(tmp: string, user: number): string {
  const folder = `/tmp/code-mode-${user}`;
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const stat = lstatSync(folder);
  if (!stat.isDirectory() || stat.uid !== user) throw new Error(`${folder} is not ours`);

  const link = join(folder, shortHash(tmp));
  if (existsSync(link)) return link;
  for (const name of namesOf(folder)) {
    const isDangling = !existsSync(join(folder, name));
    if (isDangling) rmSync(join(folder, name), { force: true });
  }
  symlinkSync(tmp, link);
  return link;
}

/** A short path to the scratch folder `tmp`, for a command that does not have it mounted at /tmp. */
export function shortPathTo(tmp: string): string {
  const user = process.getuid?.();
  if (user === undefined) return tmp;
  return attempt("linking to the scratch folder", () => linkTo(tmp, user)) ?? tmp;
}
