// A memory on disk. People write and edit these too, so every part but the text is optional.
import { basename } from "node:path";

const formatLine = "<!-- memory format 1 -->";
const nameBytes = 100;

export const toMarkdown = (title: string, text: string): string => `${formatLine}\n# ${title}\n\n${text}\n`;

export function fromMarkdown(markdown: string, path: string): { title: string; text: string } {
  const body = markdown.replaceAll("\r\n", "\n").replace(/^<!-- memory format \d+ -->\n/, "");
  const [heading = "", title] = /^\s*# +(\S.*)\n{0,2}/.exec(body) ?? [];
  return {
    title: title?.trim() ?? basename(path).slice(0, -".md".length),
    text: body.slice(heading.length).replace(/\n$/, ""),
  };
}

/** A file's name, less its ending, that every system takes. */
export function stemFor(title: string): string {
  const words = title.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu) ?? ["memory"];
  const characters = [...words.join("-")].slice(0, nameBytes);
  while (Buffer.byteLength(characters.join("")) > nameBytes) characters.pop();
  return characters.join("").replace(/^(con|prn|aux|nul|com\d|lpt\d)$/, "$1-memory");
}
