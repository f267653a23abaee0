// The walk of what git does not list: ignored folders, and a project outside git. Its cost is bounded.

import { opendirSync } from "node:fs";
import { unlessUnreachable } from "../../core/files.js";
import { limits } from "../../core/limits.js";
import { below } from "../../core/paths.js";
import { pinnedFolder } from "../../core/pin.js";
import { hasRepository } from "../../core/project.js";
import type { Member } from "../change-set/walk.js";
import { kindOf, withExactNames } from "../change-set/walk.js";
import { serverMarkerAmong } from "./databases.js";
import type { RebuildableKind } from "./rebuildable.js";
import { rebuildableKind } from "./rebuildable.js";

/** Why a folder is not watched. */
export type UnwatchedKind = RebuildableKind | "large";

/** What the walk meets, by absolute path. */
export type Met =
  | { kind: "file" | "folder" | "repository" | UnwatchedKind; path: string }
  | { kind: "server"; path: string; marker: string };

/** The folders below one top share its room, so that a large one cannot crowd out its neighbours. */
interface Top {
  room: number;
}

/** Undefined if the folder has more than `most` entries. One that cannot be opened has none. */
export function entriesUpTo(path: string, most: number): Member[] | undefined {
  const entries: Member[] = [];
  const folder = unlessUnreachable(() => opendirSync(pinnedFolder(path), { bufferSize: 256 }));
  try {
    for (let entry = folder?.readSync(); entry; entry = folder?.readSync()) {
      if (entries.length === most) return undefined;
      entries.push([entry.name, kindOf(entry)]);
    }
    return withExactNames(path, entries);
  } finally {
    folder?.closeSync();
  }
}

export interface UnlistedWalk {
  /** How many entries each top may have. */
  mostEach: number;
  /** Paths that are left out altogether. */
  omit: ReadonlySet<string>;
  /** Whether git ignores the tops. Otherwise the one top is a project, and each folder in it is a top of its own. */
  isIgnored: boolean;
}

/** Shallow folders come first, so what finds no room is what lies deepest. */
export function* walkUnlisted(tops: string[], { mostEach, omit, isIgnored }: UnlistedWalk): Generator<Met> {
  let room = limits.unlistedEntries;
  const queue = tops.map((path): [string, Top, number] => [path, { room: mostEach }, 0]);
  for (const [path, top, depth] of queue) {
    if (top.room <= 0 || room <= 0) {
      yield { kind: "large", path };
      continue;
    }
    // The caller has judged the tops. Below them, a folder named `out` or `vendor` may well be someone's own.
    const rebuildable = depth > 0 ? rebuildableKind(path, false) : undefined;
    const isRepository = !isIgnored && depth > 0 && hasRepository(path);
    if (rebuildable || isRepository) {
      yield { kind: rebuildable ?? "repository", path };
      continue;
    }
    const entries = entriesUpTo(path, mostEach);
    room -= entries?.length ?? mostEach;
    // A folder that is too large by itself takes no room from those beside it.
    top.room -= entries?.length ?? 0;
    if (!entries || top.room < 0) {
      yield { kind: "large", path };
      continue;
    }

    yield { kind: "folder", path };
    const marker = serverMarkerAmong(entries);
    if (marker) yield { kind: "server", path, marker: below(path, marker) };
    for (const [name, kind] of entries) {
      const inner = below(path, name);
      if (name === ".git" || kind === "other" || omit.has(inner)) continue;
      if (kind !== "folder") yield { kind: "file", path: inner };
      else queue.push([inner, depth === 0 && !isIgnored ? { room: mostEach } : top, depth + 1]);
    }
  }
}
