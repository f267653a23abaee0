// How git's queries start on Windows, tried with this system's git.
import { statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { gitQuery } from "../../src/sandbox/git-query.js";
import { gitWithoutShell } from "../../src/sdk/git/simple-git.js";
import { setEnv } from "../support/fixtures.js";
import { git, repository } from "../support/project.js";

const { signal } = new AbortController();

test("a query has its own settings and the user's, and leaves the index alone", async () => {
  const cwd = repository({ "é.txt": "a" });
  git(cwd, "config", "core.fsmonitor", "a-program");
  setEnv({ GIT_CONFIG_COUNT: "1", GIT_CONFIG_KEY_0: "core.editor", GIT_CONFIG_VALUE_0: "mine" });
  const query = gitWithoutShell({ ...gitQuery(), cwd }, signal);
  expect(await query.raw(["config", "--get", "core.fsmonitor"])).toBe("false\n");
  expect(await query.raw(["config", "--get", "core.editor"])).toBe("mine\n");
  expect(await query.raw(["ls-files"])).toBe("é.txt\n");

  // A plain status would note the file's new time in the index.
  utimesSync(join(cwd, "é.txt"), 1, 1);
  const indexWrittenAt = () => statSync(join(cwd, ".git/index")).mtimeMs;
  const before = indexWrittenAt();
  expect([await query.raw(["status", "--short"]), indexWrittenAt()]).toEqual(["", before]);
});

test("it starts the query's own git, whatever signs its path has, and no other by that name", async () => {
  const cwd = repository();
  const query = gitWithoutShell({ argv: [join(cwd, "Program Files (x86)", "git")], env: {}, cwd }, signal);
  await expect(query.raw(["status"])).rejects.toThrow(/\(x86\).git ENOENT/);
});
