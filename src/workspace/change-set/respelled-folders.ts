// On a disk that ignores case, a folder that has to stay still has its old name in another spelling. So its files are
// put back under the name that it has, and then it is renamed with all that it holds.

import { dirname } from "node:path";
import { isInside, relativeTo } from "../../core/paths.js";
import { spelled } from "../../core/spelling.js";
import type { ChangeSet, PathChange } from "./change-set.js";
import { inspectQuietly, nothing, unread } from "./entry.js";
import type { Restoration } from "./sequence.js";
import type { Member } from "./walk.js";

export interface Respelling {
  /** Whether it is a folder that was to go, and stays for someone else's files. */
  staysFull(path: string): boolean;
  /** Called for a path whose place such a file has. */
  onTaken(path: string): void;
}

/** Moves the restorations below `home` to `away`, and returns the rename that follows them. */
function redirect(restorations: Map<string, Restoration>, home: string, away: string, how: Respelling): PathChange {
  const members: Member[] = [];
  for (const [path, { wanted, movedTo }] of [...restorations].filter(([each]) => isInside(each, home))) {
    const target = away + path.slice(home.length);
    const now = restorations.get(target)?.now ?? inspectQuietly(target, unread).entry;
    const staysThere = !restorations.has(target) && now.kind !== "absent";
    restorations.delete(path);
    if (staysThere && (now.kind !== "folder" || wanted.kind !== "folder")) {
      how.onTaken(path);
      continue;
    }
    restorations.set(target, movedTo === target ? { now, wanted: now } : { now, wanted, movedTo });
    if (wanted.kind !== "absent") members.push([path === home ? "" : relativeTo(home, path), wanted.kind]);
  }
  return { path: home, before: nothing, after: inspectQuietly(away, unread).entry, moved: { from: away, members } };
}

/** Changes `restorations`, and returns the renames to make after them, innermost first. */
export function respellFolders(restorations: Map<string, Restoration>, how: Respelling): ChangeSet {
  const renames: ChangeSet = [];
  // The loop also meets the paths that `redirect` adds.
  for (const [home, { now, wanted }] of restorations) {
    if (now.kind !== "absent" || wanted.kind !== "folder") continue;
    const away = spelled(home);
    if (away !== home && dirname(away) === dirname(home) && how.staysFull(away))
      renames.unshift(redirect(restorations, home, away, how));
  }
  return renames;
}
