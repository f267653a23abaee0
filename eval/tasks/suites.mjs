// Work with a failing test suite, on a semver with faults planted in it.
import { jsonText, objectOf, range, seeded, textOf } from "../../test/first-try/lists.mjs";
import { bash, linesIn, oneCommand, oneScript, quietNpm, suiteTime } from "./tools.mjs";

const aboutTests = "`npm test` runs node:test and prints TAP";

const titleOf = ({ name, args }) => `${name} ${args.replace(/[',]/g, "")}`;

/** Writes a test for each `{ name, args, expected }`, in a file for each of semver's functions. */
function addSuite(project, cases) {
  const scripts = { test: "node --test --test-reporter=tap" };
  project.put({ ...quietNpm, "package.json": jsonText({ ...project.json("package.json"), scripts }) });
  const head = ["const assert = require('node:assert')", "const { test } = require('node:test')"];
  for (const name of new Set(cases.map((each) => each.name))) {
    const tests = cases
      .filter((each) => each.name === name)
      .map(
        (each) => `test('${titleOf(each)}', () => assert.strictEqual(semver.${name}(${each.args}), ${each.expected}))`,
      );
    project.put({ [`test/${name}.test.js`]: textOf([...head, "const semver = require('..')", ...tests]) });
  }
}

const comparing = "internal/identifiers.js";
const soundLine = "    return a === b ? 0 : a < b ? -1 : 1";
const faultyLine = "    return String(a).localeCompare(String(b))";
const plantFault = (project) => project.put({ [comparing]: project.read(comparing).replace(soundLine, faultyLine) });

/** `failing` counts the tests of `shortSuite` that each leaves wrong: a gives more than a sign, and c never gives 0. */
const fixes = {
  a: { line: "    return a - b", failing: 3 },
  b: { line: "    return Math.sign(a - b)", failing: 0 },
  c: { line: "    return a < b ? -1 : 1", failing: 1 },
};
const shortSuite = [
  ["2, 10", -1],
  ["11, 9", 1],
  ["100, 20", 1],
  ["1, 2", -1],
  ["7, 7", 0],
  ["'alpha', 'beta'", -1],
].map(([args, expected]) => ({ name: "compareIdentifiers", args, expected }));

