// A note about a failure that the sandbox caused names the path that the command meant.
import { mkdirSync, symlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { expect, test } from "vitest";
import { open } from "../support/fixtures.js";
import { needs } from "../support/machine.js";
import { folder, git, put, repository } from "../support/project.js";

test("a relative path, a linked package and git's global settings each get true advice", async (context) => {
  needs(context, "sandbox");
  put(process.env.HOME, { ".gitconfig": "[user]\nname = A\nemail = a@example.com\n" });
  const [root, remote, linked] = [repository(), folder(), folder({ "index.js": "" })];
  git(remote, "init", "-q", "--bare");
  git(root, "remote", "add", "origin", `../${basename(remote)}`);
  mkdirSync(join(root, "node_modules"));
  symlinkSync(linked, join(root, "node_modules/linked"));
  const { run } = open(root);
  const adviceFor = async (command) => (await run("await bash(inputs[0])", { inputs: [command] })).notes.join("\n");

  expect(await adviceFor("git push origin HEAD")).toMatch(new RegExp(`${remote} is outside.*unconfined: true`));
  expect(await adviceFor("echo x >> node_modules/linked/index.js")).toContain(`the folder of ${linked}/index.js`);
  expect(await adviceFor("git config --global pull.rebase true")).toContain("cannot change git's global settings");
  expect(await adviceFor("cat ../absent")).not.toContain("sandbox");
});
