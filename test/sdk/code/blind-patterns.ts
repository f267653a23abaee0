// Twenty patterns by a model that had seen only the description's two lines, and could not try them. The form is that of fitted-patterns.ts.

const id = (n, name) => n?.type === "Identifier" && n.name === name;
const dot = (n, name) => n?.type === "MemberExpression" && !n.computed && id(n.property, name);

export const scripts = [
  // Every this.emit(...) call with at least the event name.
  {
    pattern: "this.emit($EVENT, $$$ARGS)",
    folder: "commander/lib",
    means: (n) =>
      n.type === "CallExpression" &&
      dot(n.callee, "emit") &&
      n.callee.object.type === "ThisExpression" &&
      n.arguments.length >= 1,
  },
  // Every const that destructures an object out of require(...).
  {
    pattern: "const { $$$NAMES } = require($MOD)",
    folder: "semver",
    means: (n) =>
      n.type === "VariableDeclaration" &&
      n.kind === "const" &&
      n.declarations.length === 1 &&
      n.declarations[0].id.type === "ObjectPattern" &&
      n.declarations[0].init?.type === "CallExpression" &&
      id(n.declarations[0].init.callee, "require") &&
      n.declarations[0].init.arguments.length === 1,
  },
  // Every exported const that is an async arrow with a block body, whatever its parameters.
  {
    pattern: "export const $NAME = async ($$$PARAMS) => { $$$BODY }",
    folder: "execa/lib",
    means: (n) => {
      const d =
        n.type === "ExportNamedDeclaration" &&
        n.declaration?.kind === "const" &&
        n.declaration.declarations.length === 1 &&
        n.declaration.declarations[0].init;
      return !!d && d.type === "ArrowFunctionExpression" && d.async && d.body.type === "BlockStatement";
    },
  },
  // Every strict test that a value is a string, in either kind of quotes.
  {
    pattern: 'typeof $X === "string"',
    folder: "commander/lib",
    means: (n) =>
      n.type === "BinaryExpression" &&
      n.operator === "===" &&
      n.left.type === "UnaryExpression" &&
      n.left.operator === "typeof" &&
      n.right.type === "StringLiteral" &&
      n.right.value === "string",
  },
  // Every const for-of loop over Object.entries that takes the pair apart.
  {
    pattern: "for (const [$K, $V] of Object.entries($OBJ)) { $$$BODY }",
    folder: "zod/src/v4/core",
    means: (n) =>
      n.type === "ForOfStatement" &&
      !n.await &&
      n.left.kind === "const" &&
      n.left.declarations[0].id.type === "ArrayPattern" &&
      n.left.declarations[0].id.elements.length === 2 &&
      n.left.declarations[0].id.elements.every(Boolean) &&
      n.right.type === "CallExpression" &&
      dot(n.right.callee, "entries") &&
      id(n.right.callee.object, "Object") &&
      n.right.arguments.length === 1 &&
      n.body.type === "BlockStatement",
  },
  // Every _parse method with a body and one parameter, whatever its types.
  {
    pattern: "_parse($INPUT) { $$$BODY }",
    folder: "zod/src/v3",
    means: (n) =>
      (n.type === "ClassMethod" || n.type === "ObjectMethod") &&
      !n.computed &&
      id(n.key, "_parse") &&
      n.params.length === 1,
  },
  // Every object property `code` whose value is a member of ZodIssueCode.
  {
    pattern: "code: ZodIssueCode.$CODE",
    folder: "zod/src/v3",
    means: (n) =>
      n.type === "ObjectProperty" &&
      !n.computed &&
      id(n.key, "code") &&
      n.value.type === "MemberExpression" &&
      !n.value.computed &&
      id(n.value.object, "ZodIssueCode"),
  },
  // Every type-only namespace import.
  {
    pattern: 'import type * as $NS from "$PATH"',
    folder: "zod/src/v4/core",
    means: (n) =>
      n.type === "ImportDeclaration" &&
      n.importKind === "type" &&
      n.specifiers.length === 1 &&
      n.specifiers[0].type === "ImportNamespaceSpecifier",
  },
  // Every guard, with no else, whose block is only a bare return when a value is undefined.
  {
    pattern: "if ($X === undefined) { return; }",
    folder: "execa/lib",
    means: (n) =>
      n.type === "IfStatement" &&
      !n.alternate &&
      n.test.type === "BinaryExpression" &&
      n.test.operator === "===" &&
      id(n.test.right, "undefined") &&
      n.consequent.type === "BlockStatement" &&
      n.consequent.body.length === 1 &&
      n.consequent.body[0].type === "ReturnStatement" &&
      !n.consequent.body[0].argument,
  },
  // Every default written as x = x || y, with the same x on both sides.
  {
    pattern: "$X = $X || $DEFAULT",
    folder: "commander/lib",
    means: (n) => {
      const shape = (x) =>
        JSON.stringify(x, (k, v) => (/^(start|end|loc|range|extra|parent|.*Comments)$/.test(k) ? undefined : v));
      return (
        n.type === "AssignmentExpression" &&
        n.operator === "=" &&
        n.right.type === "LogicalExpression" &&
        n.right.operator === "||" &&
        shape(n.left) === shape(n.right.left)
      );
    },
  },
  // Every push of an object literal that has type: 'text' among its properties, in any position.
  {
    pattern: "push({ type: 'text', $$$REST })",
    folder: "picomatch/lib",
    means: (n) =>
      n.type === "CallExpression" &&
      id(n.callee, "push") &&
      n.arguments.length === 1 &&
      n.arguments[0].type === "ObjectExpression" &&
      n.arguments[0].properties.some(
        (p) =>
          p.type === "ObjectProperty" &&
          id(p.key, "type") &&
          p.value.type === "StringLiteral" &&
          p.value.value === "text",
      ),
  },
  // Every switch case labelled 'prerelease', with whatever statements follow.
  {
    pattern: "case 'prerelease': $$$BODY",
    folder: "semver",
    means: (n) => n.type === "SwitchCase" && n.test?.type === "StringLiteral" && n.test.value === "prerelease",
  },
  // Every use of the type Record with string keys.
  {
    pattern: "Record<string, $V>",
    outcome: "says",
    folder: "zod/src/v4/core",
    means: (n) => {
      const p = (n.typeArguments ?? n.typeParameters)?.params;
      return id(n.typeName ?? n.expression, "Record") && p?.length === 2 && p[0].type === "TSStringKeyword";
    },
  },
];

