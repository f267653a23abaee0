// The syntax around a name. A server says what a name refers to, but not what part it plays where it stands.
import { TextDocument } from "vscode-languageserver-textdocument";
import { literalSource } from "../../core/text.js";
import type { Parser } from "../codebase.js";
import { kinds } from "../declaration-rules.js";
import { isScript, type Language, languageOf } from "../languages.js";
import { type Rule, type Rules, scan } from "../scan.js";
import type { Found } from "../scan-output.js";
import type { Span } from "../source.js";
import type { FilePosition, Inquiry } from "./inquiry.js";

const filesAtOnce = 100;

/** Captures a field as `$OF`: a member's receiver, a keyword's callee or an import's module. */
const of = (field: string): Rule => ({ has: { field, pattern: "$OF" } });
const named: Rule = { has: { field: "name", pattern: "$NAME" } };
const asField = (field: string, parents: string, more?: Rule): Rule => ({
  inside: { ...kinds(parents), field, ...more },
});

/** The name as a string after its receiver, as in `getattr(user, "name")`. */
function reflection(word: string, list: string, callees: string): Rule {
  const first = { nthChild: 1, pattern: "$OF" };
  const inside = { kind: list, has: first, inside: { has: { field: "function", regex: `(^|\\.)(${callees})$` } } };
  return { kind: "string", regex: `^["']${word}["']$`, nthChild: 2, inside };
}

function pythonRules(word: string): Rules {
  const name = { kind: "identifier", regex: `^${word}$` };
  const inBases = asField("superclasses", "class_definition");
  const inBaseList = { inside: { kind: "argument_list", ...inBases } };
  // The last is `with_metaclass(Meta, Base)`.
  const asBase = [
    inBaseList,
    asField("value", "subscript", inBaseList),
    { inside: { kind: "argument_list", inside: inBaseList } },
  ];
  const asTarget = [
    asField("name", "function_definition class_definition"),
    asField("left", "assignment"),
    { inside: kinds("pattern_list tuple_pattern") },
  ];
  return [
    ["name", name],
    ["declaration", { ...name, any: asTarget }],
    ["member", { ...name, ...asField("attribute", "attribute", of("object")) }],
    ["keyword", { ...name, ...asField("name", "keyword_argument", { inside: { inside: of("function") } }) }],
    ["reflection", reflection(word, "argument_list", "(get|set|has|del)attr|patch\\.object|spy")],
    ["from", { kind: "import_from_statement", regex: `${word}|\\*`, ...of("module_name") }],
    ["import", { kind: "import_statement", regex: word }],
    ["string", { kind: "string", regex: word }],
    ["assignment", { ...kinds("assignment augmented_assignment"), regex: `^__\\w+__`, ...of("left") }],
    ["function", { kind: "function_definition", regex: word, ...named }],
    ["function", { kind: "lambda", regex: word }],
    ["class", { kind: "class_definition", ...named }],
    ["base", { all: [kinds("identifier attribute"), { any: asBase }] }],
  ];
}

