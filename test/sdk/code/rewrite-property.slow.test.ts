// Random programs give the same values before and after their helpers are rewritten to what the helpers do.
import { execFileSync } from "node:child_process";
import { runInNewContext } from "node:vm";
import fc from "fast-check";
import { expect, test } from "vitest";
import { openSdk } from "../../support/fixtures.js";
import { needs } from "../../support/machine.js";
import { folder, text } from "../../support/project.js";

const seed = Number(process.env.SEED ?? 26);
const programs = 30;

/** Fills each E with an expression, each O with an operand and each S with a statement. `forms` has the choices for each. */
function generate(forms, letter, depth, random) {
  const choices = depth > 0 ? forms[letter] : forms.leaves[letter];
  const form = choices[random.next().value % choices.length];
  return form.replace(/( *)\b([EOS])\b/g, (_, space, inner, at) => {
    const code = generate(forms, inner, inner === "O" && letter === "E" ? depth : depth - 1, random);
    return space + (form[at - 1] === "\n" ? code.replaceAll("\n", `\n${space}`) : code);
  });
}

const operations = (operators) => operators.split(" ").map((operator) => `O ${operator} O`);

const javascript = {
  file: "a.js",
  helpers: `const a = 3, b = -2, c = 0; let out; const say = (x) => { out.push(x) };
    const twice = (x) => x * 2, minus = (x, y) => x - y, square = (x) => x ** 2, negate = (x) => -x;
    const either = (x, y) => x ?? y, pick = (x, y, z) => (x ? y : z), box = (value) => ({ value }), last = (x, y) => y;
    const trace = () => {}, both = (x) => { say(x); say(1) }, maybe = (x) => { if (b > 0) say(x) };
    const sayAll = (list) => list.forEach(say);`,
  rewrites: [
    ["twice($X)", "$X * 2"],
    ["minus($X, $Y)", "$X - $Y"],
    ["square($X)", "$X ** 2"],
    ["negate($X)", "-$X"],
    ["either($X, $Y)", "$X ?? $Y"],
    ["pick($X, $Y, $Z)", "$X ? $Y : $Z"],
    ["box($X)", "{ value: $X }"],
    ["last($X, $Y)", ({ vars }) => `${vars.X}, ${vars.Y}`],
    ["trace($X);", ""],
    ["both($X)", "say($X); say(1)"],
    ["maybe($X)", "if (b > 0) say($X)"],
    ["sayAll($X)", "$X.forEach(say)"],
  ],
  forms: {
    E: ["O", "O", ...operations("+ - * % | & < === && || ??"), "O ? O : O", "- O", "!O", "typeof O"],
    O: [
      ...["a", "(E)", "twice(E)", "minus(E, E)", "square(E)", "negate(E)", "either(E, E)", "pick(E, E, E)"],
      ...["box(E).value", "(() => box(E))().value", "last(E, E)", "[last(E, E)].length"],
    ],
    S: [
      ...[
        "say(E);",
        "say(E)\n",
        "trace(E);",
        "both(E);",
        "both(E)\n",
        "maybe(E);",
        "sayAll([E, E])\n",
        "box(E).value;",
      ],
      ...["if (E) S", "if (E) S else S", "for (const i of [1, 2]) S", "{\n  S\n  S\n}", "{\n  S\n  S\n  S\n}"],
    ],
    leaves: {
      E: ["a", "a + b", "c || b"],
      O: ["a", "b", "c", "5"],
      S: ["say(a)\n", "trace(1);", "both(b);", "maybe(c);"],
    },
  },
  program: (statement, expression) => `out = [];\n${statement}\nsay(${expression});\nall.push(out);\n`,
  run(source) {
    const all = [];
    runInNewContext(`${this.helpers}\n${source}`, { all });
    return all.map((values) => values.join(" "));
  },
};

const python = {
  file: "a.py",
  helpers: `a, b, c = 3, -2, 0
def say(x): out.append(x)
def twice(x): return x * 2
def minus(x, y): return x - y
def square(x): return x ** 2
def masked(x): return x & 6
def negate(x): return not x
def less(x, y): return x < y
def pick(x, y, z): return y if x else z
def pair(x, y): return x, y
def later(x): return lambda: x
def trace(x): pass
def both(x): say(x); say(1)`,
  rewrites: [
    ["twice($X)", "$X * 2"],
    ["minus($X, $Y)", "$X - $Y"],
    ["square($X)", "$X ** 2"],
    ["masked($X)", "$X & 6"],
    ["negate($X)", ({ vars }) => `not (${vars.X})`],
    ["less($X, $Y)", "$X < $Y"],
    ["pick($X, $Y, $Z)", "$Y if $X else $Z"],
    ["pair($X, $Y)", "$X, $Y"],
    ["later($X)", "lambda: $X"],
    ["trace($X)", ""],
    ["both($X)", "say($X)\nsay(1)"],
  ],
  forms: {
    E: ["O", "O", ...operations("+ - * | & ^ < == and or"), "O if O else O", "-O", "not O"],
    O: [
      ...["a", "(E)", "twice(E)", "minus(E, E)", "square(E)", "masked(E)", "negate(E)", "less(E, E)", "pick(E, E, E)"],
      ...["pair(E, E)[1]", "len(pair(E, E))", "later(E)()", "sum(twice(i + O) for i in pair(E, E) if pick(E, E, E))"],
    ],
    S: [
      ...["say(E)", "trace(E)", "both(E)", "if E: trace(E)", "if E: both(E)", "trace(E); say(E)", "S\nS"],
      ...["if E:\n    S", "if E:\n    S\nelse:\n    S", "for j in 1, 2:\n    S\n    S"],
    ],
    leaves: { E: ["a", "a + b", "c or b"], O: ["a", "b", "c", "5"], S: ["say(a)", "trace(1)", "both(b)"] },
  },
  program: (statement, expression) => `out = []\n${statement}\nsay(${expression})\nprint(out)\n`,
  run(source) {
    return execFileSync("python3", ["-"], { input: `${this.helpers}\n${source}`, encoding: "utf8" })
      .trim()
      .split("\n");
  },
};

test.for([javascript, python])(
  "random programs in $file keep their values",
  { timeout: 300_000 },
  async (language, context) => {
    if (language === python) needs(context, "python3");
    const { file, forms, rewrites } = language;
    const random = fc.sample(fc.nat(), { seed, numRuns: 30_000, unbiased: true }).values();
    const next = (letter) => generate(forms, letter, 3, random);
    const source = Array.from({ length: programs }, () => language.program(next("S"), next("E"))).join("");
    const values = language.run(source);
    expect(values).toHaveLength(programs);

    const root = folder({ [file]: source });
    const { code } = openSdk(root);
    for (const [pattern, to] of rewrites) {
      const calls = () => text(root, file).split(pattern.slice(0, pattern.indexOf("(") + 1)).length - 1;
      const before = calls();
      expect(before, pattern).toBeGreaterThan(0);
      await code.replace(pattern, to);
      expect(calls(), `${pattern} was left`).toBeLessThanOrEqual(before / 50);
      expect(language.run(text(root, file)), pattern).toEqual(values);
    }
  },
);
