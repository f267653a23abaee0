import { jobLimits } from "./limits.js";

const trimmed = (text: string): string => text.replace(/^_|_$/g, "");

export function slugOf(title: string): string {
  const whole = trimmed(
    title
      .toLowerCase()
      .normalize("NFC")
      .replace(/[^\p{L}\p{N}]+/gu, "_"),
  );
  // This stops before a character that does not fit whole.
  const { read } = new TextEncoder().encodeInto(whole, new Uint8Array(jobLimits.slugBytes));
  return trimmed(whole.slice(0, read)) || "untitled";
}

/** YYYY-MM-DD_hh-mm-ss, in UTC. */
export const timestampOf = (date: Date): string =>
  date.toISOString().slice(0, 19).replace("T", "_").replaceAll(":", "-");

export const jobName = /^\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d_[\p{L}\p{N}_]+$/u;
