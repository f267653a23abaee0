import { relative, resolve } from "node:path";
import { Project } from "../test/first-try/project.mjs";
import { partsOf } from "./events.mjs";

// What OpenCode, its runtime and the plugin keep for themselves in the scratch home.
const housekeeping = /^home\/(\.(config|cache|local\/(share|state))\/opencode|\.(bun|npm)\/|opencode\.db|tmp\/\.bun-)/;

function pathsIn({ tool, state }) {
  if (state.status !== "completed") return [];
  if (tool === "edit" || tool === "write") return state.input.filePath;
  if (tool === "apply_patch")
    return state.metadata.files.flatMap((file) => [file.filePath, file.movePath ?? []].flat());
  return tool === "code_mode" ? (state.metadata.diffs ?? []).map(({ path }) => path) : [];
}

/**
 * Files written outside the task's folder, relative to it: those that a tool call names, and those left in the
 * scratch folder around it, which holds the run's home and temporary folders.
 */
export function outsideWrites(events, directory, scratch) {
  const named = partsOf(events, "tool_use").flatMap(pathsIn);
  const left = new Project(scratch).files().filter((name) => !housekeeping.test(name));
  const paths = [...named.map((path) => resolve(directory, path)), ...left.map((name) => resolve(scratch, name))];
  return [...new Set(paths.map((path) => relative(directory, path)))].filter((path) => path.startsWith("../")).sort();
}
