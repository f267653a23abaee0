// Whatever is mixed with whatever, taking a change back loses no version of a file that someone else wrote.
// Every write carries a token of its own, so a text tells which writes it came from.
import { appendFileSync, mkdirSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { open, runCli } from "../support/fixtures.js";
import { commandWaits, followOffers, runUntilWaiting, scriptWaits, startHost } from "../support/interleave.js";
import { put, repository, text } from "../support/project.js";

const names = ["a", "b", "d/c", "untracked", "absent"];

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

const pick = (...values) => fc.constantFrom(...values);
const name = pick(...names);
const change = fc.record({ kind: pick(...Object.keys(changes)), file: name, to: name });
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
const step = fc.oneof(
  stepOf("run", 3, { sessionID, first: change, before: someChanges }),
  stepOf("overlappedRun", 2, overlapped),
  stepOf("failedTransaction", 5, overlapped),
  stepOf("personEdits", 2, { file: name, appends: fc.boolean() }),
  stepOf("undoLatest", 3, { sessionID }),
  stepOf("undoById", 3, { sessionID, back: fc.nat(3) }),
  stepOf("kill", 1, { before: someChanges, after: someChanges, inTransaction: fc.boolean(), file: fc.option(name) }),
);

/** The text of each file, by path. */
function filesIn(root, prefix = "") {
  const entries = readdirSync(join(root, prefix)).filter((entry) => entry !== ".git");
  const found = entries.map((entry) => {
    const path = prefix + entry;
    return statSync(join(root, path)).isDirectory() ? filesIn(root, `${path}/`) : { [path]: text(root, path) };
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
    this.root = repository({ a: `${this.#token()}\n`, b: `${this.#token()}\n`, "d/c": `${this.#token()}\n` });
    put(this.root, { untracked: `${this.#token()}\n`, progress: `${this.#token()}\n` });
    this.host = open(this.root);
  }

  async run({ sessionID, first, before }) {
    this.#remember(await this.host.run(this.#script([first, ...before]), { sessionID }), "ok");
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
    const body = `${this.#script(before)} await write("progress", "${token}"); ${this.#script(after)} await new Promise(() => {});`;
    const host = startHost(
      ["run", "-e", inTransaction ? `await fs.transaction(async () => { ${body} })` : body],
      this.root,
    );
    await host.killWhen(() => text(this.root, "progress") === token, { runsCommands: true });
    expect(await host.ended, "the host lived until it was killed").toBe(null);
    if (file) this.personEdits({ file, appends: true });
    const versions = Object.values(filesIn(this.root));
    const { status, stdout, stderr } = runCli(["undo"], { cwd: this.root });
    expect(status, stderr).toBe(0);
    if (text(this.root, "progress") !== token) this.saw("a killed run was undone");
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
      .map(({ kind, file, to }) => `await ${changes[kind](file, this.#token(), to)}.catch(() => {});`)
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

test("no undo or rollback loses what anyone else wrote", { timeout: 600_000 }, async () => {
  const seen = new Set();
  const property = fc.asyncProperty(fc.noBias(fc.array(step, { minLength: 14, maxLength: 14 })), async (steps) => {
    const world = new World((situation) => seen.add(situation));
    for (const next of steps) await world[next.kind](next);
    await world.host.dispose();
  });
  await fc.assert(property, { seed: 12, numRuns: 14, endOnFailure: true });
  expect([...seen].sort()).toEqual([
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
