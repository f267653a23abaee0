// A notebook keeps its code in JSON strings, where a query with a quote, a backslash or an anchor cannot match.
import { cellsOf, isNotebookPath } from "../../core/notebook.js";
import { some } from "../../core/text.js";
import { ignoring } from "../../core/trace.js";
import type { Walk } from "../../search/pass.js";
import { lineQuery } from "../../search/query.js";
import { candidateFiles } from "../../search/walk.js";
import type { Context } from "../context.js";
import { readBytes } from "../fs/reading.js";
import { searcherOf } from "./searcher.js";

const mayMissInJson = /["^$\\]|[^ -~]/;

/** For a search that found nothing: names the notebooks whose cells do match. */
export async function noteNotebooks<T>(
  context: Context,
  walk: Walk<T>,
  query: string | RegExp,
  ignoreCase: boolean,
): Promise<void> {
  if (!mayMissInJson.test(typeof query === "string" ? query : query.source)) return;
  const { lines } = lineQuery('"cell_type"', false, { context: 0, maxLineLength: 1, filesOnly: true });
  const files = new Set(await candidateFiles(searcherOf(context), walk, lines));
  const folded = (text: string): string => (ignoreCase ? text.toLowerCase() : text);
  const matches = (source: string): boolean =>
    typeof query === "string"
      ? folded(source).includes(folded(query))
      : new RegExp(query.source, `${query.flags.replace(/[gyim]/g, "")}m${ignoreCase ? "i" : ""}`).test(source);
  const matching: string[] = [];
  for (const file of [...files].filter(isNotebookPath).sort()) {
    const data = await readBytes(context, file).catch(ignoring("reading a notebook that may match"));
    if (data && cellsOf(data.toString())?.some(({ source }) => matches(source))) matching.push(file);
  }
  if (matching.length > 0)
    context.host.note(`grep sees a notebook as JSON, and so missed a match in the cells of ${some(matching)}.`);
}
