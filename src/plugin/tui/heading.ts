// The view's first row: how a run stands, in a sign, a colour and words.

import { count } from "../../core/text.js";
import type { Palette } from "./elements.js";
import type { SeenRun } from "./follow.js";
import type { RunEnding } from "./record.js";
import { seconds } from "./sections.js";
import type { Work } from "./work.js";

export interface Standing {
  sign: string;
  tone: keyof Palette & ("success" | "warning" | "error" | "muted");
  words: string;
  /** How long a finished run took. */
  time?: string;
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

export const filesChanged = ({ fileCount }: Work): string =>
  fileCount > 0 ? `${count(fileCount, "file")} changed` : "no file changed";

function ended({ status, endedAt }: RunEnding, startedAt: number, work: Work): Standing {
  if (work.isUndone) {
    const words = work.fileCount > 0 ? `undone · ${filesChanged(work)} by other runs` : "undone";
    return { sign: "↶", tone: "muted", words };
  }
  const hasFailures = status === "ok" && work.failures > 0;
  const ending = hasFailures ? `done, ${count(work.failures, "command")} failed` : endings[status];
  const words = `${ending} · ${filesChanged(work)}`;
  const time = seconds(endedAt - startedAt);
  return status === "ok" && !hasFailures
    ? { sign: "✓", tone: "success", words, time }
    : { sign: "✗", tone: "error", words, time };
}

export function standingOf({ outcome, progress, startedAt, isLost }: SeenRun, work: Work, now: number): Standing {
  if (outcome) return ended(outcome, startedAt, work);
  if (isLost) return { sign: "✗", tone: "error", words: "OpenCode ended during the run · see code-mode history" };
  if (progress?.isAsking) return { sign: "●", tone: "warning", words: "waiting for your answer" };
  return { sign: "●", tone: "warning", words: `running · ${Math.max(0, Math.floor((now - startedAt) / 1000))} s` };
}
