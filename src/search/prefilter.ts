// ripgrep finds candidate lines and JavaScript decides, so a pattern here may match too much but never too little.
import { type AST, parseRegExpLiteral } from "@eslint-community/regexpp";

/** With `spansLines`, JavaScript sees a whole file, with each CRLF as LF and with a last line break. */
type Flags = Pick<AST.Flags, "ignoreCase" | "multiline" | "dotAll"> & { spansLines: boolean };

const lineBreak = "(?:\\r?\\n|\\z)";
/** One UTF-16 unit is 1 to 4 bytes, which need not be valid UTF-8. */
const anyCharacter = "(?-u:.){1,4}";
const longestLiteral = 2_000;
const sets = { digit: "0-9", word: "0-9A-Za-z_", space: "\\t\\x0b\\x0c\\r " };
const wideSpaces = "\\x{a0}\\x{1680}\\x{2000}-\\x{200a}\\x{2028}\\x{2029}\\x{202f}\\x{205f}\\x{3000}\\x{feff}";

const escaped = (code: number): string =>
  code < 128 ? `\\x${code.toString(16).padStart(2, "0")}` : `\\x{${code.toString(16)}}`;

/** Whether the character means the same to both engines. They fold case alike only within ASCII. */
function isPortable(code: number, ignoreCase: boolean): boolean {
  if (code < 128) return code !== 0 && code !== 10;
  return !ignoreCase && code !== 0xfffd && (code < 0xd800 || code > 0xdfff);
}

const orLineBreak = (pattern: string, { spansLines }: Flags): string =>
  spansLines ? `(?:${pattern}|${lineBreak})` : pattern;

function character(code: number, { ignoreCase, spansLines }: Pick<Flags, "ignoreCase" | "spansLines">): string {
  if (code === 10 && spansLines) return lineBreak;
  return isPortable(code, ignoreCase) ? escaped(code) : anyCharacter;
}

function characterClass(elements: AST.CharacterClassElement[], negate: boolean, flags: Flags): string {
  const members = elements.map((element): string | undefined => {
    if (element.type === "CharacterSet") {
      if (element.kind === "property" || element.negate) return undefined;
      return sets[element.kind] + (element.kind === "space" && !negate ? wideSpaces : "");
    }
    if (element.type !== "Character" && element.type !== "CharacterClassRange") return undefined;
    const [min, max] =
      element.type === "Character" ? [element.value, element.value] : [element.min.value, element.max.value];
    const fits = negate
      ? max < 128
      : isPortable(min, flags.ignoreCase) && isPortable(max, flags.ignoreCase) && max < 0xd800;
    return fits ? `${escaped(min)}-${escaped(max)}` : undefined;
  });
  if (negate) return `(?-u:[^\\n${members.join("")}]){1,4}`;
  return members.length > 0 && members.every(Boolean) ? `[${members.join("")}]` : anyCharacter;
}

function translate(node: AST.Element, flags: Flags): string {
  const anything = flags.spansLines ? "(?s-u:.)*" : "(?-u:.)*";
  switch (node.type) {
    case "Character":
      return character(node.value, flags);
    case "CharacterSet":
      if (node.kind === "any") return flags.dotAll ? orLineBreak(anyCharacter, flags) : anyCharacter;
      if (node.kind === "property") return node.strings ? anything : orLineBreak(anyCharacter, flags);
      return orLineBreak(characterClass([{ ...node, negate: false }], node.negate, flags), flags);
    case "CharacterClass":
      return node.unicodeSets ? anything : orLineBreak(characterClass(node.elements, node.negate, flags), flags);
    case "Group":
      return node.modifiers ? anything : alternatives(node, flags);
    case "CapturingGroup":
      return alternatives(node, flags);
    case "Quantifier":
      return `(?:${translate(node.element, flags)})${node.min > 0 ? "+" : node.max > 1 ? "*" : "?"}`;
    case "Assertion":
      if (node.kind === "start" && !flags.multiline) return "^";
      return node.kind === "end" && !flags.multiline ? "\\r?$" : "";
    default:
      return anything;
  }
}

function alternatives(node: { alternatives: AST.Alternative[] }, flags: Flags): string {
  const each = node.alternatives.map(({ elements }) => elements.map((element) => translate(element, flags)).join(""));
  return `(?:${each.join("|")})`;
}

export function prefilter(query: string | RegExp, ignoreCase: boolean, spansLines: boolean): string {
  if (typeof query === "string") {
    const codes = Array.from(query.slice(0, longestLiteral), (letter) => letter.codePointAt(0) ?? 0);
    return codes.map((code) => character(code, { ignoreCase, spansLines })).join("");
  }
  const { pattern, flags } = parseRegExpLiteral(query);
  const translated = alternatives(pattern, { ...flags, spansLines });
  // Past this size it would not fit on a command line, so every line becomes a candidate.
  return translated.length > 100_000 ? "" : translated;
}
