// A Jupyter notebook's cells, without their outputs.
import { attempt } from "./trace.js";

export interface Cell {
  kind: string;
  source: string;
}

export const isNotebookPath = (path: string): boolean => path.endsWith(".ipynb");

/** Undefined if the text is not a whole notebook. */
export function cellsOf(text: string): Cell[] | undefined {
  return attempt("reading a notebook's cells", () => {
    const cells: { cell_type: string; source: string | string[] }[] = JSON.parse(text).cells;
    return cells.map((cell) => ({ kind: cell.cell_type, source: [cell.source].flat().join("") }));
  });
}
