// The functions of node:fs that the runner serves itself. All that it has in sight is the project, so in a fork they are refused.

import fs from "node:fs";
import { resolve } from "node:path";
import { CodeModeError } from "../../../core/errors.js";
import { isInside } from "../../../core/paths.js";
import type { Context } from "../../../sdk/context.js";
import { isPath, toPath } from "./fs-values.js";

type Call = (...args: unknown[]) => unknown;

/** Each may still reach the folders that are the runner's own, such as /proc. */
const onOnePath = ["open", "opendir", "openAsBlob", "statfs", "watch", "watchFile"];
const others = [
  ...["createWriteStream", "truncate", "link", "symlink", "utimes", "lutimes", "chown", "lchown", "lchmod"],
  ...["glob", "mkdtempDisposable"],
];

export function refuseInForks({ host, calls }: Context): void {
  const isOwn = (path: unknown): boolean =>
    isPath(path) && (host.view.ownFolders ?? []).some((folder) => isInside(resolve(toPath(path)), folder));
  for (const owner of [fs, fs.promises] as unknown as Record<string, Call>[]) {
    for (const name of [...onOnePath, ...others]) {
      for (const form of [name, `${name}Sync`]) {
        const own = owner[form];
        if (!own) continue;
        owner[form] = (...args) => {
          if (!calls.fork || (onOnePath.includes(name) && isOwn(args[0]))) return own(...args);
          const hint = "Use readFile, writeFile, createReadStream or readdir, or a command.";
          throw new CodeModeError("UNSUPPORTED", `${form}() of node:fs cannot act on a fork.`, hint);
        };
      }
    }
  }
}
