// The entry opencode-code-mode/testing.

import { mkdir, mkdtemp, realpath } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as z from "zod/mini";
import { defaults } from "./core/limits.js";
import { type Project, probeDisk } from "./core/project.js";
import { check, flag, textOrBytes, word } from "./core/validate.js";
import { removeTree } from "./jobs/trees.js";
import { codeModeOver } from "./library.js";
import type { PermissionOptions } from "./policy/authority.js";
import { developerListener, openSdk } from "./runtime/direct-sdk.js";
import { Engine } from "./runtime/engine.js";
import { hostOptionShape } from "./runtime/host-options.js";
import { optionsSchema } from "./runtime/options.js";
import { type Fixture, fillProject } from "./runtime/test-fixture.js";
import type { CodeMode, Options } from "./runtime/types.js";
import type { Sdk } from "./sdk/sdk.js";

export type TestProjectOptions = Options & Fixture;

export type TestProject = Sdk & Pick<CodeMode, "run" | "dispose"> & AsyncDisposable;

const testOptionsSchema = z.partial(
  z.extend(z.omit(optionsSchema, { directory: true }), {
    files: z.record(z.string(), textOrBytes),
    from: z.union([word, z.instanceof(URL)], "a folder's path or file URL"),
    git: flag,
  }),
);

/** "**" matches what "*" does, and leaves that key, and so its place in the order, to the caller. */
const overAllowAll = (permission: Options["permission"]): PermissionOptions["permission"] =>
  typeof permission === "string" ? permission : { "**": "allow", guarded: "allow", ...permission };

/** Git sets these for a hook. Tests that a hook runs would otherwise commit to the developer's own repository. */
const withheldVariables = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"];

/** Our records of it lie beside it and not in the home folder, so that removing `root` removes everything. */
function projectIn(root: string): Project {
  const directory = join(root, "project");
  const allRecords = join(root, "records");
  const caches = join(root, "caches", "project");
  const records = join(allRecords, "project");
  return {
    directory,
    worktree: directory,
    allRecords,
    records,
    caches,
    aliases: [],
    ...probeDisk(directory),
    withheldVariables,
  };
}

function open(root: string, project: Project, given: Options): TestProject {
  const options = {
    ...given,
    directory: project.directory,
    permission: overAllowAll(given.permission),
    sandbox: given.sandbox ?? { mode: "off" as const },
  };
  const sdkOptions = Object.fromEntries(Object.entries(options).filter(([name]) => name in hostOptionShape));
  // One session, so that the SDK and scripts have the same `tmp`, job and undo history.
  const session = { directory: project.directory, sessionID: defaults.sessionID };
  const sdk = openSdk({ ...sdkOptions, ...session }, developerListener(), project);
  const codeMode = codeModeOver(new Engine(options, project));
  const disposeSdk = sdk.dispose;
  let disposing: Promise<void> | undefined;

  function dispose(): Promise<void> {
    disposing ??= Promise.all([disposeSdk(), codeMode.dispose()]).then(() => removeTree(root));
    return disposing;
  }

  return Object.assign(sdk, { inputs: [], run: codeMode.run, dispose, [Symbol.asyncDispose]: dispose });
}

/**
 * A project in a new temporary folder, with the SDK on it and `run` for scripts. All is allowed and nothing is
 * confined unless the options say otherwise. Disposing of it leaves nothing anywhere.
 */
export async function createTestProject(options: TestProjectOptions = {}): Promise<TestProject> {
  check(testOptionsSchema, options, "options");
  const { files, from, git, ...rest } = options;
  const root = await realpath(await mkdtemp(join(tmpdir(), "code-mode-project-")));
  try {
    const project = projectIn(root);
    await mkdir(project.directory);
    await fillProject(project.directory, { files, from, git });
    return open(root, project, rest);
  } catch (error) {
    await removeTree(root);
    throw error;
  }
}
