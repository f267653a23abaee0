// What a grep's string or RegExp means: to ripgrep, which finds candidates, and to JavaScript, which decides.

import { type AST, parseRegExpLiteral, visitRegExpAST } from "@eslint-community/regexpp";
import { invalid } from "../core/errors.js";
import { literalSource } from "../core/text.js";
import { type Found, matchLines, matchSpans, type Shape } from "./lines.js";
import { prefilter } from "./prefilter.js";
import type { LineQuery } from "./request.js";

export interface Query {
  lines: LineQuery;
  match(file: string, printed: string[]): Found[];
}

/** As context, it makes ripgrep print the whole of each file that has a candidate. */
const wholeFile = 2 ** 30;

function isNegated(node: AST.Node | null): boolean {
  return node !== null && (("negate" in node && node.negate) || isNegated(node.parent));
}

/** Whether it asks for a line break. `[^\n]` does not. */
export function namesLineBreak(query: string | RegExp): boolean {
  if (typeof query === "string") return query.includes("\n");
  let isNamed = false;
  visitRegExpAST(parseRegExpLiteral(query), {
    onCharacterEnter(node) {
      isNamed ||= node.value === 10 && node.parent.type !== "CharacterClassRange" && !isNegated(node);
    },
  });
  return isNamed;
}

const lineBreakFits = ({ raw }: AST.Node, flags: string): boolean =>
  new RegExp(raw, flags.replace(/[gy]/g, "")).test("\n");

/** "surely" if it has a part that is written to take line breaks, such as [\s\S]; "perhaps" if one such as \s stands between others. */
export function crossesLines(query: string | RegExp): "surely" | "perhaps" | undefined {
  if (typeof query === "string") return undefined;
  let answer: ReturnType<typeof crossesLines>;
  const judge = (node: AST.CharacterClass | AST.CharacterSet): void => {
    if (node.parent.type !== "Quantifier" || !lineBreakFits(node, query.flags)) return;
    const { parent: repeated } = node;
    const neighbours = repeated.parent.elements.filter(({ type }) => type !== "Assertion");
    const isAtAnEnd =
      repeated.parent.parent.type === "Pattern" && [neighbours[0], neighbours.at(-1)].includes(repeated);
    if (/^(\.|\[\^\]|\[(\\[sdw])\2\])$/i.test(node.raw)) answer = "surely";
    else if (!isAtAnEnd) answer ??= "perhaps";
  };
  visitRegExpAST(parseRegExpLiteral(query), { onCharacterClassEnter: judge, onCharacterSetEnter: judge });
  return answer;
}

/** With "i" as `ignoreCase` says, and with `more`. */
function withFlags(query: string | RegExp, ignoreCase: boolean, more: string): RegExp {
  const own = typeof query === "string" ? (ignoreCase ? "u" : "") : query.flags.replace(/[gi]/g, "");
  const flags = new Set(own + more + (ignoreCase ? "i" : ""));
  return new RegExp(typeof query === "string" ? literalSource(query) : query, [...flags].join(""));
}

export function lineQuery(query: string | RegExp, ignoreCase: boolean, shape: Shape): Query {
  const isText = typeof query === "string";
  if (isText && query.includes("\n")) throw invalid("the text has a line break.", "Leave out multiline: false.");
  const expression = withFlags(query, ignoreCase, "");
  const find = (line: string): number => (isText && !ignoreCase ? line.indexOf(query) : line.search(expression));
  return {
    lines: { regex: prefilter(isText ? query : expression, ignoreCase, false), ignoreCase, context: shape.context },
    match: (file, printed) => matchLines(find, shape, file, printed),
  };
}

export function spanQuery(given: string | RegExp, ignoreCase: boolean, shape: Shape): Query {
  const query = typeof given === "string" ? given.replaceAll("\r\n", "\n") : given;
  const expression = withFlags(query, ignoreCase, "gm");
  const regex = prefilter(typeof query === "string" ? query : expression, ignoreCase, true);
  return {
    lines: { regex, ignoreCase, context: wholeFile, multiline: true },
    match: (file, printed) => matchSpans(expression, shape, file, printed),
  };
}
