// Keeps arguments one to a line where they stood so.
import type { Source } from "../source.js";
import type { Capture, Matched } from "./captures.js";
import { blankStrings, type Template } from "./template.js";

/** Takes the place of each hole while the template is read as one text. */
const holeMark = "\0";

interface Brackets {
  open: number;
  close: number;
  commas: number[];
}

/** Each pair of brackets with the commas directly in it, inner pairs first. */
function bracketsOf(text: string): Brackets[] {
  const all: Brackets[] = [];
  const open: Brackets[] = [];
  for (const { 0: sign, index } of blankStrings(text).matchAll(/[()[\]{},]/g)) {
    if (sign === ",") open.at(-1)?.commas.push(index);
    else if ("([{".includes(sign)) open.push({ open: index, close: index, commas: [] });
    else if (open.length > 0) all.push({ ...(open.pop() as Brackets), close: index });
  }
  return all;
}

interface OldList {
  /** The holes in it. */
  names: string[];
  indent: string;
  /** What stands between its last item and its closing bracket. */
  ending: string;
}

/** The match's outermost list that has one item to a line. */
function oldListOf(source: Source, matched: Matched): OldList | undefined {
  const text = source.slice(matched);
  for (const { open, close, commas } of bracketsOf(text).toReversed()) {
    const indent = /^[([]\n([ \t]*)/.exec(text.slice(open))?.[1];
    if (indent === undefined || !commas.every((comma) => text[comma + 1] === "\n")) continue;
    const isInside = ({ start, end }: Capture): boolean => start > matched.start + open && end <= matched.start + close;
    const names = [...matched.captures].filter(([, capture]) => isInside(capture)).map(([name]) => name);
    const inside = text.slice(open, close);
    const items = inside.trimEnd();
    if (names.length > 0) return { names, indent, ending: inside.slice(items.length - Number(items.endsWith(","))) };
  }
  return undefined;
}

/** A template of one line, with the list that takes the match's arguments broken as theirs was. Else undefined. */
export function oneToALine(template: Template, source: Source, matched: Matched): Template | undefined {
  const text = template.map((part, index) => (index % 2 === 0 ? part : holeMark)).join("");
  if (text.includes("\n") || [...matched.captures.values()].some(({ endsInComment }) => endsInComment))
    return undefined;
  const old = oldListOf(source, matched);
  if (!old) return undefined;
  const names = template.filter((_, index) => index % 2 === 1);
  const holes = Array.from(text.matchAll(/\0/g), ({ index }) => index);
  const moved = holes.filter((_, index) => old.names.includes(names[index] as string));
  const isWholeList = ({ open, close }: Brackets): boolean =>
    close === open + 2 && (matched.captures.get(names[holes.indexOf(open + 1)] ?? "")?.nodes.length ?? 0) > 1;
  const holdsAll = ({ open, close }: Brackets): boolean => moved.every((at) => open < at && at < close);
  const list = bracketsOf(text).find((each) => holdsAll(each) && (each.commas.length > 0 || isWholeList(each)));
  if (!list || moved.length === 0) return undefined;
  const edges = [list.open, ...list.commas];
  const items = edges.map((edge, index) => text.slice(edge + 1, edges[index + 1] ?? list.close).trim()).filter(Boolean);
  // A rest parameter takes no comma after it.
  const ending = items.at(-1)?.startsWith("...") ? old.ending.replace(",", "") : old.ending;
  const lines = items.map((item) => `\n${old.indent}${item}`).join(",");
  const parts = (text.slice(0, list.open + 1) + lines + ending + text.slice(list.close)).split(holeMark);
  return parts.flatMap((part, index) => (index === 0 ? [part] : [names[index - 1] as string, part]));
}
