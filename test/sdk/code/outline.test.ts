import { expect, test } from "vitest";
import { open, openSdk } from "../../support/fixtures.js";
import { samples } from "./samples.js";

const files = Object.fromEntries(Object.entries(samples).map(([file, { text }]) => [file, text]));

test("an outline has every declaration, in each of the twelve languages", async () => {
  const all = await openSdk(files).code.outline();
  for (const [file, { declared }] of Object.entries(samples)) {
    const listed = all.filter((each) => each.file === file);
    const words = listed.map(({ kind, name, exported }) => `${exported ? "*" : ""}${kind} ${name}`);
    expect.soft(words.join(", "), file).toBe(declared);
  }
});

test("an outline prints as short indented lines", async () => {
  const { output } = await open(files).run(`return code.outline("a.py")`);
  expect(output).toContain(`a.py
  1 LIMIT = 1
  2-8 class User(Base)
    3 name: str = ""
    4-7 def label(self) -> str
    8 async def save(self): ...
  9-11 def _hidden(a, b)`);
});
