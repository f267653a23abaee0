import { basename, dirname, join, relative } from "node:path";
import { objectOf, tally, textOf } from "../../test/first-try/lists.mjs";
import { requests } from "../../test/first-try/setups.mjs";
import { borrow } from "./borrow.mjs";
import { bash, countsIn, grep, linesIn, matchesIn, oneCommand, oneScript, read, textIn } from "./tools.mjs";

const failuresIn = (output) => output.match(/(?<=^ *not ok \d+ - ).*/gm);
const digest = (output) => ({ passed: Number(/^# pass (\d+)/m.exec(output)[1]), failed: failuresIn(output) });
const leaves = (tree, prefix = "") =>
  Object.entries(tree).flatMap(([key, value]) =>
    typeof value === "string" ? prefix + key : leaves(value, `${prefix}${key}.`),
  );

export default [
  {
    ...borrow("builtin-imports"),
    *native() {
      const [found] = yield [grep("from 'node:", { path: "lib" })];
      const uses = new Set(matchesIn(found).map(({ file, text }) => `${/node:[^']+/.exec(text)[0]} ${file}`));
      return tally(uses, (use) => use.split(" ")[0]);
    },
    bash: oneCommand(`grep -ro "from 'node:[^']*" lib | sort -u | cut -d"'" -f2 | sort | uniq -c`, countsIn),
    codeMode: oneScript(`
      const users = {};
      for (const m of await grep("from 'node:", { path: "lib" })) {
        (users[m.content.match(/node:[^']+/)[0]] ??= new Set()).add(m.file);
      }
      return Object.fromEntries(Object.entries(users).map(([name, files]) => [name, files.size]));`),
  },
  {
    ...borrow("require-closure"),
    *native(root) {
      // One search for each folder stays under grep's cap of 100 matches, and saves a turn for each level of requires.
      const [listing] = yield [read(root)];
      const found = yield listing.match(/^\w+(?=\/$)/gm).map((path) => grep(String.raw`require\('\.`, { path }));
      const matches = matchesIn(found.join("\n"));
      const needed = new Set([`${root}/ranges/subset.js`]);
      for (const from of needed) {
        for (const { text } of matches.filter(({ file }) => file === from)) {
          needed.add(join(dirname(from), `${/require\('(.*?)(\.js)?'/.exec(text)[1]}.js`));
        }
      }
      return [...needed].slice(1).map((file) => relative(root, file));
    },
    bash: oneCommand(
      `node -e "require('./ranges/subset'); for (const f of Object.keys(require.cache).slice(1)) console.log(path.relative('.', f))"`,
      linesIn,
    ),
    codeMode: oneScript(String.raw`
      const needed = new Set(["ranges/subset.js"]);
      for (const file of needed) {
        for (const m of (await read(file)).matchAll(/require\('(\..*?)(\.js)?'\)/g)) {
          needed.add(path.join(path.dirname(file), m[1] + ".js"));
        }
      }
      return [...needed].slice(1);`),
  },
  {
    ...borrow("failing-tests"),
    native: oneCommand("node --test --test-reporter=tap", digest),
    bash: oneCommand("node --test --test-reporter=tap | grep -E '^ *not ok|^# pass'", digest),
    codeMode: oneScript(String.raw`
      const { stdout } = await bash("node --test --test-reporter=tap");
      return { passed: stdout.match(/^ *ok \d+ - /gm).length, failed: stdout.match(/(?<=^ *not ok \d+ - ).*/gm) };`),
  },
  {
    ...borrow("fixes-by-author"),
    *native() {
      const [output] = yield [bash("git log --grep='^fix:' --format=%an")];
      return tally(linesIn(output));
    },
    bash: oneCommand("git log --grep='^fix:' --format=%an | sort | uniq -c", countsIn),
    codeMode: oneScript(`
      const counts = {};
      for (const c of await git.log(10000)) if (c.message.startsWith("fix:")) counts[c.author] = (counts[c.author] ?? 0) + 1;
      return counts;`),
  },
  {
    id: "slow-requests",
    tree: "commander",
    prompt: `logs/web.log has thousands of lines such as \`2024-05-01T00:00:07.000Z GET /api/users 502 31ms\`. Return an
      object from route to the number of requests that took 1400 ms or more.`,
    setup(project) {
      const all = requests(12_000, 1);
      project.put({ "logs/web.log": textOf(all.map((r) => `${r.time} ${r.method} ${r.route} ${r.status} ${r.ms}ms`)) });
      return all.filter(({ ms }) => ms >= 1400);
    },
    expected: (_, slow) => ({ value: tally(slow, ({ route }) => route) }),
    *native() {
      const [found] = yield [grep(String.raw` (1[4-9]\d\d|[2-9]\d{3}|\d{5,})ms`, { path: "logs" })];
      return tally(matchesIn(found), ({ text }) => text.split(" ")[2]);
    },
    bash: oneCommand("awk '$5 + 0 >= 1400 { print $3 }' logs/web.log | sort | uniq -c", countsIn),
    codeMode: oneScript(`
      const counts = {};
      for await (const line of fs.lines("logs/web.log")) {
        const [, , route, , ms] = line.split(" ");
        if (parseInt(ms) >= 1400) counts[route] = (counts[route] ?? 0) + 1;
      }
      return counts;`),
  },
  {
    ...borrow("missing-translations"),
    *native(root) {
      const [listing] = yield [read(`${root}/locales`)];
      const names = listing.match(/^[\w-]+\.json$/gm);
      const files = yield names.map((name) => read(`${root}/locales/${name}`));
      const keysIn = (output) => leaves(JSON.parse(textIn(output).trim()));
      const { en, ...others } = objectOf(names, (name, index) => [basename(name, ".json"), keysIn(files[index])]);
      return objectOf(Object.entries(others), ([name, keys]) => [name, en.filter((key) => !keys.includes(key))]);
    },
    bash: oneCommand(`
      node -e 'const leaves = (o, p = "") => Object.entries(o).flatMap(([k, v]) => typeof v === "string" ? p + k : leaves(v, p + k + "."));
      const { en, ...rest } = Object.fromEntries(fs.readdirSync("locales").map((f) => [path.basename(f, ".json"), leaves(require("./locales/" + f))]));
      for (const name in rest) rest[name] = en.filter((key) => !rest[name].includes(key));
      console.log(JSON.stringify(rest))'`),
    codeMode: oneScript(`
      const leaves = (o, p = "") => Object.entries(o).flatMap(([k, v]) => typeof v === "string" ? p + k : leaves(v, p + k + "."));
      const keys = {};
      for (const f of await glob("locales/*.json")) keys[path.basename(f, ".json")] = leaves(JSON.parse(await read(f)));
      const { en, ...rest } = keys;
      for (const name in rest) rest[name] = en.filter((key) => !rest[name].includes(key));
      return rest;`),
  },
];
