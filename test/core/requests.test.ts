// The request-and-reply that the writer, the spawner and the database readers share.
import { spawn } from "node:child_process";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { buildSync } from "esbuild";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { encodeFrame } from "../../src/core/frames.js";
import { Requester } from "../../src/core/requests/requester.js";
import { packageRoot } from "../support/machine.js";
import { folder } from "../support/project.js";

describe("with a real process", () => {
  const program = join(folder(), "responder.cjs");
  const contents = `
    import { respond } from "./src/core/requests/responder.js";
    const echo = (args) => args;
    const fail = () => { throw Object.assign(new Error("no"), { code: "LIMIT", hint: "Ask for less." }) };
    const wait = (_, { signal, report }) => new Promise((resolve) => {
      report({ note: Buffer.from("waiting") });
      signal.addEventListener("abort", () => resolve({ wasCancelled: true }));
    });
    respond({ echo, fail, wait }, () => process.exit(0));`;
  beforeAll(() => {
    buildSync({ stdin: { contents, resolveDir: packageRoot }, bundle: true, platform: "node", outfile: program });
  });

  function start() {
    const limits = { head: Infinity, body: Infinity };
    const child = spawn(process.execPath, [program]);
    onTestFinished(() => void child.kill());
    const requester = new Requester(child, { limits, onViolation: (error) => requester.close(error) });
    child.on("exit", () => requester.close(new Error("it died")));
    return { child, requester };
  }

  test("long lists and bytes arrive whole, also from requests that overlap", async () => {
    const { requester } = start();
    const argumentsOf = (n) => ({
      list: Array.from({ length: 20_001 }, (_, index) => index * n),
      bytes: Buffer.from([0, 255, n]),
      none: Buffer.alloc(0),
      small: { n },
    });
    const all = [1, 2, 3].map(argumentsOf);
    expect(await Promise.all(all.map((args) => requester.request("echo", args)))).toEqual(all);
  });

  test("a failure keeps its code and its hint", async () => {
    const failing = start().requester.request("fail", {});
    await expect(failing).rejects.toMatchObject({ code: "LIMIT", message: "no", hint: "Ask for less." });
  });

  test("a request reports its progress, and is answered after a cancel", async () => {
    const cancel = new AbortController();
    const onProgress = ({ note }) => cancel.abort(note.toString());
    const result = await start().requester.request("wait", {}, { signal: cancel.signal, onProgress });
    expect([result, cancel.signal.reason]).toEqual([{ wasCancelled: true }, "waiting"]);
  });

  test("its death fails the open requests and the later ones", async () => {
    const { child, requester } = start();
    await expect(requester.request("wait", {}, { onProgress: () => child.kill() })).rejects.toThrow("it died");
    await expect(requester.request("echo", {})).rejects.toThrow("it died");
  });
});

const part = (more) => ({ type: "part", id: 1, field: "a", ...more });

test.for([
  ["is no frame", Buffer.from("some program's output")],
  ["is of no known type", encodeFrame({ type: "request", id: 1, method: "run" })],
  ["is a failure with a made-up code", encodeFrame({ type: "failure", id: 1, failure: { code: "x", message: "" } })],
  ["has too many bytes in all", Buffer.concat(Array(3).fill(encodeFrame(part(), Buffer.alloc(400))))],
  ["has too many items in all", Buffer.concat(Array(30).fill(encodeFrame(part({ items: [1] }))))],
])("a reply that %s breaks the protocol, and is read no further", async ([, reply]) => {
  const pipes = { stdin: new PassThrough(), stdout: new PassThrough() };
  const onViolation = () => requester.close(new Error("violation"));
  const requester = new Requester(pipes, { limits: { head: 1_000, body: 1_000 }, onViolation });
  const asked = requester.request("run", {});
  pipes.stdout.write(Buffer.concat([reply, encodeFrame({ type: "result", id: 1, fields: {} })]));
  await expect(asked).rejects.toThrow("violation");
  expect(pipes.stdout.destroyed).toBe(true);
});
