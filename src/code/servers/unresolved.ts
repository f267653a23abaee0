// TypeScript says nothing of names and imports in JavaScript that a project does not type-check. So the server is shown
// each such file with `@ts-check`, and of what it then says, only that which would fail at run time is kept.
import { isBuiltin } from "node:module";
import { dirname, relative, resolve } from "node:path";
import type * as lsp from "vscode-languageserver-protocol";
import { TextDocument } from "vscode-languageserver-textdocument";
import { literalSource } from "../../core/text.js";
import { ignoring } from "../../core/trace.js";
import { parseScript } from "../moves/script-literals.js";
import type { Span } from "../source.js";
import { mistakenForBrowsers } from "./browser-names.js";
import type { Inquiry } from "./inquiry.js";
import { languageId } from "./languages.js";

const unknownName = new Set([2304, 2552, 2570, 2580, 2591, 2662, 2663, 2693, 18004]);
const unknownModule = new Set([2307, 2732, 2792, 2834, 2835, 2882]);
const unknownExport = new Set([1192, 2305, 2306, 2459, 2460, 2613, 2614, 2724]);
const unknownMember = new Set([2339, 2551]);

// TypeScript knows these only where their types are installed.
const ofRuntimes = /^(process|Buffer|global|setImmediate|clearImmediate|Bun|Deno|chrome|importScripts)$/;
const ofCommonJs = /^(require|module|exports|__dirname|__filename)$/;
const ofTestRunners =
  /^([xf]?(describe|it|test)|suite|context|specify|expect|jest|vi|jasmine|cy|Cypress|(before|after)(Each|All)?)$/;

function isProvided(name: string, file: string): boolean {
  if (ofCommonJs.test(name)) return !file.endsWith(".mjs");
  return ofRuntimes.test(name) || (ofTestRunners.test(name) && /test|spec|mock|e2e|cypress|jest|setup/i.test(file));
}

/** Whether the file says that the name comes from outside, or asks whether it is there. */
function isExpected(name: string, text: string): boolean {
  const before = String.raw`\btypeof\s+|/\*\s*globals?\s[^*]*?(?<![\w$])|\b(globalThis|global|window)\.(?=[\w$]+\s*=[^=])`;
  return new RegExp(`(${before})${literalSource(name)}(?![\\w$])`).test(text);
}

/** TypeScript also misses a module that is there but has no types, such as a stylesheet or one of Node's own. */
function isThere({ tree }: Inquiry, path: string, specifier: string): boolean {
  if (isBuiltin(specifier) || /^\w+:/.test(specifier)) return true;
  const file = specifier.replace(/\?.*/, "");
  if (file.startsWith(".")) return /\.\w+$/.test(file) && tree.has(resolve(dirname(path), file));
  return tree.foldersFrom(dirname(path)).some((folder) => tree.has(resolve(folder, "node_modules", file)));
}

/** TypeScript misses what CommonJS exports by computed names, or adds to a value that it has put in `module.exports`. */
async function mayExport({ tree }: Inquiry, path: string, message: string, name: string): Promise<boolean> {
  const specifier = /"([^"]+)"/.exec(message)?.[1] ?? "";
  const stem = resolve(dirname(path), specifier);
  const files = ["", ".js", ".cjs", "/index.js"].map((ending) => stem + ending);
  const file = files.find((each) => /\.c?js$/.test(each) && tree.owns(each) && tree.has(each));
  const data = file && (await tree.read(file).catch(ignoring("reading a module for its exports")));
  if (!data) return false;
  const named = String.raw`\bexports\.${literalSource(name)}\s*=`;
  const computed = String.raw`\bexports\[|\b(assign|definePropert\w+)\(\s*(module\.)?exports\b(?!, ["']__esModule)`;
  return new RegExp(`${named}|${computed}`).test(data.toString());
}

/** `offset` is where the error starts in `text`. */
async function failsToResolve(
  inquiry: Inquiry,
  path: string,
  text: string,
  offset: number,
  error: lsp.Diagnostic,
): Promise<boolean> {
  const code = Number(error.code);
  const message = String(error.message);
  const rest = text.slice(offset, offset + 1_000);
  const specifier = /^["'`]([^"'`]*)/.exec(rest)?.[1];
  if (specifier !== undefined && unknownModule.has(code)) return !isThere(inquiry, path, specifier);
  const name = /^[\p{ID_Continue}$]*/u.exec(rest)?.[0] ?? "";
  if (unknownName.has(code))
    return name !== "" && !isProvided(name, relative(inquiry.tree.root, path)) && !isExpected(name, text);
  // A package's types may say less than it exports.
  const isOfOwnModule = /on type 'typeof import\("(?![^"]*node_modules)(\/|\.|\w:\/)/.test(message);
  const isExport = unknownExport.has(code) || (unknownMember.has(code) && isOfOwnModule);
  return isExport && !(await mayExport(inquiry, path, message, name));
}

async function unresolvedOf(
  inquiry: Inquiry,
  path: string,
  text: string,
  errors: lsp.Diagnostic[],
): Promise<lsp.Diagnostic[]> {
  const document = TextDocument.create(path, "", 0, text);
  let comments: Partial<Span>[] | undefined;
  const unresolved: lsp.Diagnostic[] = [];
  for (const error of errors) {
    const offset = document.offsetAt(error.range.start);
    if (!(await failsToResolve(inquiry, path, text, offset, error))) continue;
    // A type in a doc comment does not run.
    comments ??= parseScript(path, text)?.comments ?? [];
    if (!comments.some(({ start = 0, end = 0 }) => start <= offset && offset < end)) unresolved.push(error);
  }
  return unresolved;
}

const lineUp = ({ line, character }: lsp.Position): lsp.Position => ({ line: line - 1, character });

/** The errors of each of `paths`, which are open. */
export async function errorsByFile(inquiry: Inquiry, paths: string[]): Promise<Map<string, lsp.Diagnostic[]>> {
  const { server, signal } = inquiry;
  const found = new Map<string, lsp.Diagnostic[]>();
  for (const path of paths) found.set(path, await server.errorsIn(path, signal));

  const scripts = paths.filter((path) => languageId(path).startsWith("javascript"));
  const texts = new Map(scripts.map((path) => [path, server.documents.textOf(path) ?? ""]));
  for (const [path, error] of await mistakenForBrowsers(inquiry, texts)) found.get(path)?.push(error);
  // All are changed before any is asked about, so that the server builds its program once.
  for (const [path, text] of texts) server.documents.pretend(path, `// @ts-check\n${text.replace(/^#!/, "//")}`);
  try {
    for (const [path, text] of texts) {
      const known = found.get(path) ?? [];
      const keyOf = ({ range: { start }, code }: lsp.Diagnostic): string => `${start.line}:${start.character} ${code}`;
      const keys = new Set(known.map(keyOf));
      const further = (await server.errorsIn(path, signal))
        .map((error) => ({ ...error, range: { start: lineUp(error.range.start), end: lineUp(error.range.end) } }))
        .filter((error) => !keys.has(keyOf(error)));
      found.set(path, [...known, ...(await unresolvedOf(inquiry, path, text, further))]);
    }
  } finally {
    for (const [path, text] of texts) server.documents.pretend(path, text);
  }
  return found;
}
