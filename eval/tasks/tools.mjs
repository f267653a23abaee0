// The calls that a scripted solution makes, and how it reads their results.
import { script } from "../../test/support/model.ts";

export const bash = (command) => ({ tool: "bash", input: { command } });
export const read = (filePath) => ({ tool: "read", input: { filePath } });
export const grep = (pattern, more) => ({ tool: "grep", input: { pattern, ...more } });
export const replaceAll = (filePath, oldString, newString) => ({
  tool: "edit",
  input: { filePath, oldString, newString, replaceAll: true },
});

export const linesIn = (output) => output.trim().split("\n");

/** The `{ file, text }` of each match in the output of OpenCode's grep. Paths are absolute. */
export function matchesIn(output) {
  let file;
  return linesIn(output).flatMap((line) => {
    if (line.startsWith("/")) file = line.slice(0, -1);
    const text = /^ {2}Line \d+: (.*)/.exec(line)?.[1];
    return text === undefined ? [] : { file, text };
  });
}

export const filesIn = (output) => [...new Set(matchesIn(output).map(({ file }) => file))];

/** The file's text in the output of OpenCode's read. */
export const textIn = (output) => output.match(/(?<=^\d+: ).*/gm).join("\n");

/** The output of `uniq -c` as an object. */
export const countsIn = (output) =>
  Object.fromEntries([...output.matchAll(/^ *(\d+) (.*)/gm)].map(([, count, key]) => [key, Number(count)]));

// Solutions are indented here, and a model would not send that margin.
const unindented = (text) => text.replace(/\n {6}/g, "\n").trim();

/** A solution of one bash call, whose output `answer` reads. */
export const oneCommand = (command, answer = JSON.parse) =>
  function* () {
    const [output] = yield [bash(unindented(command))];
    return answer(output);
  };

/** Keeps npm from asking the network for a newer version, and from adding a notice to the output. */
export const quietNpm = { ".npmrc": "update-notifier=false\n" };

/** What the tool's description asks of a script that runs a suite. */
export const suiteTime = { timeout: 120_000 };

/** A solution of one script, whose return value is the answer. `more` are the call's other arguments. */
export const oneScript = (code, more) =>
  function* () {
    const [output] = yield [script(unindented(code), more)];
    const returned = /^\[Return Value\] (.*?)(?=\n\[[A-Z]|$(?!\n))/ms.exec(output);
    return returned ? JSON.parse(returned[1]) : output;
  };
