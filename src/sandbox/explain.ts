import { existsSync } from "node:fs";
import { homeFolder } from "../core/home.js";
import { layout, mountAt, type Profile } from "./mounts.js";

/** Which setting would have let a failed command through, if the sandbox was the cause. A program's words are all there is to go by. */
export function explainFailure(
  profile: Profile,
  worktree: string,
  command: string,
  output: string,
): string | undefined {
  const mounts = layout(profile);
  const text = `${output}\n${command.replace(/(?<=\s)(~|\$HOME)\//g, `${homeFolder()}/`)}`;
  const paths = text.match(/(?<![\w.:/~-])\/[\w.@+-]+(\/[\w.@+-]+)*/g)?.slice(0, 100) ?? [];
  if (/read-only file system|EROFS/i.test(output)) {
    if (mountAt(mounts, worktree)?.kind !== "write")
      return "The project is read-only for commands, because the rules deny edit.";
    return "Commands may write only to the project and tmp. The user can add a folder to the option sandbox.allowWrite.";
  }
  if (
    !profile.network &&
    /could not resolve|ENOTFOUND|EAI_AGAIN|name resolution|network is unreachable|ECONNREFUSED|connect/i.test(output)
  ) {
    return "Commands have no network, because the option sandbox.network is false.";
  }
  if (/gpg failed|publickey|host key verification|could not read Username|ENEEDAUTH|E401/i.test(output)) {
    return "The sandbox hides keys and tokens from commands. Use the plain shell tool, or the user can set sandbox.allowRead.";
  }
  if (!/no such file|not found|ENOENT|cannot (open|access|find|stat)|nonexistent|does not exist/i.test(output))
    return undefined;
  const hidden = paths.find((path) => {
    const mount = mountAt(mounts, path);
    const isShown =
      mount &&
      mount.kind !== "empty" &&
      (mount.kind === "link" || !mount.source || existsSync(mount.source + path.slice(mount.path.length)));
    return (
      !isShown &&
      !/^\/(dev|proc)\b/.test(path) &&
      !mounts.some((other) => other.path.startsWith(`${path}/`)) &&
      existsSync(path)
    );
  });
  return hidden && `${hidden} is outside the commands' sandbox. The user can add it to the option sandbox.allowRead.`;
}
