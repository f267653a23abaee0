import { execFileSync } from "node:child_process";
import { lstatSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** A new folder with these files. It goes when the test file ends. */
export function folder(files = {}) {
  const root = mkdtempSync(join(process.env.TEST_ROOT, "project-"));
  put(root, files);
  return root;
}

export function put(root, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), content);
  }
}

export function git(root, ...args) {
  return execFileSync("git", args, { cwd: root, encoding: "utf8", stdio: "pipe" });
}

/** A git repository with these files committed. */
export function repository(files = {}) {
  const root = folder(files);
  git(root, "init", "-q");
  git(root, "add", "-A");
  git(root, "commit", "-q", "--allow-empty", "-m", "first");
  return root;
}

export const text = (root, name) => readFileSync(join(root, name), "utf8");

/** Every entry outside .git with its mode and bytes, for telling whether a tree is exactly as it was. */
export function tree(root, prefix = "", entries = {}) {
  for (const name of readdirSync(join(root, prefix)).filter((entry) => entry !== ".git")) {
    const path = join(root, prefix, name);
    const stat = lstatSync(path);
    const content = stat.isSymbolicLink() ? readlinkSync(path) : stat.isFile() ? readFileSync(path, "latin1") : "";
    entries[prefix + name] = `${stat.mode.toString(8)} ${content}`;
    if (stat.isDirectory()) tree(root, `${prefix}${name}/`, entries);
  }
  return entries;
}
