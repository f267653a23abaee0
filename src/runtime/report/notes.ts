// Takes out of a result's notes what the text above them says already.
import { newsIn, type Shown } from "../../core/notes.js";
import { plainText } from "./truncate.js";

export const noteAsLine = (note: string): string => plainText(note).replaceAll("\n", " ");

const printed = (notes: string[]): string => notes.map((note) => `[Note] ${note}`).join("\n");

function shownIn(above: string, exitCodes: number[]): Shown {
  const flat = above.replace(/\s+/g, " ");
  return {
    hasQuote: (quote) => flat.includes(plainText(quote)) || flat.includes(JSON.stringify(quote).slice(1, -1)),
    hasExitCode(exitCode) {
      const shown = above.match(new RegExp(`\\[exit code ${exitCode}\\]$|"exitCode":${exitCode}[,}]`, "gm")) ?? [];
      return shown.length >= Math.max(1, exitCodes.filter((each) => each === exitCode).length);
    },
  };
}

/** `output` has all of `notes`, and has been cut already: a note must still tell what the cut took. */
export function withoutRepeats(
  output: string,
  notes: string[],
  exitCodes: number[],
): { output: string; notes: string[] } {
  if (notes.length === 0) return { output, notes };
  const all = printed(notes.map(noteAsLine));
  const at = output.lastIndexOf(all);
  const above = output.slice(0, at);
  const shown = shownIn(above, exitCodes);
  const news = notes.flatMap((note) => newsIn(note, shown) ?? []).map(noteAsLine);
  const upToEnd = news.length > 0 ? above + printed(news) : above.replace(/\n$/, "");
  return { output: upToEnd + output.slice(at + all.length), notes: news };
}
