import type { Report } from "../../runtime/engine.js";

export interface ToolReply {
  output: string;
  /** For people and user interfaces. Plain JSON only: a BigInt here makes OpenCode exit. */
  metadata: Record<string, unknown>;
  images: { mime: string; url: string }[];
}

// OpenCode stores the metadata with the session and sends it to every client.
const maxCommands = 200;
const maxCommandLength = 1000;

export async function toolReplyOf(report: Report): Promise<ToolReply> {
  const { runId, status, confined, durationMs, output, changes, commands, images } = report.result;
  return {
    output,
    metadata: {
      runId,
      status,
      confined,
      durationMs,
      changeCount: changes.length,
      diffs: await report.diffs(),
      commandCount: commands.length,
      commands: commands
        .slice(0, maxCommands)
        .map((record) => ({ ...record, command: record.command.slice(0, maxCommandLength) })),
    },
    images: images.map(({ mime, data }) => ({
      mime,
      url: `data:${mime};base64,${Buffer.from(data).toString("base64")}`,
    })),
  };
}
