// One client's session, from its first call until its input closes.

import { randomUUID } from "node:crypto";
import type { CallToolResult, Root } from "@modelcontextprotocol/server";
import { type Authority, authorityOf } from "../../policy/authority.js";
import { Engine, type Report } from "../../runtime/engine.js";
import { summarizeRun } from "../../runtime/report/changes.js";
import { refusalReport } from "../../runtime/report/report.js";
import type { CodeModeToolArgs, Options, RunResult } from "../../runtime/types.js";
import type { Client } from "./client.js";
import { directoryAmong } from "./directory.js";
import { formFor } from "./elicit.js";
import type { RunControls } from "./rounds.js";

function toolResult({ success, output, images }: RunResult): CallToolResult {
  const pictures = images.map(({ mime, data }) => ({
    type: "image" as const,
    mimeType: mime,
    data: Buffer.from(data).toString("base64"),
  }));
  return { content: [{ type: "text", text: output }, ...pictures], isError: !success };
}

async function cancelNotes({ result: { runId, changes, git } }: Report): Promise<string[]> {
  const summary = await summarizeRun(changes, git, (path) => path);
  return summary ? [`The cancelled run ${runId} had made these changes, which stay: ${summary}`] : [];
}

export class Connection {
  readonly #sessionID = `mcp-${randomUUID()}`;
  /** By folder. There is a second only if the client's roots change. */
  readonly #engines = new Map<string, Engine>();
  /** What cancelled runs had changed. A client drops their results, so the next one says it. */
  readonly #untold: Promise<string[]>[] = [];

  constructor(private readonly options: Options & { directory?: string }) {}

  get description(): string {
    return new Engine({ ...this.options, directory: "." }).description;
  }

  get needsRoots(): boolean {
    return this.options.directory === undefined;
  }

  #engineFor(roots: Root[]): Engine {
    const directory = this.options.directory ?? directoryAmong(roots);
    // No later process can resume this session.
    const engine = this.#engines.get(directory) ?? new Engine({ persistState: false, ...this.options, directory });
    this.#engines.set(directory, engine);
    return engine;
  }

  warm(roots: Root[]): void {
    this.#engineFor(roots).warm(this.#sessionID);
  }

  async call(args: CodeModeToolArgs, client: Client, roots: Root[], controls: RunControls): Promise<CallToolResult> {
    const { signal } = controls;
    const earlier = Promise.all(this.#untold.splice(0)).then((notes) => notes.flat());
    const running = earlier.then((notes) => this.#run(args, client, roots, controls, notes)).catch(refusalReport);
    const onCancel = (): void => {
      this.#untold.push(running.then(async (report) => [...(await earlier), ...(await cancelNotes(report))]));
    };
    if (signal.aborted) onCancel();
    signal.addEventListener("abort", onCancel);
    const { result } = await running;
    signal.removeEventListener("abort", onCancel);
    return toolResult(result);
  }

  #run(
    { code, ...args }: CodeModeToolArgs,
    client: Client,
    roots: Root[],
    { ask, signal, onProgress }: RunControls,
    notes: string[],
  ): Promise<Report> {
    const { options } = this;
    const sessionID = this.#sessionID;
    const askUser: Authority["ask"] = (request, asking) => ask(formFor(request, client), asking);
    const authority = { ...authorityOf(options, sessionID), ask: client.showsForms ? askUser : undefined };
    // Whoever sets a size has raised the client's own limit, or wants less.
    const maxOutputBytes = options.maxOutputChars === undefined ? client.resultBytes : undefined;
    const hooks = { authority, onProgress, notes, maxOutputBytes };
    return this.#engineFor(roots).run(code, { ...args, sessionID, title: "mcp", signal }, hooks);
  }

  async close(): Promise<void> {
    for (const engine of this.#engines.values()) {
      await engine.endSession(this.#sessionID);
      await engine.dispose();
    }
  }
}
