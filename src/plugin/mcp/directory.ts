// Which folder is the project, where `--dir` does not say. Some clients start every server in the home folder.

import { fileURLToPath } from "node:url";
import type { Root } from "@modelcontextprotocol/server";
import { invalid } from "../../core/errors.js";
import { realOrNothing } from "../../core/files.js";
import { homeFolder } from "../../core/home.js";
import { isInside } from "../../core/paths.js";
import { attempt } from "../../core/trace.js";

/** The folder that the server was started in, unless that is in none of the client's roots: then the first of them. */
export function directoryAmong(roots: Root[]): string {
  const started = realOrNothing(process.cwd()) ?? process.cwd();
  const folders = roots.flatMap(({ uri }) => attempt("reading a root", () => realOrNothing(fileURLToPath(uri))) ?? []);
  const candidates = folders.filter((folder) => !isInside(homeFolder(), folder));
  const isStartedInRoot = candidates.some((folder) => isInside(started, folder));
  const directory = isStartedInRoot ? started : (candidates[0] ?? started);
  if (!isInside(homeFolder(), directory)) return directory;
  throw invalid(
    `the server was started in ${directory}, where a script could reach all of the home folder, and the client names no project.`,
    'Tell the user to open a project, or to add "--dir" and its path to the arguments of "code-mode mcp".',
  );
}
