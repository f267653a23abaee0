import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, realpathSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export const scratch = realpathSync(mkdtempSync(join(tmpdir(), "code-mode-bench-")));
// Journals and scratch folders go here, and not among the user's.
process.env.XDG_STATE_HOME = join(scratch, "state");
process.env.XDG_CACHE_HOME = join(scratch, "cache");
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

/** A hundred files to a folder. A script works the same names out for itself. */
export const nameOf = (n) => `src/d${Math.floor(n / 100)}/f${n}.ts`;

/** 4 KB of code. One file in three has a line with "needle". */
function contentOf(n) {
  const lines = Array.from({ length: 90 }, (_, line) => `export const value${line} = compute(${n}, "item-${line}");`);
  const text = `// version: A\n${n % 3 ? "" : "// needle\n"}${lines.join("\n")}`;
  return `${text.slice(0, text.lastIndexOf("\n", 4092))}\n//`.padEnd(4095, "-").concat("\n");
}

/** A git repository of `count` committed files. */
export function repository(count) {
  const root = mkdtempSync(join(scratch, "project-"));
  for (let n = 0; n < count; n++) {
    if (n % 100 === 0) mkdirSync(join(root, nameOf(n), ".."), { recursive: true });
    writeFileSync(join(root, nameOf(n)), contentOf(n));
  }
  // With that threshold git writes one pack, as a clone has.
  const settings = ["user.name=bench", "user.email=bench@example.com", "gc.auto=0", "commit.gpgsign=false"];
  const flags = [...settings, "core.bigFileThreshold=1", "pack.compression=1"].flatMap((setting) => ["-c", setting]);
  const git = (...args) => execFileSync("git", [...flags, ...args], { cwd: root });
  git("init", "-q", "-b", "main");
  git("add", "-A");
  git("commit", "-q", "--allow-empty", "-m", "files");
  return root;
}

/** For work that changes no file. A large repository takes half a minute to make, so all parts and runtimes share it. */
export function unchangedRepository(count) {
  const root = join(process.env.BENCH_SHARED ?? scratch, `unchanged-${count}`);
  if (!existsSync(root)) renameSync(repository(count), root);
  return root;
}
