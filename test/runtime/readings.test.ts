// What a script asked to read is shown whole and by name, and the SDK's values are told by identity.
import { expect, test } from "vitest";
import { open } from "../support/fixtures.js";
import { folder, repository } from "../support/project.js";

const numbered = (length, line) => Array.from({ length }, (_, n) => `${line(n + 1)}\n`).join("");
const source = (name, length = 200) => numbered(length, (n) => `const ${name}${n} = ${n};`);
const four = Object.fromEntries(["a", "b", "c", "d"].map((name) => [`${name}.ts`, source(name)]));
const shell = (root, options) => {
  const mode = open(root, options);
  return async (code, more) => (await mode.run(code, more)).output;
};
const restOf = (output) => /the rest is (.*)\] \.\.\.$/m.exec(output)?.[1];

test("a script's own objects are data, whatever their keys, and ours print as lines wherever they go", async () => {
  const run = shell(folder({ "a.txt": "x one\nx two\n", "b.txt": "x three\n" }));
  const own = ["a", "b", null].map((content) => ({ file: "f", line: 1, content }));
  for (const list of [own, own.slice(0, 2)])
    expect(await run(`return ${JSON.stringify(list)}`)).toBe(`[Return Value] ${JSON.stringify(list)}`);
  await run(`state.hits = await grep("x"); state.result = await bash("echo hi"); state.text = await read("a.txt"); 0`);
  expect(await run(`return [...state.hits.slice(1), ...(await grep("one"))]`)).toBe(
    "[Return Value]\na.txt:2: x two\nb.txt:1: x three\na.txt:1: x one",
  );
  expect(await run("return [state.result, state.text]")).toBe("[Return Value]\n[0] hi\n[a.txt]\nx one\nx two");
  expect(await run(`const hits = await grep("one"); hits[0].content = null; return hits`)).toContain('"content":null');
  expect(await run(`const hits = await grep("one"); hits[0].why = "old"; return hits`)).toContain('"why":"old"');
});

test("files are whole and named, however the script prints them", async () => {
  const run = shell(repository({ ...four, "same.ts": four["a.ts"] }));
  const named = Object.entries(four).map(([name, text]) => `[${name}]\n${text}`);
  expect(await run(`return read(${JSON.stringify(Object.keys(four))})`)).toBe(
    `[Return Value]\n${named.join("").trimEnd()}`,
  );
  expect(await run(`return read(["a.ts", "same.ts"])`)).toMatch(/\[a\.ts\]\n.*\[same\.ts\]\n/s);
  expect(await run(`return (await read(["a.ts", "b.ts"])).slice(1)`)).toContain(named[1].trimEnd());
  expect(await run(`return [await git.show("HEAD", "b.ts")]`)).toContain(`[HEAD:b.ts]\n${four["b.ts"].trimEnd()}`);
  for (const code of [
    `for (const file of ["a.ts", "b.ts"]) console.log(file, await read(file))`,
    `return (await read(["a.ts", "b.ts"])).join("---\\n")`,
    `return { files: [{ path: "b.ts", text: await read("b.ts") }] }`,
    `return (await read("b.ts")).slice(0, -1)`,
  ])
    expect(await run(code), code).toContain(four["b.ts"].trimEnd());
});

test("a noisy command pushes out neither a file, nor matches, nor another command", async () => {
  const output = await shell(folder(four))(
    `return { noisy: await bash("seq 5000"), file: await read("a.ts"), hits: await grep("b17"), other: await bash("seq 7000 7020") }`,
  );
  expect(output).toContain(`[file]\n${four["a.ts"]}[hits]\nb.ts:17: `);
  expect(output).toContain(`b.ts:179: const b179 = 179;\n[other]\n${numbered(21, (n) => 6999 + n).trimEnd()}`);
  expect(output).toMatch(/^\[Return Value\]\n\[noisy\]\n1\n.*truncated/s);
  expect(output.split("\n").length).toBeLessThanOrEqual(150 + 201);
});

test("many short lists of matches keep to the usual limit", async () => {
  const output = await shell(folder(four))(`for (const hit of await grep("const b")) console.log([hit])`);
  expect(output.split("\n")).toHaveLength(150);
});

