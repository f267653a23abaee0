import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { open, setEnv } from "../../../support/fixtures.js";
import { needs } from "../../../support/machine.js";
import { folder, text, tree } from "../../../support/project.js";
import { places } from "./projects.js";

/** .ci/run puts conda-forge's gopls, Go and Rust here. rust-analyzer is Debian's. */
const toolchains = "/opt/language-servers/bin";
const timeout = 240_000;

function openWith(context, server, files) {
  needs(context, toolchains, server);
  const others = Object.keys(process.env).filter((name) => /^(GO|CARGO_|RUSTUP_)/.test(name));
  setEnv({ ...Object.fromEntries(others.map((name) => [name, ""])), PATH: `${toolchains}:/usr/bin:/bin` });
  return open(folder(files), { timeout });
}

test("gopls renames, finds uses and reports errors, and a move is refused", { timeout }, async (context) => {
  const files = {
    "go.mod": "module shop\n\ngo 1.22\n",
    "users/users.go": "package users\n\nfunc Load() int { return 1 }\n\nfunc Save() {}\n",
    "users/load_test.go": "package users\n\nvar loaded = Load()\n",
    "cache/cache.go": "package cache\n\nfunc Load() int { return 2 }\n",
    "main.go":
      'package main\n\nimport (\n\t"shop/cache"\n\t"shop/users"\n)\n\nfunc main() {\n\tusers.Load()\n\tcache.Load()\n}\n',
  };
  const { root, run, value } = openWith(context, `${toolchains}/gopls`, files);
  const which = '{ file: "users/users.go" }';
  expect(places(await value(`code.references("Load", ${which})`))).toEqual(["main.go:9", "users/load_test.go:3"]);
  const before = tree(root);
  expect((await run(`code.rename("Load", "Save", ${which})`)).error.message).toMatch(/conflicts|is taken/);
  expect((await run('code.move("cache", "store")')).error.message).toContain("cannot move files");
  expect(tree(root)).toEqual(before);

  expect(await value(`code.rename("Load", "Fetch", ${which})`)).toMatchObject({ remaining: [], unrelated: 2 });
  expect(text(root, "users/load_test.go")).toContain("= Fetch()");
  execFileSync("go", ["build", "./..."], { cwd: root, env: { ...process.env, GOFLAGS: "-buildvcs=false" } });
  expect(await value("code.diagnostics()")).toEqual([]);
  await value('bash("sed -i s/Load/Get/ cache/cache.go")');
  expect(places(await value("code.diagnostics()"))).toEqual(["main.go:10"]);
});

test("rust-analyzer renames into the tests and moves a module within its folder", { timeout }, async (context) => {
  const files = {
    ".gitignore": "target\n",
    "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": "pub mod cache;\npub mod users;\npub use users::load;\n",
    "src/users.rs": "pub fn load() -> i32 { 1 }\npub fn save() {}\n",
    "src/cache.rs": "pub fn load() -> i32 { crate::users::load() }\n",
    "tests/load.rs": "#[test]\nfn loads() {\n    shop::load();\n    shop::cache::load();\n}\n",
  };
  const { root, run, value } = openWith(context, "/usr/bin/rust-analyzer", files);
  const cargo = (...args) => execFileSync("cargo", [...args, "--offline"], { cwd: root, stdio: "pipe" });
  cargo("generate-lockfile");
  const which = '{ file: "src/users.rs" }';
  const uses = ["src/cache.rs:1", "src/lib.rs:3", "tests/load.rs:3"];
  expect(places(await value(`code.references("load", ${which})`))).toEqual(uses);
  expect((await run(`code.rename("load", "save", ${which})`)).error.message).toContain("save is taken");
  expect(await value(`code.rename("load", "fetch", ${which})`)).toMatchObject({ remaining: [], unrelated: 2 });

  expect((await run('code.move("src/users.rs", "src/deep/users.rs")')).error.message).toContain("another folder");
  await value('code.move("src/users.rs", "src/people.rs")');
  expect(text(root, "src/lib.rs")).toBe("pub mod cache;\npub mod people;\npub use people::fetch;\n");
  cargo("check", "--tests");
  const checked = await run('await write("src/cache.rs", "pub fn load( {"); return code.diagnostics("src/cache.rs")');
  expect(checked.result[0]).toMatchObject({ file: "src/cache.rs", line: 1 });
  expect(checked.notes.join()).toContain("cargo check");

  // It would answer all the same, and miss the tests.
  await value(`write("Cargo.toml", '[dependencies]\\nabsent = { path = "../absent" }\\n', { append: true })`);
  expect((await run('code.rename("fetch", "get")')).error.message).toContain("could not load the whole project");
});
