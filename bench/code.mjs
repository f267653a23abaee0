// `code.find` against bare ast-grep, and a warm `code.rename` against a bare request to the same server.
// Each also has a floor: the least that keeps its promises, with none of the package's code.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { appendFileSync, cpSync, lstatSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath, pathToFileURL } from "node:url";
import { rgPath } from "@vscode/ripgrep";
import glob from "fast-glob";
import * as rpc from "vscode-jsonrpc/node";
import { TextDocument } from "vscode-languageserver-textdocument";
import { repository } from "./fixture.mjs";
import { confined, expectResult, median, timed } from "./measure.mjs";

const modules = fileURLToPath(new URL("../node_modules/", import.meta.url));
const astGrep = createRequire(import.meta.url)("@ast-grep/cli/postinstall.js").resolveBinaryPath();

/** The script takes turns with `others`, and all must give the same number. The first round only warms them. */
async function inTurns(root, others, script, { rounds, pauseMs }) {
  const codeMode = confined(root, { timeout: 600_000 });
  const rested = (work) => sleep(pauseMs).then(() => timed(work));
  const all = [];
  for (let round = 0; round <= rounds; round++) {
    const run = await rested(() => codeMode.run(script(round)));
    const times = { runMs: run.ms, emptyMs: (await rested(() => codeMode.run("1"))).ms };
    for (const [key, work] of Object.entries(others)) {
      const expected = await rested(() => work(round));
      expectResult(run.value, expected.value);
      times[key] = expected.ms;
    }
    all.push(times);
  }
  await codeMode.dispose();
  return Object.fromEntries(Object.keys(all[0]).map((key) => [key, median(all.slice(1).map((each) => each[key]))]));
}

