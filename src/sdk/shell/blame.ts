// Which part of a failed command line a note names, and which of its words it quotes.
import { oneLine, tail } from "../../core/text.js";

export const quoteChars = 160;
const nameChars = 60;
const namesCause = /^\s*([\w.]*(Error|Exception)\b|(error|fatal|panic)\b)|: (fatal )?error\b/;
const quotedOrNested = /\\.|'[^']*'|"(?:\\.|[^"\\])*"|\([^()]*\)|(?:&&|\|)\s*\n/gs;
/** With these, the last statement may not be the one that ran last, or no statement at all. */
const hasControlFlow = /<<|[#`(){}]|\b(done|fi|esac|exit|exec|set|trap|source)\b/;

/** Of `a; b`, only `b` gives the exit code. Undefined for a single statement, and where it is not plain which is last. */
function lastStatement(command: string): string | undefined {
  const line = command.replace(/[\s;]+$/, "");
  const outline = line.replace(quotedOrNested, (part) => "_".repeat(part.length));
  const at = Math.max(outline.lastIndexOf(";"), outline.lastIndexOf("\n"));
  return at < 0 || hasControlFlow.test(outline) ? undefined : line.slice(at + 1).trim();
}

/** A long line keeps both of its ends, since its first command may well have passed. */
export function nameOfFailed(command: string): string {
  const last = lastStatement(command);
  const line = (last ?? command).replace(/\s+/g, " ").trim();
  const short = line.length > 2 * nameChars ? `${oneLine(line, nameChars)} ${tail(line, nameChars)}` : line;
  return last ? `…; ${short}` : short;
}

/** The part of a command's standard error that is most likely to say why it failed. */
export function causeIn(stderr: string, command: string): string {
  const last = lastStatement(command);
  if (!last && stderr.length <= quoteChars) return stderr;
  const lines = stderr.split("\n");
  const cause = lines.findLast((line) => namesCause.test(line));
  if (!last) return cause ?? tail(stderr, quoteChars).replace(/^.*\n/, "");
  // Other lines may be an earlier statement's.
  const [program] = last.split(/\s/);
  return lines.findLast((line) => line.includes(`${program}: `)) ?? cause ?? "";
}
