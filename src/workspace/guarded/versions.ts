// What a guarded path holds now, and what it would hold after a change through the SDK.

import { lstatOrNothing } from "../../core/files.js";
import { isInside } from "../../core/paths.js";
import { spelled } from "../../core/spelling.js";
import type { Proposed } from "../change-request.js";
import { absent, inspectQuietly, type Version } from "../change-set/entry.js";
import type { FileView } from "../change-set/walk.js";

/** A hook may be a link to a whole program, which is then known by its stamp. */
const largestRead = 4 * 1024 * 1024;

/** A folder counts as nothing, since each guarded file in it counts by itself. */
export function versionAt(path: string): Version {
  const stat = lstatOrNothing(path);
  return stat?.isFile() || stat?.isSymbolicLink() ? inspectQuietly(spelled(path), largestRead) : absent;
}

/** Equal for two versions that git and OpenCode would not tell apart. */
export function fingerprintOf({ entry, data }: Version): string {
  if (entry.kind === "link") return `link ${entry.target}`;
  if (entry.kind !== "file") return entry.kind;
  return `${entry.mode & 0o100 ? "program" : "file"} ${data ? data.toString("latin1") : entry.stamp}`;
}

export function withBytes({ entry }: Version, data: Buffer, newMode = 0o644): Version {
  return { entry: { kind: "file", mode: entry.kind === "file" ? entry.mode : newMode, size: data.length }, data };
}

export function versionAfter(
  path: string,
  { proposals, data: sent = new Uint8Array() }: Proposed,
  view: FileView,
): Version {
  let version = versionAt(view.at(path));
  for (const proposal of proposals) {
    if (proposal.kind === "move" && isInside(path, proposal.path)) {
      version = versionAt(view.at(proposal.from.path + path.slice(proposal.path.length)));
    } else if (proposal.kind === "move" && isInside(path, proposal.from.path)) {
      version = absent;
    } else if (proposal.kind === "member" || proposal.path !== path) {
      // It is about another path.
    } else if (proposal.kind === "write") {
      const start = proposal.how === "append" && version.data ? [version.data] : [];
      version = withBytes(version, Buffer.concat([...start, sent.subarray(...(proposal.slice ?? []))]), proposal.mode);
    } else if (proposal.kind === "mode" && version.entry.kind === "file") {
      version = { ...version, entry: { ...version.entry, mode: proposal.mode } };
    } else if (proposal.kind === "copy") {
      version = versionAt(view.at(proposal.from));
    } else if (proposal.kind === "put" && proposal.after.kind !== "folder") {
      version = {
        entry: proposal.after,
        data: proposal.from ? inspectQuietly(proposal.from, largestRead).data : undefined,
      };
    } else if (proposal.kind === "put" || proposal.kind === "remove") {
      version = absent;
    }
  }
  return version;
}
