// Reads what ripgrep prints. The host's answer to a scan has the same form.

import { sep } from "node:path";
import { StringDecoder } from "node:string_decoder";
import { asBuffer } from "../core/frames.js";

/** Receives a file's name, from the scanned folder, and returns what receives its lines. A scanned file's name is "". */
export type Sink = (name: string) => ((lines: string[]) => void) | undefined;

/** All that ripgrep prints of a file whose first match comes after a NUL byte. Its name has no NUL after it. */
const binaryRemark = /\.[\\/](.*?): (binary file matches) \(found "\\0" byte around offset \d+\)\n\n?/gsy;

/** Each name ends in NUL and, in a search, is followed by its lines and an empty one. */
export class ScanReader {
  readonly #decoder = new StringDecoder();
  #rest = "";
  #inFile = false;
  #lines: string[] = [];
  #onLines: ReturnType<Sink>;

  constructor(
    private readonly hasLines: boolean,
    private readonly sink: Sink,
    private readonly separator: string = sep,
  ) {}

  push(chunk: Uint8Array): void {
    const text = this.#decoder.write(asBuffer(chunk));
    for (let at = 0; ; ) {
      const end = text.indexOf(this.#inFile ? "\n" : "\0", at);
      if (end < 0) {
        this.#rest += text.slice(at);
        return;
      }
      const item = this.#rest + text.slice(at, end);
      this.#rest = "";
      at = end + 1;
      if (!this.#inFile) {
        this.#onLines = this.#open(this.#afterRemarks(item).slice(2));
        this.#inFile = this.hasLines;
      } else if (item) {
        this.#lines.push(item);
      } else {
        this.#endFile();
      }
    }
  }

  /** Call it after the last chunk. */
  end(): void {
    if (!this.#inFile) this.#afterRemarks(this.#rest);
    this.#endFile();
  }

  #open(name: string): ReturnType<Sink> {
    return this.sink(this.separator === "/" ? name : name.replaceAll(this.separator, "/"));
  }

  #afterRemarks(text: string): string {
    if (!this.hasLines || !text.includes("\n")) return text;
    let end = 0;
    for (const [whole, name = "", remark = ""] of text.matchAll(binaryRemark)) {
      this.#open(name)?.([remark]);
      end += whole.length;
    }
    return text.slice(end);
  }

  #endFile(): void {
    if (this.#inFile) this.#onLines?.(this.#lines);
    this.#inFile = false;
    this.#lines = [];
  }
}