export const python = [
  // Every isinstance test against a tuple of types.
  {
    pattern: "isinstance($X, ($$$TYPES))",
    outcome: "says",
    folder: "json",
    means:
      "isinstance(n, Call) and isinstance(n.func, Name) and n.func.id == 'isinstance' and len(n.args) == 2 and isinstance(n.args[1], Tuple)",
  },
  // Every logger.warning call that passes exc_info=True, in any position.
  {
    pattern: "logger.warning($$$ARGS, exc_info=True)",
    folder: "asyncio",
    means:
      "isinstance(n, Call) and unparse(n.func) == 'logger.warning' and any(k.arg == 'exc_info' and isinstance(k.value, Constant) and k.value.value is True for k in n.keywords)",
  },
  // Every handler that names an exception and only passes.
  {
    pattern: "except $EXC:\n    pass",
    outcome: "says",
    folder: "logging",
    means:
      "isinstance(n, ExceptHandler) and n.type is not None and n.name is None and len(n.body) == 1 and isinstance(n.body[0], Pass)",
  },
  // Every import of names out of the email package itself.
  {
    pattern: "from email import $$$NAMES",
    folder: "email",
    means: "isinstance(n, ImportFrom) and n.module == 'email' and n.level == 0",
  },
  // Every `if x is None` with no else whose only statement gives that same x a default.
  {
    pattern: "if $X is None:\n    $X = $DEFAULT",
    outcome: "more",
    folder: "http",
    means:
      "isinstance(n, If) and not n.orelse and isinstance(n.test, Compare) and len(n.test.ops) == 1 and isinstance(n.test.ops[0], Is) and unparse(n.test.comparators[0]) == 'None' and len(n.body) == 1 and isinstance(n.body[0], Assign) and len(n.body[0].targets) == 1 and unparse(n.body[0].targets[0]) == unparse(n.test.left)",
  },
];

export const go = [
  // Every method on *Reader, whatever it returns.
  {
    pattern: "func ($R *Reader) $NAME($$$PARAMS) $$$RESULTS { $$$BODY }",
    folder: "bufio",
    means: /^func \(\w+ \*Reader\) \w+\(/gm,
  },
  // Every make of a byte slice with a length and no capacity.
  {
    pattern: "make([]byte, $N)",
    folder: "archive/tar",
    means: /(?<!\/\/.*)\bmake\(\[\]byte, (?:[^(),\n]|\((?:[^()\n]|\([^()\n]*\))*\))+\)/gm,
  },
];
