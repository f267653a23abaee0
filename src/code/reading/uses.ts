// What a definition uses from the project, going by names and by what its file imports.
import { posix } from "node:path";
import type { Codebase } from "../codebase.js";
import { declarationsIn } from "../declarations.js";
import type { Defined } from "../editing/definition.js";
import { type CodeFile, everyCodeFile } from "../files.js";
import { preferring } from "../resolve.js";
import { contains } from "../source.js";
import type { Declaration } from "../types.js";
import { isTestFile } from "./blocks.js";
import { blanked, familyOf, importsByName, ownerOf, ownNameOf } from "./mentions.js";

/** The most files that are parsed for one definition. */
const nearFiles = 400;
/** A name that could mean more declarations than this says nothing of which is used. */
const maxNamesakes = 3;

const wordsOf = (text: string): Set<string> => new Set(text.match(/[\p{ID_Continue}$]+/gu));
const withoutStrings = (code: string): string => code.replace(/"""[\s\S]*?"""|(["'])(?:\\.|(?!\1)[^\\\n])*\1/g, '""');
const folderOf = (file: string): string => posix.dirname(file);

/** The word by which other files import this one. */
function moduleName(file: string): string {
  const stem = posix.basename(file).replace(/\..*/, "");
  return /^(index|__init__|mod)$/.test(stem) || file.endsWith(".go") ? posix.basename(folderOf(file)) : stem;
}

interface Reference {
  name: string;
  /** What stands before the dot, or "" if that is no name. Undefined for a bare name. */
  receiver?: string;
}

/** The names in one definition, and what its file says about their meaning. */
class References {
  readonly all: Reference[] = [];
  readonly #user: Declaration;
  readonly #importsByName: boolean;
  /** The file's code outside its declarations, which is mostly imports. */
  readonly #imports: string;
  readonly #imported: Set<string>;
  readonly #inFile: Set<string>;
  readonly #inDefinition: Set<string>;

  constructor({ declaration, parsed, whole }: Defined) {
    const { source, declared, spans } = parsed;
    const code = blanked(source.text, spans("comment"));
    const inner = declared.filter(({ span }) => contains(whole, span));
    const unnamed = blanked(
      code,
      inner.map(({ nameSpan }) => nameSpan),
    ).slice(whole.start, whole.end);
    const body = withoutStrings(unnamed);
    const outer = declared.filter((each) => each.declaration.kind !== "module").map(({ span }) => span);
    const innerImports = code.slice(whole.start, whole.end).match(/^.*\b(import|require)\b.*$/gm) ?? [];
    this.#user = declaration;
    this.#importsByName = importsByName(source.language);
    this.#imports = [blanked(code, outer), ...innerImports].join("\n");
    this.#imported = wordsOf(withoutStrings(this.#imports));
    this.#inFile = wordsOf(code);
    this.#inDefinition = wordsOf(body);

    const locals = new Set(inner.filter(({ isLocal }) => isLocal).map((each) => ownNameOf(each.declaration)));
    const seen = new Set<string>();
    for (const { 0: name, index } of body.matchAll(/#?[\p{ID_Start}_$][\p{ID_Continue}$]*/gu)) {
      const before = body.slice(Math.max(0, index - 80), index);
      const receiver = /([\w$]*)(?:\??(?<!\.)\.|->|::)$/.exec(before)?.[1];
      const key = `${receiver} ${name}`;
      if (seen.has(key) || (receiver === undefined && locals.has(name))) continue;
      seen.add(key);
      this.all.push({ name, receiver });
    }
  }

  /** How likely the definition is to use that file. Higher is likelier. */
  nearness(file: string): number {
    if (file === this.#user.file) return 4;
    const isImported = this.#imports.includes(moduleName(file));
    return (isImported ? 2 : 0) + (folderOf(file) === folderOf(this.#user.file) ? 1 : 0);
  }

  #mayMean({ name, receiver }: Reference, other: Declaration): boolean {
    const owner = ownerOf(other);
    const isInFile = other.file === this.#user.file;
    const isMember = owner !== "" && ["method", "field", "prototype"].includes(other.kind);
    if (receiver === undefined) {
      if (isMember) return !this.#importsByName && !other.file.endsWith(".go") && this.#isOwnMember(other);
      return isInFile || !this.#importsByName || this.#imported.has(name);
    }
    if (owner === "") return !isInFile && (this.#imported.has(receiver) || receiver === moduleName(other.file));
    return this.#inFile.has(owner) || (!this.#importsByName && this.nearness(other.file) > 0);
  }

  #isOwnMember(other: Declaration): boolean {
    return [ownerOf(this.#user), ownNameOf(this.#user)].includes(ownerOf(other));
  }

  /** Those of the declarations with its name that the reference most likely means. */
  meant(reference: Reference, namesakes: Declaration[]): Declaration[] {
    const { receiver } = reference;
    let meant = namesakes.filter((other) => this.#mayMean(reference, other));
    meant = preferring(meant, ({ kind, file }) => !/prototype|impl|constructor/.test(kind) && !file.endsWith(".d.ts"));
    if (receiver === "this" || receiver === "self") meant = preferring(meant, (other) => this.#isOwnMember(other));
    // In `option.name`, the receiver is likely an Option, or the module of that name.
    const isReceiver = (word: string): boolean => word !== "" && word.toLowerCase() === receiver?.toLowerCase();
    meant = preferring(meant, (other) => isReceiver(ownerOf(other) || moduleName(other.file)));
    meant = preferring(meant, (other) => this.#inDefinition.has(ownerOf(other)));
    const nearest = Math.max(...meant.map(({ file }) => this.nearness(file)));
    meant = meant.filter(({ file }) => this.nearness(file) === nearest);
    return meant.length > maxNamesakes ? [] : meant;
  }
}

/** Finds what definitions use. It parses each file once for all of them. */
export class UseFinder {
  readonly #outlines = new Map<string, Declaration[]>();
  #files: CodeFile[] | undefined;

  constructor(private readonly codebase: Codebase) {}

  async #declarationsOf(files: CodeFile[]): Promise<Declaration[]> {
    const unread = files.filter(({ file }) => !this.#outlines.has(file));
    for (const { file } of unread) this.#outlines.set(file, []);
    // A fault in a file that may have nothing to do with the definition is not worth a note.
    for await (const { declaration } of declarationsIn({ ...this.codebase, note: () => {} }, unread))
      this.#outlines.get(declaration.file)?.push(declaration);
    return files.flatMap(({ file }) => this.#outlines.get(file) ?? []);
  }

  async usesOf(defined: Defined): Promise<Declaration[]> {
    const user = defined.declaration;
    const references = new References(defined);
    this.#files ??= await everyCodeFile(this.codebase);
    const family = familyOf(defined.parsed.source.language);
    const files = this.#files
      .filter(({ file, language }) => familyOf(language) === family && (isTestFile(user.file) || !isTestFile(file)))
      .map((each) => ({ ...each, nearness: references.nearness(each.file) }))
      .sort((a, b) => b.nearness - a.nearness);
    if (files.length > nearFiles)
      this.codebase.note(`code.context looked for what is used in the nearest ${nearFiles} of ${files.length} files.`);

    const byName = new Map<string, Declaration[]>(references.all.map(({ name }) => [name, []]));
    for (const each of await this.#declarationsOf(files.slice(0, nearFiles))) byName.get(ownNameOf(each))?.push(each);
    const used = references.all.flatMap((reference) => references.meant(reference, byName.get(reference.name) ?? []));
    const isInside = ({ file, line }: Declaration) => file === user.file && user.line <= line && line <= user.endLine;
    const others = [...new Set(used)].filter((each) => !isInside(each));
    // Where a list is cut, fields are missed least.
    return others.sort((a, b) => Number(a.kind === "field") - Number(b.kind === "field"));
  }
}
