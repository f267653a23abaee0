import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export const scratch = realpathSync(mkdtempSync(join(tmpdir(), "code-mode-bench-")));
// Journals and scratch folders go here, and not among the user's.
process.env.XDG_STATE_HOME = join(scratch, "state");
process.env.XDG_CACHE_HOME = join(scratch, "cache");
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

export const filesPerFolder = 100;
export const fileBytes = 4096;

/** Scripts are given this function's source, so it refers to nothing outside itself. */
export const nameOf = (n) => `src/d${Math.floor(n / 100)}/f${n}.ts`;

/** 4 KB of code. One file in three has a line with "needle". */
function contentOf(n) {
  const lines = Array.from({ length: 90 }, (_, line) => `export const value${line} = compute(${n}, "item-${line}");`);
  const text = `// version: A\n${n % 3 ? "" : "// needle\n"}${lines.join("\n")}`;
  return `${text.slice(0, text.lastIndexOf("\n", fileBytes - 4))}\n//`.padEnd(fileBytes - 1, "-").concat("\n");
}

const gitSettings = [
  "user.name=bench",
  "user.email=bench@example.com",
  "gc.auto=0",
  "commit.gpgsign=false",
  // With this threshold git writes one pack, as a clone has.
  "core.bigFileThreshold=1",
  "pack.compression=1",
].flatMap((setting) => ["-c", setting]);

const git = (cwd, ...args) => execFileSync("git", [...gitSettings, ...args], { cwd });

/** A git repository of `count` committed files. */
export function repository(count) {
  const root = mkdtempSync(join(scratch, "project-"));
  for (let n = 0; n < count; n++) {
    if (n % filesPerFolder === 0) mkdirSync(join(root, nameOf(n), ".."), { recursive: true });
    writeFileSync(join(root, nameOf(n)), contentOf(n));
  }
  git(root, "init", "-q", "-b", "main");
  git(root, "add", "-A");
  git(root, "commit", "-q", "--allow-empty", "-m", "files");
  return root;
}

/** Adds a `node_modules` that git ignores, with `count` small files, ten to a package. */
export function addIgnoredFiles(root, count) {
  writeFileSync(join(root, ".gitignore"), "node_modules\n");
  git(root, "add", ".gitignore");
  git(root, "commit", "-q", "-m", "ignore node_modules");
  for (let n = 0; n < count; n++) {
    const folder = join(root, `node_modules/package${Math.floor(n / 10)}/lib`);
    if (n % 10 === 0) mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, `f${n}.js`), `module.exports = ${n};\n`);
  }
}

/** The text in a file's first line that edits change, such as "version: A". */
export function versionOf(root, n) {
  return /version: [A-Z]/.exec(readFileSync(join(root, nameOf(n)), "utf8"))[0];
}

/** The text for the next edit. It is as long as the last, and never the committed one again. */
export const nextVersion = (version) => (version === "version: B" ? "version: C" : "version: B");
