// Undoes a run for the person at the terminal, and leaves word of it for the model.

import { execFile } from "node:child_process";
import { runtimeCommand, runtimeSwitches } from "../../sandbox/runtime.js";
import { toolName } from "../tool.js";
import { startNews } from "./news.js";
import { asText } from "./summarize.js";
import type { UndoState } from "./undone.js";

/** The command prints what it skipped or kept last, after the files that it restored. */
const lastLines = { shown: 200, told: 30 };

/** A process of its own keeps the work off the terminal's thread. */
function runUndoCommand({ runId, project }: UndoState): Promise<string[]> {
  const [program = "", ...args] = [...runtimeCommand("cli.js"), "undo", runId, "--dir", project.directory];
  const options = { env: { ...process.env, ...runtimeSwitches }, maxBuffer: Infinity, windowsHide: true };
  return new Promise((resolve) => {
    execFile(program, args, options, (error, stdout, stderr) => {
      const printed = `${stdout}${stderr}`.trim() || `The undo could not run: ${error?.message}`;
      resolve(printed.split("\n"));
    });
  });
}

function endOf(lines: string[], most: number): string {
  const left = lines.length > most ? [`… ${lines.length - most} more`] : [];
  return asText([...left, ...lines.slice(-most)].join("\n"));
}

/** Gives what the undo restored, skipped and kept, or why it failed. */
export async function takeBack(sessionID: string, run: UndoState): Promise<string> {
  const tell = startNews(sessionID);
  const news = `The user asked to undo ${toolName} run ${run.runId}. Do not make its changes again unless they ask.`;
  // The person may send a message before the undo has ended.
  tell(news);
  const lines = await runUndoCommand(run);
  tell(`${news} The undo reported:\n${endOf(lines, lastLines.told)}`);
  return endOf(lines, lastLines.shown);
}
