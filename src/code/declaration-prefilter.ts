// Most files that hold a name only call or import it. Where the text alone shows that, they need not be parsed.
import type { Language } from "./languages.js";
import type { Parsable } from "./scan.js";

/** What stands before and after a word that is surely not being declared, as parts of a RegExp. */
type Use = [before: string, after: string];

const call: Use = [String.raw`[.(]|=>? |\b(?:return|await) `, "[(<]"];
const inScripts: Use[] = [call, [String.raw`\bnew `, "[(<]"], [String.raw`^import [\w\s$,{]*`, ""]];
const uses: Partial<Record<Language, Use[]>> = {
  typescript: inScripts,
  tsx: inScripts,
  javascript: inScripts,
  python: [call, [String.raw`^from [\w.]+ import (?:[\w ,]*|\([\w\s,]*)`, ""]],
};

/** False if every occurrence of `word` is surely a use. `word` is made of letters, digits and underscores. */
export function mayDeclare({ language, text }: Parsable, word: string): boolean {
  const notUses = (uses[language] ?? []).map(([before, after]) => `(?!(?<=(?:${before})${word})${after})`);
  return new RegExp(`${word}(?<!\\w${word})(?!\\w)${notUses.join("")}`, "m").test(text);
}