const failingIn = (output) => Number(/^# fail (\d+)/m.exec(output)[1]);
const fewest = (failing) => Object.keys(failing).sort((a, b) => failing[a] - failing[b])[0];

const operators = { compare: (order) => order, gt: (order) => order > 0, lte: (order) => order <= 0 };

/** 600 comparisons of release candidates, with what each should give and what it gives when numbers sort as text. */
function longSuite() {
  const { below } = seeded(5);
  return Object.entries(operators).flatMap(([name, outcome]) =>
    range(200).map((minor) => {
      const [left, right] = [below(9) + 1, below(40) === 0 ? 10 + below(9) : below(9) + 1];
      return {
        name,
        args: `'1.${minor}.0-rc.${left}', '1.${minor}.0-rc.${right}'`,
        expected: outcome(Math.sign(left - right)),
        actual: outcome(String(left).localeCompare(String(right))),
      };
    }),
  );
}

const digestLines = "^ *(not ok|expected:|actual:|# pass)";

function digest(output) {
  const failures = output.matchAll(/not ok \d+ - (.*)\n *expected: (.*)\n *actual: (.*)/g);
  return {
    passed: Number(/# pass (\d+)/.exec(output)[1]),
    failed: objectOf([...failures], ([, title, ...values]) => [title, values.map((value) => JSON.parse(value))]),
  };
}

export default [
  {
    id: "best-of-three",
    tree: "semver",
    prompt: `Some tests fail; ${aboutTests}. fixes/a.patch, fixes/b.patch and fixes/c.patch are rival fixes. Try each by
      itself, and leave only the one with the fewest failing tests applied. I have uncommitted work; keep it, and stage
      nothing. Return { kept, failing }: that fix's letter, and an object from each letter to its number of failing tests.`,
    setup(project) {
      plantFault(project);
      addSuite(project, shortSuite);
      project.commit();
      const faulty = project.read(comparing);
      const patches = objectOf(Object.entries(fixes), ([letter, { line }]) => {
        project.put({ [comparing]: faulty.replace(faultyLine, line) });
        return [`fixes/${letter}.patch`, `${project.git("diff")}\n`];
      });
      project.put({ ...patches, [comparing]: faulty });
      project.commit("Add three fixes");
      project.append(comparing, "// work in progress\n");
    },
    expected: (project) => ({
      changes: { [comparing]: project.read(comparing).replace(faultyLine, fixes.b.line) },
      value: { kept: "b", failing: objectOf(Object.entries(fixes), ([letter, { failing }]) => [letter, failing]) },
    }),
    *native() {
      // The trials share one folder, so they cannot share a turn.
      const failing = {};
      for (const letter of ["a", "b", "c"]) {
        const patch = `fixes/${letter}.patch`;
        const [output] = yield [bash(`git apply ${patch} && npm test; git apply -R ${patch}`)];
        failing[letter] = failingIn(output);
      }
      const kept = fewest(failing);
      yield [bash(`git apply fixes/${kept}.patch`)];
      return { kept, failing };
    },
    bash: oneCommand(
      `
      tried=$(for f in a b c; do
        git apply fixes/$f.patch && echo "$(npm test | sed -n 's/^# fail //p') $f" && git apply -R fixes/$f.patch
      done | sort -n)
      echo "$tried"; git apply fixes/$(echo "$tried" | head -1 | cut -d' ' -f2).patch`,
      (output) => {
        const failing = objectOf(linesIn(output), (line) => [line.at(-1), Number.parseInt(line, 10)]);
        return { kept: fewest(failing), failing };
      },
    ),
    codeMode: oneScript(
      String.raw`
      const trials = await Promise.all(["a", "b", "c"].map((letter) => fork(async () => {
        await patch(await read("fixes/" + letter + ".patch"));
        return [letter, Number((await bash("npm test")).stdout.match(/^# fail (\d+)/m)[1])];
      })));
      const [best] = trials.toSorted((a, b) => a.value[1] - b.value[1]);
      await best.apply();
      return { kept: best.value[0], failing: Object.fromEntries(trials.map((t) => t.value)) };`,
      suiteTime,
    ),
  },
  {
    id: "suite-digest",
    tree: "semver",
    prompt: `${aboutTests}, thousands of lines of it. Some tests fail, each on one \`assert.strictEqual\`. Return { passed,
      failed }: the number that pass, and an object from the title of each that fails to [expected, actual].`,
    setup(project) {
      plantFault(project);
      addSuite(project, longSuite());
    },
    expected() {
      const wrong = longSuite().filter(({ expected, actual }) => expected !== actual);
      const failed = objectOf(wrong, (each) => [titleOf(each), [each.expected, each.actual]]);
      return { value: { passed: longSuite().length - wrong.length, failed } };
    },
    *native() {
      // OpenCode cuts the output, and names the file that has all of it.
      const [output] = yield [bash("npm test")];
      const [, saved] = /saved to:? (\/[^\s\]]*\w)/.exec(output);
      const [found] = yield [bash(`grep -E '${digestLines}' ${saved}`)];
      return digest(found);
    },
    bash: oneCommand(`npm test | grep -E '${digestLines}'`, digest),
    codeMode: oneScript(
      String.raw`
      const { stdout } = await bash("npm test");
      const failures = [...stdout.matchAll(/not ok \d+ - (.*)[^]*?expected: (.*)\s+actual: (.*)/g)];
      return {
        passed: Number(stdout.match(/^# pass (\d+)/m)[1]),
        failed: Object.fromEntries(failures.map(([, title, ...values]) => [title, values.map((v) => JSON.parse(v))])),
      };`,
      suiteTime,
    ),
  },
];
