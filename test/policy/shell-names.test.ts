import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { namedBy } from "../../src/policy/shell-names.js";
import { runsGit } from "../../src/policy/shell-syntax.js";

const cwd = "/no such/app (1) [x]";

test.each([
  ["sed -i s/a/b/ app.js './my file.js'", ["app.js", "my file.js"], ["sed", "src/app.js"]],
  ["echo a > out.txt 2>>log/err < in", ["out.txt", "log/err", "in"], []],
  ["rm -rf src lib/ .", [], ["src/a.js", "lib/a.js", "a.js"]],
  ["sed -i x src/*.js", ["src/a.js"], ["src/deep/a.js", "src/.a.js", "src/a.ts", "a.js"]],
  ["rm src/{a,b}.js f?.[ch] ../up/*", ["src/a.js", "src/b.js", "f1.c", "../up/x"], ["src/c.js", "f1.o"]],
  ["rm 'app/[id]'/*.ts app/\\[x\\].ts", ["app/[id]/a.ts", "app/[x].ts"], ["app/i/a.ts", "app/x.ts"]],
  ["rm f{1..20}.txt {a..c}.js", ["f7.txt", "f20.txt", "b.js"], ["f21.txt", "d.js"]],
  ["find . -name '*.js' -delete", [], ["a.js"]],
  ["rm **/*.js", ["a/b.js"], ["a/b/c.js"]],
  ["shopt -s globstar; rm **/*.js", ["a/b/c.js"], []],
  ["cd src && rm a.js; cd ..; rm b.js; cd -; rm c.js", ["src/a.js", "b.js", "src/c.js"], ["a.js", "src/b.js"]],
  ["(cd src; rm a.js); rm b.js", ["src/a.js", "b.js"], ["src/b.js"]],
  ["{ cd src; ls; } > out", ["out"], ["src/out"]],
  ['cd "$SOMEWHERE" && rm a.js', [], ["a.js"]],
  ['d=src; rm "$d/a.js" $PWD/b.js', ["src/a.js", "b.js"], []],
  ['for f in src/*.js; do sed -i x "$f"; done', ["src/a.js"], ["a.js"]],
  ["timeout 5 bash -c 'cd src; rm a.js'; echo $(cat b.js)", ["src/a.js", "b.js"], ["a.js"]],
  ["dd of=a.img; tool --out=b.txt", ["a.img", "b.txt"], []],
  ["git -C src checkout a.js > out", ["src/a.js", "out"], ["a.js"]],
  ["mv a.js src/*.ts lib/", ["a.js", "lib/a.js", "lib/b.ts"], ["lib/b.js"]],
  [`node -e "fs.rmSync('a.js')"; python3 - <<E\nopen("b.py")\nE`, ["a.js", "b.py"], []],
  ["git commit -m 'mend a.js'", [], ["a.js"]],
  ["rm a.js\nif (", ["a.js"], []],
])("%s", (text, named, unnamed) => {
  const names = namedBy({ text, cwd });
  expect([...named, ...unnamed].filter((path) => names(resolve(cwd, path)))).toEqual(named);
});

test("a command names the file that a link leads to", () => {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "names-")));
  onTestFinished(() => rmSync(root, { recursive: true }));
  mkdirSync(join(root, "real"));
  writeFileSync(join(root, "real/a"), "");
  symlinkSync("real", join(root, "folder"));
  symlinkSync("real/a", join(root, "file"));
  const names = namedBy({ text: "tee file folder/gone folder/*.js", cwd: root });
  expect(["a", "gone", "b.js", "c"].map((name) => names(join(root, "real", name)))).toEqual([true, true, true, false]);
});

test("git is known wherever it stands in a line", () => {
  const lines = [
    "git stash",
    "cd a && /usr/bin/git gc",
    "env A=1 sh -c 'git gc'",
    "echo $(git log)",
    "ls | xargs git add",
  ];
  expect(lines.filter(runsGit)).toEqual(lines);
  expect(["echo git", "gitk", "npm test"].filter(runsGit)).toEqual([]);
});
