// The last step on macOS: the rules in the language of sandbox-exec, where the last rule that matches decides.

import { eventualPath } from "../../core/files.js";
import { homeFolder } from "../../core/home.js";
import type { PathRules } from "./rules.js";

/** Apple's own tools keep their temporary files here, whatever TMPDIR says. */
const systemScratch = "/private/var/folders";

/** Paths are passed as parameters, so that none can be read as a rule. */
export function seatbeltArguments({ read, write, hidden, network }: PathRules): string[] {
  const scratch = write.length > 0 ? [systemScratch] : [];
  const each = (paths: string[], action: string) => paths.map((path) => ({ path, action }));
  // The sort is stable, so at one path a grant follows the denial.
  const rules = [
    ...each(hidden, "deny file-read-data file-write*"),
    ...each(read, "allow file-read-data"),
    ...each([...scratch, ...write], "allow file-read-data file-write*"),
  ].sort((a, b) => a.path.length - b.path.length);
  const all = [...each([eventualPath(homeFolder())], "deny file-read-data"), ...rules];
  const text = [
    "(version 1)",
    "(allow default)",
    "(deny file-write*)",
    '(allow file-write-data (subpath "/dev"))',
    ...all.map(({ action }, index) => `(${action} (subpath (param "PATH_${index}")))`),
    "(allow file-read-data (vnode-type DIRECTORY))",
    ...(network ? [] : ["(deny network*)"]),
  ];
  return [...all.flatMap(({ path }, index) => ["-D", `PATH_${index}=${path}`]), "-p", text.join("\n")];
}
