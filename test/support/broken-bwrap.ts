import { chmodSync } from "node:fs";
import { delimiter, join } from "node:path";
import { folder } from "./project.js";

/** A PATH whose bwrap fails as it does on Ubuntu 24.04, so that runs fall to Landlock. */
export function pathWithBrokenBwrap() {
  const bin = folder({ bwrap: "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2\nexit 1\n" });
  chmodSync(join(bin, "bwrap"), 0o755);
  return [bin, process.env.PATH].join(delimiter);
}