/** What a confined ast-grep prints for these rules, a line for each match. */
function confinedScan(root, path, ...rules) {
  const documents = rules.map((rule, id) => JSON.stringify({ id: `rule${id}`, language: "typescript", rule }));
  const confinement = ["--unshare-all", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"];
  const args = [astGrep, "scan", `--inline-rules=${documents.join("\n---\n")}`, "--json=stream", path];
  return execFileSync("bwrap", [...confinement, ...args], { cwd: root, encoding: "utf8", maxBuffer: 2 ** 30 });
}

/** Every file has the pattern's words, so that none is spared its parsing. */
async function find(settings) {
  const root = repository(Math.ceil(2000 * settings.scale));
  const pattern = 'compute($N, "item-42")';
  const args = ["run", "--lang=ts", `--pattern=${pattern}`, "--json=stream", "."];
  const bare = () =>
    execFileSync(astGrep, args, { cwd: root, encoding: "utf8", maxBuffer: 2 ** 30 }).match(/\n/g).length;
  // Only `scan` can also tell what it could not parse. This leaves out the read rules, and files that are not UTF-8.
  const floor = () => confinedScan(root, ".", { pattern }, { kind: "ERROR" }).match(/"rule0"/g).length;
  const script = () => `return (await code.find(${JSON.stringify(pattern)})).length`;
  const times = await inTurns(root, { bareMs: bare, floorMs: floor }, script, settings);
  return [
    { ...times, name: "`code.find` over 2,000 files, over ast-grep", goal: 1.2 },
    { ...times, name: "The same `code.find`, over its floor", goal: 1.3, bareMs: times.floorMs },
  ];
}

function copyOfZod() {
  const root = repository(0);
  cpSync(join(modules, "zod/src/v3"), join(root, "src"), { recursive: true });
  writeFileSync(
    join(root, "package.json"),
    '{ "name": "zod", "type": "module", "exports": { "./v3": "./src/index.ts" } }',
  );
  writeFileSync(join(root, "tsconfig.json"), '{ "compilerOptions": { "strict": true, "module": "nodenext" } }');
  return root;
}

async function bareServer(root, texts) {
  const program = join(modules, `@typescript/typescript-${process.platform}-${process.arch}/lib/tsc`);
  const child = spawn(program, ["--lsp", "--stdio"], { cwd: root, stdio: ["pipe", "pipe", "ignore"] });
  const connection = rpc.createMessageConnection(child.stdout, child.stdin);
  connection.onRequest((method, params) =>
    method === "workspace/configuration" ? params.items.map(() => null) : null,
  );
  connection.listen();
  await connection.sendRequest("initialize", {
    processId: process.pid,
    rootUri: pathToFileURL(root).href,
    capabilities: {},
  });
  await connection.sendNotification("initialized", {});
  for (const [uri, text] of texts) {
    const textDocument = { uri, text, languageId: "typescript", version: 0 };
    await connection.sendNotification("textDocument/didOpen", { textDocument });
  }
  return { connection, stop: () => child.kill("SIGKILL") };
}

const nameIn = (round) => `assertEqual${round || ""}`;
const declaringFile = "src/helpers/util.ts";
const sourcesIn = (root) => glob.sync("src/**/*.ts", { cwd: root, absolute: true });

/** By URI. */
const textsWithName = (root) =>
  new Map(
    sourcesIn(root)
      .map((path) => [pathToFileURL(path).href, readFileSync(path, "utf8")])
      .filter(([, text]) => text.includes(nameIn(0))),
  );

const tell = (connection, uri, text, version) =>
  connection.sendNotification("textDocument/didChange", { textDocument: { uri, version }, contentChanges: [{ text }] });

async function askForRename(connection, root, position, newName) {
  const textDocument = { uri: pathToFileURL(join(root, declaringFile)).href };
  return (await connection.sendRequest("textDocument/rename", { textDocument, position, newName })).changes;
}

/** Only the request. It is given the place and the texts, and writes nothing. */
async function bareRename() {
  const root = copyOfZod();
  const texts = textsWithName(root);
  const lines = readFileSync(join(root, declaringFile), "utf8").split("\n");
  const line = lines.findIndex((text) => text.includes(nameIn(0)));
  const position = { line, character: lines[line].indexOf(nameIn(0)) };
  const { connection, stop } = await bareServer(root, texts);
  async function work(round) {
    for (const [uri, text] of round > 0 ? texts : [])
      await tell(connection, uri, text.replaceAll(nameIn(0), nameIn(round)), round);
    return Object.values(await askForRename(connection, root, position, nameIn(round + 1))).flat().length;
  }
  return { work, stop };
}

/** Where the name is declared, by a confined ast-grep that is told the kind and the file. */
function declaredAt(root, name) {
  const rule = { kind: "identifier", regex: `^${name}$`, inside: { kind: "variable_declarator", field: "name" } };
  const { line, column } = JSON.parse(confinedScan(root, declaringFile, rule)).range.start;
  return { line, character: column };
}

/** Searches, finds the declaration, tells the server of changes, asks, journals, writes and reads the outcome. */
async function floorRename() {
  const root = copyOfZod();
  const journal = join(root, ".git/journal");
  const { connection, stop } = await bareServer(root, textsWithName(root));
  const stampsNow = () => new Map(sourcesIn(root).map((path) => [path, lstatSync(path).ctimeMs]));
  let stamps = stampsNow();
  async function work(round) {
    const [name, newName] = [nameIn(round), nameIn(round + 1)];
    spawnSync(rgPath, ["-nw", `${name}|${newName}`, "."], { cwd: root });
    const position = declaredAt(root, name);
    const before = stamps;
    stamps = stampsNow();
    for (const [path, stamp] of stamps)
      if (stamp !== before.get(path))
        await tell(connection, pathToFileURL(path).href, readFileSync(path, "utf8"), round);
    const changes = await askForRename(connection, root, position, newName);
    for (const [uri, edits] of Object.entries(changes)) {
      const old = readFileSync(new URL(uri), "utf8");
      appendFileSync(journal, old);
      writeFileSync(new URL(uri), TextDocument.applyEdits(TextDocument.create(uri, "", 0, old), edits), { flag: "r+" });
    }
    for (const uri of Object.keys(changes)) readFileSync(new URL(uri), "utf8").search(`\\b${name}\\b`);
    return Object.values(changes).flat().length;
  }
  return { work, stop };
}

/** Each round renames what the last one named. So each server first has to take in the last round's edits. */
async function rename(settings) {
  const root = copyOfZod();
  const { size } = textsWithName(root);
  const [bare, floor] = [await bareRename(), await floorRename()];
  const script = (round) => `return (await code.rename("${nameIn(round)}", "${nameIn(round + 1)}")).occurrences`;
  // A server's time for one request varies twofold.
  const more = { ...settings, rounds: settings.rounds * 3 };
  const times = await inTurns(root, { bareMs: bare.work, floorMs: floor.work }, script, more).finally(() => {
    bare.stop();
    floor.stop();
  });
  const row = { ...times, fixedMs: times.emptyMs };
  return [
    { ...row, name: `A warm \`code.rename\` in ${size} files, less an empty run, over the bare request`, goal: 1.5 },
    { ...row, name: "The same `code.rename`, over its floor", goal: 1.3, bareMs: times.floorMs },
  ];
}

export async function code(settings) {
  const rows = [];
  for (const [name, measure] of Object.entries({ "code.find": find, "code.rename": rename }))
    if (new RegExp(settings.only, "i").test(name)) rows.push(...(await measure(settings)));
  return rows;
}
