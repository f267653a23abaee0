import { readdirSync } from "node:fs";
import { join, sep } from "node:path";
import { CodeModeError } from "../../core/errors.js";
import { isInside, shownPath } from "../../core/paths.js";
import { pinnedFolder } from "../../core/pin.js";
import { some } from "../../core/text.js";
import { statOf } from "../files/entry.js";
import type { Space } from "../files/space.js";
import { copy } from "../files/trees.js";
import type { Scope } from "../scope.js";
import { refuseJobs } from "./sandbox-space.js";

export interface End {
  path: string;
  space: Space;
}

/** The second is where an older tool kept its sandboxes. */
const neverCopied = ["jobs", "sandboxes"].map((name) => join(sep, ".agents", name));

/** The project and `tmp`, with no way out of them and none into a job. */
export function projectEnd({ space, site }: Scope, path: string): End {
  const locate: Space["locate"] = (given, intent, follow) => {
    const target = space.locate(given, intent, follow);
    refuseJobs(site.project, target.real);
    if (target.zone !== "outside") return target;
    const how = target.named ? "leads through a symbolic link to a place" : "is";
    throw new CodeModeError("DENIED", `${given} ${how} outside the project.`, "Bring it into tmp with fs.copy first.");
  };
  return { path, space: { locate } };
}

export async function copyBetween(scope: Scope, from: End, to: End, transaction?: number): Promise<undefined> {
  const { access, gate, site } = scope;
  const source = from.space.locate(from.path, "read", true);
  const isOurs = (path: string): boolean =>
    neverCopied.some((ending) => path.endsWith(ending)) || isInside(path, site.project.allRecords);
  // As in a search, one .env in a folder does not keep the rest from being used.
  const asksForAll = gate.policy("read")[0].action === "ask";
  const holdsReadable = (path: string): boolean =>
    access.mayRead(path, asksForAll) ||
    (statOf(path)?.isDirectory() === true &&
      readdirSync(pinnedFolder(path)).some((name) => !isOurs(join(path, name)) && holdsReadable(join(path, name))));
  const leftOut = new Set<string>();
  const skips = (path: string): boolean => {
    if (isOurs(path)) return true;
    if (source.zone === "scratch" || holdsReadable(path)) return false;
    leftOut.add(shownPath(site.project, path).replace(/(?<=\.git\/objects)\/.*/, ""));
    return true;
  };
  const request = {
    from: from.path,
    to: to.path,
    parents: true,
    folders: true,
    existing: "replace",
    transaction,
  } as const;
  await copy(scope, request, from.space, to.space, skips);
  if (leftOut.size > 0)
    scope.note(`The copy left out what the read rules do not allow outright: ${some([...leftOut].sort())}.`);
}
