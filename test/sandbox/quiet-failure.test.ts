import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { open } from "../support/fixtures.js";
import { needs } from "../support/machine.js";
import { put, repository } from "../support/project.js";

test("a hook that passes because it cannot see its file gets a note that names the file", async (context) => {
  needs(context, "bwrap");
  put(process.env.HOME, { ".forbidden-words": "secret\n" });
  const root = repository({ "a.txt": "" });
  const hook = '#!/bin/sh\nif git diff --cached | grep -qFf "$HOME/.forbidden-words"; then exit 1; fi\n';
  put(root, { ".git/hooks/pre-commit": hook, "a.txt": "secret\n" });
  chmodSync(join(root, ".git/hooks/pre-commit"), 0o755);
  const { notes } = await open(root).run('await bash("git commit -qam ok")');
  expect(notes).toContainEqual(expect.stringMatching(/\.forbidden-words is outside the commands' sandbox.*allowRead/));
});
