import { isUtf8 } from "node:buffer";
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { Option } from "commander";
import { type ParseError, parse, printParseErrorCode } from "jsonc-parser";
import { decode, encodingOf } from "../core/encoding.js";
import { invalid, toFailure } from "../core/errors.js";
import { optionsFile } from "../core/project.js";
import type { Options } from "../runtime/types.js";

export const dirOption = (): Option =>
  new Option("--dir <folder>", "the project's folder").default(".", "the current one");
export const configOption = (): Option => new Option("--config <file>", "a JSON file of options");

/** The text of a script or a config. Bytes of another encoding would change in silence what it writes. */
export function textOf(data: Buffer, source: string): string {
  const encoding = encodingOf(data);
  if (encoding.name === "utf8" && !isUtf8(data)) throw invalid(`${source} is not UTF-8.`, "Save it as UTF-8.");
  return decode(data, encoding);
}

function readBytes(file: string): Buffer {
  try {
    return readFileSync(file);
  } catch (error) {
    throw invalid(`cannot read ${file}: ${toFailure(error).message}`);
  }
}

export const readText = (file: string): string => textOf(readBytes(file), file);

export function loadOptions<Directory>({
  dir,
  config,
}: {
  dir: Directory;
  config?: string;
}): Options & { directory: Directory } {
  const errors: ParseError[] = [];
  const options = config === undefined ? {} : parse(readText(config), errors, { allowTrailingComma: true });
  if (errors[0])
    throw invalid(
      `${config} is not JSON: ${printParseErrorCode(errors[0].error)} at character ${errors[0].offset + 1}.`,
    );
  if (typeof options !== "object" || options === null || Array.isArray(options))
    throw invalid(`${config} must hold an object of options.`);
  if ("directory" in options) throw invalid(`${config} cannot set "directory".`, "Use --dir.");
  return { ...options, directory: dir, [optionsFile]: config && resolve(config) };
}

/** Aborts on Ctrl-C or a plain kill, so that the command can clear up and report. */
export function interruption(): AbortSignal {
  const controller = new AbortController();
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(name, () => controller.abort());
  return controller.signal;
}
