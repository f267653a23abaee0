import { chmodSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, test } from "vitest";
import { findProgram } from "../../src/sandbox/machine.js";
import { open, setEnv } from "../support/fixtures.js";
import { needs } from "../support/machine.js";
import { folder, put, tree } from "../support/project.js";

let home = "";
const printed = (command) => `(await bash(${JSON.stringify(command)})).stdout`;

beforeEach((context) => {
  needs(context, "bwrap", "nsenter", "unshare");
  home = folder();
  setEnv({ HOME: home });
});

test("commands read the user's packages and no login beside them, and change only our layer", async () => {
  const packages = [".npm/_cacache/a", ".cargo/registry/a", ".m2/repository/a", ".cache/pip/a", "moved/_cacache/a"];
  const others = [
    ".npm/_logs/a",
    ".cargo/credentials.toml",
    ".m2/settings-security.xml",
    ".cache/other/a",
    "moved/_logs/a",
  ];
  put(home, Object.fromEntries([...packages.map((name) => [name, "1"]), ...others.map((name) => [name, "hunter2"])]));
  // A cache that holds a settings file is not read at all.
  put(home, { ".config/pip/pip.conf": "[global]\nindex-url = https://me:hunter2@mirror.test\n" });
  setEnv({ npm_config_cache: join(home, "moved"), PIP_CACHE_DIR: join(home, ".config/pip") });
  const users = () => Object.entries(tree(home)).filter(([name]) => !/opencode-code-mode|^\.local/.test(name));
  const before = users();
  const { value } = open();
  const all = packages.join(" ");
  expect(await value(printed(`cd ~; cat ${all}; grep -rs hunter2 .`))).toBe("11111");
  await value(printed(`cd ~; for each in ${all}; do printf 2 >> $each; done; rm .cache/pip/a`));
  expect(await value(printed(`cd ~; cat ${all}`))).toBe("12121212");
  expect(users()).toEqual(before);
});

test.for(["bwrap", "unshare"])(
  "mounted by %s, each run sees what the user has installed since the last",
  async (way) => {
    if (way === "unshare") {
      // As before bwrap 0.11.
      const bin = folder({
        bwrap: `#!/bin/sh\ncase "$*" in *--overlay-src*) exit 1;; esac\nexec ${findProgram("bwrap")} "$@"\n`,
      });
      chmodSync(join(bin, "bwrap"), 0o755);
      setEnv({ PATH: `${bin}:${process.env.PATH}` });
    }
    put(home, { ".m2/repository/lib/old": "old " });
    const { value } = open();
    const look = printed("cd ~/.m2/repository/lib; cat old new both ~/.npm/_cacache/a");
    await value(printed("printf 'ours ' > ~/.m2/repository/lib/both"));
    expect(await value(look)).toBe("old ours ");
    put(home, { ".m2/repository/lib/new": "new ", ".m2/repository/lib/both": "theirs " });
    expect(await value(look)).toBe("old new theirs ");
    put(home, { ".npm/_cacache/a": "npm" });
    expect(await value(look)).toBe("old new theirs npm");
    rmSync(join(home, ".cache/opencode-code-mode"), { recursive: true });
    expect(await value(look)).toBe("old new theirs npm");
  },
);

test("two hosts and a service use the caches at once, and each sees what the others add", async () => {
  put(home, { ".npm/_cacache/users": "users " });
  const root = folder();
  const [one, two] = [open(root), open(root)];
  const add = (name) => printed(`cd ~/.npm/_cacache; cat users one two; printf '${name} ' > ${name}`);
  const waiter =
    "cd ~/.npm/_cacache; echo ready; until test -e one; do sleep 0.02; done; printf service > three; sleep 60";
  await one.value(`scripts.service.start({ command: ${JSON.stringify(waiter)} })`);
  expect(await one.value(add("one"))).toBe("users ");
  expect(await two.value(add("two"))).toBe("users one ");
  expect(await one.value(add("one"))).toBe("users one two ");
  await expect.poll(() => two.value(printed("cat ~/.npm/_cacache/three"))).toBe("service");
});

test("a cache that is a link is read, unless a command could have chosen where it leads", async () => {
  put(home, { "disk/a": "package", "private/a": "hunter2", ".npm/keep": "", ".m2/keep": "" });
  const root = folder();
  symlinkSync(join(home, "disk"), join(home, ".npm/_cacache"));
  symlinkSync(join(root, "repository"), join(home, ".m2/repository"));
  const { value } = open(root);
  await value(printed(`ln -s ${home}/private repository`));
  expect(await value(printed("cat ~/.npm/_cacache/a ~/.m2/repository/a"))).toBe("package");
});
