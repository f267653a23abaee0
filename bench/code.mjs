// `code.find` against bare ast-grep, and a warm `code.rename` against a bare request to the same server.
import { execFileSync, spawn } from "node:child_process";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath, pathToFileURL } from "node:url";
import glob from "fast-glob";
import * as rpc from "vscode-jsonrpc/node";
import { repository } from "./fixture.mjs";
import { confined, expectResult, median, timed } from "./measure.mjs";

const modules = fileURLToPath(new URL("../node_modules/", import.meta.url));
const astGrep = createRequire(import.meta.url)("@ast-grep/cli/postinstall.js").resolveBinaryPath();

/** The two take turns, and must give the same number. The first round only warms them. */
async function inTurns(root, bare, script, { rounds, pauseMs }) {
  const codeMode = confined(root, { timeout: 600_000 });
  const rested = (work) => sleep(pauseMs).then(() => timed(work));
  const all = [];
  for (let round = 0; round <= rounds; round++) {
    const expected = await rested(() => bare(round));
    const run = await rested(() => codeMode.run(script(round)));
    expectResult(run.value, expected.value);
    all.push({ bareMs: expected.ms, runMs: run.ms, emptyMs: (await rested(() => codeMode.run("1"))).ms });
  }
  await codeMode.dispose();
  const medianOf = (key) => median(all.slice(1).map((each) => each[key]));
  return { bareMs: medianOf("bareMs"), runMs: medianOf("runMs"), emptyMs: medianOf("emptyMs") };
}

/** Every file has the pattern's words, so that none is spared its parsing. */
async function find(settings) {
  const root = repository(Math.ceil(2000 * settings.scale));
  const pattern = 'compute($N, "item-42")';
  const args = ["run", "--lang=ts", `--pattern=${pattern}`, "--json=stream", "."];
  const bare = () =>
    execFileSync(astGrep, args, { cwd: root, encoding: "utf8", maxBuffer: 2 ** 30 }).match(/\n/g).length;
  const script = () => `return (await code.find(${JSON.stringify(pattern)})).length`;
  return {
    name: "`code.find` over 2,000 files, over ast-grep",
    goal: 1.2,
    ...(await inTurns(root, bare, script, settings)),
  };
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

/** Each round renames what the last one named. So each server first has to take in the last round's edits. */
async function rename(settings) {
  const [root, bareRoot] = [copyOfZod(), copyOfZod()];
  const file = "src/helpers/util.ts";
  const nameIn = (round) => `assertEqual${round || ""}`;
  const uriOf = (name) => pathToFileURL(join(bareRoot, name)).href;
  const texts = new Map(
    glob
      .sync("src/**/*.ts", { cwd: bareRoot })
      .map((name) => [uriOf(name), readFileSync(join(bareRoot, name), "utf8")])
      .filter(([, text]) => text.includes(nameIn(0))),
  );
  const lines = texts.get(uriOf(file)).split("\n");
  const line = lines.findIndex((text) => text.includes(nameIn(0)));
  const place = { textDocument: { uri: uriOf(file) }, position: { line, character: lines[line].indexOf(nameIn(0)) } };
  const { connection, stop } = await bareServer(bareRoot, texts);
  async function bare(round) {
    for (const [uri, text] of round > 0 ? texts : []) {
      const contentChanges = [{ text: text.replaceAll(nameIn(0), nameIn(round)) }];
      await connection.sendNotification("textDocument/didChange", {
        textDocument: { uri, version: round },
        contentChanges,
      });
    }
    const { changes } = await connection.sendRequest("textDocument/rename", { ...place, newName: nameIn(round + 1) });
    return Object.values(changes).flat().length;
  }
  const script = (round) => `return (await code.rename("${nameIn(round)}", "${nameIn(round + 1)}")).occurrences`;
  const times = await inTurns(root, bare, script, settings).finally(stop);
  const name = `A warm \`code.rename\` in ${texts.size} files, less an empty run, over the bare request`;
  return { name, goal: 1.5, ...times, fixedMs: times.emptyMs };
}

export const code = async (settings) => [await find(settings), await rename(settings)];
