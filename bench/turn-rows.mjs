// The turns that are timed. A row's `turn(project, round)` gives:
//   native    a call of OpenCode's own tool, in version 1's terms
//   code      a script that does the same
//   check     throws unless the work was done. It looks for what an error that quotes the call could not contain
//   prepare   optional: a turn that comes first, is not timed, and uses the native tool on both sides
import { equal, ok } from "node:assert/strict";
import { join } from "node:path";
import { range } from "../test/first-try/lists.mjs";
import { fileBytes, filesPerFolder, nameOf, nextVersion, versionOf } from "./fixture.mjs";
import { bash, grep, read, replaceAll } from "./native-calls.mjs";

function expectText(result, text) {
  ok(result.includes(text), `The result lacks ${text}:\n${result}`);
}

function expectVersion(root, numbers, version, result) {
  for (const n of numbers) equal(versionOf(root, n), version, `${nameOf(n)} was not changed:\n${result}`);
}

function oneRead({ root }, round) {
  const n = round % filesPerFolder;
  return {
    native: read(join(root, nameOf(n))),
    code: `return await read("${nameOf(n)}")`,
    check: (result) => expectText(result, `value70 = compute(${n}, `),
  };
}

/** Searches every file, and finds a line in each of ten. */
function oneGrep(_project, round) {
  const line = round % 70;
  const pattern = `value${line} = compute\\(4[0-9],`;
  return {
    native: grep(pattern),
    code: `return await grep(/${pattern}/)`,
    check(result) {
      for (let n = 40; n < 50; n++) expectText(result, `value${line} = compute(${n}, `);
    },
  };
}

/** Edits the last file, which no other row changes. */
function oneEdit({ root, files }) {
  const n = files - 1;
  const old = versionOf(root, n);
  const next = nextVersion(old);
  return {
    native: replaceAll(join(root, nameOf(n)), old, next),
    code: `await edit("${nameOf(n)}", "${old}", "${next}")`,
    check: (result) => expectVersion(root, [n], next, result),
  };
}

export function oneCommand(_project, round) {
  const name = nameOf(round % filesPerFolder);
  return {
    native: bash(`wc -c ${name}`),
    code: `return (await bash("wc -c ${name}")).stdout`,
    check: (result) => expectText(result, `${fileBytes} ${name}`),
  };
}

function manyReads({ filesToRead }) {
  const patterns = range(filesToRead / filesPerFolder).map((folder) => `src/d${folder}/*`);
  return {
    native: bash(`cat ${patterns.join(" ")} | wc -c`),
    code: `const nameOf = ${nameOf};
      let total = 0;
      for (let n = 0; n < ${filesToRead}; n++) total += (await read(nameOf(n))).length;
      return total`,
    check: (result) => expectText(result, String(filesToRead * fileBytes)),
  };
}

function manyReadsAtOnce(project) {
  const code = `const texts = await read(Array.from({ length: ${project.filesToRead} }, (_, n) => (${nameOf})(n)));
    return texts.reduce((total, text) => total + text.length, 0)`;
  return { ...manyReads(project), code };
}

function manyEdits({ root, filesToChange }) {
  const pattern = `src/d[0-${filesToChange / filesPerFolder - 1}]/*.ts`;
  const old = versionOf(root, 0);
  const next = nextVersion(old);
  return {
    native: bash(`sed -i 's/${old}/${next}/' ${pattern}`),
    code: `return (await replace("${old}", "${next}", { glob: "${pattern}" })).files.length`,
    check: (result) => expectVersion(root, range(filesToChange), next, result),
  };
}

const commandAfterEdits = (project, round) => ({ ...oneCommand(project, round), prepare: manyEdits(project) });

/**
 * In the order in which they run: those that leave the project changed come last. `goal` is the most that a script may
 * take over the native tool, and `goalMs` the most processor time that the plugin may add. Long turns have fewer `rounds`.
 */
export const rows = [
  { id: "first", name: "The first call, a command", goal: 3, rounds: 5, turn: oneCommand },
  { id: "read", name: "A read", goal: 1.25, rounds: 5, turn: oneRead },
  { id: "grep", name: "A grep", goal: 1.25, rounds: 5, turn: oneGrep },
  { id: "command", name: "One command", goal: 2, rounds: 5, turn: oneCommand },
  { id: "reads", name: "2,000 reads one by one, over `cat`", goal: 2, rounds: 3, turn: manyReads },
  { id: "list", name: "2,000 reads in one call, over `cat`", goal: 2, rounds: 3, turn: manyReadsAtOnce },
  { id: "after", name: "Processor time after a run has ended", goalMs: 150, rounds: 3, turn: oneCommand },
  { id: "edit", name: "An edit", goal: 1.25, rounds: 5, turn: oneEdit },
  { id: "replace", name: "1,000 files by `replace`, over `sed -i`", goal: 1.5, rounds: 3, turn: manyEdits },
  { id: "changed", name: "One command, with 1,000 freshly changed files", goal: 2, rounds: 3, turn: commandAfterEdits },
];
