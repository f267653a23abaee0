// Searches, commands' changes and forks all agree with git on what is ignored.
import { existsSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { open } from "../support/fixtures.js";
import { git, put, repository } from "../support/project.js";

const folderNames = ["a", "b", "out", "x y"];
const fileNames = ["n.md", "n.log", "n.{md,log}", "run1.txt", "runx.txt", "é.txt", "[n]", "f.secret"];
const patterns = [
  ...["*.{md,log}", "*.log", "*.secret", "*.txt", "run[[:digit:]].txt", "run[!1].txt", "[m-o].md", "?.txt", "\\[n]"],
  ...["out", "out/", "/a", "b/*", "a/**/n.md", "**/b/*.txt", "x y/", "/n.*", "n.md\r", "# n.log"],
];

const folderPath = fc.array(fc.constantFrom(...folderNames), { maxLength: 3 });
const filePath = fc.tuple(folderPath, fc.constantFrom(...fileNames)).map(([way, name]) => [...way, name].join("/"));
const filePaths = (count) => fc.uniqueArray(filePath, { minLength: count, maxLength: count });
const rule = fc.tuple(fc.constantFrom("", "", "!"), fc.constantFrom(...patterns)).map((parts) => parts.join(""));
const rules = fc.array(rule, { minLength: 1, maxLength: 4 }).map((lines) => `${lines.join("\n")}\n`);
const project = fc.record({
  tracked: filePaths(15),
  untracked: filePaths(60),
  made: filePaths(60),
  lists: fc.array(fc.tuple(folderPath, rules), { minLength: 12, maxLength: 12 }),
  exclude: rules,
  excludesFile: rules,
});

const filled = (names) => Object.fromEntries(names.map((name) => [name, "hit\n"]));

function build({ tracked, untracked, lists, exclude, excludesFile }) {
  // These are committed before there are rules, so some of them are tracked and ignored.
  const root = repository(filled(tracked));
  put(root, filled(untracked));
  put(root, Object.fromEntries(lists.map(([way, text]) => [[...way, ".gitignore"].join("/"), text])));
  put(root, { ".git/info/exclude": exclude, ".git/mine": excludesFile });
  git(root, "config", "core.excludesFile", ".git/mine");
  return root;
}

const withoutLists = (names) => names.filter((name) => !name.endsWith(".gitignore")).sort();
const listedByGit = (root) =>
  withoutLists(git(root, "ls-files", "-zco", "--exclude-standard").split("\0").slice(0, -1));
const searches = 'await glob("**"), await grep("hit", { filesOnly: true })';
const projects = fc.sample(project, { seed: 22, numRuns: 4 });

test.for(projects)("searches, a fork and a command agree with git in random project %#", async (sample) => {
  const { run, root } = open(build(sample));
  const all = [...new Set([...sample.tracked, ...sample.untracked, ...sample.made])];
  const command = all.map((name) => `mkdir -p './${name.replace(/[^/]*$/, "")}'; echo hit >> '${name}'`).join("\n");
  const { result, changes, output } = await run(
    `const inFork = await (await fork(() => bash(inputs[0]))).changes();
    await bash(inputs[0]);
    return [inFork.map(({ path }) => path), ${searches}]`,
    { inputs: [command] },
  );
  const expected = listedByGit(root);
  expect(expected.length).toBeLessThan(all.length);
  expect(result?.map(withoutLists), output).toEqual([expected, expected, expected]);
  expect(changes.map(({ path }) => path).sort()).toEqual(expected);
});

test.for(projects.slice(0, 2))("a search of pending files agrees with git in random project %#", async (sample) => {
  const asked = [];
  const ask = async (request) => asked.push(request) > 0;
  const { value, root } = open(build(sample), { permission: { edit: "ask" }, ask });
  const found = await value(`
    for (const name of ${JSON.stringify(sample.made)}) await write(name, "hit");
    const found = [${searches}];
    await write("n.md", "hit again");
    return found`);
  const others = (names) => withoutLists(names).filter((name) => name !== "n.md");
  const expected = others(listedByGit(root));
  expect(found.map(others)).toEqual([expected, expected]);
  expect(asked).toHaveLength(1);
});

test("braces in an untracked folder's .gitignore are no pattern, as in git", async () => {
  const root = repository();
  put(root, { "new/.gitignore": "*.{md,log}\n", "new/n.md": "hit\n" });
  expect(git(root, "grep", "--untracked", "-l", "hit")).toBe("new/n.md\n");
  expect(await open(root).value('grep("hit", { filesOnly: true })')).toEqual(["new/n.md"]);
});

test("a fork's file that the repository's core.excludesFile names stays behind", async () => {
  const root = repository();
  put(root, { ".git/mine": "*.secret\n" });
  git(root, "config", "core.excludesFile", join(root, ".git/mine"));
  const applied = await open(root).value('(await fork(() => bash("touch f.secret f.txt"))).apply()');
  expect(applied).toEqual({ files: ["f.txt"], left: ["f.secret"] });
  expect(existsSync(join(root, "f.secret"))).toBe(false);
});
