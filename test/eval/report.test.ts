import { expect, test } from "vitest";
import { parseAnswer } from "../../eval/answer.mjs";
import { between, report } from "../../eval/report.mjs";

function run(task, way, turns, kB, solved = true) {
  const bytes = { bytesRead: kB * 1000, bytesReadFromChange: 2000, bytesSent: kB * 50_000 };
  return { task, way, model: "relay", opencode: 1, solved, turns, ...bytes };
}
const runs = [
  run("a", "plugin", 3, 10),
  run("b", "plugin", 6, 20, false),
  run("a", "without", 4, 30),
  run("b", "without", 4, 10),
  run("c", "without", 9, 99),
];

test("the report sums the tasks that every way ran, and gives the ratios of the sums", () => {
  expect(report(runs).replace(/ +/g, " ").split("\n").slice(2)).toEqual([
    "| Without the plugin | 2 of 2 | 8 | 40 | 4 | 2,000 |",
    "| With the plugin | 1 of 2 | 9 (1.13×) | 30 (0.75×) | 4 (1.00×) | 1,500 (0.75×) |",
    "",
    "Not solved: b (plugin).",
    "",
    "Not run in every way, and left out: c.",
  ]);
});

test("runs that cannot be compared are refused", () => {
  expect(() => report([...runs, runs[0]])).toThrow("two runs of a (plugin)");
  expect(() => report([...runs, { ...run("c", "plugin", 1, 1), opencode: 2 }])).toThrow("cannot share a table");
});

test("only the text between the markers is replaced", () => {
  expect(between("a\n<!-- x -->old<!-- /x -->\nb", "x", "$&")).toBe("a\n<!-- x -->\n\n$&\n\n<!-- /x -->\nb");
  expect(() => between("a", "x", "")).toThrow("no <!-- x -->");
});

test("an answer's strings stand as they are, and its other values are JSON", () => {
  const properties = { s: { type: "string" }, n: { type: "array" } };
  const parse = (args) =>
    parseAnswer(`<call name="t">${args}</call>`, [{ function: { name: "t", parameters: { properties } } }]);
  const s = ' "a\\n" </arg> &amp;\n';
  expect(parse(`<arg name="s">${s}</arg>\n<arg name="n">[1]</arg>`)).toEqual([{ tool: "t", input: { s, n: [1] } }]);
  expect(parse('<arg name="s">1</arg>')[0].input).toEqual({ s: "1" });
  expect(() => parse('<arg name="n">one</arg>')).toThrow("write it as JSON");
  expect(() => parse('<arg name="s">a\n<arg name="n">[]</arg>')).toThrow("lacks its </arg>");
});
