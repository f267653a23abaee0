// Whatever is mixed with whatever, taking a change back loses no version of a file that someone else wrote.
// With no other writer, an undo brings back the files, the refs and the index exactly.
// Every write carries a token of its own, so a text tells which writes it came from.
import {
  appendFileSync,
  closeSync,
  existsSync,
  mkdirSync,
  openSync,
  readdirSync,
  readSync,
  statSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { open, runCli } from "../support/fixtures.js";
import { commandWaits, followOffers, runUntilWaiting, scriptWaits, startHost } from "../support/interleave.js";
import { git, put, repository, text } from "../support/project.js";

const ignoredNames = ["local.conf", "notes/todo"];
const names = ["a", "b", "d/c", "untracked", "absent", ...ignoredNames];
/** One more than a journal copies. The file is sparse, so it costs nothing. */
const largeBytes = 64 * 2 ** 20 + 1;

const changes = {
  write: (file, token) => `write("${file}", "${token}\\n")`,
  append: (file, token) => `write("${file}", "${token}\\n", { append: true })`,
  edit: (file, token) => `edit("${file}", /^/, "${token}\\n")`,
  move: (file, _, to) => `fs.move("${file}", "${to}")`,
  copy: (file, _, to) => `fs.copy("${file}", "${to}")`,
  remove: (file) => `fs.remove("${file}")`,
  sed: (file, token) => `bash("sed -i '1i ${token}' ${file}")`,
  mv: (file, _, to) => `bash("mv ${file} ${to}")`,
  rm: (file) => `bash("rm ${file}")`,
  create: (file, token) => `bash("echo ${token} > ${file}")`,
};

/** A command that wrote into the large file in place would change its link too, so none does. */
const largeChanges = [
  'fs.remove("large")',
  'fs.move("large", "large-too")',
  'fs.move("large-too", "large")',
  'write("large", "small")',
  'bash("rm large")',
  'bash("mv large large-too")',
  'bash("echo small > large-new; mv large-new large")',
];

const gitCommands = [
  "git clean -fdx",
  "git clean -fdX",
  "git reset --hard",
  "git reset --hard HEAD~",
  "git reset --soft HEAD~",
  "git reset",
  "git checkout -- .",
  "git checkout -f side",
  "git checkout -fB main side",
  "git checkout --detach",
  "git stash",
  "git stash -u -- . ':!large*'",
  "git stash drop",
  "git stash drop 1",
  "git stash pop || git reset --hard",
  "git stash clear",
  "git branch -D side",
  "git branch -m side renamed",
  "git branch -f side HEAD",
  "git tag -d v1",
  "git tag -f v1",
  "git add -A -- . ':!large*'",
  "git rm -rf d",
  "git rm --cached a",
  "git mv -f a b",
  "git commit -am more",
  "git commit --amend -am other",
];

const pick = (...values) => fc.constantFrom(...values);
const name = pick(...names);
const change = fc.oneof(
  { weight: 6, arbitrary: fc.record({ kind: pick(...Object.keys(changes)), file: name, to: name }) },
  { weight: 1, arbitrary: fc.record({ call: pick(...largeChanges) }) },
  { weight: 3, arbitrary: fc.record({ call: pick(...gitCommands.map((command) => `bash("${command}")`)) }) },
);
const textChange = fc.record({ kind: pick("write", "append", "edit"), file: name });
const someChanges = fc.array(change, { maxLength: 2 });
const sessionID = pick("one", "two");
/** A run starts with `first`, and an intruder mostly goes for that file. */
const overlapped = {
  sessionID,
  first: textChange,
  before: someChanges,
  waitsIn: pick("script", "command", "command"),
  intruder: pick("person", "person", "session"),
  intrusion: fc.record({ appends: fc.boolean(), file: fc.option(name, { freq: 2 }), more: someChanges }),
  editsAgain: pick(true, false, false),
  after: someChanges,
};
const stepOf = (kind, weight, fields) => ({ weight, arbitrary: fc.record({ kind: fc.constant(kind), ...fields }) });
const undoneRun = stepOf("undoneRun", 2, { sessionID, first: change, before: fc.array(change, { maxLength: 3 }) });
const step = fc.oneof(
  stepOf("run", 3, { sessionID, first: change, before: someChanges }),
  undoneRun,
  stepOf("overlappedRun", 2, overlapped),
  stepOf("failedTransaction", 5, overlapped),
  stepOf("personEdits", 2, { file: name, appends: fc.boolean() }),
  stepOf("undoLatest", 3, { sessionID }),
  stepOf("undoById", 3, { sessionID, back: fc.nat(3) }),
  stepOf("kill", 1, { before: someChanges, after: someChanges, inTransaction: fc.boolean(), file: fc.option(name) }),
);

/** The large file is told by its size and its start. */
function contentOf(root, path) {
  const { size } = statSync(join(root, path));
  if (size < largeBytes) return text(root, path);
  const start = Buffer.alloc(50);
  const fd = openSync(join(root, path));
  readSync(fd, start);
  closeSync(fd);
  return `${size} bytes: ${start}`;
}

const gitState = (root) => ({
  head: text(root, ".git/HEAD"),
  refs: git(root, "for-each-ref", "refs/heads", "refs/tags"),
  stashes: git(root, "stash", "list", "--format=%H %gs"),
  index: git(root, "ls-files", "--stage"),
});

/** The text of each file, by path. */
function filesIn(root, prefix = "") {
  const entries = readdirSync(join(root, prefix)).filter((entry) => entry !== ".git");
  const found = entries.map((entry) => {
    const path = prefix + entry;
    return statSync(join(root, path)).isDirectory() ? filesIn(root, `${path}/`) : { [path]: contentOf(root, path) };
  });
  return Object.assign({}, ...found);
}

const changedPaths = (before, after) => Object.keys(after).filter((path) => after[path] !== before[path]);

/** One project, and all who work on it. Each kind of step is a method. */
class World {
  #tokens = 0;
  #runIds = [];

  constructor(saw) {
    this.saw = saw;
    const line = () => `${this.#token()}\n`;
    const root = repository({ a: line(), b: line(), "d/c": line() });
    this.root = root;
    git(root, "branch", "-M", "main");
    git(root, "branch", "side");
    git(root, "tag", "-am", "the first", "v1");
    for (const keep of [
      ["commit", "-am"],
      ["stash", "-m"],
      ["stash", "-m"],
    ]) {
      put(root, { a: line() });
      git(root, ...keep, this.#token());
    }
    put(root, { b: line(), ".git/info/exclude": "local.conf\nnotes/\n" });
    git(root, "add", "b");
    put(root, Object.fromEntries(["untracked", "progress", "large", ...ignoredNames].map((path) => [path, line()])));
    truncateSync(join(root, "large"), largeBytes);
    this.host = open(this.root);
  }

  async run({ sessionID, first, before }) {
    this.#remember(await this.host.run(this.#script([first, ...before]), { sessionID }), "ok");
  }

  async undoneRun({ sessionID, first, before }) {
    const [files, state] = [filesIn(this.root), gitState(this.root)];
    const run = await this.host.run(this.#script([first, ...before]), { sessionID });
    expect(run.status, run.output).toBe("ok");
    const changedFiles = () => {
      const now = filesIn(this.root);
      // An ignored file that a command only made is no change.
      const paths = Object.keys({ ...files, ...now }).filter((path) => path in files || !ignoredNames.includes(path));
      return paths.filter((path) => files[path] !== now[path]);
    };
    const changed = [...changedFiles(), ...changedPaths(state, gitState(this.root))];
    if (changed.length === 0) return;
    const undo = await this.host.run("fs.undo()", { sessionID });
    const said = `${run.output}\n${undo.output}`;
    expect([undo.status, changedFiles(), gitState(this.root)], said).toEqual(["ok", [], state]);
    for (const what of changed) this.saw(`${what} came back`);
  }

  async overlappedRun(step) {
    const waiting = await runUntilWaiting(this.host, this.#overlappedScript(step), { sessionID: step.sessionID });
    await this.#intrude(step);
    this.#remember(await waiting.finish(), "ok");
  }

  async failedTransaction(step) {
    const code = `await fs.transaction(async () => { ${this.#overlappedScript(step)} ${scriptWaits} throw new Error("no good") })`;
    const atStart = filesIn(this.root);
    const waiting = await runUntilWaiting(this.host, code, { sessionID: step.sessionID });
    const atWait = filesIn(this.root);
    const intrusion = await this.#intrude(step);
    const intruded = filesIn(this.root);
    await waiting.next();
    const atFailure = filesIn(this.root);
    const run = await waiting.finish();
    this.#remember(run, "error");
    expect(run.error.message).toContain("no good");

    const theirs = changedPaths(atWait, intruded);
    const ours = changedPaths(atStart, atWait);
    const own = [...ours.filter((path) => !theirs.includes(path)), ...changedPaths(intruded, atFailure)];
    const versions = Object.keys(atFailure).flatMap((path) => (own.includes(path) ? [] : atFailure[path]));
    // The intruder's line must also last where the transaction went on to edit around it.
    const lines = atFailure[intrusion.file]?.includes(intrusion.token) ? [intrusion.token] : [];
    if (theirs.some((path) => ours.includes(path))) this.saw(`a ${step.intruder} changed a transaction's file`);
    if (lines.length > 0 && own.includes(intrusion.file)) this.saw("a transaction edited after the intruder");
    await this.#expectNothingLost("a rollback", run.notes, versions, lines);
  }

  personEdits({ file, appends }) {
    const token = this.#token();
    mkdirSync(dirname(join(this.root, file)), { recursive: true });
    (appends ? appendFileSync : writeFileSync)(join(this.root, file), `${token}\n`);
    return token;
  }

  undoLatest({ sessionID }) {
    return this.#undo("fs.undo()", sessionID, "the latest run was undone");
  }

  async undoById({ sessionID, back }) {
    const runId = this.#runIds.at(-1 - back) ?? this.#runIds[0];
    if (runId) await this.#undo(`fs.undo("${runId}")`, sessionID, "a run was undone by its id");
  }

  async kill({ before, after, inTransaction, file }) {
    const token = this.#token();
    // The kill may come at any moment after the mark. A command could remove that, and a killed git leaves its lock.
    const later = after.filter(({ call }) => !call?.includes("git"));
    const body = `${this.#script(before)} await write("progress", "${token}"); ${this.#script(later)} await new Promise(() => {});`;
    const host = startHost(
      ["run", "-e", inTransaction ? `await fs.transaction(async () => { ${body} })` : body],
      this.root,
    );
    const isMarked = () => existsSync(join(this.root, "progress")) && text(this.root, "progress") === token;
    await host.killWhen(isMarked, { runsCommands: true });
    expect(await host.ended, "the host lived until it was killed").toBe(null);
    if (file) this.personEdits({ file, appends: true });
    const versions = Object.values(filesIn(this.root));
    const { status, stdout, stderr } = runCli(["undo"], { cwd: this.root });
    expect(status, stderr).toBe(0);
    if (!isMarked()) this.saw("a killed run was undone");
    await this.#expectNothingLost("an undo", [stdout, stderr], versions);
  }

  /** An undo keeps all that it overwrites, so here even the undone run's own versions must last. */
  async #undo(code, sessionID, situation) {
    const versions = Object.values(filesIn(this.root));
    const run = await this.host.run(code, { sessionID });
    this.#remember(run, "ok");
    if (run.result.restored.length > 0) this.saw(situation);
    if (run.result.skipped.length > 0) this.saw("an undo skipped a file");
    await this.#expectNothingLost("an undo", run.notes, versions);
  }

  async #expectNothingLost(action, said, versions, lines = []) {
    const missingFrom = (disks) => {
      const texts = disks.flatMap((disk) => Object.values(disk));
      return [
        ...versions.filter((version) => !texts.includes(version)),
        ...lines.filter((line) => !texts.some((content) => content.includes(line))),
      ];
    };
    const now = filesIn(this.root);
    if (missingFrom([now]).length === 0) return;
    const offered = await followOffers(this.host, said, () => filesIn(this.root));
    expect(missingFrom([now, ...offered]), `lost in ${action}, which said: ${said.join("\n")}`).toEqual([]);
    expect(filesIn(this.root), "following a note can itself be undone").toEqual(now);
    this.saw(`a note brought back what ${action} removed`);
  }

  async #intrude({ intruder, first, intrusion: { appends, file: elsewhere, more } }) {
    const file = elsewhere ?? first.file;
    if (intruder === "person") return { file, token: this.personEdits({ file, appends }) };
    const token = this.#token();
    const code = `${this.#script(more)} await ${changes[appends ? "append" : "write"](file, token)};`;
    this.#remember(await this.host.run(code, { sessionID: "intruder" }), "ok");
    return { file, token };
  }

  #overlappedScript({ first, before, waitsIn, editsAgain, after }) {
    const again = editsAgain ? [{ kind: "edit", file: first.file }] : [];
    const wait = waitsIn === "script" ? scriptWaits : `await bash("${commandWaits}");`;
    return `${this.#script([first, ...before])} ${wait} ${this.#script([...again, ...after])}`;
  }

  /** A change may fail, as when its file is absent. */
  #script(list) {
    return list
      .map(({ call, kind, file, to }) => `await ${call ?? changes[kind](file, this.#token(), to)}.catch(() => {});`)
      .join("\n");
  }

  #remember(run, status) {
    expect(run.status, run.output).toBe(status);
    if (run.changes.length > 0) this.#runIds.push(run.runId);
  }

  #token() {
    return `token-${this.#tokens++}-end`;
  }
}

