import { count, oneLine, some } from "../../../core/text.js";
import { summarizeChanges } from "../../../runtime/report/changes.js";
import { plainText } from "../../../runtime/report/truncate.js";
import type { RunResult } from "../../../runtime/types.js";
import { toolName } from "../../tool.js";
import type { Context } from "./api.js";

/**
 * OpenCode 2 drops what a cancelled or declined call returns. So what it did goes into the session as a message of its
 * own, which OpenCode stores. The model takes that for the person's, so it holds nothing that the script printed.
 */
export async function announceStopped(
  host: Context,
  sessionID: string,
  { runId, changes, commands }: RunResult,
): Promise<void> {
  if (changes.length + commands.length === 0) return;
  const ran = commands.map(({ command, exitCode }) => `${JSON.stringify(oneLine(command, 80))} exit ${exitCode}`);
  const summary = await summarizeChanges(changes, (path) => path);
  const lines = [
    `The ${toolName} call was stopped part-way. What it had done still stands:`,
    `[Changes] ${changes.length > 0 ? `${summary} (run ${runId})` : "none"}`,
    `[Commands] ${some(ran) || "none"}`,
  ];
  await host.session.synthetic({
    sessionID,
    text: plainText(lines.join("\n")),
    description: `The stopped script had changed ${count(changes.length, "file")} and run ${count(commands.length, "command")}`,
    resume: false,
  });
}
