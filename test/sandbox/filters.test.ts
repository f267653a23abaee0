import { utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { open } from "../support/fixtures.js";
import { needs } from "../support/machine.js";
import { folder, git, put, repository, tree } from "../support/project.js";

test.for([
  ["true", "the main worktree"],
  ["false", "a linked worktree"],
])(
  "a clean filter that writes under .git works in a query, and leaves nothing: required %s, in %s",
  async ([required, place], context) => {
    needs(context, "bwrap", "nsenter", "unshare");
    const main = repository({ ".gitattributes": "*.txt filter=keep\n" });
    const store = "$(git rev-parse --git-common-dir)/store";
    git(main, "config", "filter.keep.clean", `mkdir -p ${store} && echo %f >> ${store}/log && tr a-z A-Z`);
    git(main, "config", "filter.keep.smudge", "cat");
    git(main, "config", "filter.keep.required", required);
    const root = place === "a linked worktree" ? join(folder(), "linked") : main;
    if (root !== main) git(main, "worktree", "add", "-q", root);
    put(root, { "same.txt": "same\n", "changed.txt": "one\n" });
    git(root, "add", "-A");
    git(root, "commit", "-qm", "second");
    put(root, { "changed.txt": "two\n" });
    utimesSync(join(root, "same.txt"), 1, 1);
    const before = tree(join(main, ".git/store"));
    const { value } = open(root, { permission: { edit: "deny" } });
    expect(await value("git.status()")).toMatchObject({ modified: ["changed.txt"] });
    expect(await value("git.diff()")).toContain("-ONE\n+TWO\n");
    const inFork = 'const trial = await fork(); await trial.write("same.txt", "fork\\n"); return trial.git.diff()';
    expect(await value(inFork)).toContain("-SAME\n+FORK\n");
    expect(tree(join(main, ".git/store"))).toEqual(before);
  },
);
