// Small texts are parsed in the script's own sandbox, which saves a copy of each and the making of a sandbox.
import { isUtf8 } from "node:buffer";
import { devNull } from "node:os";
import pLimit from "p-limit";
import type { Context } from "../sdk/context.js";
import { native } from "../sdk/fs/native.js";
import { extensionOf, extensionsOf } from "./languages.js";
import type { InPlace, Source } from "./source.js";

/** ast-grep's memory counts as the script's, and it parses a dozen files at once. */
const most = { textBytes: 256 * 1024, fileBytes: 64 * 1024, outputBytes: 8 * 1024 * 1024 };
const argumentChars = process.platform === "win32" ? 30_000 : 100_000;
const inTurn = pLimit(2);
/** One ast-grep on many files keeps every processor busy. */
const manyInTurn = pLimit(1);

const fitsCommandLine = (text: string): boolean => text.length <= argumentChars && !text.includes("\0");

export interface Parsed {
  isOk: boolean;
  stdout: Buffer;
  stderr: string;
}

function astGrepHere({ host }: Context, args: string[], input?: Uint8Array): Promise<Parsed> | undefined {
  const program = host.view.local?.astGrep;
  if (!program || !fitsCommandLine(args.join(""))) return undefined;
  // Without a config of its own it would load the project's.
  const all = [...args, `--config=${devNull}`];
  const options = { env: {}, encoding: "buffer", maxBuffer: most.outputBytes, windowsHide: true } as const;
  const parse = (resolve: (parsed: Parsed) => void): void => {
    const child = native.execFile(program, all, options, (error, stdout, stderr) =>
      resolve({ isOk: error === null, stdout, stderr: stderr.toString() }),
    );
    // It ends without reading if it refuses the rules.
    child.stdin?.on("error", () => {}).end(input);
  };
  return inTurn(() => new Promise(parse));
}

/** Undefined if it cannot be done here. The host also takes over after a failure, and reports what is wrong. */
export const parseHere = (context: Context, args: string[], text: Uint8Array): Promise<Parsed> | undefined =>
  text.length <= most.textBytes ? astGrepHere(context, [...args, "--stdin"], text) : undefined;

/** For a file that has just been read: whether ast-grep would find in it just what it would in a copy of its text. */
export function inPlaceOf({ host, local }: Context, { file, language, bytes, text }: Source): InPlace | undefined {
  if (!host.view.local?.astGrep || extensionOf(file) !== extensionsOf[language][0]) return undefined;
  if (bytes.length === 0 || bytes.length > most.fileBytes) return undefined;
  // A text is shorter than its file by a BOM, and by each CR of a CRLF.
  const isAsStored = isUtf8(bytes) && Buffer.byteLength(text) === bytes.length;
  const path = isAsStored && !text.includes("ast-grep-ignore") && local.readablePath(file);
  return path ? { path, bytes } : undefined;
}

/** What ast-grep prints, if it has parsed every one of the files. */
export async function parseInPlace(context: Context, args: string[], paths: string[]): Promise<Buffer | undefined> {
  const parsed = await manyInTurn(() => astGrepHere(context, [...args, "--inspect=summary", ...paths]));
  const isWhole = parsed?.isOk && parsed.stderr.includes(`scannedFileCount=${paths.length},skippedFileCount=0`);
  return isWhole ? parsed.stdout : undefined;
}
