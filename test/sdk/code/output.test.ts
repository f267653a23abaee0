// What a model reads of a refactor.
import { expect, test } from "vitest";
import { open } from "../../support/fixtures.js";

const times = (output, part) => output.split(part).length - 1;

test("what remains is shown once, whether the script ignores it, prints the result or prints the list", async () => {
  const comments = Array.from({ length: 8 }, (_, index) => `  // log ${index} ${"of a long line ".repeat(6)}\n`);
  const { run, value } = open({ "a.js": `log(1);\n${comments.join("")}` });
  async function replaced(then) {
    const ran = await run(`const r = await code.replace("log($A)", "say($A)"); ${then}`);
    await value("fs.undo()");
    expect(times(ran.output, "a.js:2:"), ran.output).toBe(1);
    expect(times(ran.output, "left 8 lines")).toBe(1);
    return ran;
  }

  expect((await replaced("return 1")).output).toMatch(/in remaining: a\.js:2: \/\/ log 0 .* \| …\n/);
  expect((await replaced("return r.remaining")).output).toContain("a.js:9:");
  await replaced("console.log({ r }); return 1");

  const { output, result } = await replaced("return r");
  expect(output).toMatch(/^\[Return Value\] { files: \[1 file\], occurrences: 1, remaining: \[a\.js:2: .* \| …\] }\n/);
  expect(output).not.toContain("a.js:9:");
  expect(result.files).toEqual(["a.js"]);
  expect(result.remaining).toHaveLength(8);
});

test("a refusal speaks of its own call, since an earlier one may have changed something", async () => {
  const { run } = open({ "a.js": "log(1);\n", "notes.txt": "" });
  for (const refused of ['code.replace("log($A)", "log($A) = = 1")', 'code.move("notes.txt", "b.txt")']) {
    const { output } = await run(`await write("new.txt", ${JSON.stringify(refused)}); await ${refused}`);
    expect(output).toMatch(/this call changed nothing.*\[Changes\] . new\.txt/is);
    expect(output).not.toMatch(/nothing was changed/i);
  }
});
