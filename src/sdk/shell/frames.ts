// Progress that a command redraws in place, by going back to the start of its line.

/** Fewer than this are cheaper to show than to explain. */
const leastFrames = 5;
/** No terminal line is longer. */
const frameChars = 300;
const gauge = /\d ?%|[[(] *\d+ ?\/ ?\d+ *[\])]|[\u2580-\u259f\u2800-\u28ff]|\[[=#>.\- ]{5,}\]/;
const ownLabels = /^(\[(Return Value|stderr)\] )+/;
const dataRow = /\S[,;\t]\S|^[\d\s.-]*$/;

const shapeOf = (frame: string): string => frame.replace(/\d[\d.:]*[a-z]{0,3}|[\s=#>.|/\\-]/gi, "");

/** A file from an old Mac ends its lines in CR too, so a frame must also look like the one that overwrites it. */
function isRedrawn(frame: string, next: string): boolean {
  if (frame.length > frameChars || next.length > frameChars) return false;
  return !dataRow.test(frame) && ((gauge.test(frame) && gauge.test(next)) || shapeOf(frame) === shapeOf(next));
}

function lastFrames(line: string): string {
  if (!line.includes("\r")) return line;
  const label = ownLabels.exec(line)?.[0] ?? "";
  const frames = line
    .slice(label.length)
    .split("\r")
    .filter((frame) => frame.trim() !== "");
  if (frames.length <= leastFrames) return line;
  const kept: string[] = [];
  let start = 0;
  for (const [index, frame] of frames.entries()) {
    const next = frames[index + 1];
    // The line's start may hold more than a frame.
    const hasPrefix = index === 0 && shapeOf(frame) !== shapeOf(next ?? "");
    if (next !== undefined && !hasPrefix && isRedrawn(frame, next)) continue;
    const dropped = index - start;
    if (dropped < leastFrames) kept.push(...frames.slice(start, index + 1));
    else kept.push(`${frame} [after ${dropped} progress frames]`);
    start = index + 1;
  }
  return kept.length < frames.length ? label + kept.join("\n") : line;
}

/** Keeps the last frame of each run of them. */
export function dropFrames(text: string): string {
  return /\r(?!\n)/.test(text) ? text.split("\n").map(lastFrames).join("\n") : text;
}
