// The host's own records of jobs. They lie outside the project, and they alone are acted on.

import { existsSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { namesOf, savePrivately, unlessUnreachable } from "../core/files.js";
import { attempt } from "../core/trace.js";
import { asJson } from "./disk.js";

export const format = 1;

export const processSchema = z.object({ pid: z.int(), started: z.string(), boot: z.string() });

function parsed(file: string): { format?: unknown } | undefined {
  return attempt(`reading ${file}`, () => unlessUnreachable(() => JSON.parse(readFileSync(file, "utf8"))));
}

/** Undefined if it is missing, damaged or of another format. */
export function readRecord<T>(file: string, schema: z.ZodMiniType<T>): T | undefined {
  const value = parsed(file);
  return value?.format === format ? schema.safeParse(value).data : undefined;
}

/** In one step. A file there that this version cannot read is kept beside it. */
export function writeRecord(file: string, record: object): void {
  if (existsSync(file) && parsed(file)?.format !== format) renameSync(file, `${file}.${Date.now()}.aside`);
  savePrivately(file, asJson({ format, ...record }));
}

export function readRecords<T>(folder: string, schema: z.ZodMiniType<T>): (T & { file: string })[] {
  return namesOf(folder).flatMap((name) => {
    const file = join(folder, name);
    const record = name.endsWith(".json") ? readRecord(file, schema) : undefined;
    return record ? [{ ...record, file }] : [];
  });
}
