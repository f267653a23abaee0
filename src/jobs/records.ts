// The host's own records of jobs. They lie outside the project, and they alone are acted on.
import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type * as z from "zod/mini";
import { asJson } from "./disk.js";
import { hasCode } from "./errors.js";

export const format = 1;

function parsed(file: string): { format?: unknown } | undefined {
  try {
    return JSON.parse(readFileSync(file, "utf8"));
  } catch {
    return undefined;
  }
}

/** Undefined if it is missing, damaged or of another format. */
export function readRecord<T>(file: string, schema: z.ZodMiniType<T>): T | undefined {
  const value = parsed(file);
  return value?.format === format ? schema.safeParse(value).data : undefined;
}

/** In one step. A file there that this version cannot read is kept beside it. */
export function writeRecord(file: string, record: object): void {
  const temporary = `${file}.${randomUUID()}.tmp`;
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  if (existsSync(file) && parsed(file)?.format !== format) renameSync(file, `${file}.${Date.now()}.aside`);
  try {
    writeFileSync(temporary, asJson({ format, ...record }), { mode: 0o600 });
    renameSync(temporary, file);
  } finally {
    rmSync(temporary, { force: true });
  }
}

export function namesOf(folder: string): string[] {
  try {
    return readdirSync(folder).sort();
  } catch (error) {
    if (hasCode(error, "ENOENT", "ENOTDIR", "EACCES")) return [];
    throw error;
  }
}

export function readRecords<T>(folder: string, schema: z.ZodMiniType<T>): (T & { file: string })[] {
  return namesOf(folder).flatMap((name) => {
    const file = join(folder, name);
    const record = name.endsWith(".json") ? readRecord(file, schema) : undefined;
    return record ? [{ ...record, file }] : [];
  });
}
