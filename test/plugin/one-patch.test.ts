import { createTwoFilesPatch, FILE_HEADERS_ONLY, parsePatch } from "diff";
import fc from "fast-check";
import { expect, test } from "vitest";
import { asOnePatch } from "../../src/plugin/opencode/one-patch.js";

const linesOf = (patches) => patches.flatMap(({ hunks }) => hunks.flatMap(({ lines }) => lines));
const line = fc.constantFrom("a", "b", "", "-- x", "++ x", "@@ -1 +1 @@", "\\ x");
const content = fc.array(line, { maxLength: 12 }).map((lines) => lines.join("\n"));

test("the diffs of several files become one patch with every line, which still parses when cut short", () => {
  const property = fc.property(fc.array(fc.tuple(content, content), { minLength: 1 }), fc.nat(), (pairs, cut) => {
    const paths = pairs.map((_, index) => `file${index}`);
    const diffs = pairs.map(([a, b], index) =>
      createTwoFilesPatch(paths[index], paths[index], a, b, undefined, undefined, { headerOptions: FILE_HEADERS_ONLY }),
    );
    const whole = diffs.join("");
    const [first] = parsePatch(asOnePatch(whole, paths));
    expect(linesOf([first]).filter((line) => !line.startsWith(" ━━"))).toEqual(linesOf(diffs.flatMap(parsePatch)));
    expect(parsePatch(asOnePatch(`${whole.slice(0, cut % whole.length)}…`, paths))).toHaveLength(1);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("a change that has no lines is put into words that the prompt draws", () => {
  expect(linesOf(parsePatch(asOnePatch("new folder out\n", ["out"])))).toEqual([" ━━ new folder out"]);
});
