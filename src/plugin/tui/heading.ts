// The view's first row: how a run stands, in a sign, a colour and words.

import { count } from "../../core/text.js";
import type { Palette } from "./elements.js";
import type { SeenRun } from "./follow.js";
import type { RunEnding } from "./record.js";
import { seconds } from "./sections.js";

export interface Standing {
  sign: string;
  tone: keyof Palette & ("success" | "warning" | "error");
  words: string;
}

const endings: Record<RunEnding["status"], string> = {
  ok: "done",
  error: "failed",
  timeout: "timed out",
  memory: "out of memory",
  aborted: "cancelled",
  denied: "denied",
  refused: "refused",
};

function ended({ status, endedAt, fileCount }: RunEnding, startedAt: number): Standing {
  const changed = fileCount > 0 ? `${count(fileCount, "file")} changed` : "no file changed";
  const words = `${endings[status]} · ${changed} · ${seconds(endedAt - startedAt)}`;
  return status === "ok" ? { sign: "✓", tone: "success", words } : { sign: "✗", tone: "error", words };
}

export function standingOf({ outcome, progress, startedAt, isLost }: SeenRun, now: number): Standing {
  if (outcome) return ended(outcome, startedAt);
  if (isLost) return { sign: "✗", tone: "error", words: "OpenCode ended during the run · see code-mode history" };
  if (progress?.isAsking) return { sign: "●", tone: "warning", words: "waiting for your answer" };
  return { sign: "●", tone: "warning", words: `running · ${Math.max(0, Math.floor((now - startedAt) / 1000))} s` };
}
