// Gives the code engine the files that grep sees, read as `read` would, and the host's ast-grep.

import type { Codebase } from "../../code/codebase.js";
import { codeExtensions, isCode } from "../../code/languages.js";
import { asBuffer } from "../../core/frames.js";
import type { Walk } from "../../search/pass.js";
import { candidateFiles, search } from "../../search/walk.js";
import type { Context } from "../context.js";
import { readBytes } from "../fs/reading.js";
import { searcherOf } from "../search/searcher.js";
import { isFile, placesOf } from "../search/where.js";
import { type CodeWhere, codeOperations } from "./contract.js";

/** Finds the files of code that have `word`, which is made of letters, digits and underscores. */
async function walkFor(context: Context, where: CodeWhere, word: string | undefined): Promise<Walk<string>> {
  const places = (await placesOf(context, where)).map((place) => ({
    ...place,
    extensions: place.extensions ?? codeExtensions,
    // A file that the script named has the name "", and is taken whatever its extension.
    matches: (name: string) => (name === "" || isCode(name)) && place.matches(name),
  }));
  const lines = { regex: word ?? "^", ignoreCase: false, context: 0 };
  return {
    subject: word ?? "The search",
    places,
    gitignore: where.gitignore ?? true,
    request: { pattern: word ?? "^", lines, firstLineOnly: true },
    collect: (file, all) => () => void all.push(file),
    fileOf: String,
  };
}

export function codebaseOf(context: Context, where: CodeWhere): Codebase {
  const { host } = context;
  return {
    scope: where,
    search: async (word) => search(searcherOf(context), await walkFor(context, where, word)),
    list: async () => candidateFiles(searcherOf(context), await walkFor(context, where, undefined)),
    isFile: (path) => isFile(context, path),
    read: (file, maxBytes) => readBytes(context, file, 0, maxBytes),
    scan: async (request) => asBuffer((await host.call(codeOperations.scan, request)).data),
    printTree: (language, pattern) => host.call(codeOperations.tree, { language, pattern }),
    note: host.note,
  };
}
