// The processes of a system that has no /proc, from `ps` or PowerShell. A listing can take seconds.
// The packages that do this start those by their bare names, which on Windows finds the project's files first.

import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { ignoring } from "../core/trace.js";
import { findProgram } from "./machine.js";
import { windowsPowerShell } from "./windows.js";

export interface ListedProcess {
  pid: number;
  parent: number;
  residentBytes: number;
  /** Only for telling which of two started first. 0 where `ps` lists them. */
  startedAt: number;
}

const windowsListing =
  "Get-CimInstance Win32_Process | ForEach-Object " +
  "{ $_.ProcessId, $_.ParentProcessId, ($_.WorkingSetSize -shr 10), $_.CreationDate.Ticks -join ' ' }";

/** A program that prints a line for each process: its id, its parent's, its resident KiB and, on Windows, its start. */
function listingCommand(): [program: string, args: string[]] {
  if (process.platform === "win32")
    return [windowsPowerShell(), ["-NoProfile", "-NonInteractive", "-Command", windowsListing]];
  return [findProgram("ps") ?? "/bin/ps", ["-A", "-o", "pid=", "-o", "ppid=", "-o", "rss="]];
}

/** The process and its descendants in a listing, parents first. */
export function familyIn(listing: string, root: number): ListedProcess[] {
  const all = listing.split("\n").map((line): ListedProcess => {
    const [pid = 0, parent = 0, kilobytes = 0, startedAt = 0] = line.trim().split(/\s+/).map(Number);
    return { pid, parent, residentBytes: kilobytes * 1024, startedAt };
  });
  const family = new Set(all.filter(({ pid }) => pid === root));
  for (const member of family) {
    // On Windows an orphan keeps its parent's id, which a later process may get.
    const children = all.filter(({ parent, startedAt }) => parent === member.pid && startedAt >= member.startedAt);
    for (const child of children) family.add(child);
  }
  return [...family];
}

/** Empty if the process has gone, or the listing fails. */
export async function listFamily(root: number): Promise<ListedProcess[]> {
  const listing = promisify(execFile)(...listingCommand(), { windowsHide: true, timeout: 60_000 });
  // Windows PowerShell waits for the end of its input.
  listing.child.stdin?.end();
  const printed = await listing.catch(ignoring("listing processes"));
  return familyIn(printed?.stdout ?? "", root);
}