function scriptRules(word: string, language: Language): Rules {
  const regex = `^${word}$`;
  const ifTyped = (more: string): string => (language === "javascript" ? "" : ` ${more}`);
  const property = { ...kinds("property_identifier private_property_identifier"), regex };
  const pattern = "shorthand_property_identifier_pattern";
  const keyed = language === "typescript" ? "pair" : "pair jsx_attribute";
  const spies = "spyOn|stub|spy|method|replaceProperty|hasOwn|defineProperty|Reflect\\.(get|set|has)";
  const owners = `class_declaration${ifTyped("abstract_class_declaration interface_declaration type_alias_declaration enum_declaration internal_module")}`;
  const mocks = { has: { field: "function", regex: "^(vi|jest)\\.(mock|doMock|unstable_mockModule)$" } };
  const mocked = { has: { field: "arguments", has: { nthChild: 1, pattern: "$OF" } } };
  const keyIn = (field: string): Rule => ({ has: { field, regex: `^\\[?["']?${word}["']?\\]?$`, pattern: "$KEY" } });
  const entries = [
    { kind: "pair", ...keyIn("key") },
    { kind: "method_definition", ...keyIn("name") },
    { kind: "shorthand_property_identifier", regex },
  ];
  const literal = { kind: "object", regex: word };
  const merges = { has: { field: "function", regex: "^Object\\.assign$" } };
  return [
    ["entry", { any: entries, inside: { kind: "object", pattern: "$OF" } }],
    [
      "argument",
      {
        ...literal,
        inside: {
          kind: "arguments",
          stopBy: { not: kinds(`parenthesized_expression array${ifTyped("as_expression")}`) },
        },
      },
    ],
    ["merged", { ...literal, inside: { kind: "arguments", has: { nthChild: 1, pattern: "$OF" }, inside: merges } }],
    ["name", { ...kinds(`identifier${ifTyped("type_identifier")}`), regex }],
    ["declaration", property],
    ["key", { ...property, inside: kinds(keyed) }],
    ["key", { kind: "shorthand_property_identifier", regex }],
    ["member", { ...property, ...asField("property", "member_expression", of("object")) }],
    ["member", { ...property, inside: { kind: "pair_pattern" } }],
    ["member", { kind: "string", regex: `^.${word}.$`, ...asField("index", "subscript_expression", of("object")) }],
    ["shorthand", { kind: pattern, regex }],
    ["reflection", reflection(word, "arguments", spies)],
    ["from", { ...kinds("import_statement export_statement"), regex: `${word}|\\*`, ...of("source") }],
    ["string", { kind: "string", regex: word }],
    ["mock", { kind: "call_expression", regex: word, all: [mocks, mocked] }],
    ["class", { ...kinds(owners), regex: word, ...named }],
  ];
}

export class Syntax {
  readonly document: TextDocument;
  readonly #byRule = new Map<string, Found[]>();

  constructor(
    readonly path: string,
    readonly text: string,
    found: Found[],
  ) {
    this.document = TextDocument.create(path, "", 0, text);
    for (const each of found) {
      if (!this.#byRule.has(each.rule)) this.#byRule.set(each.rule, []);
      this.#byRule.get(each.rule)?.push(each);
    }
  }

  all(rule: string): Found[] {
    return this.#byRule.get(rule) ?? [];
  }

  /** The innermost match that holds the offset. A declaration does not hold its own name. */
  around(rule: string, offset: number): Found | undefined {
    return this.all(rule).findLast(
      ({ start, end, single }) => start <= offset && offset < end && single.NAME?.start !== offset,
    );
  }

  slice(span: Span | undefined): string {
    return span ? this.text.slice(span.start, span.end) : "";
  }

  at(offset: number): FilePosition {
    return { path: this.path, position: this.document.positionAt(offset) };
  }
}

/** Parses each file once, for the old name and the new. A language with no rules here gets no matches. */
export class Syntaxes {
  readonly #parsed = new Map<string, Syntax>();
  readonly #word: string;

  constructor(
    private readonly inquiry: Inquiry,
    private readonly parser: Parser,
    names: string[],
  ) {
    this.#word = `(${names.map(literalSource).join("|")})`;
  }

  async of(paths: string[]): Promise<Syntax[]> {
    const distinct = [...new Set(paths)];
    const batches: { path: string; text: string; language: Language }[][] = [];
    for (const path of distinct.filter((each) => !this.#parsed.has(each))) {
      const { text } = await this.inquiry.source(path);
      const language = languageOf(path);
      this.#parsed.set(path, new Syntax(path, text, []));
      if (!language || (language !== "python" && !isScript(language))) continue;
      if ((batches.at(-1)?.length ?? filesAtOnce) === filesAtOnce) batches.push([]);
      batches.at(-1)?.push({ path, text, language });
    }
    const rulesFor = (language: Language): Rules =>
      language === "python" ? pythonRules(this.#word) : scriptRules(this.#word, language);
    for await (const batch of scan(this.parser, batches, rulesFor))
      for (const { source, found } of batch) this.#parsed.set(source.path, new Syntax(source.path, source.text, found));
    return distinct.map((path) => this.#parsed.get(path) as Syntax);
  }
}
