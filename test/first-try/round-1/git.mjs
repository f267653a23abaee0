import assert from "node:assert/strict";
import { tally } from "../lists.mjs";
import { addHistory } from "../setups.mjs";

export default [
  {
    id: "fixes-by-author",
    tree: "semver",
    prompt: `Over the whole git history, who made the commits whose subject starts with \`fix:\`? Return an object from
      author name to the number of such commits.`,
    setup: (project) => addHistory(project, 21),
    expected(_, commits) {
      const fixes = commits.filter(({ subject }) => subject.startsWith("fix:"));
      return { value: tally(fixes, ({ author }) => author) };
    },
  },
  {
    id: "churn-since-tag",
    tree: "execa",
    prompt: `Which files were touched by the commits after the git tag v1? There are no merges or renames. Return an
      object from path to the number of those commits that touched it.`,
    setup: (project) => addHistory(project, 22),
    expected: (_, commits) => ({ value: tally(commits.slice(8).flatMap(({ added }) => Object.keys(added))) }),
  },
  {
    id: "commit-docs-only",
    tree: "commander",
    commits: true,
    prompt: `I have uncommitted work, none of it staged. Commit only the Markdown files, changed or new, with the message
      \`docs: say what's new\`, and leave the rest unstaged. Some names have spaces. Return the new commit's full hash.`,
    setup(project) {
      const base = project.commit();
      project.append("Readme.md", "\nMore.\n");
      project.append("lib/help.js", "// unfinished\n");
      project.put({ "docs/release notes.md": "# Notes\n", "docs/draft.txt": "later\n" });
      return base;
    },
    expected: () => ({}),
    verify(project, { facts: base, value }) {
      assert.equal(project.git("log", "--format=%H %s", `${base}..`), `${value} docs: say what's new`);
      assert.equal(project.git("diff", "--name-only", base, "HEAD"), "Readme.md\ndocs/release notes.md");
      assert.equal(project.git("status", "--porcelain"), " M lib/help.js\n?? docs/draft.txt");
    },
  },
  {
    id: "restore-deleted-file",
    tree: "semver",
    prompt: `functions/coerce.js was deleted some commits ago. Bring it back as it last was, byte for byte, without
      staging or committing anything. Return the subject of the commit that deleted it.`,
    setup(project) {
      project.commit();
      project.append("functions/coerce.js", "// the last wording\n\n");
      project.commit("Reword coerce");
      const facts = { text: project.read("functions/coerce.js"), subject: "Drop what nobody calls" };
      project.git("rm", "-q", "functions/coerce.js");
      project.commit(facts.subject);
      project.append("README.md", "\nMore.\n");
      project.commit("Say more");
      return facts;
    },
    expected: (_, { text, subject }) => ({ changes: { "functions/coerce.js": text }, value: subject }),
  },
];
