// One small text is parsed in the script's own sandbox, which takes half as long as making a sandbox for it.
import { devNull } from "node:os";
import pLimit from "p-limit";
import type { Context } from "../context.js";
import { native } from "../fs/native.js";

/** ast-grep's memory counts as the script's, and its rules go on the command line. */
const most = { textBytes: 256 * 1024, argumentChars: 30_000, outputBytes: 8 * 1024 * 1024 };
const inTurn = pLimit(2);

const fitsCommandLine = (text: string): boolean => text.length <= most.argumentChars && !text.includes("\0");

export interface Parsed {
  isOk: boolean;
  stdout: Buffer;
  stderr: string;
}

/** Undefined if it cannot be done here. The host also takes over after a failure, and reports what is wrong. */
export function parseHere({ host }: Context, args: string[], text: Uint8Array): Promise<Parsed> | undefined {
  const program = host.view.local?.astGrep;
  if (!program || text.length > most.textBytes || !fitsCommandLine(args.join(""))) return undefined;
  // Without a config of its own it would load the project's.
  const all = [...args, "--stdin", `--config=${devNull}`];
  const options = { env: {}, encoding: "buffer", maxBuffer: most.outputBytes, windowsHide: true } as const;
  const parse = (resolve: (parsed: Parsed) => void): void => {
    const child = native.execFile(program, all, options, (error, stdout, stderr) =>
      resolve({ isOk: error === null, stdout, stderr: stderr.toString() }),
    );
    // It ends without reading if it refuses the rules.
    child.stdin?.on("error", () => {}).end(text);
  };
  return inTurn(() => new Promise(parse));
}
