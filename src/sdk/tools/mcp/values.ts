// From the protocol's results to a script's values.

import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/client";
import { inexactIntegerIn } from "../../../core/integers.js";
import { withContent } from "../../../core/values.js";

const textOf = (blocks: ContentBlock[]): string =>
  blocks.flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n");

const withBytes = (block: ContentBlock): object =>
  "data" in block ? { ...block, data: Buffer.from(block.data, "base64") } : block;

function respelled(text: string): string | undefined {
  try {
    return JSON.stringify(JSON.parse(text));
  } catch {
    // Most text is not JSON.
    return undefined;
  }
}

/** The blocks that say more than the structured content. Servers repeat that as text: whole, or its only member, or that one's items. */
function blocksBeside({ content, structuredContent: whole }: CallToolResult): ContentBlock[] {
  if (content.length === 0) return [];
  const members = typeof whole === "object" && whole !== null ? Object.values(whole) : [];
  const parts = [whole, ...(members.length === 1 ? members : [])];
  const repeats = new Set([...parts, ...(content.length > 1 ? parts.flat() : [])].map((part) => JSON.stringify(part)));
  const isRepeat = (text: string): boolean =>
    // Only the text has all the digits of a long integer.
    repeats.has(JSON.stringify(text)) || (repeats.has(respelled(text) ?? "") && !inexactIntegerIn(text));
  return content.filter((block) => block.type !== "text" || !isRepeat(block.text));
}

/** The structured content, with what came beside it; else the text, if that is all there is; else the blocks. */
export function resultOf(result: CallToolResult): unknown {
  const { content, structuredContent: value } = result;
  if (value === undefined)
    return content.every(({ type }) => type === "text") ? textOf(content) : content.map(withBytes);
  const beside = blocksBeside(result).map(withBytes);
  if (beside.length === 0) return value;
  return withContent(typeof value === "object" && value !== null ? value : { value }, beside);
}

/** All that a result with `isError` says. */
export function complaintOf(result: CallToolResult): string {
  const { content, structuredContent } = result;
  const others = content.flatMap((block) => {
    if (block.type === "text") return [];
    return "data" in block ? `[${block.mimeType}]` : JSON.stringify(block);
  });
  const isRepeated = blocksBeside(result).length < content.length;
  const details = isRepeated ? undefined : JSON.stringify(structuredContent);
  return [textOf(content), details, ...others].filter(Boolean).join("\n") || "the tool failed, and did not say why.";
}
