// A module's text as the body of a function. esbuild takes top-level `await` or top-level `return` but not both,
// so imports become calls and the whole is wrapped before esbuild sees it.
import { parse } from "@babel/parser";
import type * as t from "@babel/types";
import { isOnlyTypes, range, visitValues } from "../../code/babel-tree.js";

export interface Rewritten {
  body: string;
  /** From an offset in `body` to the one in the source. */
  origin(offset: number): number;
  /** The source declares functions and never calls one. */
  isIdle: boolean;
  program: t.Program;
}

/** Replaces a range of the source. Text that was moved says where it came `from`. */
interface Edit {
  start: number;
  end: number;
  text: string;
  from?: number;
}

const isFunction = (node: t.Node): boolean => /^(Arrow)?FunctionExpression$/.test(node.type);

/** As in TypeScript, a name that is used only as a type is not imported. */
function importCall({ source, specifiers, importKind }: t.ImportDeclaration, used: Set<string>): string {
  const kept = specifiers.filter(({ local }) => used.has(local.name));
  if (importKind === "type" || (specifiers.length > 0 && kept.length === 0)) return "";
  const pairs = kept.flatMap((specifier) => {
    if (specifier.type === "ImportNamespaceSpecifier") return [];
    const imported = specifier.type === "ImportDefaultSpecifier" ? "default" : specifier.imported;
    return {
      name: typeof imported === "string" ? imported : "name" in imported ? imported.name : imported.value,
      local: specifier.local.name,
    };
  });
  const whole = kept.find(({ type }) => type === "ImportNamespaceSpecifier")?.local.name;
  const call = `await $mport(${JSON.stringify(source.value)},${JSON.stringify(pairs.map(({ name }) => name))})`;
  const names = `{${pairs.map(({ name, local }) => `${JSON.stringify(name)}:${local}`)}}`;
  return whole ? `const ${whole}=${call},${names}=${whole};` : `const ${names}=${call};`;
}

/** Takes out `export`. Returns the name that holds the default export, if this is it. */
function dropExport(node: t.Statement, edits: Edit[]): string | undefined {
  if (node.type === "TSImportEqualsDeclaration" && node.moduleReference.type === "TSExternalModuleReference") {
    edits.push({ start: range(node).start, end: range(node.id).start, text: "const " });
  }
  if (!node.type.startsWith("Export")) return undefined;
  const declaration = "declaration" in node ? (node.declaration as t.Node | null) : undefined;
  if (!declaration || isOnlyTypes(declaration)) return void edits.push({ ...range(node), text: ";" });
  const name =
    declaration.type.endsWith("Declaration") && "id" in declaration
      ? (declaration.id as t.Identifier | null)?.name
      : undefined;
  const isDefault = node.type === "ExportDefaultDeclaration";
  const start = (declaration.extra?.parenStart as number | undefined) ?? range(declaration).start;
  edits.push({ start: range(node).start, end: start, text: isDefault && !name ? "const $default=" : ";" });
  if (isDefault && !name) edits.push({ start: range(node).end, end: range(node).end, text: ";" });
  return isDefault ? (name ?? "$default") : undefined;
}

/** Makes the script give its last expression, or call the function that it consists of. False if it gives nothing. */
function returnLast(program: t.Program, source: string, main: string | undefined, edits: Edit[]): boolean {
  const statements = program.body.filter(
    (node) =>
      !isOnlyTypes(node) &&
      node.type !== "FunctionDeclaration" &&
      !(node.type === "ExportNamedDeclaration" && !node.declaration),
  );
  const last = statements.at(-1) ?? program.directives.at(-1);
  const expression =
    last?.type === "ExpressionStatement" ? last.expression : last?.type === "Directive" ? last.value : undefined;
  if (!last || !expression) {
    if (main)
      edits.push({
        start: source.length,
        end: source.length,
        text: `\n;return typeof ${main}==="function"?${main}():${main}`,
      });
    return main !== undefined || last !== undefined;
  }
  const { start, end } = range(last);
  const stop = source[end - 1] === ";" ? end - 1 : end;
  const isAssignment =
    /^(Assignment|Update)Expression$/.test(expression.type) ||
    (expression.type === "UnaryExpression" && expression.operator === "delete");
  const isExported =
    expression.type === "AssignmentExpression" &&
    source.startsWith("module.exports", start) &&
    expression.left.end === start + "module.exports".length;
  const isCalled = isFunction(isExported ? expression.right : expression);
  edits.push({ start, end: start, text: ";return $last((" });
  edits.push({ start: stop, end: stop, text: isCalled ? ")());" : `),${isAssignment});` });
  return true;
}

function applied(source: string, edits: Edit[]): Pick<Rewritten, "body" | "origin"> {
  const pieces: { at: number; from: number; isCopy: boolean }[] = [];
  let body = "";
  let done = 0;
  for (const { start, end, text, from = start } of [
    ...edits.sort((a, b) => a.start - b.start || a.end - b.end),
    { start: source.length, end: 0, text: "" },
  ]) {
    pieces.push({ at: body.length, from: done, isCopy: true });
    body += source.slice(done, start);
    pieces.push({ at: body.length, from, isCopy: false });
    body += text;
    done = end;
  }
  const origin = (offset: number): number => {
    const piece = pieces.findLast(({ at }) => at <= offset);
    return piece ? piece.from + (piece.isCopy ? offset - piece.at : 0) : 0;
  };
  return { body, origin };
}

/** Throws Babel's SyntaxError, whose `pos` is an offset in the source. A "bundle" returns its default export as it is. */
export function rewrite(source: string, kind: "script" | "bundle" | "commonjs"): Rewritten {
  const { program } = parse(source, {
    sourceType: kind === "commonjs" ? "script" : "module",
    allowReturnOutsideFunction: true,
    allowUndeclaredExports: true,
    attachComment: false,
    plugins: kind === "script" ? ["typescript", "decorators", "deprecatedImportAssert"] : [],
  });
  const edits: Edit[] = program.interpreter ? [{ ...range(program.interpreter), text: "" }] : [];
  const used = new Set<string>();
  visitValues(program, (node) => {
    if (node.type === "Identifier") used.add(node.name);
    if (node.type === "Import") edits.push({ ...range(node), text: "$mport" });
    if (node.type === "MetaProperty" && node.meta.name === "import") edits.push({ ...range(node), text: "$meta" });
  });
  let main: string | undefined;
  for (const node of program.body) {
    if (node.type === "ImportDeclaration")
      edits.push({ start: 0, end: 0, text: importCall(node, used), from: range(node).start });
    if (isOnlyTypes(node)) edits.push({ ...range(node), text: ";" });
    else if (kind === "bundle" && node.type === "ExportNamedDeclaration") {
      const local = node.specifiers.map((specifier) => (specifier as t.ExportSpecifier).local.name);
      edits.push({ ...range(node), text: `return ${local[0]};` });
    } else main = dropExport(node, edits) ?? main;
  }
  const isIdle =
    kind === "script" &&
    !returnLast(program, source, main, edits) &&
    program.body.some(({ type }) => type === "FunctionDeclaration");
  return { ...applied(source, edits), isIdle, program };
}