/** Plays `numRuns` lists of steps, each in a new project, and gives the situations that came up. */
async function play(arbitrary, numRuns) {
  const seen = new Set();
  const property = fc.asyncProperty(fc.noBias(fc.array(arbitrary, { minLength: 14, maxLength: 14 })), async (steps) => {
    const world = new World((situation) => seen.add(situation));
    for (const next of steps) await world[next.kind](next);
    await world.host.dispose();
  });
  await fc.assert(property, { seed: 12, numRuns, endOnFailure: true });
  return [...seen].sort();
}

test("with no other writer, an undo brings back the files, the refs and the index", { timeout: 600_000 }, async () => {
  const kinds = ["head", "refs", "stashes", "index", "large", "untracked", ...ignoredNames];
  expect(await play(undoneRun.arbitrary, 5)).toEqual(expect.arrayContaining(kinds.map((kind) => `${kind} came back`)));
});

test("no undo or rollback loses what anyone else wrote", { timeout: 600_000 }, async () => {
  const seen = (await play(step, 10)).filter((situation) => !situation.endsWith("came back"));
  expect(seen).toEqual([
    "a killed run was undone",
    "a note brought back what a rollback removed",
    "a note brought back what an undo removed",
    "a person changed a transaction's file",
    "a run was undone by its id",
    "a session changed a transaction's file",
    "a transaction edited after the intruder",
    "an undo skipped a file",
    "the latest run was undone",
  ]);
});
