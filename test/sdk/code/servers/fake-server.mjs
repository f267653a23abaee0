#!/usr/bin/env node
// A language server that behaves as its argument says. It ends by itself within a minute.
import { readFileSync, writeFileSync } from "node:fs";
import { connect } from "node:net";

const [behaviour, port] = process.argv.slice(2);
setTimeout(() => process.exit(), 60_000);
if (behaviour === "exits") {
  console.error("no licence file");
  process.exit(3);
}
if (behaviour === "babbles") process.stdout.write("Usage: server [options]\r\n\r\n");

function send(message) {
  const body = JSON.stringify({ jsonrpc: "2.0", ...message });
  process.stdout.write(`Content-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`);
}

function outcomeOf(work) {
  try {
    work();
    return "ok";
  } catch (error) {
    return error.code;
  }
}

const reachesPort = () =>
  new Promise((resolve) =>
    connect(Number(port), "127.0.0.1")
      .on("connect", () => resolve("ok"))
      .on("error", ({ code }) => resolve(code)),
  );

let initialization;
let onFolders;
async function report() {
  if (behaviour === "asks") {
    send({ id: "folders", method: "workspace/workspaceFolders" });
    return JSON.stringify(await new Promise((resolve) => (onFolders = resolve)));
  }
  if (behaviour !== "probes") return `${behaviour} ${process.env.GREETING} ${JSON.stringify(initialization)}`;
  const read = outcomeOf(() => readFileSync("a.rb"));
  const write = outcomeOf(() => writeFileSync("planted.txt", ""));
  return `read ${read}, write ${write}, network ${await reachesPort()}`;
}

const range = (line, from, to) => ({ start: { line, character: from }, end: { line, character: to } });

async function handle({ id, method, params, result }) {
  if (id === "folders") onFolders(result);
  if (method === "initialize") {
    initialization = params.initializationOptions;
    const capabilities = behaviour === "lints" ? {} : { referencesProvider: true, renameProvider: true };
    send({ id, result: { capabilities } });
  }
  if (method === "textDocument/didOpen" && behaviour !== "hangs") {
    const warning = { range: range(0, 0, 1), severity: 2, message: "only a warning" };
    const diagnostics = [warning, { range: range(0, 0, 1), severity: 1, message: await report() }];
    const { uri, version } = params.textDocument;
    send({ method: "textDocument/publishDiagnostics", params: { uri, version, diagnostics } });
  }
  if (method === "textDocument/references") send({ id, result: [] });
  if (method !== "textDocument/rename" || behaviour === "hangs") return;
  if (behaviour === "crashes") {
    console.error("panic: out of bounds");
    process.exit(2);
  }
  if (behaviour === "refuses") return send({ id, error: { code: -32603, message: "the package has errors" } });
  const edits = [{ range: range(0, 4, 8), newText: params.newName }];
  if (behaviour === "steps") {
    // The second edit counts from the text that the first has left.
    const end = 4 + params.newName.length;
    const step = (edit) => ({ textDocument: { uri: params.textDocument.uri, version: null }, edits: [edit] });
    const second = { range: range(0, end + 2, end + 6), newText: params.newName };
    return send({ id, result: { documentChanges: [step(edits[0]), step(second)] } });
  }
  const outside = behaviour === "strays" ? { [new URL("../outside.rb", params.textDocument.uri)]: edits } : {};
  send({ id, result: { changes: { [params.textDocument.uri]: edits, ...outside } } });
}

let unread = Buffer.alloc(0);
process.stdin.on("data", (chunk) => {
  unread = Buffer.concat([unread, chunk]);
  for (;;) {
    const [header, length] = /^Content-Length: (\d+)\r\n\r\n/.exec(unread.toString("latin1")) ?? [];
    const end = header?.length + Number(length);
    if (!(end <= unread.length)) return;
    handle(JSON.parse(unread.subarray(header.length, end)));
    unread = unread.subarray(end);
  }
});
