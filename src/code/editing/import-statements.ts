// The import statements of JavaScript, TypeScript and Python, and the names that each one binds.
import type { Language } from "../languages.js";
import type { Rules } from "../scan.js";
import { contains, type Span } from "../source.js";
import type { Parsed } from "./parsed.js";

export interface Binding {
  module: string;
  /** The name in that module. It is "*" for the module itself, and "" for an import that only runs it. */
  imported: string;
  /** The name in this file, or "" if there is none. */
  local: string;
  isType: boolean;
  /** How the statement writes it, such as "a as b". */
  item: string;
  /** It stands in the statement's list of names. */
  isListed: boolean;
}

export interface Import extends Span {
  /** The statement without its comments. */
  code: string;
  bindings: Binding[];
}

/** Finds the imports at the top level, and the statements there that say something of the whole file. */
export function importRules(language: Language): Rules {
  const inside = { kind: language === "python" ? "module" : "program" };
  const directive = { kind: "expression_statement", has: { kind: "string", nthChild: 1 }, inside };
  const anyOf = (...names: string[]) => names.map((kind) => ({ kind }));
  if (language === "python") {
    const imports = anyOf("import_statement", "import_from_statement", "future_import_statement");
    return [
      ["import", { any: imports, inside }],
      ["directive", directive],
    ];
  }
  const requires = {
    any: anyOf("lexical_declaration", "variable_declaration", "expression_statement"),
    regex: String.raw`^((const|let|var)\s[^=]+=\s*)?require\(\s*["'][^"']+["']\s*\)(\.\w+)?;?$`,
  };
  return [
    ["import", { any: [{ kind: "import_statement" }, requires], inside }],
    ["directive", directive],
    ["directive", { kind: "hash_bang_line" }],
  ];
}

const itemsOf = (list: string): string[] => list.split(",").flatMap((item) => item.trim() || []);

function pythonBindings(code: string): Binding[] {
  const [, from, list = ""] = /^(?:from\s*([^\s]+?)\s*\b)?import\b(.*)$/s.exec(code.replace(/[()]|\\\n/g, " ")) ?? [];
  return itemsOf(list).map((item) => {
    const [name = "", alias] = item.split(/\s+as\s+/);
    const local = name === "*" ? "" : (alias ?? name);
    return { module: from ?? name, imported: from ? name : "*", local, isType: false, item, isListed: true };
  });
}

function scriptBindings(code: string): Binding[] {
  const [, head = "", module = "", member] = /^([^"']*)["']([^"']*)["'](?:\s*\)\.(\w+))?/.exec(code) ?? [];
  const isType = /^import\s+type\b(?!\s*(,|from\s*$))/.test(head);
  const clause = head
    .replace(isType ? /^import\s+type/ : /^(import|const|let|var)\b/, "")
    .replace(/(\bfrom|=?\s*\brequire\()\s*$/, "");
  const listed = itemsOf(/\{(.*)\}/s.exec(clause)?.[1] ?? "").map((item): Binding => {
    const plain = item.replace(/^type\s+(?!as\s+\S+$)/, "");
    const [imported = "", local = imported] = plain.split(/\s+as\s+|\s*:\s*/);
    return { module, imported, local, isType: isType || plain !== item, item, isListed: true };
  });
  const others = itemsOf(clause.replace(/\{.*\}/s, "")).map((item): Binding => {
    const local = item.replace(/^\*\s*as\s+/, "");
    const isWhole = local !== item || /\brequire\(/.test(head);
    return { module, imported: member ?? (isWhole ? "*" : "default"), local, isType, item, isListed: false };
  });
  const all = [...others, ...listed];
  return all.length > 0 ? all : [{ module, imported: "", local: "", isType, item: "", isListed: false }];
}

/** `parsed` must have been parsed with `importRules`. */
export function importsOf({ source, spans }: Parsed): Import[] {
  const comments = spans("comment");
  return spans("import").map(({ start, end }) => {
    let code = source.slice({ start, end });
    for (const comment of comments.filter((each) => contains({ start, end }, each)).reverse())
      code = code.slice(0, comment.start - start) + code.slice(comment.end - start);
    return { start, end, code, bindings: source.language === "python" ? pythonBindings(code) : scriptBindings(code) };
  });
}

/** The statement with only `kept`, which are some of its own bindings. */
export function narrowed({ code }: Import, kept: Binding[], language: Language): string {
  const items = (isListed: boolean): string[] =>
    kept.filter((each) => each.isListed === isListed).map(({ item }) => item);
  const list = items(true).join(", ");
  if (language === "python") return code.replace(/\bimport\b.*/s, () => `import ${list}`);
  const clause = [...items(false), ...(list ? [`{ ${list} }`] : [])].join(", ");
  const oldClause = /^(import\s+type\b|\w+).*?(from\s*["']|=\s*require\()/s;
  return code.replace(oldClause, (_, keyword, ending) => `${keyword} ${clause} ${ending}`);
}
