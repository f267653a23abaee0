import { existsSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, test } from "vitest";
import { setEnv } from "../support/fixtures.js";
import { needs } from "../support/machine.js";
import { folder, put, repository, text, tree } from "../support/project.js";
import { confinedKinds, kinds, openWith } from "./kinds.js";

const gitconfig = text(process.env.HOME, ".gitconfig");
let home = "";

beforeEach(() => {
  home = folder({ ".gitconfig": gitconfig });
  setEnv({ HOME: home });
});

test.for(kinds)(
  "%s: forks and the project each run their own build of a shared target folder",
  { tags: ["slow"] },
  async (kind, context) => {
    setEnv({
      PATH: `/usr/bin:/bin:${process.env.PATH}`,
      CARGO_HOME: join(home, ".cargo"),
      CARGO_TARGET_DIR: join(home, ".cache/target"),
    });
    needs(context, "cargo");
    const root = repository({
      "Cargo.toml": '[package]\nname = "app"\nversion = "1.0.0"\n',
      "src/main.rs": 'fn main() { print!("project"); }',
    });
    const script = `
    const built = async (where) => (await where.bash("cargo run -q", { check: true })).stdout;
    const [a, b] = [await fork(), await fork()];
    await a.edit("src/main.rs", "project", "A");
    await b.edit("src/main.rs", "project", "B");
    return [await built(a), await built({ bash }), await built(b), await built(a)];`;
    expect(await openWith(context, kind, root).value(script)).toEqual(["A", "project", "B", "A"]);
  },
);

test.for(confinedKinds)(
  "%s: a fork starts with the project's caches, and its changes to them are its own",
  async (kind, context) => {
    put(home, { ".m2/repository/users": "users\n" });
    const before = tree(join(home, ".m2"));
    const script = `
    const job = (name) => "cd ~; cat .cache/tool/a .m2/repository/a; mkdir -p .cache/tool; echo " + name + " | tee .cache/tool/a > .m2/repository/a";
    const seen = async (where, name) => (await where.bash(job(name))).stdout;
    await seen({ bash }, "project");
    const [a, b] = [await fork(), await fork()];
    await a.write("own", "own\\n");
    const all = [await seen(a, "A"), await seen(b, "B"), await seen(a, "A"), await seen({ bash }, "project")];
    all.push((await a.bash("cat own ~/.m2/repository/users")).stdout);
    await Promise.all([a.discard(), b.discard()]);
    return all;`;
    const twice = (name) => `${name}\n${name}\n`;
    expect(await openWith(context, kind, repository()).value(script)).toEqual([
      ...["project", "project", "A", "project"].map(twice),
      kind === "overlay" ? "own\nusers\n" : "own\n",
    ]);
    expect(tree(join(home, ".m2"))).toEqual(before);
    expect(existsSync(join(home, ".cache/tool"))).toBe(false);
  },
);
