// Model-written patterns that the matcher was fitted to, each with what it was meant to find. To add one, add a row to a table.
// A row with `outcome: "says"` may miss places, if a note or an error tells the model so.
// What is meant is worked out with no help from ast-grep: by Babel, by Python's own parser, or from gofmt's layout.

const isCall = (node) => /^(Optional)?CallExpression$/.test(node.type);
const methodOf = (node) => (isCall(node) && !node.callee.computed ? node.callee.property?.name : undefined);

/** `folder` is in node_modules, and `means` takes a node of Babel's. */
export const scripts = [
  {
    pattern: "throw new Error($MSG)",
    folder: "commander/lib",
    means: (n) =>
      n.type === "ThrowStatement" && n.argument.callee?.name === "Error" && n.argument.arguments.length === 1,
  },
  {
    pattern: "$ARR.forEach(($X) => { $$$BODY })",
    folder: "commander/lib",
    means: (n) =>
      methodOf(n) === "forEach" && n.arguments[0].params?.length === 1 && n.arguments[0].body.type === "BlockStatement",
  },
  {
    pattern: 'import { $$$NAMES } from "node:path"',
    folder: "@vitest/mocker/dist",
    means: (n) =>
      n.type === "ImportDeclaration" && n.source.value === "node:path" && n.specifiers[0]?.type === "ImportSpecifier",
  },
  {
    pattern: "export const $NAME = async ($$$ARGS) => { $$$BODY }",
    folder: "execa/lib",
    means: (n) => {
      const value = n.type === "ExportNamedDeclaration" && n.declaration?.declarations?.[0].init;
      return value?.async && value.type === "ArrowFunctionExpression" && value.body.type === "BlockStatement";
    },
  },
  {
    pattern: "try { $$$A } catch ($E) { $$$B }",
    folder: "execa/lib",
    means: (n) => n.type === "TryStatement" && n.handler?.param,
  },
  {
    pattern: "class $NAME extends ZodType { $$$ }",
    folder: "zod/src/v3",
    means: (n) => n.type === "ClassDeclaration" && n.superClass?.name === "ZodType",
  },
  {
    pattern: "$X as any",
    folder: "zod/src/v3",
    means: (n) => n.type === "TSAsExpression" && n.typeAnnotation.type === "TSAnyKeyword",
  },
  {
    pattern: "interface $NAME { $$$FIELDS }",
    folder: "zod/src/v3",
    means: (n) => n.type === "TSInterfaceDeclaration",
  },
  {
    pattern: "const $NAME = new Set($$$)",
    folder: "zod/src/v4/core",
    means: (n) =>
      n.kind === "const" &&
      n.declarations[0].init?.type === "NewExpression" &&
      n.declarations[0].init.callee.name === "Set",
  },
  {
    pattern: "case $VALUE: return $RESULT;",
    folder: "zod/src/v3",
    means: (n) => n.type === "SwitchCase" && n.test && n.consequent[0]?.type === "ReturnStatement",
  },
  {
    pattern: "if (!$X) return $Y",
    folder: "zod/src/v4/core",
    means: (n) => {
      if (n.type !== "IfStatement" || n.test.operator !== "!") return false;
      const [first, ...rest] = n.consequent.body ?? [n.consequent];
      return first?.type === "ReturnStatement" && first.argument && rest.length === 0;
    },
  },
  {
    pattern: ".push($ITEM)",
    folder: "semver/classes",
    means: (n) => methodOf(n) === "push" && n.arguments.length === 1,
  },
];

/** `folder` is in the standard library, and `means` is an expression about the node `n`. */
export const python = [
  {
    pattern: "raise ValueError($MSG)",
    folder: "email",
    means:
      "isinstance(n, Raise) and isinstance(n.exc, Call) and unparse(n.exc.func) == 'ValueError' and len(n.exc.args) == 1",
  },
  {
    pattern: "class $NAME($BASE):",
    folder: "email",
    means: "isinstance(n, ClassDef) and len(n.bases) == 1 and not n.keywords",
  },
  {
    pattern: "except $ERR as $E:\n    $$$BODY",
    folder: "asyncio",
    means: "isinstance(n, ExceptHandler) and n.name",
  },
  {
    pattern: "with open($$$ARGS) as $F:\n    $$$BODY",
    folder: "lib2to3/pgen2",
    means: "isinstance(n, With) and unparse(n.items[0].context_expr).startswith('open(') and n.items[0].optional_vars",
  },
  {
    pattern: "def __init__(self, $$$ARGS):\n    $$$BODY",
    folder: "logging",
    means: "isinstance(n, FunctionDef) and n.name == '__init__'",
  },
];

/** `folder` is in the standard library, and `means` fits the text from the start of each place. */
export const go = [
  {
    pattern: "if err != nil { return $$$VALUES }",
    folder: "archive/zip",
    means: /if err != nil \{\n\t+return\b.*\n\t+\}/g,
  },
  {
    pattern: "func ($R *Reader) $NAME($$$PARAMS) { $$$BODY }",
    folder: "bufio",
    means: /^func \(\w+ \*Reader\) /gm,
  },
  { pattern: "defer $X.Close()", folder: "archive/zip", means: /(?<=^\t+)defer [\w.]+\.Close\(\)/gm },
];

/** For any language, with no parser to ask: each line of `code` that ends in "<<" starts a place. */
export const marked = [
  {
    pattern: "impl $T for $S { $$$ }",
    file: "a.rs",
    code: "impl A for B { fn f() {} } <<\nimpl<T> A for C<T> {} <<\nimpl D {}",
    outcome: "says",
  },
  { pattern: "echo $X;", file: "a.php", code: "<?php\necho $a; <<\nprint 'b';" },
];
