import { mkdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { openProject } from "../../src/core/project.js";
import { SandboxPlan } from "../../src/sandbox/plan.js";
import { FileIndex } from "../../src/workspace/files/file-index.js";
import { folder, git, put, repository } from "../support/project.js";

const { signal } = new AbortController();

describe.for(["auto", "off"])("with the sandbox %s", (mode) => {
  async function list(root, { name = "", hasGit = true, ...scope } = {}) {
    const project = openProject(root);
    const sandbox = new SandboxPlan(project, { mode });
    const index = new FileIndex(project, async () => (hasGit ? sandbox.forGitQueries() : undefined));
    const listing = await index.list({ folder: { real: join(root, name), root }, ...scope }, signal);
    for (const names of Object.values(listing)) if (Array.isArray(names)) names.sort();
    return listing;
  }

  test("a listing tells files from links, and from what is ignored, empty, nested or gone", async () => {
    const root = repository({ ".gitignore": "*.log\nout\n", "src/a": "", "src/gone": "" });
    put(root, {
      "src/b.log": "",
      "out/deep/c": "",
      "kept.log": "",
      "lib/d.log": "",
      "lib/.gitignore": "e",
      "lib/e": "",
    });
    git(root, "add", "-f", "kept.log");
    git(join(root, "lib"), "init", "-q");
    rmSync(join(root, "src/gone"));
    mkdirSync(join(root, "empty/within"), { recursive: true });
    symlinkSync("src", join(root, "link"));
    expect(await list(root)).toEqual({
      files: [".gitignore", "kept.log", "lib/.gitignore", "lib/d.log", "src/a"],
      links: ["link"],
      folders: ["", "empty", "empty/within", "lib", "src"],
      emptyFolders: ["empty/within"],
      ignored: ["lib/e", "out/", "src/b.log"],
      nested: ["lib"],
      gaps: new Map(),
      lacksGit: false,
      warnings: [],
    });
    expect(await list(root, { name: "src", depth: 1 })).toMatchObject({ files: ["a"], ignored: ["b.log"] });
    expect((await list(root, { name: "out", rules: "nowhere" })).files).toEqual(["deep/c"]);
    expect((await list(root, { unignore: ["out"] })).files).toContain("out/deep/c");
  });

  test("outside git the rules still apply, and where git is missing none do", async () => {
    const root = folder({ ".gitignore": "/src/b\n", "src/a": "", "src/b": "", "node_modules/c": "" });
    const skip = ["node_modules"];
    expect((await list(root, { skip })).files).toEqual([".gitignore", "src/a"]);
    expect((await list(root, { name: "src" })).files).toEqual(["a"]);
    expect((await list(root, { skip, hasGit: false })).files).toEqual([".gitignore", "src/a", "src/b"]);
  });
});
