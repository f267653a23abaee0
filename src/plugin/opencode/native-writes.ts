// Follows the calls of OpenCode's own tools that write files, whose changes are not those of a run's commands.

import { resolve } from "node:path";
import { attempt, ignoring } from "../../core/trace.js";
import type { OutsideWrite } from "../../workspace/journal/outside-write.js";

const writingTools = new Set(["edit", "multiedit", "write", "patch", "apply_patch"]);

function pathsIn(input: unknown): string[] {
  const { filePath, path, patchText } = (input ?? {}) as Record<string, unknown>;
  const headers = String(patchText).matchAll(/^\*\*\* (?:(?:Add|Update|Delete) File|Move to):(.+)/gm);
  const patched = Array.from(headers, ([, name = ""]) => name.trim());
  return [filePath, path, ...patched].filter((each) => typeof each === "string");
}

/** Neither method throws, since that would fail the tool's call. */
export class NativeWrites {
  readonly #byCall = new Map<string, OutsideWrite>();

  constructor(private readonly directory: string) {}

  async before(callID: string, tool: string, input: unknown): Promise<void> {
    const paths = writingTools.has(tool) ? pathsIn(input).map((path) => resolve(this.directory, path)) : [];
    if (paths.length === 0) return;
    await import("./on-native-write.js")
      .then(({ OutsideWrite, openProject }) => {
        this.#byCall.set(callID, new OutsideWrite(openProject(this.directory), paths));
      })
      .catch(ignoring("following another tool's write"));
  }

  after(callID: string): void {
    const write = this.#byCall.get(callID);
    this.#byCall.delete(callID);
    attempt("recording another tool's write", () => write?.end());
  }
}
