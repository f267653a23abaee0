// The npm project at <job>/scripts.
import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { asJson, entryAt, makeFolder, replaceFile } from "../disk.js";
import type { Job } from "../job.js";
import { slugOf, timestampOf } from "../names.js";

export type ScriptsProject = Record<
  "root" | "sourceRoot" | "logs" | "services" | "manifest" | "lockfile" | "packages",
  string
>;

const guide = `# Managed scripts

code_mode writes this file, and replaces it on each \`scripts.project()\`.

| Path | Holds |
|---|---|
| \`src/\` | Your \`.mjs\` files. Name one from here, as in \`scripts.run("task.mjs")\`. |
| \`package.json\` | Dependencies: registry versions, ranges and tags only. Add them with \`scripts.install({ name: range })\`, or edit the file and call \`scripts.install()\`. |
| \`logs/\` | The output of each run, install and service. |
| \`services/\` | A record of each service, for reading. Changing one has no effect. |

A script starts in this folder, which is also in \`AUTOCODE_SCRIPT_ROOT\`. \`AUTOCODE_WORKSPACE_ROOT\` is the project,
unless the user has set it. \`scripts.service.start("server.mjs")\` keeps a script running between runs.
`;

export function scriptsOf({ folder }: Job): ScriptsProject {
  const root = join(folder, "scripts");
  return {
    root,
    sourceRoot: join(root, "src"),
    logs: join(root, "logs"),
    services: join(root, "services"),
    manifest: join(root, "package.json"),
    lockfile: join(root, "package-lock.json"),
    packages: join(root, "node_modules"),
  };
}

/** Makes what is missing and keeps the rest. */
export function setUpScripts(job: Job, refreshesGuide = false): ScriptsProject {
  const project = scriptsOf(job);
  for (const folder of [project.sourceRoot, project.logs, project.services]) makeFolder(folder);
  if (!entryAt(project.manifest))
    replaceFile(project.manifest, asJson({ name: "job-scripts", private: true, type: "module", dependencies: {} }));
  const guideFile = join(project.root, "AGENTS.md");
  if (refreshesGuide || !entryAt(guideFile)) replaceFile(guideFile, guide);
  return project;
}

/** Returns the new log's path. */
export function writeLog({ logs }: ScriptsProject, about: string, text: string | Uint8Array): string {
  const path = join(logs, `${timestampOf(new Date())}_${slugOf(about)}_${randomBytes(3).toString("hex")}.log`);
  replaceFile(path, text);
  return path;
}

export function scriptEnvironment({ root }: ScriptsProject, worktree: string): Record<string, string> {
  return { AUTOCODE_SCRIPT_ROOT: root, AUTOCODE_WORKSPACE_ROOT: process.env.AUTOCODE_WORKSPACE_ROOT ?? worktree };
}