test("a cut read keeps to the limits, and its marker's call gives exactly the rest", async () => {
  const files = { "long.ts": source("é", 3_000), "line.txt": numbered(15_000, String).replaceAll("\n", " "), ...four };
  const run = shell(repository(files));
  for (const [call, whole] of [
    [`read("long.ts")`, files["long.ts"]],
    [`git.show("HEAD", "long.ts")`, files["long.ts"]],
    [`read("line.txt")`, files["line.txt"]],
  ]) {
    const output = await run(`console.log(await ${call})`);
    expect(Buffer.byteLength(output)).toBeLessThanOrEqual(50_000);
    expect(output.split("\n").length).toBeLessThanOrEqual(1_990);
    const rest = await run(`console.log(await ${restOf(output)})`);
    const start = output.slice(0, output.lastIndexOf("\n") + Number(whole.includes("\n")));
    expect((start + rest).trimEnd(), call).toBe(whole.trimEnd());
  }
  const both = await run(`return read(["long.ts", "a.ts"])`);
  expect(both).toContain(`[a.ts]\n${four["a.ts"].trimEnd()}`);

  const range = await run(`return read("a.ts", { startLine: 11, endLine: 99, lineNumbers: true })`, {
    maxOutputLines: 20,
  });
  expect(range.split("\n")).toHaveLength(20);
  expect(restOf(range)).toBe(`read("a.ts", { startLine: 29, endLine: 99, lineNumbers: true })`);
  const limited = await shell(folder(four), { maxOutputLines: 30 })(`return read(["a.ts", "b.ts"])`);
  expect(limited.split("\n")).toHaveLength(30);
});

test("an outline is whole, or else loses its fields before its classes", async () => {
  const fields = numbered(20, (n) => `  field${n} = 0;`);
  const run = shell(folder({ "big.ts": numbered(20, (n) => `class C${n} {\n${fields}  run() {}\n}`) }));
  expect((await run(`return code.outline("big.ts")`)).match(/field\d/g)).toHaveLength(400);
  const cut = await run(`return code.outline("big.ts")`, { maxOutputLines: 60 });
  expect([cut.match(/class C/g).length, cut.match(/run\(/g).length]).toEqual([20, 20]);
  expect(cut).toContain("400 fields omitted");
});

test("a secret in a reading that is cut stays masked", async () => {
  const secret = "made-up-0123456789-abcdefghij";
  const run = shell(folder({ ".env": `API_TOKEN=${secret}\n`, "a.txt": `${secret}\n`.repeat(3_000) }));
  const output = await run(`return read(["a.txt"])`);
  expect(output).toContain("[secret:API_TOKEN]");
  expect(output).not.toContain("0123456789");
});

test("a CR-only file is not progress, a PDF is one line, and a notebook is its cells", async () => {
  const mac = numbered(30, (n) => `step ${n} of 30`).replaceAll("\n", "\r");
  const plot = { output_type: "display_data", data: { "image/png": "QUJD".repeat(20_000) } };
  const cells = [1, 2, 3, 4].map((n) => ({
    cell_type: "code",
    source: ["import x\n", `plot("p${n}")`],
    outputs: [plot],
  }));
  const notebook = JSON.stringify({ cells, nbformat: 4 }, null, 1);
  const pdf = Buffer.concat([Buffer.from("%PDF-1.7\n"), Buffer.alloc(12_000, 0xff)]);
  const mode = open(folder({ "mac.txt": mac, "a.pdf": pdf, "n.ipynb": notebook }));
  expect((await mode.run(`return read("mac.txt")`)).output).toContain(mac);
  expect((await mode.run(`return read("a.pdf")`)).output).toMatch(/^\[Return Value\] a\.pdf is a PDF[^\ufffd]*$/);

  const { output, logs } = await mode.run(`console.log(await read("n.ipynb"))`);
  expect(output.match(/^import x\nplot\("p\d"\)$/gm)).toHaveLength(4);
  expect(output).not.toContain("QUJD");
  expect(logs).toEqual([notebook]);
  for (const query of [`'plot("p2")'`, "/^import x/"])
    expect((await mode.run(`return grep(${query})`)).notes.join()).toContain("cells of n.ipynb");
  expect((await mode.run(`return grep(/^import y/)`)).notes).toEqual([]);
});
