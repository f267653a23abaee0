import type { PermissionRequest } from "../../policy/authority.js";

const hunkHeader = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/;

function hunk(from: number, to: number, lines: string[]): string {
  const count = (sign: string): number => lines.filter((line) => line[0] === " " || line[0] === sign).length;
  return [`@@ -${from},${count("-")} +${to},${count("+")} @@`, ...lines].join("\n");
}

/**
 * OpenCode's prompt draws only the first file of a diff, and nothing that is not a hunk. So that a person sees all
 * that they agree to, this makes one patch of it, with the files' names and remarks such as a rename as plain lines.
 */
export function asOnePatch(diff: string, paths: string[], isSeveral = paths.length > 1): string {
  const lines = diff.split("\n");
  const hunks: string[] = [];
  const remark = (text: string): number => hunks.push(hunk(1, 1, [` ━━ ${text.replaceAll("\n", " ")}`]));
  for (let at = 0; at < lines.length; ) {
    const line = lines[at++] ?? "";
    const header = hunkHeader.exec(line);
    if (header) {
      const start = at;
      // Counted, because a line of the file may itself look like a header. The last hunk may have been cut short.
      for (let left = Number(header[2] ?? 1) + Number(header[4] ?? 1); /^[-+ \\]/.test(lines[at] ?? ""); at++) {
        if (lines[at]?.[0] === "\\") continue;
        if (left <= 0) break;
        left -= lines[at]?.[0] === " " ? 2 : 1;
      }
      hunks.push(hunk(Number(header[1]), Number(header[3]), lines.slice(start, at)));
    } else if (line.startsWith("--- ")) {
      const to = lines[at++]?.slice(4);
      if (to === "/dev/null") remark(`delete ${line.slice(4)}`);
      else if (isSeveral && to) remark(to);
    } else if (line) remark(line);
  }
  // Last, because a prompt opens on its first few lines.
  if (paths.length > 1) remark(`asked for: ${paths.slice(0, 50).join(", ")}${paths.length > 50 ? ", …" : ""}`);
  const name = paths[0]?.replaceAll("\n", " ");
  return `--- ${name}\n+++ ${name}\n${hunks.join("\n")}\n`;
}

export function withOnePatch(request: PermissionRequest): PermissionRequest {
  const { patterns, metadata } = request;
  if (typeof metadata.diff !== "string") return request;
  const diff = asOnePatch(metadata.diff, patterns, patterns.length > 1 || metadata.title !== undefined);
  // OpenCode 1 titles its prompt with `filepath`.
  return { ...request, metadata: { ...metadata, diff, filepath: metadata.title ?? metadata.filepath } };
}
