import { toFailure } from "../core/errors.js";
import { limits } from "../core/limits.js";
import { clip } from "../core/text.js";
import { isPlain, maxHeadBytes, maxPieces, merged, type Piece, type PieceHead, piecesFrom } from "./pieces.js";

/** What a run has said so far, within the limits, whatever its runner sends. */
export class Transcript {
  readonly logs: string[] = [];
  /** The return value: as text for the model, and packed for the caller. */
  display: string | undefined;
  result: Buffer | undefined;
  readonly #hostNotes = new Set<string>();
  readonly #scriptNotes = new Set<string>();
  /** By the index of the log. */
  readonly #logHeads = new Map<number, PieceHead[]>();
  readonly #headRoom = { pieces: maxPieces, chars: maxHeadBytes };
  #displayHeads: PieceHead[] | undefined;
  #room: number;

  constructor(
    private readonly maxConsoleBytes: number,
    private readonly onLog?: (line: string) => unknown,
  ) {
    this.#room = maxConsoleBytes;
  }

  /** Each entry also counts one byte for its line break. */
  log(data: Buffer, heads?: PieceHead[]): void {
    if (this.#room < 0) return;
    if (heads && this.#room > 0) this.#keepHeads(heads);
    if (data.length < this.#room) {
      this.#room -= data.length + 1;
      this.#add(data.toString());
      return;
    }
    // Streaming leaves out a character that the cut has split.
    const start = new TextDecoder().decode(data.subarray(0, this.#room), { stream: true });
    if (start) this.#add(start);
    this.#add(`... [console output truncated at ${this.maxConsoleBytes} bytes; the rest is dropped]`);
    this.#room = -1;
  }

  #keepHeads(heads: PieceHead[]): void {
    this.#headRoom.pieces -= heads.length;
    this.#headRoom.chars -= JSON.stringify(heads).length;
    if (this.#headRoom.pieces >= 0 && this.#headRoom.chars >= 0) this.#logHeads.set(this.logs.length, heads);
  }

  show(display: string, heads?: PieceHead[]): void {
    this.display = display;
    this.#displayHeads = heads;
  }

  /** The logs and the return value as a model reads them. */
  get pieces(): { logs: Piece[]; value: Piece[] } {
    const logs = this.logs.flatMap((log, index) => piecesFrom(log, this.#logHeads.get(index)));
    const value = this.display === undefined ? [] : piecesFrom(this.display, this.#displayHeads);
    return { logs: merged(logs, isPlain), value };
  }

  #add(line: string): void {
    this.logs.push(line);
    // The caller's own fault, thrown or rejected, must end neither the script nor the host.
    if (this.onLog) this.#tell(line).catch((error) => this.note(`onLog failed: ${toFailure(error).message}`));
  }

  async #tell(line: string): Promise<void> {
    await this.onLog?.(line);
  }

  note(text: string, from: "host" | "script" = "host"): void {
    const notes = from === "host" ? this.#hostNotes : this.#scriptNotes;
    if (notes.size < limits.countedNotes) notes.add(clip(text, limits.noteChars));
  }

  /** Each side has its own share, so that a loop of failing commands cannot push out what the host has to say. */
  get notes(): string[] {
    return [this.#scriptNotes, this.#hostNotes].flatMap((notes) =>
      notes.size > limits.notes
        ? [...[...notes].slice(0, limits.notes - 1), `And ${notes.size - limits.notes + 1} more notes.`]
        : [...notes],
    );
  }
}
