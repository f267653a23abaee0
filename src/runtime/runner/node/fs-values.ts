// The arguments, results and errors of node:fs.

import { fileURLToPath } from "node:url";
import { errnoOf } from "../../../core/errno.js";
import { CodeModeError } from "../../../core/errors.js";
import { callError } from "../../../sdk/calls.js";
import type { fsOperations } from "../../../sdk/fs/contract.js";
import { native } from "../../../sdk/fs/native.js";
import type { OutputOf } from "../../../sdk/operation.js";
import type { EntryKind } from "../../../workspace/change-set/walk.js";
import { unsupported } from "./refusals.js";

export type PathLike = string | Buffer | URL;
export type Encoding = BufferEncoding | "buffer" | null | undefined;

const { O_WRONLY, O_RDWR, O_CREAT, O_EXCL, O_TRUNC, O_APPEND } = native.constants;
const { S_IFMT, S_IFBLK, S_IFCHR, S_IFIFO, S_IFSOCK } = native.constants;

export const toPath = (path: PathLike): string => (path instanceof URL ? fileURLToPath(path) : String(path));

export const toMode = (mode?: number | string): number | undefined =>
  mode === undefined ? mode : (typeof mode === "string" ? Number.parseInt(mode, 8) : mode) & 0o7777;

export function toData(data: unknown, encoding?: BufferEncoding | null): Buffer {
  if (typeof data === "string") return Buffer.from(data, encoding ?? "utf8");
  if (ArrayBuffer.isView(data)) return Buffer.from(Buffer.from(data.buffer, data.byteOffset, data.byteLength));
  const message = `The "data" argument must be of type string or an instance of Buffer, TypedArray, or DataView. Received ${typeof data}`;
  throw Object.assign(new TypeError(message), { code: "ERR_INVALID_ARG_TYPE" });
}

/** A name or a path in the encoding that was asked for. */
export function encodedName(name: string, encoding: Encoding): string | Buffer {
  if (!encoding) return name;
  return encoding === "buffer" ? Buffer.from(name) : Buffer.from(name).toString(encoding);
}

const writings = new Map<unknown, "replace" | "create" | "append">([
  ...["w", "w+"].map((flag) => [flag, "replace"] as const),
  ...["a", "a+"].map((flag) => [flag, "append"] as const),
  ...["wx", "wx+", "xw", "xw+", "ax", "ax+", "xa", "xa+"].map((flag) => [flag, "create"] as const),
  ...[O_WRONLY, O_RDWR].flatMap((access) => [
    [access | O_CREAT | O_TRUNC, "replace"] as const,
    [access | O_CREAT | O_APPEND, "append"] as const,
    ...[0, O_TRUNC, O_APPEND].map((more) => [access | O_CREAT | O_EXCL | more, "create"] as const),
  ]),
]);

export function writingOf(flag: string | number): "replace" | "create" | "append" {
  const how = writings.get(flag);
  if (!how) throw unsupported(`the flag ${JSON.stringify(flag)}`, 'Use "w", "a" or "wx", or edit().');
  return how;
}

export function refuseReadFlag(flag?: string | number): void {
  if (![undefined, "r", "rs", "sr", 0].includes(flag))
    throw unsupported(`reading with the flag ${JSON.stringify(flag)}`);
}

export function asNodeError(error: unknown, syscall: string, path: string, dest?: string): unknown {
  if (!(error instanceof CodeModeError)) return error;
  const { code, hint } = error;
  const known = errnoOf(code);
  if (!known) return callError(syscall, path, error);
  const message = `${code}: ${known.words}, ${syscall} '${path}'${dest ? ` -> '${dest}'` : ""}`;
  const made = Object.assign(new Error(message), { errno: known.errno, code, syscall, path }, dest && { dest });
  return Object.defineProperty(made, "hint", { value: hint });
}

export function kindTests(kind: EntryKind, mode = 0): object {
  const is = (type: number) => (): boolean => (mode & S_IFMT) === type;
  return {
    isFile: () => kind === "file",
    isDirectory: () => kind === "folder",
    isSymbolicLink: () => kind === "link",
    isBlockDevice: is(S_IFBLK),
    isCharacterDevice: is(S_IFCHR),
    isFIFO: is(S_IFIFO),
    isSocket: is(S_IFSOCK),
  };
}

export function toStats({ kind, mode, details }: OutputOf<typeof fsOperations.stat>, isBig = false): object {
  const stats: Record<string, unknown> = { ...kindTests(kind, mode) };
  for (const [name, value] of Object.entries(details?.numbers ?? {})) {
    stats[name] = isBig ? BigInt(Math.floor(value)) : value;
    if (!name.endsWith("Ms")) continue;
    const time = name.slice(0, -2);
    stats[time] = new Date(isBig ? value : Math.round(value));
    if (isBig) stats[`${time}Ns`] = BigInt(Math.round(value * 1e3)) * 1000n;
  }
  return stats;
}

export const isPath = (value: unknown): value is PathLike =>
  typeof value === "string" || value instanceof URL || Buffer.isBuffer(value);
