import assert from "node:assert/strict";
import { rmSync } from "node:fs";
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
  {
    id: "who-added-it",
    tree: "commander",
    prompt: `Which commit first brought the text \`TICKET-105\` into the files? Its message does not mention it. Return
      { hash, author, day, subject }: the full hash, the author's name, the author date as YYYY-MM-DD in UTC, and the
      subject.`,
    setup: (project) => addHistory(project, 51),
    expected(_, commits) {
      const { hash, author, date, subject } = commits[5];
      return { value: { hash, author, day: date.slice(0, 10), subject } };
    },
  },
  {
    id: "work-in-progress",
    tree: "semver",
    anyOrder: true,
    prompt: `What is the state of my working tree? Return { branch, staged, unstaged, untracked }: the branch's name, the
      files with staged changes, the tracked files with unstaged changes (deletions included), and each untracked
      file. The lists hold plain paths relative to the project, in any order; some have spaces or accents.`,
    setup(project) {
      project.commit();
      project.git("switch", "-q", "-c", "fix/ranges");
      project.append("index.js", "// staged\n");
      project.put({ "docs/new page.md": "# New\n" });
      project.git("add", "-A");
      project.append("index.js", "// not staged\n");
      project.append("classes/range.js", "// not staged\n");
      rmSync(project.path("preload.js"));
      project.put({ "notes/résumé.txt": "a\n", "notes/b.txt": "b\n" });
    },
    expected(project) {
      const paths = (...args) =>
        project
          .git(...args, "-z")
          .split("\0")
          .filter(Boolean);
      const value = {
        branch: project.git("branch", "--show-current"),
        staged: paths("diff", "--name-only", "--cached"),
        unstaged: paths("diff", "--name-only"),
        untracked: paths("ls-files", "--others"),
      };
      return { value };
    },
  },
  {
    id: "branch-and-commit",
    tree: "picomatch",
    commits: true,
    prompt: `On a new branch chore/node-version, add a file .nvmrc with the one line \`20\` and its line break, and commit
      it with exactly this message: \`chore: pin "node" so $PATH doesn't decide\`. Stay on that branch, and leave main
      where it is. Return the commit's full hash.`,
    setup: (project) => project.commit(),
    expected: () => ({ changes: { ".nvmrc": "20\n" } }),
    verify(project, { facts: base, value }) {
      assert.equal(project.git("status", "--porcelain", "--branch"), "## chore/node-version");
      assert.equal(project.git("rev-parse", "main"), base);
      const message = `chore: pin "node" so $PATH doesn't decide`;
      assert.equal(project.git("log", "--format=%H %B", "main.."), `${value} ${message}`);
    },
  },
  {
    id: "between-releases",
    tree: "execa",
    prompt: `Summarise what happened between the git tags v1 and v2. Return { subjects, added }: the subjects of those
      commits, oldest first, and an object from the path of each changed file to the number of lines added to it.`,
    setup: (project) => addHistory(project, 52).slice(8, 18),
    expected(_, commits) {
      const added = tally(
        commits.flatMap((commit) => Object.entries(commit.added)),
        ([file]) => file,
        ([, lines]) => lines,
      );
      return { value: { subjects: commits.map(({ subject }) => subject), added } };
    },
  },
];
